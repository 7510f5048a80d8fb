"""A document's look, drawn at random. Lengths are in points."""

import colorsys
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

from dla_cli.typeset.scripts import Script

Colour = tuple[float, float, float]
"""Red, green, blue, from 0 to 1."""
Align = Literal["start", "center", "end", "justify"]

BLACK: Colour = (0.0, 0.0, 0.0)
WHITE: Colour = (1.0, 1.0, 1.0)

_A4, _LETTER, _B5, _ROYAL, _A5 = (595, 842), (612, 792), (499, 709), (442, 663), (420, 595)
_SHEETS = {1: (_A5, _ROYAL, _B5, _LETTER), 2: (_A4, _LETTER, _B5, _B5), 3: (_A4, _LETTER)}
_PAPERS = (WHITE, WHITE, WHITE, WHITE, (1.0, 0.98, 0.93), (0.97, 0.95, 0.89), (0.96, 0.97, 0.98))
_CHARIS, _TIMES, _HELVETICA, _COURIER = "serif", "Times", "sans-serif", "monospace"


@dataclass(frozen=True)
class Face:
    """How one kind of text is set. `leading` and `indent` are in ems; `stretch` widens or condenses letters."""

    script: Script
    family: str
    size: float
    leading: float
    colour: Colour = BLACK
    align: Align = "start"
    bold: bool = False
    italic: bool = False
    capitals: bool = False
    indent: float = 0.0
    stretch: float = 1.0

    @property
    def line(self) -> float:
        """From baseline to baseline."""
        return self.size * self.leading


@dataclass(frozen=True)
class Style:
    """All that the pages of one document share. `margins` are side, top and bottom; `gap` parts paragraphs."""

    script: Script
    size: tuple[int, int]
    margins: tuple[float, float, float]
    columns: int
    gutter: float
    gap: float
    paper: Colour
    palette: tuple[Colour, ...]
    body: Face
    title: Face
    heading: Face
    caption: Face
    note: Face
    running: Face
    rules: frozenset[str]
    table: str
    bullet: str
    list_indent: float
    numbered_headings: bool
    numbered_formulas: bool
    header_align: Align
    footer_align: Align
    folio: str

    @property
    def rtl(self) -> bool:
        """Whether columns, markers and cells run from the right."""
        return self.script.direction == "rtl"


def tint(colour: Colour, strength: float) -> Colour:
    """`colour` thinned with white; a strength of 1 leaves it as it is."""
    red, green, blue = (1 - (1 - part) * strength for part in colour)
    return red, green, blue


def draw_style(random: Random, script: Script, columns: int) -> Style:
    """A style for pages of one, two or three columns."""
    width, height = random.choice(_SHEETS[columns])
    palette = _draw_palette(random)
    body = _draw_body(random, script, columns, width)
    accent = random.choice((BLACK, palette[0], palette[0]))
    display = replace(
        body,
        family=random.choice((body.family, _HELVETICA, _HELVETICA, _CHARIS)),
        leading=1.18 * script.leading,
        colour=accent,
        align="start",
        bold=True,
        indent=0.0,
    )
    small = replace(display, family=body.family, colour=body.colour, bold=False)
    return Style(
        script=script,
        size=(width, height),
        margins=(
            width * (random.uniform(0.09, 0.14) if columns == 1 else random.uniform(0.06, 0.1)),
            height * random.uniform(0.1, 0.125),
            height * random.uniform(0.1, 0.125),
        ),
        columns=columns,
        gutter=random.uniform(17, 27),
        gap=body.size * (random.uniform(0.6, 0.9) if body.indent else random.uniform(0.85, 1.3)),
        paper=random.choice(_PAPERS),
        palette=palette,
        body=body,
        title=replace(
            display,
            size=body.size * random.uniform(2.1, 2.8),
            align=random.choice(("start", "center")),
            bold=random.random() < 0.8,
        ),
        heading=replace(
            display,
            size=body.size * random.uniform(1.15, 1.45),
            align="center" if random.random() < 0.15 else "start",
            capitals=columns < 3 and random.random() < 0.25,
        ),
        caption=replace(
            small,
            family=display.family,
            size=body.size * random.uniform(0.86, 0.95),
            colour=random.choice((body.colour, accent)),
            align=random.choice(("start", "center")),
            italic=random.random() < 0.6,
        ),
        note=replace(small, size=body.size * random.uniform(0.74, 0.82)),
        running=replace(
            small,
            family=display.family,
            size=body.size * random.uniform(0.9, 1.0),
            colour=random.choice((body.colour, accent, (0.3, 0.3, 0.3))),
            italic=random.random() < 0.3,
            capitals=random.random() < 0.3,
        ),
        rules=frozenset(
            place
            for place, chance in (("header", 0.6), ("footer", 0.35), ("columns", 0.25), ("title", 0.35))
            if random.random() < chance
        ),
        table=random.choice(("grid", "ruled", "rows", "striped", "banner")),
        bullet=random.choice("•••▪▸"),
        list_indent=body.size * random.uniform(0.5, 2.0 if columns < 3 else 1.0),
        numbered_headings=random.random() < 0.55,
        numbered_formulas=columns < 3 and random.random() < 0.5,
        header_align=random.choice(("start", "center", "end")),
        footer_align=random.choice(("start", "center", "end")),
        folio=random.choice(("{journal} — {number}", "{number} | {journal}", "{journal} / {page}", "— {page} —")),
    )


def _draw_body(random: Random, script: Script, columns: int, page_width: float) -> Face:
    families = (_CHARIS, _CHARIS, _TIMES, _TIMES, _HELVETICA, _HELVETICA, *([_COURIER] if columns == 1 else []))
    # Other scripts have one built-in font each, and take only spaces and figures from the family.
    family = random.choice(families if script.name == "latin" else families[:6])
    size = random.uniform(9.8, 11.8) * (page_width / 595) ** 0.35 * (1.08 if family == _TIMES else 1)
    return Face(
        script,
        family,
        size=size * script.scale * (0.93 if columns == 3 else 1),
        leading=random.uniform(1.15, 1.36) * script.leading,
        colour=random.choice((BLACK, BLACK, (0.13, 0.13, 0.15))),
        align="justify" if random.random() < 0.65 and family != _COURIER and script.name != "khmer" else "start",
        indent=random.choice((0.0, random.uniform(1.0, 2.2))),
        stretch=random.uniform(0.9, 1.04),
    )


def _draw_palette(random: Random) -> tuple[Colour, ...]:
    """Four colours for figures. The first is dark enough for print; one document in four has only greys."""
    hue, step = random.random(), random.uniform(0.1, 0.3)
    saturation = 0.0 if random.random() < 0.25 else random.uniform(0.6, 0.9)
    values = (0.5, 0.8, 0.65, 0.85) if saturation else (0.2, 0.65, 0.45, 0.8)
    return tuple(colorsys.hsv_to_rgb((hue + index * step) % 1, saturation, value) for index, value in enumerate(values))
