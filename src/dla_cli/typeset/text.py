"""Setting text. MuPDF's HTML engine does the shaping, the bidirectional ordering and the line breaks."""

import html
import re
from bisect import bisect_left
from typing import Any

import pymupdf

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.scripts import ZERO_WIDTH_SPACE
from dla_cli.typeset.style import Colour, Face

_UNLIMITED = 10_000.0
# A story is cut to its rectangle. This padding, in points, saves the accents and italics that reach out of a line.
_BLEED = 20
# MuPDF reads `left` as the side where lines start, so it is the right side in right-to-left text.
_ALIGN = {"start": "left", "end": "right", "center": "center", "justify": "justify"}
_IDEOGRAPH = "\u4e00-\u9fff"
_BREAK = re.compile(f"(?<=[ {ZERO_WIDTH_SPACE}])(?=[^ {ZERO_WIDTH_SPACE}])|(?<=[^ ])(?=[{_IDEOGRAPH}])")


def write(
    canvas: Canvas, text: str, face: Face, width: float, x: float = 0, y: float = 0, *, lead: str = "", lines: int = 0
) -> float:
    """Set `text` from `x`, `y` and give its height. `lead` comes first, in bold; `lines`, if given, cuts it short."""
    story, height = _place(text, face, width, lead, lines)
    canvas.story(story, x - _BLEED * face.stretch, y - _BLEED, face.stretch)
    return height


def write_lines(canvas: Canvas, lines: list[str], face: Face, width: float) -> None:
    """Set each of `lines` under the last, from the origin. One call costs little more than one `write`."""
    markup = "<br>".join(map(html.escape, lines))
    story = pymupdf.Story(f'<body style="margin:0"><p dir="ltr" style="{_css(face)}">{markup}</p></body>')
    story.place((0, 0, width, (len(lines) + 1) * face.line))
    canvas.story(story, 0, 0, 1)


def line_count(text: str, face: Face, width: float) -> int:
    """The lines that `text` takes."""
    return round(_place(text, face, width)[1] / face.line)


def split(text: str, face: Face, width: float, lines: int) -> tuple[str, str]:
    """What the first `lines` lines of a longer text hold, and the rest."""
    breaks = [match.start() for match in _BREAK.finditer(text)]
    too_long = bisect_left(breaks, True, key=lambda end: line_count(text[:end].rstrip(), face, width) > lines)
    end = breaks[max(too_long - 1, 0)]
    return text[:end], text[end:]


def printed(text: str, face: Face) -> str:
    """The characters that `write` shows."""
    return (text.upper() if face.capitals else text).replace(ZERO_WIDTH_SPACE, "").strip()


def _place(text: str, face: Face, width: float, lead: str = "", lines: int = 0) -> tuple[Any, float]:
    markup = html.escape(text.upper() if face.capitals else text)
    if lead:
        markup = f'<span style="{_bold(face)}">{html.escape(lead)}</span> {markup}'
    paragraph = f'<p dir="{face.script.direction}" style="{_css(face)}">{markup}</p>'
    story = pymupdf.Story(f'<body style="margin:0;padding:{_BLEED}pt {_BLEED}pt 0">{paragraph}</body>')
    bottom = (lines + 0.9) * face.line if lines else _UNLIMITED
    _, filled = story.place((0, 0, width / face.stretch + 2 * _BLEED, bottom + _BLEED))
    return story, float(filled[3]) - _BLEED


def _css(face: Face) -> str:
    css = (
        f"margin:0;font-family:{face.family};font-size:{face.size:.2f}pt;line-height:{face.leading:.3f};"
        f"color:{_hex(face.colour)};text-align:{_ALIGN[face.align]};text-indent:{face.indent:.2f}em;"
    )
    if face.italic and face.script.name == "latin":
        css += "font-style:italic;"
    return css + _bold(face) if face.bold else css


def _bold(face: Face) -> str:
    if face.script.name == "latin":
        return "font-weight:bold;"
    # The other scripts' fonts come in one weight, so their outlines are thickened.
    return f"-webkit-text-stroke-width:{0.035 * face.size:.2f}pt;-webkit-text-stroke-color:{_hex(face.colour)};"


def _hex(colour: Colour) -> str:
    return "#" + "".join(f"{round(part * 255):02x}" for part in colour)
