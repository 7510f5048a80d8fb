"""Blocks that are read with another, their host: drop capitals, side notes and captions."""

import numpy as np

from dla_cli.order import kinds
from dla_cli.order.arrays import FAR, Array, chain, indices, own, places, some, total
from dla_cli.order.layout import Edges, Layout
from dla_cli.order.settings import Settings

_CAPTION_REACH = 0.1


def is_float(kind: Array) -> Array:
    """Figures and tables."""
    floats: Array = (kind == kinds.FIGURE) | (kind == kinds.TABLE)
    return floats


def without_frames(layout: Layout) -> Edges:
    """The edges, with each frame or backdrop that is full of other blocks shrunk to a line along its top."""
    holds = layout.nested & (layout.area < 0.7 * own(layout.area))
    held = total(np.where(holds, layout.shared_x * layout.shared_y, 0.0))
    is_frame = (total(holds) >= 2) & (held > 0.3 * layout.area)
    return layout.x0, layout.y0, layout.x1, np.where(is_frame, layout.y0 + 2.0**-14, layout.y1)


def hosts(layout: Layout, kind: Array, peers: Array, settings: Settings) -> Array:
    """For each block the index of the block that it lies in, doubles, or is a side note to; else its own."""
    is_small = (own(layout.area) < 0.3 * layout.area) & ~own(is_float(kind))
    index = indices(kind)
    is_same_place = layout.shared_x * layout.shared_y > 0.8 * np.maximum(own(layout.area), layout.area)
    lies_in = peers & layout.nested & (is_small | (is_same_place & (index < own(index))))
    first_line = own(layout.y0 + np.minimum(layout.height / 2, 0.01))
    off_level = np.maximum(np.maximum(layout.y0 - first_line, first_line - layout.y1), 0.0)
    distance = np.where(_is_note_to(layout, kind, peers, settings), off_level - 0.1 * layout.shared_x, FAR)
    distance = np.where(lies_in, layout.area - 10, distance)
    host = np.where(distance.min(axis=1) < FAR, distance.argmin(axis=1), index)
    return np.where(host[host] == host, host, index)


def _is_note_to(layout: Layout, kind: Array, peers: Array, settings: Settings) -> Array:
    """A narrow block beside a wide one, unless it is part of a column of its own."""
    width, stacked = layout.width, peers & layout.stacked
    is_in_a_column = chain(stacked & (width > 1.5 * own(width)), ~stacked)
    is_sparse = total(np.where(stacked & (width <= 1.5 * own(width)), layout.height, 0.0)) < 0.4
    is_narrow = (own(width) < settings.note_width * width) & own(((width < 0.2) & is_sparse) | (width < 0.06))
    is_aside = own((kind == kinds.ASIDE) | (kind == kinds.FURNITURE)) & (own(width) < 0.6 * width)
    is_short = own(layout.height) < 1.5 * layout.height + 0.1
    note: Array = peers & layout.beside & ~layout.nested & (is_narrow | is_aside) & is_short & ~is_in_a_column
    return note


def captioned(layout: Layout, kind: Array, rank: Array) -> Array:
    """For each caption the index of its figure or table, the nearest on the page and then in `rank`; else its own."""
    gap = np.maximum(-layout.shared_x, 0.0) + np.maximum(-layout.shared_y, 0.0)
    is_over = layout.stacked & (own(layout.cy) < layout.cy)
    is_clear_of = is_over & ~layout.nested
    is_parted = chain(is_clear_of & (kind == kinds.TEXT) & (layout.height > 0.03), is_clear_of)
    faces = (layout.stacked | layout.beside) & (gap < _CAPTION_REACH) & ~is_parted & ~is_parted.T
    faces = faces & own(kind == kinds.CAPTION) & is_float(kind)
    # Captions usually stand under a figure and over a table, and seldom at the side.
    is_unusual = layout.stacked & (is_over == (kind == kinds.FIGURE))
    distance = np.where(faces, gap + 0.03 * layout.beside + 0.006 * is_unusual, FAR)
    is_nearest = faces & (distance < own(distance.min(axis=1) + 0.005))
    nearest = np.where(is_nearest, abs(rank - own(rank)), FAR).argmin(axis=1)
    return np.where(some(is_nearest), nearest, indices(kind))


def with_hosts(rank: Array, layout: Layout, kind: Array, host: Array) -> Array:
    """The ranks with each attached block next to its host: before it if further left or higher, else after."""
    index = indices(host)
    is_past = (layout.beside & (own(layout.cx) > layout.cx)) | (~layout.beside & (own(layout.cy) > layout.cy))
    is_after = some((is_past | (layout.nested & is_float(kind))) & (index == own(host)))
    return places(rank[host], np.where(host == index, 0, np.where(is_after, 1, -1)))


def with_floats(rank: Array, layout: Layout, host: Array, caption_of: Array) -> Array:
    """The ranks with each float and its captions together, where the float is unless a caption is much wider."""
    index = indices(host)
    leader = np.where(caption_of != index, caption_of, caption_of[host])
    is_wider = (own(index) == caption_of) & (layout.width > 1.3 * own(layout.width))
    leader = np.where(some(is_wider), is_wider.argmax(axis=1), index)[leader]
    return places(rank[host[leader]], rank)
