"""Showing detections of any angle to the edge finder, which knows only upright boxes on a summed-area table.

Ink is a `[height, width]` page of 0 and 1. An oriented box is cut out of it and turned upright.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.detect.boxes import ANGLE, Detections, corners, turned, upright
from dla_cli.images import Pixels
from dla_cli.skew import measure_skew

REACH = 48
"""How far an edge can move, in pixels of the page at its working size."""

MARGIN = 2 * REACH
"""Round a box that is cut out."""

MENDING_ROOM = 1 / 3
"""The share of its width that is added to the margins at its left and right."""

_SHORTEST_LINE, _LINE_MARGIN = 0.06, 12  # a share of the page, below which a box keeps its angle; pixels


def summed(ink: Pixels) -> NDArray[np.int32]:
    """The summed-area table: entry `[y, x]` counts the ink above `y` and left of `x`."""
    return np.asarray(cv2.integral(ink), np.int32)


def frames(ink: Pixels, detections: Detections) -> Iterator[tuple[slice, NDArray[np.int32], NDArray[np.float32]]]:
    """Detections as upright boxes on a table: which rows, the table, and their left, top, right and bottom on it."""
    if not detections[:, ANGLE].any():
        yield slice(None), summed(ink), upright(detections)
        return
    for index, detection in enumerate(detections):
        margins = (MARGIN + int(detection[2] * MENDING_ROOM), MARGIN)
        box = np.array([[*margins, *(detection[2:4] + margins)]], np.float32)
        yield slice(index, index + 1), summed(_cut_out(ink, detection, margins)), box


def along_the_lines(ink: Pixels, detections: Detections) -> Detections:
    """Oriented detections turned to follow their lines of print.

    A tall box turns only in part: under perspective its long sides are not square to its lines.
    """
    result = detections.copy()
    for detection in result:
        width, height = detection[2:4].tolist()
        if width > _SHORTEST_LINE * max(ink.shape):
            skew = measure_skew(_cut_out(ink, detection, (_LINE_MARGIN, _LINE_MARGIN)), strips=1)
            detection[ANGLE] += math.radians(skew) * min(1.0, width / max(height, 1.0))
    return result


def _cut_out(ink: Pixels, detection: Detections, margins: tuple[int, int]) -> Pixels:
    """One detection's ink, turned upright."""
    axes = turned(np.eye(2), detection[ANGLE]).T
    # From the crop to the page; OpenCV counts from the first pixel's centre.
    start = corners(detection[None])[0, 0] + turned(0.5 - np.array(margins), detection[ANGLE]) - 0.5
    size = (int(detection[2]) + 2 * margins[0], int(detection[3]) + 2 * margins[1])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(ink, np.column_stack([axes, start]), size, flags=flags), np.uint8)
