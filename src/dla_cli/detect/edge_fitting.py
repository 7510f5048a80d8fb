"""Learning from labelled pages how their boxes sit round the ink."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dla_cli.detect.batches import Pool
from dla_cli.detect.boxes import ANGLE, LABEL, scaled
from dla_cli.detect.edges import MAX_SIDE, OUTWARD, EdgeFinder, ink_of, profiles
from dla_cli.detect.frames import REACH, frames
from dla_cli.detect.presets import Task
from dla_cli.detect.resampling import resampled
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.images import Pixels, read_image, to_grey
from dla_cli.learning.machine import one_thread_each
from dla_cli.parallel import parallel_map

MAX_PAGES = 160
_GUESSES = 16
_RUNS_ON = 0.02  # a class is not mended if this share of its true boxes end in mid-line, as run-in headings do
_STEPS, _BOXES_A_STEP, _RATE = 500, 48, 0.01


class Examples(NamedTuple):
    """True boxes, guesses at them that are as wrong as a detector's, and the `profiles` round the guesses.

    `runs_on` says of each true box whether mending would widen it.
    """

    counts: Tensor
    guesses: Tensor
    truth: Tensor
    labels: Tensor
    runs_on: Tensor


def fit_edges(
    pools: Sequence[Pool],
    classes: Sequence[str],
    task: Task,
    small: SmallPages,
    *,
    seconds: float,
    seed: int,
    jobs: int | None = None,
) -> EdgeFinder | None:
    """An edge finder, fitted within about `seconds`; None if no page has a block.

    It does not depend on the detector's weights, so it is fitted first and the pages that it decodes stay in `small`.
    """
    started = time.monotonic()
    labelled = _spread(pools, np.random.default_rng(seed))
    if not labelled:
        return None
    # Augmented copies are smaller than their scans, and must not lower the size at which those are refined.
    sides = [float(np.median([max(sample.size) for sample in pool.samples])) for pool in pools]
    side = int(np.clip(max(sides), small.imgsz, MAX_SIDE))
    finder = EdgeFinder(len(classes), side, small.imgsz)

    def examples_on(index: int) -> list[Examples]:
        sample = labelled[index]
        pixels = read_image(sample.image)
        small(sample.image, pixels)
        return _examples(finder, pixels, sample.truth(classes, task), np.random.default_rng([seed, index]))

    found: list[Examples] = []
    with one_thread_each():
        for on_page in parallel_map(examples_on, range(len(labelled)), jobs, threads=True):
            found += on_page
            if time.monotonic() - started > 0.6 * seconds:
                break
    examples = Examples(*map(torch.cat, zip(*found, strict=True)))
    _fit(finder, examples, max(0.4 * seconds, 1e-3))
    running_on = torch.bincount(examples.labels[examples.runs_on], minlength=len(classes))
    finder.mends = running_on < _RUNS_ON * torch.bincount(examples.labels, minlength=len(classes))
    return finder.requires_grad_(False)


def _spread(pools: Sequence[Pool], random: np.random.Generator) -> list[Sample]:
    """Pages with blocks, shuffled. Each pool has its share of them, as it has of the detector's draws."""
    usable = [(pages, pool.share) for pool in pools if pool.share and (pages := [s for s in pool.samples if s.labels])]
    total = min([MAX_PAGES, *(len(pages) / share for pages, share in usable)])
    chosen = [pages[i] for pages, share in usable for i in random.permutation(len(pages))[: math.ceil(total * share)]]
    return [chosen[index] for index in random.permutation(len(chosen))]


def _examples(finder: EdgeFinder, pixels: Pixels, truth: Tensor, random: np.random.Generator) -> list[Examples]:
    side = round(finder.side * random.uniform(0.85, 1.15))  # other documents have other print sizes
    ink = ink_of(torch.tensor(resampled(to_grey(pixels), side)))
    truth = scaled(truth, torch.tensor([ink.shape[1] / pixels.shape[1], ink.shape[0] / pixels.shape[0]]))
    if random.random() < 0.4:
        _add_specks(ink, random)
    if truth[:, ANGLE].any():
        truth[:, ANGLE] += torch.from_numpy(random.normal(0, 0.003, len(truth))).float()
    examples = []
    for rows, sums, places in frames(ink.numpy().view(np.uint8), truth.numpy()):
        table, boxes = torch.from_numpy(sums), torch.from_numpy(places).repeat(_GUESSES, 1)
        error = torch.from_numpy(random.standard_t(3, (2, len(boxes), 4))).float() * finder.expected_error(boxes)
        limit = ((boxes[:, 2:] - boxes[:, :2]).repeat(1, 2) * 0.4).clamp(max=REACH - 2)
        guesses = boxes + OUTWARD * error[0].clamp(-limit, torch.tensor(REACH - 2.0))
        # The first pass counts ink between guessed sides, the second between nearly true ones.
        spans = torch.where(torch.from_numpy(random.random((len(boxes), 1)) < 0.4), guesses, boxes + 0.2 * error[1])
        labels = truth[rows, LABEL].long().repeat(_GUESSES)
        true = torch.from_numpy(places)
        runs_on = (finder.widened(table, true) != true).any(dim=1).repeat(_GUESSES)
        examples.append(Examples(profiles(table, guesses, spans), guesses, boxes, labels, runs_on))
    return examples


def _add_specks(ink: Tensor, random: np.random.Generator) -> None:
    for _ in range(int(random.uniform(0, 2e-4) * ink.numel())):
        y, x, size = random.integers(0, (*ink.shape, 3))
        ink.numpy()[y : y + 2 + size, x : x + 2 + size] = True


def _fit(finder: EdgeFinder, examples: Examples, seconds: float) -> None:
    optimiser = torch.optim.AdamW(finder.parameters(), _RATE, (0.9, 0.98), weight_decay=0.05, fused=True)
    chances = examples.labels.bincount()[examples.labels] ** -0.5  # rare classes count too
    centres = torch.arange(2 * REACH) + 0.5 - REACH
    started = time.monotonic()
    for step in range(_STEPS):
        progress = max(step / _STEPS, (time.monotonic() - started) / seconds)
        if progress >= 1:
            break
        chosen = torch.multinomial(chances, _BOXES_A_STEP, replacement=True)
        counts, guesses, truth, labels, _ = (column[chosen] for column in examples)
        target = (1 - (centres - ((truth - guesses.round()) * OUTWARD)[..., None]).abs()).clamp(min=0)
        loss = -(target * finder.log_odds(counts, guesses, labels).log_softmax(dim=2)).sum(dim=2).mean()
        optimiser.param_groups[0]["lr"] = _RATE * min(1 - progress, (step + 1) / 20)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
