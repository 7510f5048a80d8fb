"""A page's text in the order of its blocks, plain or as Markdown."""

import re

from dla_cli.classes import Role, role_of
from dla_cli.page import Block, Page

_INLINE = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_LINE_START = re.compile(r"^(?=[#>+=:-])|^\d{1,9}(?=[.)](?: |$))")
_BULLET = re.compile(r"^(?:[•◦▪▫‣●○■□·\uf0b7\uf0a7]\s*|[*\u2013-]\s+)")
_NUMBER = re.compile(r"\d{1,9}[.)] +")
_HEADINGS = {Role.TITLE: "#", Role.HEADING: "##"}
_VERBATIM = (Role.TABLE, Role.CODE, Role.FORMULA)
_CAPTIONS = (Role.CAPTION, Role.FIGURE_CAPTION, Role.TABLE_CAPTION)


def as_text(page: Page) -> str:
    """The blocks' texts, with a blank line between them."""
    return "\n\n".join(block.text.strip() for block in page.blocks if block.text and block.text.strip())


def as_markdown(page: Page) -> str:
    """Markdown whose structure comes from the labels alone: the blocks' own text is never read as markup."""
    return "\n\n".join(filter(None, map(_markdown, page.blocks)))


def _markdown(block: Block) -> str:
    role = role_of(block.label)
    lines = [" ".join(line.split()) for line in (block.text or "").splitlines() if line.strip()]
    if role in (Role.FIGURE, Role.CHART) or (role in _VERBATIM and not lines):
        return "\n\n".join(filter(None, [f"*({role})*", _escaped(" ".join(lines))]))
    if not lines:
        return ""
    if role in _HEADINGS:
        return f"{_HEADINGS[role]} " + re.sub(r"(?<!\\)#(?=#*$)", r"\\#", _escaped(" ".join(lines)))
    if role in _VERBATIM:
        text = (block.text or "").strip("\r\n")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}\n{text}\n{fence}"
    if role in _CAPTIONS:
        return f"*{_escaped(' '.join(lines))}*"
    if role == Role.LIST:
        return "\n".join(_item(line, is_first=index == 0) for index, line in enumerate(lines))
    return "\n\n".join(map(_escaped, lines))


def _item(line: str, *, is_first: bool) -> str:
    if number := _NUMBER.match(line):
        return number[0] + _escaped(line[number.end() :])
    return "- " + _escaped(_BULLET.sub("", line)) if is_first or _BULLET.match(line) else "  " + _escaped(line)


def _escaped(line: str) -> str:
    return _LINE_START.sub(r"\g<0>\\", _INLINE.sub(r"\\\g<0>", line))
