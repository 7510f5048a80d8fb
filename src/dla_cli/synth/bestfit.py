"""The best-fit engine: lay out each page from geometry, then paste the crops."""

from collections.abc import Generator
from functools import partial
from typing import BinaryIO

import numpy as np

from dla_cli.images import to_colour
from dla_cli.page import Block
from dla_cli.synth.crops import CropFile
from dla_cli.synth.job import Job
from dla_cli.synth.packing import pack
from dla_cli.synth.pool import Pool
from dla_cli.synth.sampling import Sampler, is_small
from dla_cli.synth.settings import BestFit
from dla_cli.synth.sources import Ints
from dla_cli.workspace.shelf import Finished, NewPage


class Planner:
    """Layouts, each a function of the seed and its index alone."""

    def __init__(self, pool: Pool, settings: BestFit, seed: int) -> None:
        self.pool, self._settings, self._seed = pool, settings, seed
        self._sizes = pool.sizes()
        self._sampler = Sampler(pool.classes, is_small(pool.relative_sizes(), settings), settings)

    def layout(self, index: int) -> Ints:
        """Rows of crop, left and top. The page has the size of the first crop's source, so that crop always fits."""
        random = np.random.default_rng([self._seed, index])
        large, small = self._sampler.draw(random)
        crops = np.concatenate([large, small])
        source = self.pool.sources[self.pool.source[crops[0]]]
        page, sizes = np.array((source.width, source.height)), self._sizes[crops]
        long_side = max(source.width, source.height)
        margin = np.minimum(round(self._settings.margin * long_side), (page - sizes[0]) // 2)
        # Each crop claims the gap to its right and below it, and the page grows by one gap to match.
        gap = round(self._settings.gap * long_side)
        room, sizes = page - 2 * margin + gap, sizes + gap
        first = (random.random(2) * (room - sizes[0] + 1)).astype(np.int64)
        placed = pack(sizes, len(large), self._settings.max_small, tuple(room), tuple(first))
        placed[:, 0] = crops[placed[:, 0]]
        placed[:, 1:] += margin
        return placed

    def crops_for(self, count: int) -> Ints:
        """The crops that the first `count` pages paste; all, once those pages paste as many as the pool holds."""
        used = np.zeros(len(self.pool), np.bool_)
        pasted = 0
        for index in range(count):
            crops = self.layout(index)[:, 0]
            used[crops] = True
            pasted += len(crops)
            if pasted >= len(used):
                return np.arange(len(used))
        return np.flatnonzero(used)


def make_pages(job: Job, settings: BestFit) -> Generator[Finished]:
    """Packed pages, in the order of their index."""
    planner = Planner(Pool.of(job.sources), settings, job.seed)
    crops = CropFile.cut(planner.pool, planner.crops_for(job.count), job.scratch / "crops", job.reporter, job.jobs)
    yield from job.paste(partial(_page, planner, crops), crops.path)


def _page(planner: Planner, crops: CropFile, job: Job, file: BinaryIO, index: int) -> NewPage:
    pool, layout = planner.pool, planner.layout(index)
    pasted = layout[:, 0]
    numbers = pool.source[pasted].tolist()
    sources = [pool.sources[number] for number in numbers]
    colour = crops.index[pasted, 3].max() == 3
    size = (sources[0].height, sources[0].width)
    canvas = np.full((*size, 3) if colour else size, 255, np.uint8)
    blocks: list[Block] = []
    for place, ((crop, x, y), rect) in enumerate(zip(layout.tolist(), pool.rects[pasted].tolist(), strict=True)):
        pixels = crops.read(file, crop)
        canvas[y : y + pixels.shape[0], x : x + pixels.shape[1]] = to_colour(pixels) if colour else pixels
        for block in pool.blocks(crop):
            blocks.append(sources[place].block(block, len(blocks), x - rect[0], y - rect[1], crop=place))
    return job.page(index, crops.papers[numbers[0]].print(canvas), blocks, sources, float(crops.areas[pasted].sum()))
