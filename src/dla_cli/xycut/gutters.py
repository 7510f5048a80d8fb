"""Which blank strips down a region part columns, and which part only words, bullets or a table's cells."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dla_cli.xycut.marks import Marks
from dla_cli.xycut.tree import Profiles, Region, Span, cut_at, gaps

# Lengths are in text heights.
NARROWEST_GUTTER = 1.0
TALLEST_LINE = 7.0
_LARGE_LETTER = 1.6
_WIDEST_SPACE = 3.0
_RIVER = 11.0  # spaces between words do not line up to a white area larger than this
_BULLET_COLUMN = 4.0
_NARROW_COLUMN = 11.0
_TEXT_COLUMN = 22.0


class Gutters:
    """`min_gap` is the narrowest gutter in pixels; None takes it from the text height and the `looseness` of spaces."""

    def __init__(self, profiles: Profiles, marks: Marks, looseness: float, min_gap: float | None) -> None:
        self.profiles, self.unit, self.has_text = profiles, marks.text_height, marks.has_text
        self.looseness, self.min_gap = looseness, min_gap
        is_large = (marks.letters[:, 3] - marks.letters[:, 1] > _LARGE_LETTER * self.unit) & marks.has_text
        self.large_letters = marks.letters[is_large]
        sides = marks.rules[:, 2:] - marks.rules[:, :2]
        self.uprights, self.crossbars = marks.rules[sides[:, 1] > sides[:, 0]], marks.rules[sides[:, 1] <= sides[:, 0]]

    def find(self, region: Region) -> tuple[list[Span], bool]:
        """The blank column runs to cut a trimmed region at, and whether others part the cells of a table."""
        least = self._least_width(region)
        blanks = gaps(self.profiles.columns(region), region.left, 1 if len(self.uprights) else least)
        blanks = [gap for gap in blanks if self._is_wide(region, gap, least) or self._is_ruled(region, gap)]
        if not blanks:
            return [], False
        strips = cut_at(region, "columns", blanks).parts
        cells = self._cell_gaps(strips)
        cells |= {
            index
            for index, pair in enumerate(pairwise(strips))
            if all(strip.right - strip.left < _TEXT_COLUMN * self.unit for strip in pair)
            and (len(cells) > 1 or self._rules_across(region, blanks[index]))
        }
        kept = cells | self._hanging_gaps(strips)
        return [gap for index, gap in enumerate(blanks) if index not in kept], bool(cells)

    def crossings(self, region: Region, gap: Span) -> list[int]:
        """The rows to cut first: where a rule or a heading crosses a gutter, or one side ends above the other."""
        sides = [self.profiles.rows(side).nonzero()[0] for side in cut_at(region, "columns", [gap]).parts]
        end = min(int(rows[-1]) for rows in sides) + 1
        if end < max(rows[0] for rows in sides):
            return [region.top + end]
        return self._rules_across(region, gap) + self._headings_across(region, gap)

    def _headings_across(self, region: Region, gap: Span) -> list[int]:
        """The rows at which a gap is no more than a space between large letters."""
        letters = self.large_letters
        letters = letters[(letters[:, 1] >= region.top) & (letters[:, 3] <= region.bottom)]
        reach = TALLEST_LINE * self.unit
        before = letters[(letters[:, 2] <= gap[0]) & (letters[:, 2] > gap[0] - reach)][:, None]
        after = letters[(letters[:, 0] >= gap[1]) & (letters[:, 0] < gap[1] + reach)][None]
        tops, bottoms = np.maximum(before[..., 1], after[..., 1]), np.minimum(before[..., 3], after[..., 3])
        is_space = after[..., 0] - before[..., 2] < 0.9 * (bottoms - tops)
        return list(((tops + bottoms) // 2)[is_space].tolist())

    def ruled_rows(self, region: Region) -> Span | None:
        """The rows of the longest upright rule that has part of the region on each side."""
        left, top, right, bottom = self.uprights.T
        top, bottom = np.maximum(top, region.top), np.minimum(bottom, region.bottom)
        lengths = (bottom - top) * ((left > region.left) & (right < region.right))
        if lengths.max(initial=0) < TALLEST_LINE * self.unit:
            return None
        return int(top[lengths.argmax()]), int(bottom[lengths.argmax()])

    def _rules_across(self, region: Region, gap: Span) -> list[int]:
        left, top, right, bottom = self.crossbars.T
        crosses = (left < gap[0]) & (right > gap[1]) & (top > region.top) & (bottom < region.bottom)
        return list(((top + bottom) // 2)[crosses].tolist())

    def _least_width(self, region: Region) -> float:
        """The longer a white strip runs, the narrower it may be and still not be a chance row of spaces."""
        if self.min_gap is not None:
            return self.min_gap
        lines = _bands(self.profiles.rows(region))
        heights, unit = lines[:, 1] - lines[:, 0], self.unit
        if self.has_text and len(lines) <= 3 and heights.max() < TALLEST_LINE * unit:
            unit = max(unit, heights.min() / 2)  # a heading has larger spaces than the text
        by_chance = self.looseness * min(_RIVER * unit / heights.sum(), _WIDEST_SPACE)
        return float(unit * max(by_chance, NARROWEST_GUTTER))

    def _is_wide(self, region: Region, gap: Span, least: float) -> bool:
        """A few words past the end of the other lines are judged by their own height, not the region's."""
        width = gap[1] - gap[0]
        return width >= least and all(
            side.right - side.left > _TEXT_COLUMN * self.unit or width >= self._least_width(side)
            for side in cut_at(region, "columns", [gap]).parts
        )

    def _is_ruled(self, region: Region, gap: Span) -> bool:
        left, top, right, bottom = self.uprights.T
        beside = np.minimum(bottom, region.bottom) - np.maximum(top, region.top)
        within = (left + right >= 2 * gap[0]) & (left + right <= 2 * gap[1])
        return bool(beside[within].clip(min=0).sum() > 0.6 * (region.bottom - region.top))

    def _hanging_gaps(self, strips: list[Region]) -> set[int]:
        """The gaps that tie bullets or numbers to the nearer of their neighbours, and a chart's bars to each other."""
        if self.min_gap is not None:
            return set()
        widths = [after.left - before.right for before, after in pairwise(strips)]
        is_thin = [strip.right - strip.left < _BULLET_COLUMN * self.unit for strip in strips]
        nearest = (
            min((gap for gap in (index, index - 1) if 0 <= gap < len(widths)), key=widths.__getitem__)
            for index, thin in enumerate(is_thin)
            if thin
        )
        bars = (gap for gap in range(len(widths)) if is_thin[gap] and is_thin[gap + 1])
        space = _WIDEST_SPACE * self.unit
        return {gap for gap in nearest if widths[gap] < space} | {gap for gap in bars if widths[gap] < 2 * space}

    def _cell_gaps(self, strips: list[Region]) -> set[int]:
        """The gaps that tie a narrow column to a neighbour whose lines it shares, as in a table or list of contents."""
        widths = [(strip.right - strip.left) / self.unit for strip in strips]
        found = set()
        for index, strip in enumerate(strips):
            if widths[index] > _NARROW_COLUMN or not self.has_text:
                continue
            others = [other for other in (index - 1, index + 1) if 0 <= other < len(strips)]
            if all(widths[other] > _TEXT_COLUMN for other in others):  # line numbers belong to the nearer column
                others = [min(others, key=lambda o: max(strips[o].left - strip.right, strip.left - strips[o].right))]
            found |= {min(index, o) for o in others if strip.is_table or self._shares_lines(strip, strips[o])}
        return found

    def _shares_lines(self, narrow: Region, other: Region) -> bool:
        mine, theirs = (_bands(self.profiles.rows(strip)) for strip in (narrow, other))
        mine, theirs = (lines[lines[:, 1] - lines[:, 0] > 0.7 * self.unit] for lines in (mine, theirs))
        level = (np.abs(mine[:, None] - theirs[None]).max(axis=2) < 0.8 * self.unit).sum()
        return bool(level >= max(2, 0.6 * len(mine), 0.3 * len(theirs)))


def _bands(profile: NDArray[np.int32]) -> NDArray[np.intp]:
    """The runs of ink in a profile, `[n, 2]` starts and ends."""
    inked = np.zeros(len(profile) + 2, np.bool_)
    inked[1:-1] = profile
    return np.flatnonzero(inked[1:] != inked[:-1]).reshape(-1, 2)
