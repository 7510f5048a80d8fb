"""Typesetting a page of `demo:shapes`. Lengths are in pixels."""

from dataclasses import replace
from random import Random
from typing import Any

import cv2
import numpy as np
import shapely

from dla_cli.geometry import Floats
from dla_cli.images import Pixels
from dla_cli.page import Block, Page
from dla_cli.typeset.lines import Type, words_of
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.scanning import skewed, worn
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.shaped.looks import HEIGHT, UNSEEN, USUAL, Look, draw_look
from dla_cli.typeset.shaped.plans import class_and_plan, regions
from dla_cli.typeset.sorts import Ink

BOOK_PAGES = 5
_ASCENT, _DESCENT = 0.72, 0.15


def shaped_page(index: int, seed: int = 0, *, unseen: bool = False) -> tuple[Page, Pixels]:
    """Page `index` (from 0) of an endless series, with its `shape` and a polygon for each text."""
    series = f"demo-shapes{'-unseen' if unseen else ''}{f'-seed{seed}' if seed else ''}"
    book, leaf = divmod(index, BOOK_PAGES)
    shape, plan = class_and_plan(index, series)
    look = look_of(index, seed, unseen=unseen)
    ink, blocks = set_page(Random(f"{series} text {index}"), look, plan)
    pixels, matrix = skewed(~ink, look.skew)
    page = Page(
        id=f"{series}-{book + 1:02d}-{leaf + 1}",
        document=f"{series}-{book + 1:02d}",
        width=look.width,
        height=HEIGHT,
        labels="given",
        direction="rtl" if look.types[0].rtl else "ltr",
        shape=shape,
        blocks=[_moved(block, matrix) for block in blocks],
    )
    return page, worn(Random(f"{series} wear {index}"), pixels)


def look_of(index: int, seed: int = 0, *, unseen: bool = False) -> Look:
    """The look of a page."""
    ranges, book = UNSEEN if unseen else USUAL, index // BOOK_PAGES
    randoms = Random(f"book {unseen} {seed} {book}"), Random(f"look {unseen} {seed} {index}")
    return draw_look(*randoms, ranges, ranges.scripts[book % len(ranges.scripts)])


def set_page(random: Random, look: Look, plan: str) -> tuple[Ink, list[Block]]:
    """A clean, upright page."""
    ink = np.zeros((HEIGHT, look.width), np.uint8)
    labelled = _furniture(random, look, ink)
    texts = regions(random, plan, look.area, look.inner, look.gutter)
    for region, face, leading in zip(texts.values(), look.types, look.leadings, strict=False):
        _pour(random, ink, region, face, leading)
        labelled.append(("text", region))
    if look.ruled:
        _rule(ink, list(texts.values()), look)
    return ink, [Block(id=f"b{n}", label=label, polygon=_outline(area)) for n, (label, area) in enumerate(labelled)]


def _pour(random: Random, ink: Ink, region: shapely.Polygon, face: Type, leading: float) -> None:
    """Fill a region with justified text. A line that meets the inner text goes on beyond it."""
    prose, words = Prose(SCRIPTS[face.font.script], random), list[str]()
    inside = np.zeros_like(ink)
    cv2.fillPoly(inside, [_points(ring) for ring in shapely.get_rings(region)], 1)
    _, top, _, bottom = region.bounds
    first, last = top + _ASCENT * face.size, bottom - _DESCENT * face.size
    for baseline in np.linspace(first + 1, last - 1, round((last - first) / (leading * face.size)) + 1).tolist():
        free = inside[round(baseline - _ASCENT * face.size)] & inside[round(baseline + _DESCENT * face.size)]
        spans = np.flatnonzero(np.diff(free)).reshape(-1, 2).tolist()
        for left, right in spans[::-1] if face.rtl else spans:
            while len(words) < 100:
                words += words_of(prose.sentence())
            ends_paragraph = random.random() < 0.04
            width = (right - left) * (random.uniform(0.5, 0.9) if ends_paragraph else 1)
            line = face.line(face.take(words, width, fill=True), width, justify=not ends_paragraph)
            face.stamp(ink, line, right - line.shape[1] + 1 if face.rtl else left + 1, baseline)


def _furniture(random: Random, look: Look, ink: Ink) -> list[tuple[str, shapely.Polygon]]:
    """Print the running head and the page number, and give their labels and boxes."""
    left, top, right, bottom = look.area
    face = replace(look.types[1], size=look.types[1].size * random.uniform(1, 1.4))
    script, above = SCRIPTS[face.font.script], top - random.uniform(18, 32)
    number = script.numeral(random.randint(2, 400))
    folio = ("page-header", number, random.choice((0.0, 1.0)), above)
    if random.random() < 0.4:
        folio = ("page-footer", number, random.choice((0, 0.5, 1)), bottom + random.uniform(32, 44))
    head = [("page-header", Prose(script, random).heading(random.randint(1, 2)), 0.5, above)] if look.headed else []
    labelled = []
    for label, text, place, baseline in [*head, folio]:
        room, alone = 0.7 * (right - left), np.zeros_like(ink)
        line = face.line(face.take(words_of(text), room), room)
        face.stamp(alone, line, left + place * (right - left - line.shape[1]), baseline)
        x, y, width, height = cv2.boundingRect(alone)
        ink |= alone
        labelled.append((label, shapely.box(x, y, x + width, y + height)))
    return labelled


def _rule(ink: Ink, texts: list[shapely.Polygon], look: Look) -> None:
    """A line down the middle of every gutter."""
    cells = [text.buffer(look.gutter / 2, join_style="mitre").boundary for text in texts]
    rules = shapely.get_parts(shapely.intersection(cells, shapely.box(*look.area)))
    cv2.polylines(ink, [_points(rule) for rule in rules], False, 230, 1)


def _points(line: Any) -> Any:
    return np.rint(shapely.get_coordinates(line)).astype(np.int32)


def _outline(region: shapely.Polygon) -> list[tuple[float, float]]:
    """A block's polygon has no holes, so a ring is slit open from the top."""
    for hole in region.interiors:
        x, y = hole.centroid.x, hole.centroid.y
        region = region.difference(shapely.box(x, 0, x + 1, y))
    return list(region.exterior.coords)[:-1]


def _moved(block: Block, matrix: Floats) -> Block:
    points = np.array(block.outline) @ matrix[:, :2].T + matrix[:, 2]
    return block.but(polygon=[(x, y) for x, y in points.round(1).tolist()])
