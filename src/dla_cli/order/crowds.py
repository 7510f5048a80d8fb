"""Pages with too many blocks to compare every pair, cut into pieces that follow each other in reading order."""

from collections.abc import Iterator

import numpy as np

from dla_cli.order.arrays import Array

MAX_WHOLE = 800
_MAX_PIECE = 200


def pieces(boxes: Array) -> Iterator[Array]:
    """The indices of each piece of boxes `[n, 4]` that read left to right."""
    pending = [np.lexsort(boxes.T)]
    while pending:
        group = pending.pop()
        if len(group) <= _MAX_PIECE:
            yield group
        else:
            pending += [group[part] for part in reversed(_split(boxes[group]))]


def _split(boxes: Array) -> list[Array]:
    """At the gutter that fewest blocks cross; at those blocks, if there are any; in the middle, if they are many."""
    count = len(boxes)
    trim = 0.05 * (boxes[:, 2] - boxes[:, 0])
    starts, ends, middles = boxes[:, 0] + trim, boxes[:, 2] - trim, boxes[:, 1] + boxes[:, 3]
    lines = np.sort(ends)
    before = np.searchsorted(lines, lines, "right")
    after = count - np.searchsorted(np.sort(starts), lines, "right")
    balance = np.minimum(before, after) / count
    crossings = count - before - after
    is_gutter = (balance > 0.05) & (crossings <= 0.2 * np.minimum(before, after))
    if not is_gutter.any():
        return np.array_split(np.argsort(middles, kind="stable"), 2)
    line = lines[np.where(is_gutter, crossings - balance, np.inf).argmin()]
    crosses = (starts <= line) & (ends > line)
    if not crosses.any():
        return [np.flatnonzero(ends <= line), np.flatnonzero(ends > line)]
    band = np.searchsorted(np.sort(middles[crosses]), middles) * 2 + crosses
    by_band = np.argsort(band, kind="stable")
    return np.split(by_band, 1 + np.flatnonzero(np.diff(band[by_band])))
