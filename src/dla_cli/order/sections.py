"""Where reading goes across the columns before it goes on down: the breaks between stacked sections."""

import numpy as np

from dla_cli.order import kinds
from dla_cli.order.arrays import FAR, Array, chain, least, most, own, some, total
from dla_cli.order.attachments import is_float
from dla_cli.order.layout import LINE, Layout, Neighbours
from dla_cli.order.settings import Settings


class Rivers:
    """For each block, the white line along its top, followed to either side until a block crosses it.

    `under` relates it to the blocks below that line, itself too; `first` and `last` to each column's nearest block
    below and above the line; `banks` to those of them that touch it, in `columns` columns at least `gutter` apart.
    """

    def __init__(self, layout: Layout, around: Neighbours, settings: Settings) -> None:
        x0, y0, x1, y1, cx = layout.x0, layout.y0, layout.x1, layout.y1, layout.cx
        slack = np.minimum(0.3 * layout.height, settings.slack)
        over = around.peers & (y1 - slack <= own(y0 + slack)) & (layout.cy < own(layout.cy)) & ~layout.beside
        crosses = around.peers & ~over & (y0 < own(y0 - 2 * settings.slack))
        start, end = most(crosses & (cx < own(x0)), x1), least(crosses & (cx > own(x1)), x0)
        along = around.peers & (cx > own(start)) & (cx < own(end))
        over, self.under = along & over, along & ~over
        self.is_whole = (start == -FAR) & (end == FAR)
        self.first = self.under & ~chain(self.under, around.above)
        self.last = over & ~chain(over, around.above.T)
        upper_edge = most(over, y1)
        self.width = least(self.under, y0) - upper_edge
        lower_bank = self.first & (y0 < own(y0 + settings.near))
        upper_bank = self.last & (y1 > own(upper_edge - settings.near))
        self.banks = lower_bank | upper_bank
        self.columns = np.minimum(total(lower_bank), total(upper_bank))
        self.gutter = least(lower_bank & some(around.left), least(around.left, x0) - x1)


def headlines(layout: Layout, kind: Array, around: Neighbours) -> Array:
    """Headings that span columns. A low block with no label counts if the columns under it are real ones."""
    columns = around.next_below & (layout.width > 0.12) & (layout.height > 0.02)
    looks_so = (kind == kinds.UNKNOWN) & (layout.height < 2 * LINE) & some(chain(columns, around.left) & columns)
    result: Array = ((kind == kinds.HEADING) & around.spans_below) | looks_so
    return result


def banners(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers, settings: Settings) -> Array:
    """Headings that stand alone over several columns which start level, though they may cover only one."""
    others = rivers.first & ~layout.stacked
    start_level = others & (abs(layout.y0 - own(least(around.above, layout.y0))) < 2 * settings.slack)
    is_alone = rivers.is_whole & (least(others, layout.y0) > layout.cy) & some(start_level)
    is_centred = abs(least(around.peers, layout.x0) + most(around.peers, layout.x1) - 2 * layout.cx) < 0.06
    # A heading in the first column often lies level with a paragraph gap in the next, but seldom with one this wide.
    is_set_off = (rivers.width > 0.8 * layout.height) & ~some(others & (layout.cx < own(layout.x0)))
    is_line = (kind == kinds.UNKNOWN) & (layout.height < LINE)
    result: Array = is_alone & (((kind == kinds.HEADING) & (is_centred | is_set_off)) | (is_line & is_centred))
    return result


def starts_section(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers, settings: Settings) -> Array:
    """The blocks whose river is a break. Most rivers are none: paragraph gaps often line up."""
    is_picture = is_float(kind) | (kind == kinds.CAPTION)
    is_wide = _is_wide(layout, kind, around, rivers) & ~some(rivers.banks & is_picture)
    parts_page = _changes_grid(layout, around, rivers) | is_wide | _hides_rule(layout, around, rivers, settings)
    is_gallery = is_float(kind) & ~some(rivers.banks & ~is_picture)
    is_in_rows = (is_gallery | _is_among_options(layout, kind, around, rivers)) & (rivers.columns >= 2)
    # Pictures with no text in their column each head the text that starts beside them.
    has_text = some(around.peers & layout.stacked & ~is_picture & (layout.width < 1.5 * own(layout.width)))
    parts_page = parts_page | (is_float(kind) & ~has_text & some(rivers.banks & around.left & ~is_picture))
    result: Array = (rivers.is_whole & parts_page) | is_in_rows
    return result


def _changes_grid(layout: Layout, around: Neighbours, rivers: Rivers) -> Array:
    """No gutter runs on through the river, or a block spans columns and most of the page."""
    x0, x1, trim = layout.x0, layout.x1, 0.1 * layout.width
    covers_right_edge = (own(x0 + trim) < x1 - trim) & (own(x1 - trim) > x1)
    ends = rivers.first | rivers.last
    keeps_gutter = some(ends & (x1 < own(most(ends, x0) + 0.02)) & ~chain(ends, covers_right_edge))
    is_broad = 2 * layout.width > most(around.peers, x1) - least(around.peers, x0)
    result: Array = ~keeps_gutter | (is_broad & (around.spans_below | around.spans_above))
    return result


def _is_wide(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers) -> Array:
    """The river is wider than the gutters, and far wider than most gaps between paragraphs."""
    is_narrower = around.peers & (2.5 * around.spacing < own(rivers.width))
    stands_out = (2 * total(is_narrower) > total(around.peers & some(around.above))) & (rivers.width > 0.03)
    beats_gutter = rivers.width > np.where(kind == kinds.HEADING, 1.0, 1.5) * rivers.gutter
    result: Array = (rivers.columns >= 2) & stands_out & beats_gutter
    return result


def _hides_rule(layout: Layout, around: Neighbours, rivers: Rivers, settings: Settings) -> Array:
    """Tight columns of tall blocks all end at one height, once on the page: a newspaper has a printed rule there."""
    is_tall = total(rivers.banks * layout.height) > settings.tall * total(rivers.banks)
    is_tight = (rivers.gutter < 0.02) & (rivers.width > 0.5 * rivers.gutter)
    found = rivers.is_whole & (rivers.columns >= 3) & is_tall & is_tight
    result: Array = found & ~some(around.peers & found & (abs(layout.y0 - own(layout.y0)) > settings.near))
    return result


def _is_among_options(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers) -> Array:
    """A few rows of single lines between two wide blocks, as a question's answers or a paper's authors are."""
    has_lid = some(around.above.T & around.spans_below & (layout.y1 > own(layout.y0 - 3 * LINE)))
    has_floor = some(around.above & around.spans_above & (layout.y0 < own(layout.y1 + 3 * LINE)))
    result: Array = has_lid & has_floor & ~some(rivers.banks & ((layout.height > LINE) | (kind == kinds.HEADING)))
    return result
