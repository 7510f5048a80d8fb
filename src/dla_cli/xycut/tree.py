"""The X-Y tree, the projection profiles that it grows from, and the textbook rule for cutting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.xycut.ink import Mask

Axis = Literal["columns", "rows"]
Span = tuple[int, int]

CLASSIC_MIN_GAP = 3
_CLASSIC_ROW_GAP = 2
_MAX_DEPTH = 50  # no page nests deeper, and JSON readers limit nesting


class Region(NamedTuple):
    """A box in pixels, right and bottom exclusive. In a table, gaps between cells are not cut."""

    left: int
    top: int
    right: int
    bottom: int
    is_table: bool = False


class Cut(NamedTuple):
    """The parts of a region, from the left or from the top."""

    into: Axis
    parts: list[Region]


@dataclass
class Node:
    """A block if `into` is None; otherwise a region that was cut into its children."""

    region: Region
    into: Axis | None = None
    children: Sequence[Node] = ()

    def leaves(self) -> Iterator[Node]:
        """The blocks, in the tree's order."""
        if self.into is None:
            yield self
        for child in self.children:
            yield from child.leaves()


class Profiles:
    """Ink counts from a summed-area table, so that a profile costs its length and not its area."""

    def __init__(self, mask: Mask) -> None:
        self.sums = np.asarray(cv2.integral(mask, sdepth=cv2.CV_32S), np.int32)
        self.whole = Region(0, 0, mask.shape[1], mask.shape[0])

    def columns(self, region: Region) -> NDArray[np.int32]:
        """Ink in each column of a region."""
        left, top, right, bottom, _ = region
        running = self.sums[bottom, left : right + 1] - self.sums[top, left : right + 1]
        return running[1:] - running[:-1]

    def rows(self, region: Region) -> NDArray[np.int32]:
        """Ink in each row of a region."""
        left, top, right, bottom, _ = region
        running = self.sums[top : bottom + 1, right] - self.sums[top : bottom + 1, left]
        return running[1:] - running[:-1]

    def trim(self, region: Region) -> Region | None:
        """The hull of a region's ink, if it has any."""
        xs = self.columns(region).nonzero()[0]
        if not len(xs):
            return None
        ys = self.rows(region).nonzero()[0]
        left, top = region.left, region.top
        return Region(
            left + int(xs[0]), top + int(ys[0]), left + int(xs[-1]) + 1, top + int(ys[-1]) + 1, region.is_table
        )


def gaps(profile: NDArray[np.int32], offset: int, least: float = 1) -> list[Span]:
    """The blank runs between ink that are at least `least` long, as start and end counted from `offset`."""
    inked = profile.nonzero()[0] + offset
    before = (inked[1:] - inked[:-1] >= max(least, 1) + 1).nonzero()[0]
    return list(zip((inked[before] + 1).tolist(), inked[before + 1].tolist(), strict=True))


def cut_at(region: Region, into: Axis, blanks: Sequence[Span]) -> Cut:
    """Cut a region at blank runs, which are sorted."""
    first, last = (region.left, region.right) if into == "columns" else (region.top, region.bottom)
    spans = zip([first, *(end for _, end in blanks)], [*(start for start, _ in blanks), last], strict=True)
    if into == "columns":
        return Cut(into, [region._replace(left=start, right=end) for start, end in spans])
    return Cut(into, [region._replace(top=start, bottom=end) for start, end in spans])


def grow(profiles: Profiles, rule: Callable[[Region], Cut | None]) -> Node | None:
    """Cut until `rule` finds no cut; None for a blank page. Successive cuts along one axis make one node."""

    def node(region: Region, cut: Cut | None, depth: int) -> Node:
        if cut is None or depth == _MAX_DEPTH:
            return Node(region)
        children, waiting = [], cut.parts[::-1]
        while waiting:
            if part := profiles.trim(waiting.pop()):
                further = rule(part)
                if further and further.into == cut.into:
                    waiting += further.parts[::-1]
                else:
                    children.append(node(part, further, depth + 1))
        return Node(region, cut.into, children)

    page = profiles.trim(profiles.whole)
    return page and node(page, rule(page), 0)


def classic_cut(profiles: Profiles, min_gap: float, region: Region) -> Cut | None:
    """Cut at every blank column run of `min_gap` pixels; failing that, at the first widest blank row run."""
    if gutters := gaps(profiles.columns(region), region.left, min_gap):
        return cut_at(region, "columns", gutters)
    if breaks := gaps(profiles.rows(region), region.top, _CLASSIC_ROW_GAP):
        return cut_at(region, "rows", [max(breaks, key=lambda gap: gap[1] - gap[0])])
    return None
