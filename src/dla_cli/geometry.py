"""Upright boxes as `[n, 4]` arrays of left, top, right, bottom."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dla_cli.page import Block

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_PAIRS_AT_ONCE = 4_000_000


def boxes_of(blocks: Iterable[Block]) -> Floats:
    """The blocks' upright boxes, `[n, 4]` also when there are none."""
    return np.array([block.box for block in blocks], dtype=np.float64).reshape(-1, 4)


def areas(boxes: Floats) -> Floats:
    """Area of each box."""
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """Shared area of every pair, `[len(a), len(b)]`."""
    return shared_areas(a[:, None], b[None])


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of every pair; 0 where both are empty."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b)[None] - shared, 1e-12)


def inside(a: Floats, b: Floats) -> Floats:
    """The share of each box of `a` that lies in each box of `b`."""
    return intersections(a, b) / np.maximum(areas(a)[:, None], 1e-12)


def overlapping(a: Floats, b: Floats) -> tuple[Indices, Indices]:
    """Indices into `a` and into `b` of the pairs that share some area, in row order. Dense pages go in slices."""
    step = max(1, _PAIRS_AT_ONCE // max(1, len(b)))
    rows, columns = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for start in range(0, len(a), step):
        left, top, right, bottom = a[start : start + step].T[..., None]
        row, column = ((left < b[:, 2]) & (right > b[:, 0]) & (top < b[:, 3]) & (bottom > b[:, 1])).nonzero()
        rows.append(row + start)
        columns.append(column)
    return np.concatenate(rows), np.concatenate(columns)


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Shared area of each box of `a` with the box at the same index of `b`; leading axes broadcast."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared
