"""The default order: rules say which block precedes which, and a walk takes the leftmost block that is free to go."""

import numpy as np

from dla_cli.order import kinds, zones
from dla_cli.order.arrays import FAR, Array, State, chain, indices, iterate, most, own, places, some, total
from dla_cli.order.attachments import captioned, hosts, with_floats, with_hosts, without_frames
from dla_cli.order.layout import LINE, Layout, Neighbours, normalise, turn
from dla_cli.order.sections import Rivers, banners, headlines, starts_section
from dla_cli.order.settings import Settings
from dla_cli.page import Direction

DEFAULTS = Settings()

# Where rules contradict each other, the walk breaks the lightest.
_ABOVE, _LEFT, _ACROSS = 40.0, 20.0, 10.0
_TAKEN = 2.0**30


def rank_blocks(
    boxes: Array, kind: Array, size: Array, direction: Direction, settings: Settings = DEFAULTS
) -> tuple[Array, Array]:
    """Each block's place in reading order, and the index of the block that it is the caption of (else its own).

    `boxes` is float64 `[n, 4]` with n > 0, `kind` int64 `[n]`, and `size` the page's width and height. Memory is n².
    """
    width, height = size[0], size[1]
    if direction == "vertical":
        width, height = height, width
        # Page numbers stay at the top or bottom of the paper, which is the side of the turned page.
        is_high = boxes.T[1] + boxes.T[3] < boxes.T[1].min() + boxes.T[3].max()
        kind = np.where(kind == kinds.FURNITURE, np.where(is_high, kinds.HEADER, kinds.FOOTER), kind)
    x0, y0, x1, y1 = normalise(turn(boxes, direction))
    # Every later tie goes to the lower index, so indices must follow from the geometry.
    place = places(y0, x0, y1, x1, kind)
    block = (place == own(indices(place))).argmax(axis=1)
    drawn = Layout((x0[block], y0[block], x1[block], y1[block]), settings)
    rank, caption_of = _rank(drawn, kind[block], width, height, settings)
    return rank[place], block[caption_of[place]]


def _rank(drawn: Layout, kind: Array, width: Array, height: Array, settings: Settings) -> tuple[Array, Array]:
    layout = Layout(without_frames(drawn), settings)
    page = zones.second_page(layout, width, height)
    part = zones.parts(layout, kind, own(page) == page)
    zone = 3 * page + part
    host = hosts(layout, kind, own(zone) == zone, settings)
    is_free = host == indices(host)
    around = Neighbours(layout, (own(zone) == zone) & own(is_free) & is_free, settings)
    rivers = Rivers(layout, around, settings)

    is_headline = headlines(layout, kind, around)
    is_banner = banners(layout, kind, around, rivers, settings)
    is_break = starts_section(layout, kind, around, rivers, settings) | (is_headline & rivers.is_whole)
    is_break = is_break | is_banner | (part == zones.HEAD)
    across = chain((own(is_break) & rivers.last).T, rivers.first) | (own(is_banner) & rivers.first & ~layout.stacked)
    across = across | _staggered(layout, around) | _leads_in(layout, kind, around, rivers)

    waits = _ABOVE * around.above + _LEFT * around.left + _ACROSS * across
    rank = _walk(waits, FAR * zone + layout.x0 + layout.y0 / 128)
    rank = _articles_whole(rank, layout, is_headline, is_break, rivers)
    rank = with_hosts(rank, layout, kind, host)
    caption_of = captioned(drawn, kind, rank)
    return with_floats(rank, layout, host, caption_of), caption_of


def _staggered(layout: Layout, around: Neighbours) -> Array:
    """A block set right, such as a date, precedes what is lower and further left, unless a column runs beside it."""
    flank = most(around.left.T, layout.x1)
    # A line of one column may lie level with a gap in the other, so its neighbours' flanks count too.
    in_column = (around.next_below | around.next_above) & (own(layout.width) < 1.3 * layout.width)
    flank = np.maximum(flank, most(in_column, flank))
    is_lower_left = around.peers & (own(layout.cy) < layout.cy) & (own(layout.x0) > layout.x0)
    first: Array = is_lower_left & ~layout.beside & ~layout.stacked & (own(flank) < layout.x0 + 0.1 * layout.width)
    return first


def _leads_in(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers) -> Array:
    """A short line that belongs to the wide text under it, such as its heading, waits for what that text waits for."""
    clings = ~some(around.left) & ((around.spacing < rivers.width) | (kind == kinds.HEADING))
    close_below = around.above & own(clings) & (layout.y0 < own(layout.y0 + 3 * LINE))
    waits_for: Array = chain(close_below, around.above.T) & rivers.last
    return waits_for.T


def _walk(waits: Array, preference: Array) -> Array:
    """Ranks from taking, again and again, the block that waits least for others; `waits[a, b]` is b's wait for a."""
    index = indices(preference)
    is_self = own(index) == index
    relief = np.where(is_self, -_TAKEN, waits)

    def take(cost: Array, rank: Array) -> State:
        cost = cost - relief[cost.argmin()]
        return cost, rank + (cost < _TAKEN / 2)

    return iterate(index, take, (total(np.where(is_self, 0.0, waits.T)) + preference, 0 * index))[1]


def _articles_whole(rank: Array, layout: Layout, is_headline: Array, is_break: Array, rivers: Rivers) -> Array:
    """Finish the columns under a headline before an article that is set into them: the L shape."""
    closes_columns = is_break & (total(rivers.last) > 1)
    starts = (is_headline | closes_columns) & (rank <= own(rank))
    current = most(starts, rank)
    owner = most(starts & rivers.under.T, rank)
    is_covered = some((rank == own(owner)) & is_headline & (layout.shared_x > 0.5 * own(layout.width)))
    return places(np.where(is_covered, owner, current), rank)
