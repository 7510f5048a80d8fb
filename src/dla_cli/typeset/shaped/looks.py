"""All that a page has besides its class, drawn without knowing the class. Lengths are in pixels."""

from dataclasses import dataclass
from random import Random

from dla_cli.typeset.lines import Type
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.sorts import Font

HEIGHT = 1200

Spans = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Ranges:
    """What a set of pages draws from. `aspect` is width over height, and `gutter` is in ems of the page's mean type."""

    scripts: tuple[str, ...]
    families: tuple[str, ...]
    nibs: tuple[tuple[int, int], ...]
    stretch: Spans
    slant: Spans
    size: Spans
    aspect: Spans
    inner: Spans
    gutter: Spans


USUAL = Ranges(
    scripts=("hebrew", "hebrew", "latin", "hebrew", "hebrew", "arabic", "hebrew", "latin", "hebrew", "hebrew"),
    families=("serif", "Times"),
    nibs=((1, 1), (2, 1)),
    stretch=((0.88, 1.1),),
    slant=((0, 0),),
    size=((13, 20),),
    aspect=((0.64, 0.76),),
    inner=((0.37, 0.57),),
    gutter=((1.0, 2.2),),
)
UNSEEN = Ranges(
    scripts=("hebrew", "latin", "hebrew", "hebrew", "khmer", "hebrew", "latin", "hebrew", "chinese", "hebrew"),
    families=("sans-serif", "monospace"),
    nibs=((1, 2),),
    stretch=((0.74, 0.86), (1.12, 1.22)),
    slant=((-0.2, -0.08), (0.08, 0.22)),
    size=((10.5, 12.5), (20.5, 23)),
    aspect=((0.57, 0.63), (0.77, 0.86)),
    inner=((0.29, 0.36), (0.58, 0.65)),
    gutter=((0.8, 0.95), (2.3, 2.8)),
)


@dataclass(frozen=True)
class Look:
    """`types` and `leadings` are for the wrapping text, the inner one and a third. `area` is the type area's box."""

    width: int
    area: tuple[float, float, float, float]
    types: tuple[Type, ...]
    leadings: tuple[float, ...]
    inner: tuple[float, float]
    gutter: float
    ruled: bool
    headed: bool
    skew: float


def draw_look(book: Random, page: Random, ranges: Ranges, script: str) -> Look:
    """Sheet, margins and fonts are the book's; sizes and proportions change from page to page."""
    width = round(HEIGHT * _within(book, ranges.aspect))
    left, right = (width * book.uniform(0.04, 0.11) for _ in range(2))
    types = tuple(_draw_type(book, page, ranges, script) for _ in range(3))
    return Look(
        width=width,
        area=(left, HEIGHT * book.uniform(0.065, 0.11), width - right, HEIGHT * book.uniform(0.88, 0.945)),
        types=types,
        leadings=tuple(book.uniform(1.05, 1.3) * SCRIPTS[script].leading for _ in types),
        inner=(_within(page, ranges.inner), _within(page, ranges.inner)),
        gutter=_within(page, ranges.gutter) * (types[0].size + types[1].size) / 2,
        ruled=page.random() < 0.12,
        headed=book.random() < 0.8,
        skew=page.choice((0, 1, 1)) * page.uniform(-1, 1),
    )


def _draw_type(book: Random, page: Random, ranges: Ranges, script: str) -> Type:
    family, bold, italic = book.choice(ranges.families), book.random() < 0.25, book.random() < 0.2
    font = Font(script, family, bold, italic) if script == "latin" else Font(script, bold=bold)
    stretch, slant = _within(book, ranges.stretch), _within(book, ranges.slant)
    return Type(font, _within(page, ranges.size), stretch, slant, book.uniform(0.9, 1.6), book.choice(ranges.nibs))


def _within(random: Random, spans: Spans) -> float:
    return random.uniform(*random.choice(spans))
