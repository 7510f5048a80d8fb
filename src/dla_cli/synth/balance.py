"""The balance engine: real pages, with the blocks of over-frequent classes erased in place."""

import math
import statistics
from collections import Counter
from collections.abc import Generator, Sequence
from functools import cache, partial

import cv2
import numpy as np
import shapely

from dla_cli.images import Pixels
from dla_cli.polygons import shape_areas
from dla_cli.synth.job import Job
from dla_cli.synth.paper import Paper
from dla_cli.synth.settings import Balance
from dla_cli.synth.sources import NESTED, Mask, SourcePage
from dla_cli.workspace.shelf import Finished, NewPage

_FRINGE = 0.002  # of the long side: ink that a tight label leaves outside, such as descenders
_VERSIONS_A_TASK = 256


def make_pages(job: Job, settings: Balance) -> Generator[Finished]:
    """The versions of one source page follow each other, so that it is decoded once."""
    tasks, start = [], 0
    for source, versions in sorted(choose(job.sources, job.count, settings.threshold, job.seed).items()):
        for at in range(0, len(versions), _VERSIONS_A_TASK):
            tasks.append((job.sources[source], start + at, versions[at : at + _VERSIONS_A_TASK]))
        start += len(versions)
    yield from job.run(_make_versions, tasks)


def choose(sources: Sequence[SourcePage], count: int, threshold: int | None, seed: int) -> dict[int, list[Mask]]:
    """For each source that is used, the blocks that each of its versions keeps; `count` versions in all.

    A pass reads the pages in a seeded order and keeps a block until its class has reached the threshold, by default
    the median class count of those pages. Pages left empty are dropped, and passes repeat until there are enough.
    """
    random = np.random.default_rng(seed)
    versions: dict[int, list[Mask]] = {}
    while count:
        order = random.permutation(len(sources))[:count].tolist()
        totals = Counter(label for source in order for label in sources[source].labels)
        left = dict.fromkeys(totals, threshold or math.ceil(statistics.median(totals.values())))
        for source in order:
            labels = sources[source].labels
            kept = np.zeros(len(labels), np.bool_)
            for block in random.permutation(len(labels)):
                kept[block] = left[labels[block]] > 0
                left[labels[block]] -= 1
            if kept.any():
                versions.setdefault(source, []).append(kept)
                count -= 1
    return versions


def _make_versions(job: Job, task: tuple[SourcePage, int, list[Mask]]) -> list[Finished]:
    page, start, versions = task
    eraser = cache(partial(_Eraser, page))  # not decoded at all if every version is on the shelf

    def make(index: int) -> NewPage:
        kept = versions[index - start]
        blocks = [page.block(block, number) for number, block in enumerate(np.flatnonzero(kept).tolist())]
        return job.page(index, eraser().keep(kept), blocks, [page], shapely.union_all(eraser().shapes[kept]).area)

    return job.shelf.fill(range(start, start + len(versions)), make)


class _Eraser:
    def __init__(self, page: SourcePage) -> None:
        self.page, self.pixels, self.shapes = page, page.pixels(), page.shapes()
        self.rects = [tuple(rect) for rect in page.rects().tolist()]
        labelled = page.mask(range(len(self.rects)))
        self.tones = [Paper.around(self.pixels, labelled, rect).tone for rect in self.rects]
        self.areas = shape_areas(self.shapes)

    def keep(self, kept: Mask) -> Pixels:
        """The page with paper over the other blocks. Kept ones lose only what is nested in them."""
        pixels = self.pixels.copy()
        protected = self.page.mask(np.flatnonzero(kept).tolist())
        # Smallest first: a block inside a picture takes the picture's tone, which must go if the picture goes.
        for block in sorted(np.flatnonzero(~kept).tolist(), key=self.areas.__getitem__):
            shared = shape_areas(shapely.intersection(self.shapes, self.shapes[block]))
            around = (shared >= NESTED * self.areas[block]) & (shared < NESTED * self.areas) & kept
            if around.any():
                self._erase(pixels, block, self.page.mask(np.flatnonzero(kept & ~around).tolist()), 0)
            else:
                self._erase(pixels, block, protected, math.ceil(_FRINGE * max(protected.shape)))
        return pixels

    def _erase(self, pixels: Pixels, block: int, protected: Mask, fringe: int) -> None:
        left, top, right, bottom = self.rects[block]
        left, top = max(0, left - fringe), max(0, top - fringe)
        right, bottom = min(self.page.width, right + fringe), min(self.page.height, bottom + fringe)
        outline = self.page.mask([block], (left, top, right, bottom)).view(np.uint8)
        grown = cv2.dilate(outline, np.ones((2 * fringe + 1,) * 2, np.uint8))
        window = np.s_[top:bottom, left:right]
        pixels[window][(grown > 0) & ~protected[window]] = self.tones[block]
