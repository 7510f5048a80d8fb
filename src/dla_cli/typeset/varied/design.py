"""A page's look, drawn at random within the habits of its genre."""

from dataclasses import dataclass, replace
from random import Random

from dla_cli.typeset.prose import Prose
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.style import BLACK, WHITE, Colour, Face, Style, draw_style, tint

LONG_SIDE = 1024
_SCRIPTS = {"latin": 76, "chinese": 7, "arabic": 6, "hebrew": 6, "khmer": 5}
_SERIFS, _SANS = ("Times", "Times", "serif"), ("sans-serif",) * 6 + ("monospace",)

Span = tuple[float, float]


@dataclass(frozen=True)
class Habits:
    """Ranges and chances. `aspect` is width over height; `margin` is a share of the width; `size` is the type's."""

    size: Span
    columns: tuple[int, ...] = (1,)
    aspect: Span = (0.69, 0.79)
    margin: Span = (0.07, 0.15)
    leading: Span = (1.12, 1.5)
    sans: float = 0.5
    justified: float = 0.4
    indented: float = 0.2
    coloured: float = 0.5
    maths: float = 0.0
    scanned: float = 0.3
    bilevel: float = 0.0


@dataclass(frozen=True)
class Design:
    """All that one page is set from. `gap` parts paragraphs; `maths` and `emphasis` are shares of the words.

    `style` gives figures their colours. `weight` and `nib` are those of `Type`.
    """

    random: Random
    prose: Prose
    style: Style
    width: int
    height: int
    margins: tuple[float, float, float, float]
    columns: int
    gutter: float
    gap: float
    paper: Colour
    accent: Colour
    body: Face
    heading: Face
    small: Face
    weight: float
    nib: tuple[int, int]
    maths: float
    emphasis: float
    alphabet: str

    @property
    def rtl(self) -> bool:
        """Whether the page is mirrored."""
        return self.style.rtl

    @property
    def em(self) -> float:
        """The size of the body type."""
        return self.body.size

    @property
    def area(self) -> tuple[float, float]:
        """Width and height inside the margins."""
        left, top, right, bottom = self.margins
        return self.width - left - right, self.height - top - bottom

    def chance(self, share: float) -> bool:
        """True that often."""
        return self.random.random() < share

    def ems(self, low: float, high: float) -> float:
        """A length between so many ems."""
        return self.em * self.random.uniform(low, high)

    def number(self, most: int) -> str:
        """From 1 to `most`, in the script's digits."""
        return self.body.script.numeral(self.random.randint(1, most))


def draw_design(random: Random, habits: Habits) -> Design:
    """A design that no other page has."""
    script = SCRIPTS[random.choices(list(_SCRIPTS), list(_SCRIPTS.values()))[0]]
    style, aspect = draw_style(random, script, 1), random.uniform(*habits.aspect)
    width, height = round(LONG_SIDE * min(aspect, 1)), round(LONG_SIDE / max(aspect, 1))
    columns, coloured = random.choice(habits.columns), random.random() < habits.coloured
    body = _draw_body(random, habits, style, columns)
    accent = style.palette[0] if coloured else body.colour
    side, shift = width * random.uniform(*habits.margin) / min(columns, 2) ** 0.8, random.triangular(-0.4, 0.4)
    top, bottom = (max(height * random.uniform(0.06, most), 3.6 * body.size) for most in (0.14, 0.16))
    return Design(
        random=random,
        prose=Prose(script, random),
        style=style,
        width=width,
        height=height,
        margins=(side * (1 + shift), top, side * (1 - shift), bottom),
        columns=columns,
        gutter=body.size * random.uniform(0.9, 2.6 if columns < 4 else 1.4),
        gap=body.line * (random.choice((0, 0, 0, 0.15, 0.5)) if body.indent else random.uniform(0.4, 1.2)),
        paper=tint(style.palette[1], random.uniform(0.05, 0.3)) if coloured and random.random() < 0.15 else WHITE,
        accent=accent,
        body=body,
        heading=_draw_heading(random, body, accent),
        small=replace(body, size=max(6.5, body.size * random.uniform(0.76, 0.92)), leading=1.15 * script.leading),
        weight=random.uniform(0.75, 1.5),
        nib=(1, 1),
        maths=random.uniform(0, 0.2) * (random.random() < habits.maths),
        emphasis=random.choice((0, 0.01, 0.04)),
        alphabet=random.choices(("latin", "greek", "cyrillic"), (18, 1, 1))[0],
    )


def _draw_body(random: Random, habits: Habits, style: Style, columns: int) -> Face:
    script = style.script
    family = random.choice(_SANS if random.random() < habits.sans else _SERIFS)
    low, high = habits.leading
    return Face(
        script,
        family,
        size=random.uniform(*habits.size) * script.scale / columns**0.17 * (1.06 if family == "Times" else 0.96),
        leading=(low + (high - low) * random.random() ** (2 * columns)) * script.leading,
        colour=random.choice((BLACK, BLACK, (0.14, 0.14, 0.16))),
        align="justify" if random.random() < habits.justified else "start",
        indent=random.uniform(1, 2.6) * (random.random() < habits.indented),
        stretch=random.uniform(0.88, 1.12),
    )


def _draw_heading(random: Random, body: Face, colour: Colour) -> Face:
    bold, capitals, italic = random.choices(((1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)), (12, 2, 2, 1, 1))[
        0
    ]
    return replace(
        body,
        family=random.choice((body.family, body.family, "sans-serif")),
        size=body.size * (random.triangular(1, 1.7, 1) if bold or capitals or italic else random.uniform(1.3, 1.9)),
        leading=1.18 * body.script.leading,
        colour=colour,
        align=random.choice(("start", "start", "start", "center")),
        bold=bool(bold),
        italic=bool(italic),
        capitals=bool(capitals),
        indent=0.0,
    )
