"""Sorting the connected marks of a straight page: print and figures stay; specks, rules and borders go."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.xycut.components import Components, Ints
from dla_cli.xycut.ink import Mask

# Lengths are in text heights.
_DOT = 0.12
_SPECK = 0.4
_LARGE = 6
_RULE_WIDTH = 0.6
_LEAST_LETTERS = 8
_LINES_ON_A_PAGE = 120  # gives the text height of a page with no text


@dataclass(frozen=True)
class Marks:
    """`mask` holds what blocks are made of, with figures filled in. The others are `[n, 4]` boxes.

    `text_height` is that of a typical letter in pixels, about half the font size.
    """

    mask: Mask
    text_height: float
    has_text: bool
    letters: Ints
    dots: Ints
    rules: Ints


def sort_marks(ink: Mask, is_at_edge: Callable[[Floats], bool]) -> Marks:
    """Clean a mask in place. `is_at_edge` says whether any of its points `[n, 2]` is at the image's edge."""
    marks = Components(ink)
    measured = _text_height(marks, max(ink.shape))
    text_height = measured or max(ink.shape) / _LINES_ON_A_PAGE
    longest, heights = marks.sides.max(axis=1), marks.sides[:, 1]
    specks = longest < _SPECK * text_height
    unwanted = specks.copy()
    rules, figures = [np.empty((0, 4), np.int32)], []
    for index in np.flatnonzero(longest > _LARGE * text_height).tolist():
        shape, corner = marks.shape(index), marks.boxes[index, :2]
        if _is_line_of_print(shape, text_height):
            continue
        # With its holes filled, a framed figure or a ruled table is one piece.
        outlines = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        filled = np.asarray(cv2.drawContours(shape.copy(), outlines, -1, (1,), cv2.FILLED), np.uint8)
        is_border = _is_sliver(filled, ink) and is_at_edge(np.asarray(outlines[0][:, 0] + corner, np.float64))
        if is_border or _is_frame(shape, filled, ink) or _is_ruling(filled, text_height):
            unwanted[index] = True
            rules.append(_straight_lines(shape, text_height) + np.tile(corner, 2))
        else:
            figures.append((marks.boxes[index], filled))
    marks.erase(ink, unwanted)
    for (left, top, right, bottom), filled in figures:
        ink[top:bottom, left:right] |= filled
    letters = marks.boxes[(heights > 0.7 * text_height) & (heights < _LARGE * text_height) & ~unwanted]
    dots = marks.boxes[specks & (marks.sides.min(axis=1) > _DOT * text_height)]
    return Marks(ink, text_height, measured is not None, letters, dots, np.concatenate(rules))


def _text_height(marks: Components, long_side: int) -> float | None:
    """The middling height of the marks that may be letters or words, weighted so that specks count for little."""
    widths, heights = marks.sides.T
    solid = marks.areas > 0.9 * widths * heights
    letters = (heights >= 3) & (marks.areas >= 6) & (heights <= np.where(solid, long_side / 40, long_side / 4))
    if letters.sum() < _LEAST_LETTERS and not (letters & ~solid & (widths < 2 * heights)).any():
        return None
    heights = np.sort(heights[letters])
    weight = np.cumsum(np.minimum(heights, max(long_side / 100, np.median(heights))))
    # A median would jump between the letters with ascenders and those without.
    first, last = np.searchsorted(weight, weight[-1] * np.array([0.25, 0.65]))
    return float(heights[first : last + 1].mean())


def _is_line_of_print(shape: Mask, text_height: float) -> bool:
    """A long word in a joined script, or an underlined one."""
    height, width = shape.shape
    return bool(height < 3 * text_height and (shape.sum(axis=0) > _RULE_WIDTH * text_height).sum() > 0.1 * width)


def _is_frame(shape: Mask, filled: Mask, page: Mask) -> bool:
    """A line round much of the page."""
    return cv2.countNonZero(filled) > 0.4 * page.size and cv2.countNonZero(shape) < 0.15 * shape.size


def _is_sliver(filled: Mask, page: Mask) -> bool:
    """Thin on the page's scale, or straggling."""
    return cv2.countNonZero(filled) < max(0.012 * max(page.shape) * max(filled.shape), 0.2 * filled.size)


def _is_ruling(filled: Mask, text_height: float) -> bool:
    """Thin straight lines, alone or joined, that enclose nothing."""
    ink = cv2.countNonZero(filled)
    if ink < _RULE_WIDTH * text_height * max(filled.shape) and min(filled.shape) < 2 * text_height:
        return True
    if ink > _RULE_WIDTH * text_height * 2 * sum(filled.shape):
        return False
    straight = _runs(filled, (round(3 * text_height), 1)) | _runs(filled, (1, round(3 * text_height)))
    return cv2.countNonZero(straight) > 0.9 * ink and ink < 0.2 * filled.size


def _runs(shape: Mask, size: tuple[int, int]) -> Mask:
    """The part of a shape that a bar of `size` rows and columns fits into."""
    bar = np.ones((size[0] | 1, size[1] | 1), np.uint8)
    opened = cv2.morphologyEx(shape, cv2.MORPH_OPEN, bar, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(opened, np.uint8)


def _straight_lines(shape: Mask, text_height: float) -> Ints:
    """The boxes of a shape's lines that run down or across the page."""
    height, width = shape.shape
    if min(height, width) < 2 * text_height:
        return np.array([[0, 0, width, height]], np.int32)
    length = round(3 * text_height)
    lines = [
        cv2.boundingRect(outline)
        for bar in ((length, 1), (1, length))
        for outline in cv2.findContours(_runs(shape, bar), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    return np.array([(x, y, x + w, y + h) for x, y, w, h in lines], np.int32).reshape(-1, 4)
