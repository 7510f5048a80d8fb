"""Best-fit packing (equations 4 to 6), in whole pixels.

The paper tries every candidate in every empty cell of the grid that the placed edges draw. This finds the same
winner without listing the cells. Each empty cell lies in a maximal empty rectangle, and within one of those every cell
is empty, so the smallest cell that holds a block is the shortest span of x lines that holds its width by the shortest
span of y lines that holds its height.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from dla_cli.cache import keep_compiled_code
from dla_cli.synth.sources import Ints

keep_compiled_code()

import numba  # noqa: E402


def _compiled[F: Callable[..., object]](function: F) -> F:
    try:
        return cast(F, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # no folder can be written, as in a read-only container: compile on every run
        return cast(F, numba.njit(nogil=True)(function))


def pack(sizes: Ints, large: int, max_small: int, page: tuple[int, int], first: tuple[int, int]) -> Ints:
    """Rows of candidate, left and top, in the order of placing.

    `sizes` is `[n, 2]`, the `large` ones first. Candidate 0 goes to `first`; then the large ones compete until none
    fits, then the small ones until none fits or `max_small` are placed. The best fill wins and is centred in its cell;
    ties go to the earlier candidate, then to the cell with the least top, left and bottom.
    """
    count = len(sizes)
    placed = np.empty((count, 3), np.int64)
    lines = np.zeros((2, 2 * count + 2), np.int64)
    lines[:, 1] = page
    placed[0] = 0, *first
    free = np.array([(0, 0, *page)], np.int64)
    return placed[: _pack(sizes, large, max_small, placed, lines[0], lines[1], free, np.ones(count, np.bool_))]


@_compiled
def _pack(sizes: Ints, large: int, max_small: int, placed: Ints, xs: Ints, ys: Ints, free: Ints, waiting: Ints) -> int:
    count, columns, rows, small = 0, 2, 2, 0
    block, x, y = placed[0, 0], placed[0, 1], placed[0, 2]
    while block >= 0:
        placed[count, 0], placed[count, 1], placed[count, 2] = block, x, y
        count += 1
        small += block >= large
        waiting[block] = False
        right, bottom = x + sizes[block, 0], y + sizes[block, 1]
        columns = _add_line(xs, _add_line(xs, columns, x), right)
        rows = _add_line(ys, _add_line(ys, rows, y), bottom)
        free = _carve(free, x, y, right, bottom)
        block, x, y = _best(sizes, waiting, 0, large, free, xs[:columns], ys[:rows])
        if block < 0 and small < max_small:
            block, x, y = _best(sizes, waiting, large, len(sizes), free, xs[:columns], ys[:rows])
    return count


@_compiled
def _best(sizes: Ints, waiting: Ints, start: int, stop: int, free: Ints, xs: Ints, ys: Ints) -> tuple[int, int, int]:
    """The winner among candidates `start` to `stop` and its corner, or -1. Fills are compared as exact fractions."""
    winner, area, cell = -1, 0, 1
    left = top = width = height = 0
    firsts = np.empty((len(free), 2), np.int64)
    for room in range(len(free)):
        firsts[room, 0], firsts[room, 1] = _position(xs, free[room, 0]), _position(ys, free[room, 1])
    for block in range(start, stop):
        if not waiting[block]:
            continue
        w, h = sizes[block, 0], sizes[block, 1]
        fits = False
        for room in range(len(free)):
            if free[room, 2] - free[room, 0] < w or free[room, 3] - free[room, 1] < h:
                continue
            fits = True
            x, span_x = _shortest_span(xs, firsts[room, 0], free[room, 2], w)
            if w * cell < area * span_x:  # it would lose even if the height fitted exactly
                continue
            y, span_y = _shortest_span(ys, firsts[room, 1], free[room, 3], h)
            lead = w * h * cell - area * span_x * span_y
            earlier = y < top or (y == top and (x < left or (x == left and span_y < height)))
            if lead > 0 or (lead == 0 and block == winner and earlier):
                winner, area, cell = block, w * h, span_x * span_y
                left, top, width, height = x, y, span_x, span_y
        waiting[block] = fits  # room only shrinks
    return winner, left + (width - sizes[winner, 0]) // 2, top + (height - sizes[winner, 1]) // 2


@_compiled
def _shortest_span(lines: Ints, first: int, end: int, length: int) -> tuple[int, int]:
    """Start and length of the first shortest span that holds `length`, from `lines[first]` to the line at `end`."""
    start, shortest = lines[first], end - lines[first]
    last = first
    while lines[first] + length <= end:
        while lines[last] < lines[first] + length:
            last += 1
        if lines[last] - lines[first] < shortest:
            start, shortest = lines[first], lines[last] - lines[first]
        first += 1
    return start, shortest


@_compiled
def _position(lines: Ints, value: int) -> int:
    index = 0
    while lines[index] < value:
        index += 1
    return index


@_compiled
def _add_line(lines: Ints, count: int, value: int) -> int:
    """Insert into the `count` sorted, distinct lines; the new count."""
    index = _position(lines, value)
    if lines[index] == value:
        return count
    for later in range(count, index, -1):
        lines[later] = lines[later - 1]
    lines[index] = value
    return count + 1


@_compiled
def _carve(free: Ints, left: int, top: int, right: int, bottom: int) -> Ints:
    """The maximal empty rectangles that are left when a block is placed."""
    rooms = np.empty((4 * len(free), 4), np.int64)
    whole = 0
    for old in range(len(free)):
        x0, y0, x1, y1 = free[old, 0], free[old, 1], free[old, 2], free[old, 3]
        if left >= x1 or right <= x0 or top >= y1 or bottom <= y0:
            rooms[whole, 0], rooms[whole, 1], rooms[whole, 2], rooms[whole, 3] = x0, y0, x1, y1
            whole += 1
    count = whole
    for old in range(len(free)):
        x0, y0, x1, y1 = free[old, 0], free[old, 1], free[old, 2], free[old, 3]
        if left < x1 and right > x0 and top < y1 and bottom > y0:
            count = _add_room(rooms, whole, count, x0, y0, left, y1)
            count = _add_room(rooms, whole, count, right, y0, x1, y1)
            count = _add_room(rooms, whole, count, x0, y0, x1, top)
            count = _add_room(rooms, whole, count, x0, bottom, x1, y1)
    return rooms[:count]


@_compiled
def _add_room(rooms: Ints, whole: int, count: int, x0: int, y0: int, x1: int, y1: int) -> int:
    """Append a piece unless a room holds it, and drop the pieces that it holds. The first `whole` are no pieces."""
    if x1 <= x0 or y1 <= y0:
        return count
    for room in range(count):
        if rooms[room, 0] <= x0 and rooms[room, 1] <= y0 and rooms[room, 2] >= x1 and rooms[room, 3] >= y1:
            return count
    for room in range(count - 1, whole - 1, -1):
        if rooms[room, 0] >= x0 and rooms[room, 1] >= y0 and rooms[room, 2] <= x1 and rooms[room, 3] <= y1:
            count -= 1
            for side in range(4):
                rooms[room, side] = rooms[count, side]
    rooms[count, 0], rooms[count, 1], rooms[count, 2], rooms[count, 3] = x0, y0, x1, y1
    return count + 1
