"""A page of `demo:varied`, from its genre to its labels."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from dla_cli.augment.settings import MAX_SIZE, MIN_SIZE
from dla_cli.augment.wear import captured
from dla_cli.errors import DlaError
from dla_cli.geometry import Floats
from dla_cli.images import Pixels, resize, to_colour
from dla_cli.page import Block, Box, Page
from dla_cli.typeset.scanning import skewed, worn
from dla_cli.typeset.varied import books, office, periodicals
from dla_cli.typeset.varied.design import LONG_SIDE, Design, Habits, draw_design
from dla_cli.typeset.varied.matter import Matter
from dla_cli.typeset.varied.printing import printed

_PRINT = Habits((11, 16), sans=0.04, justified=0.95, indented=0.85, coloured=0.04)
_BOOK = replace(
    _PRINT, size=(14, 23), aspect=(0.56, 0.74), margin=(0.06, 0.18), indented=0.95, scanned=0.88, bilevel=0.4
)
_NEWS = replace(_PRINT, size=(9.5, 13), columns=(3, 4, 5, 5, 6), margin=(0.04, 0.09), coloured=0.25, scanned=0.7)

GENRES: dict[str, tuple[int, Callable[[Design], Matter], Habits]] = {
    "paper": (
        27,
        office.paper,
        replace(_PRINT, columns=(1, 1, 2), margin=(0.1, 0.21), leading=(1.12, 1.9), maths=0.65, scanned=0.22),
    ),
    "report": (17, office.report, Habits((10.5, 16), columns=(1, 1, 1, 2))),
    "book": (13, books.book, replace(_BOOK, columns=(1, 1, 1, 1, 2))),
    "edition": (12, books.edition, _BOOK),
    "magazine": (
        8,
        periodicals.magazine,
        Habits((11, 14), (1, 2, 2, 3, 3), margin=(0.07, 0.13), indented=0.5, coloured=0.9),
    ),
    "newspaper": (7, periodicals.newspaper, _NEWS),
    "slide": (
        6,
        office.slide,
        Habits((17, 28), aspect=(1.3, 1.8), margin=(0.04, 0.1), sans=0.85, justified=0, coloured=0.9, scanned=0.05),
    ),
    "letter": (3, office.letter, Habits((12, 16), scanned=0.6)),
    "form": (3, office.form, Habits((10, 15), sans=0.8, margin=(0.05, 0.1), scanned=0.6)),
    "cover": (4, office.cover, Habits((14, 20), aspect=(0.58, 0.9), scanned=0.5)),
}
"""Each genre's share of the pages in percent, what lays it out, and its habits."""


def varied_page(index: int, seed: int = 0, size: int = LONG_SIDE) -> tuple[Page, Pixels]:
    """Page `index` (from 0) of an endless series, in BGR. It is set 1024 pixels long, and then scaled to `size`."""
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise DlaError(f"a page cannot be {size} pixels long", f"Ask for {MIN_SIZE} to {MAX_SIZE}.")
    random = Random(f"varied {seed} {index}")
    (genre,) = random.choices(list(GENRES), [share for share, _, _ in GENRES.values()])
    _, lay_out, habits = GENRES[genre]
    design = draw_design(random, habits)
    pixels, inked = printed(lay_out(design), design)
    scanned = design.chance(habits.scanned)
    pixels, matrix = skewed(pixels, random.triangular(-1, 1) if scanned and design.chance(0.6) else 0)
    if scanned and design.chance(habits.bilevel):
        pixels = to_colour(captured(pixels, {"binarise": {"threshold": random.uniform(0.6, 0.8)}}))
    width, height = (max(1, round(side * size / LONG_SIDE)) for side in (design.width, design.height))
    matrix = matrix * [[width / design.width], [height / design.height]]
    pixels = resize(pixels, width, height)
    name = f"demo-varied{f'-seed{seed}' if seed else ''}-{index + 1:05d}-{genre}"
    blocks = [
        Block(id=f"b{number}", label=label, bbox=_hull(boxes, matrix, width, height))
        for number, (label, boxes) in enumerate(inked)
    ]
    direction = design.body.script.direction
    page = Page(id=name, document=name, width=width, height=height, labels="given", direction=direction, blocks=blocks)
    return page, worn(random, _edged(random, pixels)) if scanned else pixels


def _hull(boxes: Floats, matrix: Floats, width: int, height: int) -> Box:
    """The upright box round some boxes once they are moved, cut to the page."""
    points = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    left, top, right, bottom = np.append(points.min(0), points.max(0)).clip(0, (width, height) * 2).round(1).tolist()
    return left, top, right, bottom


def _edged(random: Random, pixels: Pixels) -> Pixels:
    """Now and then the scanner's dark bed shows along a side."""
    height, width = pixels.shape[:2]
    if random.random() < 0.2:
        x, shade = random.choice((0, width)), random.randint(10, 120)
        ends = [(round(x + width * random.uniform(-0.006, 0.006)), y) for y in (0, height)]
        cv2.line(pixels, ends[0], ends[1], (shade,) * 3, max(1, round(width * random.uniform(0.003, 0.025))))
    return pixels
