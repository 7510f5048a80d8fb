"""Sorting the connected marks of a straight page: print and figures stay; specks, rules and borders go."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.xycut.ink import Mask

Ints = NDArray[np.int32]

# Lengths are in text heights.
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
    specks: Ints
    rules: Ints


def sort_marks(ink: Mask) -> Marks:
    """Clean a mask in place."""
    _, labels, found, _ = cv2.connectedComponentsWithStatsWithAlgorithm(ink, 8, cv2.CV_32S, cv2.CCL_SPAGHETTI)
    stats = np.asarray(found[1:], np.int32)
    measured = _text_height(stats, max(ink.shape))
    text_height = measured or max(ink.shape) / _LINES_ON_A_PAGE
    boxes = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    longest = stats[:, 2:4].max(axis=1)
    specks = longest < _SPECK * text_height
    _erase(ink, np.asarray(labels, np.int32), specks)
    rules, figures = [], []
    for index in np.flatnonzero(longest > _LARGE * text_height):
        left, top, right, bottom = boxes[index]
        window = np.s_[top:bottom, left:right]
        shape = (labels[window] == index + 1).view(np.uint8)
        if _is_line_of_print(shape, text_height):
            continue
        filled = _filled(shape)
        if _is_border(shape, filled, boxes[index], ink.shape) or _is_ruling(filled, text_height):
            ink[window] &= ~shape
            rules.append(_straight_lines(shape, text_height) + np.array([left, top, left, top], np.int32))
        else:
            figures.append((window, filled))
    for window, filled in figures:
        ink[window] |= filled
    letters = (stats[:, 3] > 0.7 * text_height) & (stats[:, 3] < _LARGE * text_height)
    all_rules = np.concatenate([np.empty((0, 4), np.int32), *rules])
    return Marks(ink, text_height, measured is not None, boxes[letters], boxes[specks], all_rules)


def _text_height(stats: Ints, long_side: int) -> float | None:
    """The median height of the marks that may be letters or words, weighted so that specks count for little."""
    widths, heights, areas = stats[:, 2], stats[:, 3], stats[:, 4]
    solid = areas > 0.9 * widths * heights
    letters = (heights >= 3) & (areas >= 6) & (heights <= np.where(solid, long_side / 40, long_side / 4))
    if letters.sum() < _LEAST_LETTERS and not (letters & ~solid & (widths < 2 * heights)).any():
        return None
    heights = np.sort(heights[letters])
    weight = np.cumsum(np.minimum(heights, max(long_side / 100, np.median(heights))))
    return float(heights[np.searchsorted(weight, weight[-1] / 2)])


def _erase(ink: Mask, labels: Ints, unwanted: NDArray[np.bool_]) -> None:
    spots = np.flatnonzero(ink.view(np.bool_))
    ink.flat[spots[unwanted[labels.ravel()[spots] - 1]]] = 0


def _is_line_of_print(shape: Mask, text_height: float) -> bool:
    """A long word in a joined script, or an underlined one."""
    height, width = shape.shape
    return bool(height < 3 * text_height and (shape.sum(axis=0) > _RULE_WIDTH * text_height).sum() > 0.1 * width)


def _filled(shape: Mask) -> Mask:
    """With its holes filled, so that a framed figure or a ruled table is one piece."""
    outlines = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(shape.copy(), outlines, -1, (1,), cv2.FILLED), np.uint8)


def _is_border(shape: Mask, filled: Mask, box: Ints, page: tuple[int, ...]) -> bool:
    """A frame round much of the page, or a sliver along one of its edges."""
    height, width = page
    ink = cv2.countNonZero(shape)
    if cv2.countNonZero(filled) > 0.4 * height * width and ink < 0.15 * shape.size:
        return True
    reach = 0.02 * max(page)
    at_side, at_end = min(box[0], width - box[2]) < reach, min(box[1], height - box[3]) < reach
    thin = cv2.countNonZero(filled) < 0.5 * reach * max(shape.shape)
    return bool(thin and (at_side or at_end))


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
