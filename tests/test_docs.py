"""The manual holds together: its links lead somewhere, and it lists every command."""

import re

import pytest
from conftest import ROOT

from dla_cli.cli.main import COMMANDS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """Its headings, as GitHub spells them in an address."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_and_their_anchors_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_contents_list_every_command():
    listed = re.findall(r"^\| \[`([\w-]+)`\]", prose(ROOT / "docs/README.md"), re.MULTILINE)
    assert sorted(listed) == sorted(COMMANDS)
