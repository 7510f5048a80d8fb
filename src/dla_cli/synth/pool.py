"""The pool of crops, as geometry alone: which blocks travel together, and the rectangle that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from dla_cli.geometry import Floats
from dla_cli.synth.sources import NESTED, Ints, SourcePage

# An overlap is a slip of the labeller's hand if it is both this thin (of the long side) and this little (of the
# smaller block). Tying such neighbours together would chain whole columns into one crop.
SLIVER_THICKNESS = 0.005
_SLIVER_SHARE = 0.25


@dataclass(frozen=True)
class Pool:
    """One row a crop, in reading order of the sources. A crop is led by its largest block, which gives its class."""

    sources: Sequence[SourcePage]
    source: Ints
    rects: Ints
    classes: Ints
    members: Ints
    starts: Ints

    @classmethod
    def of(cls, sources: Sequence[SourcePage], *, tiling: bool = False) -> Pool:
        """The crops of pages that each have a block. With `tiling` there are also those that `tiles` needs."""
        numbers: dict[str, int] = {}
        rows, members = [], []
        for index, page in enumerate(sources):
            rects, groups = page.rects(), groups_of(page)
            groups = _with_tiles(page, groups) if tiling else groups
            classes = [numbers.setdefault(page.labels[group[0]], len(numbers)) for group in groups]
            counts = [len(group) for group in groups]
            members.append(np.array([block for group in groups for block in group]))
            firsts = np.cumsum(counts) - counts
            low, high = (edge.reduceat(rects[members[-1]], firsts) for edge in (np.minimum, np.maximum))
            rows.append(np.column_stack([[index] * len(groups), low[:, :2], high[:, 2:], classes, counts]))
        table = np.concatenate(rows)
        starts = np.concatenate([[0], np.cumsum(table[:, 6])])
        return cls(sources, table[:, 0], table[:, 1:5], table[:, 5], np.concatenate(members), starts)

    def __len__(self) -> int:
        return len(self.source)

    def blocks(self, crop: int) -> list[int]:
        """The blocks of its source page that a crop carries."""
        blocks: list[int] = self.members[self.starts[crop] : self.starts[crop + 1]].tolist()
        return blocks

    def label(self, crop: int) -> str:
        """That of the block that leads a crop."""
        page: SourcePage = self.sources[self.source[crop]]
        return page.labels[self.blocks(crop)[0]]

    def tiles(self, source: int) -> Ints:
        """The crops that hold each block of a source page once. With `tiling`, their rectangles do not overlap."""
        first, end = np.searchsorted(self.source, (source, source + 1)).tolist()
        return np.arange(first, end).take(_outermost([self.blocks(crop) for crop in range(first, end)]))

    def sizes(self) -> Ints:
        """Width and height in pixels, `[n, 2]`."""
        return self.rects[:, 2:] - self.rects[:, :2]

    def relative_sizes(self) -> Floats:
        """Width and height as shares of the page on which each crop was found."""
        pages = np.array([(page.width, page.height) for page in self.sources], dtype=np.float64)
        return self.sizes() / pages[self.source]


def groups_of(page: SourcePage) -> list[tuple[int, ...]]:
    """The blocks of each crop, largest first.

    A block carries those nested in it, which are also crops of their own. Blocks that overlap in part carry each
    other, since nothing tells whose ink the shared part holds.
    """
    shapes = page.shapes()
    areas = shapely.area(shapes)
    carried: dict[int, list[int]] = {}
    a, b = shapely.STRtree(shapes).query(shapes)
    a, b = a[a != b], b[a != b]
    if len(a):
        overlaps = shapely.intersection(shapes[a], shapes[b])
        shared, bounds = shapely.area(overlaps), np.nan_to_num(shapely.bounds(overlaps))
        thick = shared > SLIVER_THICKNESS * max(page.width, page.height) * (bounds[:, 2:] - bounds[:, :2]).max(axis=1)
        real = thick | (shared > _SLIVER_SHARE * np.minimum(areas[a], areas[b]))
        carries = real & ((shared >= NESTED * areas[b]) | (shared < NESTED * areas[a]))
        for carrier, block in zip(a[carries].tolist(), b[carries].tolist(), strict=True):
            carried.setdefault(carrier, []).append(block)
    rank = (-areas).tolist()
    groups = (sorted(_reached(block, carried), key=lambda i: (rank[i], i)) for block in range(len(shapes)))
    return list(dict.fromkeys(map(tuple, groups)))


def _outermost(groups: Sequence[Sequence[int]]) -> list[int]:
    """The numbers of those that no other one carries."""
    carried: set[int] = set()
    outermost = []
    for number in sorted(range(len(groups)), key=lambda number: -len(groups[number])):
        if groups[number][0] not in carried:
            outermost.append(number)
            carried.update(groups[number])
    return sorted(outermost)


def _with_tiles(page: SourcePage, groups: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Adds groups of the groups whose rectangles overlap, such as an L-shaped block and what is in its corner."""
    tiles, areas = [groups[number] for number in _outermost(groups)], shapely.area(page.shapes())
    while True:
        boxes = [page.boxes[list(tile)] for tile in tiles]
        rects = np.array([(*own[:, :2].min(axis=0), *own[:, 2:].max(axis=0)) for own in boxes])
        joined = groups_of(replace(page, boxes=rects, polygons={}))
        if len(joined := [joined[number] for number in _outermost(joined)]) == len(tiles):
            return list(dict.fromkeys(groups + tiles))
        blocks = ({block for tile in group for block in tiles[tile]} for group in joined)
        tiles = [tuple(sorted(own, key=lambda block: (-areas[block], block))) for own in blocks]


def _reached(start: int, carried: dict[int, list[int]]) -> set[int]:
    reached, waiting = {start}, [start]
    while waiting:
        new = set(carried.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
