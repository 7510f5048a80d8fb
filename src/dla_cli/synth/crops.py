"""The crops' pixels, cut once into one file from which workers read only what they paste."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import shapely

from dla_cli.geometry import Floats
from dla_cli.images import Pixels
from dla_cli.parallel import parallel_map
from dla_cli.reporter import Reporter
from dla_cli.synth.paper import Paper
from dla_cli.synth.pool import Pool
from dla_cli.synth.sources import Ints


@dataclass(frozen=True)
class CropFile:
    """`index` has a row of offset, height, width and channels for each crop; `areas` is the area under its labels."""

    path: Path
    index: Ints
    areas: Floats
    papers: dict[int, Paper]

    @classmethod
    def cut(cls, pool: Pool, crops: Ints, path: Path, reporter: Reporter, jobs: int | None) -> CropFile:
        """Cut the given crops, in ascending order, decoding each of their source pages once."""
        store = cls(path, np.zeros((len(pool), 4), np.int64), np.zeros(len(pool)), {})
        by_page = np.split(crops, np.flatnonzero(np.diff(pool.source[crops])) + 1)
        results = parallel_map(partial(_cut_page, pool), by_page, jobs, threads=True)
        with path.open("wb") as file:
            for page, (paper, cuts) in enumerate(reporter.track(results, "Cutting blocks", len(by_page))):
                store.papers[int(pool.source[by_page[page][0]])] = paper
                for crop, (pixels, area) in zip(by_page[page], cuts, strict=True):
                    store.index[crop] = file.tell(), *np.atleast_3d(pixels).shape
                    store.areas[crop] = area
                    file.write(pixels.data)
        return store

    def read(self, file: BinaryIO, crop: int) -> Pixels:
        """A crop, dark on white, from the opened file. Unlike a memory map this keeps nothing resident."""
        offset, height, width, channels = self.index[crop].tolist()
        file.seek(offset)
        pixels = np.frombuffer(file.read(height * width * channels), np.uint8)
        return pixels.reshape((height, width) if channels == 1 else (height, width, 3))


def _cut_page(pool: Pool, crops: Ints) -> tuple[Paper, list[tuple[Pixels, float]]]:
    page = pool.sources[pool.source[crops[0]]]
    pixels, shapes = page.pixels(), page.shapes()
    labelled = page.mask(range(len(shapes)))
    cuts = []
    for crop in crops:
        left, top, right, bottom = rect = tuple(pool.rects[crop].tolist())
        blocks = pool.blocks(crop)
        lifted = Paper.around(pixels, labelled, rect).lift(pixels[top:bottom, left:right])
        if len(blocks) > 1 or blocks[0] in page.polygons:
            lifted[~page.mask(blocks, rect)] = 255
        cuts.append((lifted, shapely.union_all(shapes[blocks]).area))
    return Paper.of_page(pixels, labelled), cuts
