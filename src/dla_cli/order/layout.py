"""A page's boxes in the frame where reading runs left to right, and how each pair lies."""

import numpy as np

from dla_cli.order.arrays import Array, chain, least, most, own, some
from dla_cli.order.settings import Settings
from dla_cli.page import Direction

LINE = 0.025
"""No single line of body text is taller than this share of the content's height."""

_GRID = 2.0**14
# Not 0.5, which round coordinates hit exactly, so that the last bit of a rescaled page would decide.
_ROUNDING = 0.4871

Edges = tuple[Array, Array, Array, Array]


def turn(boxes: Array, direction: Direction) -> Edges:
    """Left, top, right, bottom of `[n, 4]` boxes, once lines run rightwards and follow each other downwards."""
    x0, y0, x1, y1 = boxes.T[0], boxes.T[1], boxes.T[2], boxes.T[3]
    if direction == "rtl":
        return -x1, y0, -x0, y1
    if direction == "vertical":
        return y0, -x1, y1, -x0
    return x0, y0, x1, y1


def normalise(edges: Edges) -> Edges:
    """Edges in shares of the content's height, on a grid that makes all later sums exact. No box is empty."""
    x0, y0, x1, y1 = edges
    left, top = x0.min(), y0.min()
    unit = np.maximum(np.maximum(y1.max() - top, 0.7 * (x1.max() - left)), 1e-300)

    def snap(offset: Array) -> Array:
        snapped: Array = np.floor(offset / unit * _GRID + _ROUNDING) / _GRID
        return snapped

    return snap(x0 - left), snap(y0 - top), snap(x1 - left) + 1 / _GRID, snap(y1 - top) + 1 / _GRID


class Layout:
    """Edges, sizes and centres, `[n]`; and for each pair the shared width and height (negative: the gap), `[n, n]`."""

    def __init__(self, edges: Edges, settings: Settings) -> None:
        self.x0, self.y0, self.x1, self.y1 = x0, y0, x1, y1 = edges
        self.width, self.height = width, height = x1 - x0, y1 - y0
        self.area = width * height
        self.cx, self.cy = (x0 + x1) / 2, (y0 + y1) / 2
        self.shared_x = np.minimum(own(x1), x1) - np.maximum(own(x0), x0)
        self.shared_y = np.minimum(own(y1), y1) - np.maximum(own(y0), y0)
        in_x = self.shared_x / np.minimum(own(width), width)
        in_y = self.shared_y / np.minimum(own(height), height)
        self.nested = (in_x > settings.nesting) & (in_y > settings.nesting)
        of_taller = self.shared_y / np.maximum(own(height), height)
        one_line = self.nested & (of_taller > 0.6) & (of_taller > self.shared_x / np.maximum(own(width), width))
        self.stacked = (in_x > settings.column_overlap) & ((in_x >= in_y) | self.nested) & ~one_line
        self.beside = (in_y > settings.row_overlap) & ~self.stacked


class Neighbours:
    """Relations among `peers`, the blocks that are read together.

    `above` and `left` hold at any distance. `next_below` and `next_above` give each block the nearest such row,
    and `spacing` its distance to the one below. A block spans if that row has blocks side by side.
    """

    def __init__(self, layout: Layout, peers: Array, settings: Settings) -> None:
        self.peers = peers
        self.above = above = peers & layout.stacked & (own(layout.cy) < layout.cy)
        self.left = peers & layout.beside & (own(layout.cx) < layout.cx)
        self.spacing = least(above, layout.y0) - layout.y1
        self.next_below = above & (layout.y0 < own(layout.y1 + self.spacing + settings.near))
        self.next_above = above.T & (layout.y1 > own(most(above.T, layout.y1) - settings.near))
        self.spans_below = some(chain(self.next_below, self.left) & self.next_below)
        self.spans_above = some(chain(self.next_above, self.left) & self.next_above)
