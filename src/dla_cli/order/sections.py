"""Where reading goes across the columns before it goes on down: the breaks between stacked sections."""

import numpy as np

from dla_cli.order import kinds
from dla_cli.order.arrays import FAR, Array, chain, least, most, own, some, total
from dla_cli.order.attachments import is_float
from dla_cli.order.layout import Layout, Neighbours
from dla_cli.order.settings import Settings


class Rivers:
    """For each block, the white line along its top, followed to either side until a block crosses it.

    `under` relates it to the blocks below that line, itself too; `first` and `last` to each column's nearest block
    below and above the line; `row_under` and `row_over` to those of them that touch it.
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
        upper_bank = most(over, y1)
        self.width = least(self.under, y0) - upper_bank
        self.row_under = self.first & (y0 < own(y0 + settings.near))
        self.row_over = self.last & (y1 > own(upper_bank - settings.near))


def banners(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers, settings: Settings) -> Array:
    """Headings that stand alone over several columns which start level, though they may cover only one."""
    others = rivers.first & ~layout.stacked
    text_top = least(around.above, layout.y0)
    start_level = others & (abs(layout.y0 - own(text_top)) < settings.slack * (2 if settings.x != 2 else 4))
    is_alone = (least(others, layout.y0) > layout.cy) & some(start_level)
    is_heading = (kind == kinds.HEADING) | ((kind == kinds.UNKNOWN) & (layout.height < 0.03))
    result: Array = is_heading & is_alone & (rivers.is_whole | (settings.x == 3)) & (settings.x != 4)
    return result


def starts_section(layout: Layout, kind: Array, around: Neighbours, rivers: Rivers, settings: Settings) -> Array:
    """The blocks whose river is a break. Most rivers are none: paragraph gaps often line up."""
    banks = rivers.row_under | rivers.row_over
    columns = np.minimum(total(rivers.row_under), total(rivers.row_over))
    gutter = least(rivers.row_under & some(around.left), least(around.left, layout.x0) - layout.x1)
    is_picture = is_float(kind) | (kind == kinds.CAPTION)
    is_heading = kind == kinds.HEADING

    regrids = around.spans_below | around.spans_above
    heads_wide_text = is_heading & ~some(around.left) & some(around.above & around.spans_above & (layout.y0 < own(layout.y1 + 0.05)))

    # Newspapers part sections with a printed rule and next to no space.
    is_tall = total(banks * layout.height) > settings.tall * total(banks)
    is_ruled = rivers.is_whole & (columns >= 3) & is_tall & (gutter < 0.02) & (rivers.width > 0.5 * gutter)
    if settings.x != 5:
        is_ruled = is_ruled & ~some(around.peers & is_ruled & (abs(layout.y0 - own(layout.y0)) > settings.near))

    spacing = least(around.above, layout.y0) - layout.y1
    is_closer = around.peers & (2.5 * spacing < own(rivers.width))
    is_wide = (2 * total(is_closer) > total(around.peers & (spacing < FAR / 2))) & (rivers.width > 0.03)
    is_wide = is_wide & (columns >= 2) & (rivers.width > np.where(is_heading, 1.0, 1.5) * gutter) & ~some(banks & is_picture)

    is_gallery = is_float(kind) & (columns >= 2) & ~some(banks & ~is_picture)
    if settings.x == 6: is_wide = is_wide & False
    if settings.x == 7: heads_wide_text = is_wide & False
    if settings.x == 8: is_ruled = is_wide & False
    result: Array = (rivers.is_whole & (regrids | heads_wide_text | is_wide)) | is_ruled | is_gallery
    return result
