"""The known class schemes."""

import pytest

from dla_cli.classes import DOCBANK, DOCLAYNET, MINERU_2, MINERU_4, SCHEMES, Role, role_of, roles_of


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_class_has_a_role(scheme):
    assert None not in roles_of(SCHEMES[scheme]).values()


@pytest.mark.parametrize(
    ("label", "role"),
    [
        ("Section_Header", Role.HEADING),
        ("SectionHeader", Role.HEADING),
        ("plain text", Role.TEXT),
        ("TextRegion:drop-capital", Role.DROP_CAPITAL),
        ("MarginTextZone:footnote", Role.FOOTNOTE),
        ("MainZone:commentary#2", Role.TEXT),
        ("recipe", None),
        (None, None),
    ],
)
def test_spellings(label, role):
    assert role_of(label) is role


def test_a_scheme_settles_ambiguous_names():
    assert (roles_of(DOCBANK)["footer"], roles_of(MINERU_4)["footer"]) == (Role.FOOTNOTE, Role.FOOTER)
    assert (roles_of(MINERU_2)["title"], roles_of(DOCLAYNET)["title"]) == (Role.HEADING, Role.TITLE)
