"""Set matter that can be moved and piled up. It runs left to right; a right-to-left page is mirrored when printed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from dla_cli.images import Pixels
from dla_cli.typeset.style import BLACK, Colour


class Mark(NamedTuple):
    """Ink of one colour, `[rows, columns]`; or a BGR picture, `[rows, columns, 3]`, whose white lets paper through."""

    pixels: Pixels
    x: float = 0.0
    y: float = 0.0
    colour: Colour = BLACK


class Part(NamedTuple):
    """The marks of one block, from `x`, `y`. Without a label they are decoration."""

    label: str | None
    marks: list[Mark]
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True)
class Matter:
    """Parts in reading order. The space `above` and `below` is shared with the neighbours in a pile."""

    parts: tuple[Part, ...] = ()
    height: float = 0.0
    above: float = 0.0
    below: float = 0.0

    def __add__(self, other: Matter) -> Matter:
        """Both, from the same origin."""
        return Matter(self.parts + other.parts, max(self.height, other.height), self.above, self.below)

    def at(self, x: float, y: float = 0.0) -> Matter:
        """Moved right and down."""
        parts = tuple(Part(label, marks, left + x, top + y) for label, marks, left, top in self.parts)
        return Matter(parts, self.height + y, self.above, self.below)

    def spaced(self, above: float, below: float | None = None) -> Matter:
        """With other space; the same on both sides unless `below` is given."""
        return replace(self, above=above, below=above if below is None else below)

    def labelled(self, label: str | None) -> Matter:
        """As one block."""
        marks = [Mark(ink, part.x + x, part.y + y, colour) for part in self.parts for ink, x, y, colour in part.marks]
        return replace(self, parts=(Part(label, marks),) if marks else ())


def single(pixels: Pixels, label: str | None = None, colour: Colour = BLACK) -> Matter:
    """Matter of one mark."""
    return Matter((Part(label, [Mark(pixels, colour=colour)]),), len(pixels))


def overlaid(matters: Iterable[Matter]) -> Matter:
    """All from the same origin."""
    return sum(matters, Matter())


def pile(matters: Iterable[Matter], room: float = math.inf) -> Matter:
    """One under another, up to the first that does not fit in `room`."""
    whole = Matter()
    for matter in matters:
        if not matter.parts:
            continue
        moved = matter.at(0, whole.height + max(whole.below, matter.above)) if whole.parts else matter
        if moved.height > room:
            break
        whole = (whole + moved).spaced(whole.above if whole.parts else matter.above, matter.below)
    return whole


def rule(width: float, height: float = 1, colour: Colour = BLACK) -> Matter:
    """A line, level or upright."""
    return single(np.full((max(1, round(height)), max(1, round(width))), 235, np.uint8), colour=colour)


def frame(width: float, height: float, colour: Colour = BLACK) -> Matter:
    """A rectangle's four sides."""
    level, upright = rule(width, 1, colour), rule(1, height, colour)
    return level + upright + level.at(0, height - 1) + upright.at(width - 1)


def shade(width: float, height: float, colour: Colour) -> Matter:
    """A filled rectangle, under any ink."""
    return single(plain(max(1, round(width)), max(1, round(height)), colour))


def plain(width: int, height: int, colour: Colour) -> Pixels:
    """BGR pixels of one colour."""
    pixels = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(pixels, (0, 0), (width, height), bgr(colour), -1)
    return pixels


def bgr(colour: Colour) -> list[int]:
    """A colour as OpenCV takes it."""
    return [round(255 * part) for part in colour[::-1]]
