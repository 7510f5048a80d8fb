"""Upright boxes for the blocks of a tilted or photographed page."""

from collections.abc import Sequence

import numpy as np

from dla_cli.geometry import Floats, boxes_of
from dla_cli.order.arrays import Array
from dla_cli.page import Block

_STEEPEST = 0.4  # edges with more slope, once the tilt is undone, follow neither lines nor margins
_DOUBT = 0.002  # in squared page sizes of edge: so much evidence is assumed against any perspective


def level_boxes(blocks: Sequence[Block]) -> Floats:
    """The blocks' boxes, `[n, 4]`, after undoing the tilt (under 45 degrees) and perspective that polygons show."""
    polygons = [block.polygon for block in blocks if block.polygon is not None]
    if not polygons:
        return boxes_of(blocks)
    starts = _complex(polygons)
    edges = _complex([[*polygon[1:], polygon[0]] for polygon in polygons]) - starts
    if not (edges.real * edges.imag).any():
        return boxes_of(blocks)
    outlines = [block.outline for block in blocks]
    points = _complex(outlines)
    centre = complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max()) / 2
    size = 2 * np.abs(points - centre).max()
    level = np.exp(-1j * _tilt(edges)) / size
    points, middles, edges = (points - centre) * level, (starts + edges / 2 - centre) * level, edges * level
    corners = _rectified(points, middles, edges) * size + (centre.real, centre.imag)
    firsts = np.cumsum([0, *map(len, outlines[:-1])])
    return np.hstack([np.minimum.reduceat(corners, firsts), np.maximum.reduceat(corners, firsts)])


def _complex(outlines: Sequence[Sequence[tuple[float, float]]]) -> Array:
    return np.array([complex(x, y) for outline in outlines for x, y in outline])


def _tilt(edges: Array) -> float:
    """The mean direction of the edges, by length and up to a quarter turn, then again without the strays."""
    votes = np.abs(edges) * np.exp(4j * np.angle(edges))
    agree = (votes * votes.sum().conjugate()).real >= 0.7 * np.abs(votes) * abs(votes.sum())
    return float(np.angle(votes[agree].sum())) / 4


def _fan(middles: Array, edges: Array) -> tuple[float, float]:
    """Fit the nearly level edges with lines whose slope is `lean + spread * y` where they cross x = 0."""
    is_level = np.abs(edges.imag) < _STEEPEST * np.abs(edges.real)
    middles, edges = middles[is_level], edges[is_level]
    slopes = edges.imag / edges.real
    terms = np.stack([np.ones(len(edges)), middles.imag - slopes * middles.real])
    weighted = terms * edges.real**2
    lean, spread = np.linalg.solve(weighted @ terms.T + np.diag([1e-9, _DOUBT]), weighted @ slopes)
    return float(np.clip(lean, -_STEEPEST, _STEEPEST)), float(np.clip(spread, -0.7, 0.7))


def _rectified(points: Array, middles: Array, edges: Array) -> Floats:
    """`[n, 2]`: the points, within 0.5 of the origin, after sending both vanishing points to infinity."""
    row_lean, row_spread = _fan(middles, edges)
    column_lean, column_spread = _fan(1j * middles.conj(), 1j * edges.conj())
    horizon = np.linalg.solve([[1, row_lean], [column_lean, 1]], [row_spread, column_spread])
    x, y = points.real, points.imag
    depth = 1 + horizon[0] * x + horizon[1] * y
    flat: Floats = np.stack([x - column_lean * y, y - row_lean * x], axis=1) / depth[:, None]
    return flat
