"""The parts of a page that are read one after the other: each page of a spread, and its head, body and foot."""

import numpy as np

from dla_cli.order import kinds
from dla_cli.order.arrays import FAR, Array, least, most, own, some
from dla_cli.order.layout import LINE, Layout

HEAD, BODY, FOOT = 0, 1, 2

_WIDEST_SPREAD = 1.7  # wider is a slide


def second_page(layout: Layout, width: Array, height: Array) -> Array:
    """The blocks past the fold, if the sheet is a spread: landscape, and crossed by nothing near its middle."""
    trim = np.minimum(0.1 * layout.width, 0.02)
    start, end = layout.x0 + trim, layout.x1 - trim
    is_crossed = some((start < own(end)) & (end > own(end)))
    off_centre = np.where(is_crossed, FAR, abs(end - layout.x1.max() / 2))
    is_spread = (width > height) & (width < _WIDEST_SPREAD * height) & (off_centre.min() < 0.1)
    past: Array = is_spread & (layout.cx > end[off_centre.argmin()])
    return past


def parts(layout: Layout, kind: Array, same_page: Array) -> Array:
    """`HEAD`, `BODY` or `FOOT` for each block. A header under text, or a footnote over text, is read where it is."""
    is_furniture = kind == kinds.FURNITURE
    is_plain = kind == kinds.UNKNOWN
    is_body = same_page & ~(is_furniture | (kind == kinds.HEADER) | (kind == kinds.FOOTER))
    is_header = (kind == kinds.HEADER) | (is_furniture & (layout.y0 < least(is_body, layout.y0) + LINE / 2))
    is_footer = (kind == kinds.FOOTER) | (is_furniture & (layout.y1 > most(is_body, layout.y1) - LINE / 2))
    is_header = is_header | (is_plain & _is_lone_line(layout.y0, layout.y1, same_page))
    is_footer = is_footer | (is_plain & _is_lone_line(-layout.y1, -layout.y0, same_page))
    is_footer = is_footer | (kind == kinds.FOOTNOTE)
    above = same_page & layout.stacked & (own(layout.cy) < layout.cy)
    in_head = is_header & ~some(above.T & ~is_header & (kind != kinds.FIGURE))
    in_foot = is_footer & ~some(above & ~is_footer)
    return np.where(in_head, HEAD, np.where(in_foot, FOOT, BODY))


def _is_lone_line(start: Array, end: Array, same_page: Array) -> Array:
    """The blocks of a page's first line, if more than a line of white space follows it: an unlabelled header."""
    top = least(same_page, start)
    in_line = end < top + LINE
    bottom = most(same_page & in_line, end)
    is_lone: Array = in_line & (least(same_page & ~in_line, start) - bottom > bottom - top)
    return is_lone
