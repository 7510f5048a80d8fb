"""New layouts from real ones, as geometry alone. Every class stays near its usual place, among its usual neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from dla_cli.geometry import Floats
from dla_cli.synth.pool import SLIVER_THICKNESS
from dla_cli.synth.sources import Ints, Mask

_CROSSINGS = (0.7, 0.35)  # the chances of a first and a second partner
_PARTNERS_TRIED = 6
_RARITY = 0.65  # at 1 every class would lead equally many pages, and at 0 every page would come equally often
_LIKE_SHAPE = 1.3  # the most that partners' proportions may differ by
_LEAST_REST = 0.03  # of the page's height: a shorter rest of a block is dropped
_PRINT_SCALE = (0.75, 1.25)
_GAP_SCALE = (0.4, 1.4)
_TEXT_SPREAD = (0.1, 0.35)  # how far a block's width and height stray, as deviations of their logarithms
_NARROW = 0.12  # of the page's width
_CLOSER = 0.7  # the chance that what is in the margin of a text comes as close as `_BESIDE`
_BESIDE = (0.003, 0.025)  # of the long side


@dataclass(frozen=True)
class Layout:
    """Places on a page of `size`. Each has the crop that stood there, and is `elastic` along x or y if that can be cut.

    `scale` is the size of the print beside that of the real pages.
    """

    size: Ints
    crops: Ints
    rects: Floats
    elastic: Mask
    scale: float = 1.0

    def part(self, kept: Mask, rects: Floats | None = None) -> Layout:
        """Some of the places, perhaps moved to `rects`."""
        rects = self.rects if rects is None else rects
        return Layout(self.size, self.crops[kept], rects[kept], self.elastic[kept], self.scale)


class Remixer:
    """Draws layouts from real ones. `classes` has each crop's class; pages with rare classes come more often."""

    def __init__(self, real: list[Layout], classes: Ints) -> None:
        self._real, self._classes = real, classes
        present = [np.unique(classes[layout.crops]) for layout in real]
        pages_with = np.bincount(np.concatenate(present))
        self._chances = np.cumsum([pages_with[own].min() ** -_RARITY for own in present])

    def draw(self, random: np.random.Generator) -> tuple[int, Layout]:
        """The number of the real layout that gives the page its top and its shape, and the new layout."""
        first = self._page(random)
        layout = self._real[first]
        for chance in _CROSSINGS:
            if random.random() < chance:
                layout = self._with_partner(layout, random)
        return first, _with_new_margins(_warped(layout, random), random)

    def _with_partner(self, layout: Layout, random: np.random.Generator) -> Layout:
        for _ in range(_PARTNERS_TRIED):
            if crossed := _crossed(layout, self._real[self._page(random)], self._classes, random):
                return crossed
        return layout

    def _page(self, random: np.random.Generator) -> int:
        return int(np.searchsorted(self._chances, random.random() * self._chances[-1]))


def _crossed(upper: Layout, lower: Layout, classes: Ints, random: np.random.Generator) -> Layout | None:
    """One page down to a gap that runs right across it, and the other from that height on.

    None unless both go on with the same class there, so that a caption still follows its figure.
    """
    tops, bottoms = upper.rects[:, 1], upper.rects[:, 3]
    sliver = SLIVER_THICKNESS * upper.size.max()
    is_crossed = ((tops < tops[:, None]) & (bottoms > tops[:, None] + sliver)).any(axis=1)
    heights = np.unique(tops[~is_crossed])[1:]
    factors = upper.size / lower.size
    if not len(heights) or factors.max() > _LIKE_SHAPE * factors.min():
        return None
    height = heights[random.integers(len(heights))]
    rects = lower.rects * np.tile(factors, 2)
    rects[:, 1::2] -= max(0, rects[:, 1].min() - tops.min())  # or the page could get two running heads
    own, other = (np.array([all_[:, 0].min(), all_[:, 2].max()]) for all_ in (upper.rects, rects))
    if max(np.ptp(own), np.ptp(other)) < _LIKE_SHAPE * min(np.ptp(own), np.ptp(other)):  # line the two texts up
        rects[:, 0::2] = np.interp(rects[:, 0::2], other, own)
    has_rest = lower.elastic[:, 1] & (rects[:, 3] > height + _LEAST_REST * upper.size[1])
    kept = (rects[:, 1] >= height) | has_rest
    if not kept.any():
        return None
    rects[:, 1] = rects[:, 1].clip(min=height)
    firsts = lower.crops[kept & (rects[:, 1] == rects[kept, 1].min())]
    if not np.isin(classes[firsts], classes[upper.crops[tops == height]]).any():
        return None
    rects[:, 1::2] -= rects[kept, 1].min() - max(height, bottoms[tops < height].max())
    rects[:, 3] = rects[:, 3].clip(max=upper.size[1])
    top, bottom = upper.part(tops < height), lower.part(kept & (rects[:, 3] > rects[:, 1]), rects)
    crops = np.concatenate([top.crops, bottom.crops])
    return Layout(upper.size, crops, np.vstack([top.rects, bottom.rects]), np.vstack([top.elastic, bottom.elastic]))


def _warped(layout: Layout, random: np.random.Generator) -> Layout:
    """With another size of print and other gaps, the text taking up the difference. Edges keep their order."""
    scale = _log_uniform(random, *_PRINT_SCALE)
    size, rects = layout.size.copy(), layout.rects.copy()
    size[size.argmin()] = np.clip(round(size.min() * _log_uniform(random, 0.9, 1.1)), 1, size.max())
    for axis in (0, 1):
        spans = rects[:, axis::2]
        edges = np.unique(spans)
        middles = (edges[1:] + edges[:-1]) / 2
        covers = (spans[:, :1] < middles) & (middles < spans[:, 1:])
        is_gap = ~covers.any(axis=0)
        is_text = ~is_gap & ~covers[~layout.elastic[:, axis]].any(axis=0)
        strays = random.normal(0, _TEXT_SPREAD[axis], len(spans)) @ covers / covers.sum(axis=0).clip(min=1)
        gaps = _log_uniform(random, *_GAP_SCALE) * np.exp(random.normal(0, 0.2, len(middles)))
        lengths = np.diff(edges) * np.where(is_text, np.exp(strays), scale * np.where(is_gap, gaps, 1))
        wanted = np.ptp(edges) * size[axis] / layout.size[axis] * random.uniform(0.88, 1.08)
        if is_text.any():
            lengths[is_text] *= np.clip((wanted - lengths[~is_text].sum()) / lengths[is_text].sum(), 0.6, 1.6)
        lengths *= min(1, 0.98 * size[axis] / lengths.sum())
        before = (edges[0] + 1) / (layout.size[axis] - np.ptp(edges) + 2) + random.uniform(-0.2, 0.2)
        start = (size[axis] - lengths.sum()) * np.clip(before, 0.05, 0.95)
        spans[:] = np.interp(spans, edges, start + np.append(0, lengths.cumsum()))
    return Layout(size, layout.crops, rects, layout.elastic, scale)


def _with_new_margins(layout: Layout, random: np.random.Generator) -> Layout:
    """Narrow blocks may get smaller, and those beside a text may come closer to it."""
    rects = layout.rects.copy()
    shrink, space = random.uniform(0.65, 1.2), _log_uniform(random, *_BESIDE) * float(layout.size.max())
    space = space if random.random() < _CLOSER else np.inf
    for index in np.flatnonzero(rects[:, 2] - rects[:, 0] < _NARROW * layout.size[0]):
        rect = rects[index]
        rect += max(0, 1 - shrink) / 2 * np.tile(rect[2:] - rect[:2], 2) * (1, 1, -1, -1)
        apart = np.maximum(rects[:, 0] - rect[2], rect[0] - rects[:, 2])
        apart[(rects[:, 1] >= rect[3]) | (rects[:, 3] <= rect[1])] = apart[index] = np.inf
        nearest = apart.argmin()
        is_tall = np.ptp(rects[nearest, 1::2]) > 4 * (rect[3] - rect[1])
        if space < apart[nearest] < np.inf and is_tall and layout.elastic[nearest, 1]:
            rect[0::2] += (apart[nearest] - space) * np.sign(rects[nearest, 0] - rect[0])
    return replace(layout, rects=rects)


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())
