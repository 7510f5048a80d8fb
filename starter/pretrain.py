"""The long first part of the starter's training, on typeset pages that are made as they are needed."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dla_cli.classes import DOCLAYNET
from dla_cli.detect import yolo
from dla_cli.detect.batches import Painter, Pool, draw_pages
from dla_cli.detect.detector import Detector
from dla_cli.detect.presets import PRESETS, Stage, Variation
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.detect.training import learner_of
from dla_cli.learning.learner import Batch
from dla_cli.learning.loop import Loop
from dla_cli.learning.machine import Machine
from dla_cli.reporter import Reporter
from dla_cli.typeset import varied_page

SEED = 8001
"""Not that of `demo:varied`, whose pages therefore stay unseen."""

_RECIPE = PRESETS["default"]
_COARSE = replace(
    _RECIPE.pretrain, batch=8, final_lr=0.002, warmup=0.01, variation=Variation(0.15, 0.3, 0.25, 0.05, 0.3)
)
_FINE = replace(_COARSE, lr=0.002, final_lr=0.0002, warmup=0.02)
STAGES = (("at 384 px", _COARSE, 384, 60_000), ("at 512 px", _FINE, _RECIPE.imgsz, 24_000))
"""Name, schedule, long side and pages seen. A small page costs two thirds of a large one."""

_DECK, _SHOWINGS = 400, 3  # typesetting a page costs a fifth of learning from it


def _batches(stage: Stage, side: int, first: int, stride: int) -> Iterator[Batch]:
    """From page `first` on, a deck at a time."""
    for start in itertools.count(first, _DECK):
        small, samples = SmallPages(side), []
        for index in range(start, start + _DECK):
            page, pixels = varied_page(index, SEED)
            samples.append(Sample.of(page, Path(page.id)))
            small(samples[-1].image, pixels)
        pools, random = [Pool(samples)], np.random.default_rng([SEED, start])
        painter = Painter(pools, DOCLAYNET, "aabb", small, stride)
        for pages in itertools.islice(draw_pages(pools, stage.batch, random), _DECK * _SHOWINGS // stage.batch):
            yield painter(pages, stage.variation, random)


def pretrain(saved: Path, machine: Machine, reporter: Reporter, share: float = 1.0) -> Detector:
    """Train on a `share` of the pages of `STAGES`. The state is kept in `saved`, and a later call goes on from it."""

    def save(state: dict) -> None:
        torch.save(state, partial := saved.with_suffix(".partial"))
        partial.replace(saved)

    torch.manual_seed(SEED)
    network = yolo.build_network(yolo.layout_of(_RECIPE.architecture, "aabb"), DOCLAYNET)
    loop = Loop(None, None, reporter, time.monotonic(), save, torch.load(saved) if saved.exists() else None)
    for number, (name, stage, side, pages) in itertools.islice(enumerate(STAGES), loop.at.course, None):
        seen = loop.at.pages + sum(earlier[3] for earlier in STAGES[:number])
        learner = learner_of(network, stage, machine)
        loop.follow(name, learner, _batches(stage, side, seen, int(network.stride.max())), round(pages * share))
        network = learner.average
    return Detector(network, _RECIPE.imgsz, torch.zeros(len(DOCLAYNET), dtype=torch.bool))
