"""Upright boxes for the blocks of a tilted page."""

from collections.abc import Sequence

import numpy as np

from dla_cli.geometry import Floats, boxes_of
from dla_cli.page import Block

_LEVEL = 1e-6  # radians


def level_boxes(blocks: Sequence[Block]) -> Floats:
    """The blocks' boxes, `[n, 4]`, after undoing the tilt (under 45 degrees) that their polygons show."""
    polygons = [block.polygon for block in blocks if block.polygon is not None]
    angle = _tilt(polygons) if polygons else 0.0
    if abs(angle) < _LEVEL:
        return boxes_of(blocks)
    outlines = [block.outline for block in blocks]
    cos, sin = np.cos(angle), np.sin(angle)
    points = np.concatenate(outlines) @ np.array([[cos, -sin], [sin, cos]])
    starts = np.cumsum([0, *map(len, outlines[:-1])])
    return np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])


def _tilt(polygons: Sequence[Sequence[tuple[float, float]]]) -> float:
    """The mean direction of the edges, by length and up to a quarter turn, then again without the strays."""
    starts = np.concatenate(polygons)
    ends = np.array([point for polygon in polygons for point in (*polygon[1:], polygon[0])])
    edges = (ends - starts) @ np.array([1, 1j])
    votes = np.abs(edges) * np.exp(4j * np.angle(edges))
    agree = (votes * votes.sum().conjugate()).real >= 0.7 * np.abs(votes) * abs(votes.sum())
    return float(np.angle(votes[agree].sum())) / 4
