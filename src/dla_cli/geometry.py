"""Upright boxes as `[n, 4]` arrays of left, top, right, bottom."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dla_cli.page import Block

Floats = NDArray[np.float64]


def boxes_of(blocks: Iterable[Block]) -> Floats:
    """The blocks' upright boxes, `[n, 4]` also when there are none."""
    return np.array([block.box for block in blocks], dtype=np.float64).reshape(-1, 4)


def areas(boxes: Floats) -> Floats:
    """Area of each box."""
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """Shared area of every pair, `[len(a), len(b)]`."""
    sides = np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2])
    shared: Floats = sides.clip(min=0).prod(axis=2)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of every pair; 0 where both are empty."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b)[None] - shared, 1e-12)


def inside(a: Floats, b: Floats) -> Floats:
    """The share of each box of `a` that lies in each box of `b`."""
    return intersections(a, b) / np.maximum(areas(a)[:, None], 1e-12)
