"""Dropping headers, footers and page numbers: those labelled so, and those that repeat from page to page."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dla_cli.classes import DOCBANK
from dla_cli.order import kinds
from dla_cli.order.skew import level_boxes
from dla_cli.page import Page

WINDOW = 6
"""Pages compared on each side, and so the pages that a stream is held back."""

_MARGIN = 0.15
_MAX_HEIGHT = 0.06
_SHIFT = 0.012
_NUMBERS = re.compile(r"\d+|\b[ivxlc]+\b|\W+")


@dataclass(frozen=True)
class _Mark:
    """A block that may be furniture: its index, its edges in shares of the page, and its text less numbers."""

    index: int
    box: tuple[float, ...]
    words: str | None

    def repeats(self, other: _Mark) -> bool:
        left, top, right, bottom = (a - b for a, b in zip(self.box, other.box, strict=True))
        is_aligned = min(abs(left), abs(right), abs(left + right) / 2) < _SHIFT
        return self.words == other.words and is_aligned and max(abs(top), abs(bottom)) < _SHIFT


def without_furniture(pages: Iterable[Page]) -> Iterator[Page]:
    """The pages less their furniture. Neighbouring pages with the same `document` are compared."""
    for _, document in groupby(pages, lambda page: page.document):
        held: list[Page] = []
        marks: list[list[_Mark]] = []
        for page in document:
            held.append(page)
            marks = [*marks[-2 * WINDOW :], _marks(page)]
            if len(held) > WINDOW:
                yield _cleared(marks[-len(held)], held.pop(0), marks)
        while held:
            yield _cleared(marks[-len(held)], held.pop(0), marks)


def _cleared(own: list[_Mark], page: Page, window: list[list[_Mark]]) -> Page:
    dropped = {
        index for index, kind in enumerate(_kinds(page)) if kind in (kinds.HEADER, kinds.FOOTER, kinds.FURNITURE)
    }
    for mark in own:
        count = sum(any(map(mark.repeats, marks)) for marks in window)
        # Left and right pages differ, and chapters start bare, so a part of the pages is enough.
        if count >= (max(3, len(window) / 3) if mark.words is None else max(2, len(window) / 5)):
            dropped.add(mark.index)
    return page.but(blocks=[block for index, block in enumerate(page.blocks) if index not in dropped])


def _kinds(page: Page) -> list[int]:
    labels = [block.label for block in page.blocks]
    # DocBank calls footnotes `footer`: on what may be its page, only repeating shows that one is furniture.
    may_be_docbank = "paragraph" in labels and set(labels) <= set(DOCBANK)
    return [kinds.TEXT if may_be_docbank and label == "footer" else kinds.kind_of(label) for label in labels]


def _marks(page: Page) -> list[_Mark]:
    """The plain, low blocks near the top or bottom. With no words to compare, they must stand off from the body."""
    if not page.blocks:
        return []
    boxes = level_boxes(page.blocks)
    size = (page.width, page.height) if page.width and page.height else boxes[:, 2:].max(axis=0).clip(min=1e-9)
    boxes = boxes / np.tile(size, 2)
    top, bottom = boxes[:, 1], boxes[:, 3]
    is_low = bottom - top < _MAX_HEIGHT
    in_head, in_foot = is_low & (bottom < _MARGIN), is_low & (top > 1 - _MARGIN)
    is_plain = np.isin(_kinds(page), (kinds.UNKNOWN, kinds.TEXT, kinds.ASIDE))
    marks = []
    for index in np.flatnonzero(is_plain & (in_head | in_foot)).tolist():
        start, end = (top, bottom) if in_head[index] else (-bottom, -top)
        text = page.blocks[index].text
        gap = start[start >= end[index] - _SHIFT / 4].min(initial=np.inf) - end[index]
        stands_off = end.min() > start[index] and gap > 0.5 * (end[index] - start[index])
        words = _NUMBERS.sub("", text.casefold()) if text else None
        if words or stands_off:
            marks.append(_Mark(index, tuple(boxes[index].tolist()), words))
    return marks
