"""Training a detector on pages: its stages in turn, inside a budget, with the choice of checkpoint."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dla_cli.detect import yolo
from dla_cli.detect.batches import Painter, Pool, draw_pages
from dla_cli.detect.boxes import LABEL, Detections
from dla_cli.detect.detector import Detector, as_input
from dla_cli.detect.edge_fitting import fit_edges
from dla_cli.detect.edges import EdgeFinder
from dla_cli.detect.optimisers import build_optimisers
from dla_cli.detect.presets import Stage, Task
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.detect.suppression import nested
from dla_cli.detect.validation import Validation
from dla_cli.learning.learner import Batch, Learner
from dla_cli.learning.loop import Judge, Loop, Position, Save
from dla_cli.learning.machine import Machine, made_ahead
from dla_cli.learning.team import team_for
from dla_cli.page import Page
from dla_cli.reporter import Reporter

_EDGES_SHARE = 0.08  # of the time, at most, for fitting edges


@dataclass(frozen=True)
class Course:
    """A stage and its pages. It ends after `pages` of them or at `until`, a share of the time, whichever is first.

    A `synthetic` pool takes its share of all draws, and leaves the rest to `pools`.
    """

    name: str
    stage: Stage
    pools: Sequence[Pool]
    classes: Sequence[str]
    pages: int | None
    until: float
    synthetic: Pool | None = None

    @property
    def drawn(self) -> list[Pool]:
        """All pools, with their shares of the draws."""
        if self.synthetic is None:
            return list(self.pools)
        return [*(replace(pool, share=pool.share * (1 - self.synthetic.share)) for pool in self.pools), self.synthetic]


@dataclass(frozen=True)
class Plan:
    """What to train. `start` holds the first weights; None is a random start."""

    layout: dict[str, Any]
    task: Task
    imgsz: int
    courses: Sequence[Course]
    validation: Sequence[tuple[Page, Path]]
    seconds: float | None
    start: yolo.Network | None = None
    seed: int = 0


class Training:
    """One run. The budget counts from `started`, a `time.monotonic()`. `save` keeps a state for `run` to resume."""

    def __init__(self, plan: Plan, machine: Machine, reporter: Reporter, started: float, save: Save) -> None:
        self.plan, self.machine, self.reporter = plan, machine, reporter
        self._started, self._save = started, save
        self._small = SmallPages(plan.imgsz)
        self._validation = Validation(plan.validation, self._small, machine.threads)
        last = plan.courses[-1]
        labelled = [sample for pool in last.pools for sample in pool.samples]
        self._self_nesting = _self_nesting(labelled, last.classes, plan.task)

    def run(self, state: dict[str, Any] | None = None) -> tuple[Detector, dict[str, Any]]:
        """Train, from the beginning or from a saved state. Returns the detector and what was really done."""
        plan = self.plan
        torch.manual_seed(plan.seed)
        edges = self._fit_edges() if state is None else EdgeFinder.from_plain(state["edges"], plan.imgsz)
        found: dict[int, list[Detections]] = {}

        def score(network: yolo.Network) -> float:
            detector = self._detector(network)
            found[loop.at.pages] = self._validation.find(detector)
            return self._validation.score(detector, found[loop.at.pages]).map50_95

        def save(state: dict[str, Any]) -> None:
            self._save(state | {"edges": edges and edges.to_plain()})

        judge = Judge("mAP50-95 before refinement", score, 0.07 * len(plan.validation)) if plan.validation else None
        loop = Loop(plan.seconds, judge, self.reporter, self._started, save, state)
        detector = self._detector(self._stages(loop))
        summary: dict[str, Any] = {"machine": str(self.machine), "stages": loop.at.reports}
        if loop.at.best is not None:
            detector.network.load_state_dict(loop.at.best)
            summary["validation"] = {"pages": len(plan.validation), "map50_95_by_pages_seen": loop.at.scores}
        if edges is not None:
            detector.edges = edges
            best = found.get(loop.at.best_pages) or self._validation.find(detector)
            summary["refinement"] = self._validation.gate_refinement(detector, best)
        return detector, summary | {"seconds": loop.close()}

    def _stages(self, loop: Loop) -> yolo.Network:
        plan, network = self.plan, self.plan.start
        for index, course in enumerate(plan.courses):
            network = yolo.build_network(plan.layout, course.classes, network)  # a head's width follows the last one's
            if index < loop.at.course:
                continue
            learner = learner_of(network, course.stage, self.machine)
            batches = self._batches(course, loop.at, int(network.stride.max()))
            with team_for(network, _loss_of, self.machine) as learner.team:
                report = loop.follow(course.name, learner, batches, course.pages, course.until)
            report["classes"] = list(course.classes)
            network = learner.average
            # Synthetic pages go too, or they could leave no room for the real ones, which are slower to decode.
            self._small.forget(_images(course.drawn) - _images(plan.courses[-1].pools))
        return network

    def _fit_edges(self) -> EdgeFinder | None:
        if not self.plan.validation:
            return None
        plan, seconds = self.plan, _EDGES_SHARE * (self.plan.seconds or math.inf)
        last, jobs = plan.courses[-1], self.machine.threads
        with self.reporter.progress("Learning how the labels sit round the ink", None):
            return fit_edges(
                last.pools, last.classes, plan.task, self._small, seconds=seconds, seed=plan.seed, jobs=jobs
            )

    def _batches(self, course: Course, at: Position, stride: int) -> Iterator[Batch]:
        stage = course.stage
        random = np.random.default_rng([self.plan.seed, at.course, at.pages])
        painter = Painter(course.drawn, course.classes, self.plan.task, self._small, stride)

        def paint(order: tuple[list[Sample], np.random.Generator]) -> Batch:
            calm = at.progress >= 1 - stage.calm
            return painter(order[0], replace(stage.variation, mosaic=0) if calm else stage.variation, order[1])

        orders = ((pages, random.spawn(1)[0]) for pages in draw_pages(course.drawn, stage.batch, random))
        painted = made_ahead(paint, orders, self.machine)
        return (replace(batch, others=[next(painted) for _ in self.machine.others]) for batch in painted)

    def _detector(self, network: yolo.Network) -> Detector:
        return Detector(network, self.plan.imgsz, self._self_nesting)


def learner_of(network: yolo.Network, stage: Stage, machine: Machine) -> Learner:
    """One stage of a detector's training."""
    machine.hold(network)
    for name, weight in network.named_parameters():
        weight.requires_grad_(".dfl." not in name)  # a fixed layer that turns bins into distances
    return Learner(network, build_optimisers(network, stage, machine), _loss_of(network, machine), stage)


def _loss_of(network: yolo.Network, machine: Machine) -> Callable[[Batch], Tensor]:
    criterion = yolo.Loss(network)

    def loss(batch: Batch) -> Tensor:
        images = as_input(batch.images, machine.device)
        with machine.autocast():
            raw = yolo.raw_output(network, images)
        return criterion(raw, images, batch.targets.to(machine.device))

    return loss


def _images(pools: Sequence[Pool]) -> set[Path]:
    return {sample.image for pool in pools for sample in pool.samples}


def _self_nesting(samples: Sequence[Sample], classes: Sequence[str], task: Task) -> Tensor:
    """The classes of which more than 1 block in 50 lies in, or round, another of its class."""
    inner, total = torch.zeros(len(classes)), torch.zeros(len(classes))
    for sample in samples[:: max(1, len(samples) // 300)]:
        truth = sample.truth(classes, task)
        inner.index_add_(0, truth[:, LABEL].long(), nested(truth).fill_diagonal_(False).any(dim=1).float())
        total.index_add_(0, truth[:, LABEL].long(), torch.ones(len(truth)))
    return inner > total / 50
