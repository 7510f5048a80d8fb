"""The two textbook orders, for boxes `[n, 4]` that read left to right. Each gives the blocks' indices in order."""

import numpy as np

from dla_cli.order.arrays import Array


def line_sort(boxes: Array) -> Array:
    """Top to bottom, and left to right among blocks whose tops are within half a line."""
    left, top, right, bottom = boxes.T
    heights = bottom - top
    half_line = min(np.percentile(heights, 10), 0.02 * (bottom.max() - top.min())) / 2
    lines, line_top = np.empty(len(boxes)), -np.inf
    for index in np.argsort(top):
        if top[index] > line_top + half_line:
            line_top = top[index]
        lines[index] = line_top
    return np.lexsort((right, bottom, top, left, lines))


def xy_cut(boxes: Array) -> Array:
    """Cut at the widest blank column, or if there is none at the widest blank row, again and again."""
    ordered, pending = [], [np.arange(len(boxes))]
    while pending:
        group = pending.pop()
        pieces = len(group) > 1 and (_cut(boxes, group, 0) or _cut(boxes, group, 1))
        if pieces:
            pending += reversed(pieces)
        else:
            ordered.append(group if len(group) == 1 else group[line_sort(boxes[group])])
    return np.concatenate(ordered)


def _cut(boxes: Array, group: Array, axis: int) -> list[Array]:
    group = group[np.argsort(boxes[group, axis], kind="stable")]
    gaps = boxes[group[1:], axis] - np.maximum.accumulate(boxes[group[:-1], axis + 2])
    if gaps.max() <= 0:
        return []
    # Columns are all cut before any row is, so one pass may cut them all.
    return np.split(group, 1 + (np.flatnonzero(gaps > 0) if axis == 0 else gaps.argmax(keepdims=True)))
