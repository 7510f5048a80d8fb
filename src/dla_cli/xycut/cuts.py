"""Where to cut a real page: gutters first, then gutters that something bridges, then paragraph gaps."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dla_cli.xycut.gutters import NARROWEST_GUTTER, TALLEST_LINE, Gutters
from dla_cli.xycut.marks import Marks
from dla_cli.xycut.spacing import Spacing, measure_spacing
from dla_cli.xycut.tree import Cut, Profiles, Region, Span, cut_at, gaps

# A channel is a gutter that runs only part of a region's height. Lengths are in text heights.
_SHORTEST_CHANNEL = 3.5
_CHANNEL_BANK = 4.5  # the least print on each side
_LINE = 2.3  # no line of the main text is taller


class Cutter:
    """The rule for `tree.grow`. `min_gap` is the narrowest gutter in pixels; None takes it from the text height."""

    def __init__(self, profiles: Profiles, marks: Marks, min_gap: float | None) -> None:
        self.profiles, self.unit, self.has_text, self.min_gap = profiles, marks.text_height, marks.has_text, min_gap
        self.spacing = measure_spacing(profiles, self.unit) if marks.has_text else Spacing()
        self.gutters = Gutters(profiles, marks, self.spacing.looseness, min_gap)

    def __call__(self, region: Region) -> Cut | None:
        """The cut for a trimmed region, or None if it is a block."""
        gutters, has_cells = self.gutters.find(region)
        breaks = gaps(self.profiles.rows(region), region.top)
        if gutters:
            rows = [row for gap in gutters for row in self.gutters.crossings(region, gap)]
            around = _breaks_around(rows, breaks)
            return cut_at(region, "rows", around) if around else cut_at(region, "columns", gutters)
        region = region._replace(is_table=region.is_table or has_cells)
        ends = [] if has_cells else self._section_ends(region, breaks)
        clean = [(start, end) for start, end in ends if end > start]
        blanks = clean or self._paragraph_breaks(region, breaks) or ends
        return cut_at(region, "rows", blanks) if blanks else None

    def _section_ends(self, region: Region, breaks: list[Span]) -> list[Span]:
        """Where a set of columns starts and ends, told by the rule between them or else by the blank."""
        ruled = self.gutters.ruled_rows(region)
        if ruled and (ends := self._channel_ends(region, (ruled, ruled), breaks)):
            return ends
        channel = self._channel(region)
        if channel is None:
            return []
        (top, bottom), core = channel
        channels = [channel]
        inner = [gap for gap in breaks if core[0] < gap[0] and gap[1] < core[1]]
        if len(inner) > 1 and core[1] - core[0] > 2 * TALLEST_LINE * self.unit:
            # It may have run on through a space in the line above or below the columns.
            first, last = inner[0][1], inner[-1][0]
            channels += [((first, bottom), (first, core[1])), ((top, last), (core[0], last)), ((first, last),) * 2]
        return next(filter(None, (self._channel_ends(region, channel, breaks) for channel in channels)), [])

    def _channel(self, region: Region) -> tuple[Span, Span] | None:
        """The longest gutter that runs only part of the way: its rows, and those of them with print on both sides."""
        unit = self.unit
        if (
            region.bottom - region.top < 2 * _SHORTEST_CHANNEL * unit
            or region.right - region.left < 2 * _CHANNEL_BANK * unit
        ):
            return None
        step_x, step_y = max(1, int(unit / 3)), max(1, int(unit / 2))
        ys = np.append(np.arange(region.top, region.bottom, step_y), region.bottom)
        corners = self.profiles.sums[ys, region.left : region.right + 1 : step_x]
        running = corners[1:] - corners[:-1]
        width = max(1, round((self.min_gap or NARROWEST_GUTTER * unit) / step_x) - 1)
        if width >= running.shape[1] - 1:
            return None
        blocked = running[:, width:] > running[:, :-width]
        printed = blocked.cumsum(axis=1, dtype=np.int32)
        enough = _CHANNEL_BANK * unit / step_x
        left, right = printed >= enough, printed[:, -1:] - printed >= enough
        length = np.minimum(_since(blocked, left), _since(blocked, right))
        row, x = np.unravel_index(length.argmax(), length.shape)
        if length[row, x] * step_y < _SHORTEST_CHANNEL * unit:
            return None
        stops = blocked[:, x].nonzero()[0]
        first, last = stops[stops < row].max(initial=-1) + 1, stops[stops > row].min(initial=len(blocked))
        sides = [side[first:last, x].nonzero()[0] + first for side in (left, right)]
        core = int(ys[max(rows[0] for rows in sides)]), int(ys[min(rows[-1] for rows in sides) + 1])
        return ((int(ys[first]), int(ys[last])), core) if core[0] < core[1] else None

    def _channel_ends(self, region: Region, channel: tuple[Span, Span], breaks: list[Span]) -> list[Span]:
        """Where to cut above and below a channel, to free its columns. An empty span cuts through ink."""
        (top, bottom), (core_top, core_bottom) = channel
        ends = []
        upper, lower = region.top, region.bottom
        if top > region.top:
            ends.append(self._parting(region, breaks, top, core_top, 1))
            upper = ends[-1][1]
        if bottom < region.bottom:
            ends.append(self._parting(region, breaks, bottom, core_bottom, -1))
            lower = ends[-1][0]
        band = self.profiles.trim(region._replace(top=upper, bottom=lower)) if upper < lower else None
        gutters, has_cells = self.gutters.find(band) if band else ([], False)
        if any(start == end for start, end in ends):  # only for columns, never for a bay in a picture
            core = region._replace(top=core_top, bottom=core_bottom)
            gutters, has_cells = [gap for gap in gutters if self._has_straight_side(core, gap)], False
        return ends if gutters or has_cells else []

    def _has_straight_side(self, region: Region, gap: Span) -> bool:
        reach = round(self.unit) + 1
        sides = ((max(gap[0] - reach, region.left), gap[0]), (gap[1], min(gap[1] + reach, region.right)))
        return any((self.profiles.rows(region._replace(left=a, right=b)) > 0).mean() > 0.45 for a, b in sides)

    def _parting(self, region: Region, breaks: list[Span], end: int, core: int, inward: int) -> Span:
        """The widest blank run between a channel's end and its core; with none, the row with least ink at the end.

        Failing a run there, one a line further in will do: a channel may reach into a space in the line beyond it.
        """
        line, slack = round(_LINE * self.unit), self.unit / 2
        for reach in (core, core + inward * line):
            low, high = sorted((end, reach))
            if near := [gap for gap in breaks if gap[0] <= high + slack and gap[1] >= low - slack]:
                return max(near, key=lambda gap: gap[1] - gap[0])
        ink = self.profiles.rows(region)
        rows = [y for y in range(end, end + inward * line, inward) if region.top < y < region.bottom]
        row = min(rows, key=lambda y: ink[y - region.top], default=end)
        return row, row

    def _paragraph_breaks(self, region: Region, breaks: list[Span]) -> list[Span]:
        """The blank row runs that are wider than those between lines."""
        least = self.spacing.paragraph_gap * self.unit
        width, height = region.right - region.left, region.bottom - region.top
        if self.has_text and width < TALLEST_LINE * self.unit and height > 5 * width:
            least = max(least, width)  # a line of print up the margin
        if region.is_table and breaks:
            least = max(least, 1.8 * float(np.median([end - start for start, end in breaks])))
        bands = cut_at(region, "rows", breaks).parts
        return [
            (start, end)
            for (start, end), (above, below) in zip(breaks, pairwise(bands), strict=True)
            if (end - start >= least and not self._is_within_heading(end - start, above, below))
            or self._is_figure(above)
            or self._is_figure(below)
        ]

    def _is_figure(self, band: Region) -> bool:
        """Tall and mostly solid: a picture, or a frame that was filled in."""
        if band.bottom - band.top < TALLEST_LINE * self.unit:
            return False
        ink = self.profiles.columns(band)
        return bool(ink.sum() > 0.7 * np.count_nonzero(ink) * (band.bottom - band.top))

    def _is_within_heading(self, gap: int, above: Region, below: Region) -> bool:
        """Whether a gap is the leading between two lines of large print."""
        low, high = sorted(band.bottom - band.top for band in (above, below))
        is_large_print = self.has_text and low > _LINE * self.unit and high < TALLEST_LINE * self.unit
        return is_large_print and high < 1.4 * low and gap < 0.6 * low


def _breaks_around(rows: list[int], breaks: list[Span]) -> list[Span]:
    """For each row the blank run that holds it, or else the runs just above and below."""
    found = set()
    for row in rows:
        found |= set([gap for gap in breaks if gap[0] <= row][-1:] + [gap for gap in breaks if gap[1] > row][:1])
    return sorted(found)


def _since(blocked: NDArray[np.bool_], counted: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Down each column, the counted cells since the last blocked one."""
    total = counted.cumsum(axis=0, dtype=np.int32)
    total -= np.maximum.accumulate(total * blocked, axis=0)
    return total
