"""Training a detector on pages: its stages in turn, inside a budget, with the choice of checkpoint."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dla_cli.detect import yolo
from dla_cli.detect.batches import Batch, Painter, Pool, draw_pages
from dla_cli.detect.boxes import LABEL, nested
from dla_cli.detect.detector import Detector
from dla_cli.detect.edge_fitting import fit_edges
from dla_cli.detect.edges import EdgeFinder
from dla_cli.detect.learner import Learner
from dla_cli.detect.presets import Stage, Task
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.detect.validation import Validation
from dla_cli.learning.machine import Machine
from dla_cli.page import Page
from dla_cli.parallel import parallel_map
from dla_cli.reporter import Reporter

SAVE_SECONDS = 30.0
_VALIDATE_AT = (0.6, 0.8, 0.9)  # shares of the last stage, and then its end
_EDGES_SHARE, _VALIDATION_SHARE = 0.08, 0.03  # of the time: at most for fitting edges, and for each early validation
_EXIT_SECONDS = 2.5  # to write the model and leave Python


@dataclass(frozen=True)
class Course:
    """A stage and its pages. It ends after `pages` of them or at `until`, a share of the time, whichever is first."""

    name: str
    stage: Stage
    pools: Sequence[Pool]
    classes: Sequence[str]
    pages: int | None
    until: float

    @property
    def images(self) -> set[Path]:
        """The files of its pages."""
        return {sample.image for pool in self.pools for sample in pool.samples}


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


@dataclass
class Position:
    """How far training has come. With the learner's state, it is all that resuming needs."""

    course: int = 0
    progress: float = 0.0
    pages: int = 0
    seconds: float = 0.0
    reports: list[dict[str, Any]] = field(default_factory=list)
    scores: list[tuple[int, float]] = field(default_factory=list)
    best: dict[str, Tensor] | None = None


class Training:
    """One run. The budget counts from `started`, a `time.monotonic()`. `save` keeps a state for `run` to resume."""

    def __init__(
        self, plan: Plan, machine: Machine, reporter: Reporter, started: float, save: Callable[[dict[str, Any]], None]
    ) -> None:
        self.plan, self.machine, self.reporter = plan, machine, reporter
        self._started, self._save = started, save
        self._small = SmallPages(plan.imgsz)
        self._validation = Validation(plan.validation, self._small, machine.threads)
        self._at = Position()
        self._best_found: list[Tensor] | None = None
        self._edges: EdgeFinder | None = None
        self._validation_seconds = 0.07 * len(plan.validation)  # a guess, until one has been timed
        last = plan.courses[-1]
        labelled = [sample for pool in last.pools for sample in pool.samples]
        self._self_nesting = _self_nesting(labelled, last.classes, plan.task)

    def run(self, state: dict[str, Any] | None = None) -> tuple[Detector, dict[str, Any]]:
        """Train, from the beginning or from a saved state. Returns the detector and what was really done."""
        plan = self.plan
        torch.manual_seed(plan.seed)
        if state is not None:
            self._at = Position(**state["position"])
            self._started -= self._at.seconds
        self._edges = self._fit_edges() if state is None else EdgeFinder.from_plain(state["edges"], plan.imgsz)
        network = plan.start
        for index, course in enumerate(plan.courses):
            network = yolo.build_network(plan.layout, course.classes, network)  # a head's width follows the last one's
            if index < self._at.course:
                continue
            learner = Learner(network, course.stage, self.machine)
            if state is not None:
                learner.restore(state["learner"])
                state = None
            try:
                self._follow(course, learner)
            except KeyboardInterrupt:
                self._keep(learner)
                raise
            network = learner.average
            self._small.forget(course.images - plan.courses[-1].images)
        return self._finish(network)

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _fit_edges(self) -> EdgeFinder | None:
        if not self.plan.validation:
            return None
        plan, seconds = self.plan, _EDGES_SHARE * (self.plan.seconds or math.inf)
        last, jobs = plan.courses[-1], self.machine.threads
        with self.reporter.progress("Learning how the labels sit round the ink", None):
            return fit_edges(
                last.pools, last.classes, plan.task, self._small, seconds=seconds, seed=plan.seed, jobs=jobs
            )

    def _follow(self, course: Course, learner: Learner) -> None:
        at, is_last = self._at, course is self.plan.courses[-1]
        saved = stepped = self._elapsed()
        loss = None
        with self.reporter.progress(course.name.capitalize(), 1.0) as update:
            for batch in self._batches(course, int(learner.network.stride.max())):
                value = learner.learn(batch, at.progress)
                loss = value if loss is None else 0.95 * loss + 0.05 * value
                at.pages += len(batch.images)
                at.progress = self._advanced(course, self._elapsed() - stepped)
                update(at.progress)
                if at.progress >= 1:
                    break
                if is_last and self._validation_is_due():
                    self._validate(learner)
                if self._elapsed() - saved > SAVE_SECONDS:
                    self._keep(learner)
                    saved = self._elapsed()
                stepped = self._elapsed()
            if is_last:
                self._validate(learner)
        done = {"name": course.name, "pages_seen": at.pages, "updates": learner.updates, "loss": round(loss or 0, 3)}
        at.reports.append(done | {"classes": list(course.classes)} | asdict(learner.stage))
        at.course, at.progress, at.pages = at.course + 1, 0.0, 0

    def _advanced(self, course: Course, step_seconds: float) -> float:
        """The progress after a step. By time it spreads what is left of the schedule over what is left of the time."""
        progress = self._at.progress
        if self.plan.seconds is not None:
            closing = _EXIT_SECONDS + 2.2 * self._validation_seconds  # one more, and then the gating of refinement
            left = (self.plan.seconds - closing) * course.until - self._elapsed()
            progress += (1 - progress) * step_seconds / (step_seconds + left) if left > step_seconds else 1
        return min(1.0, max(progress, self._at.pages / course.pages if course.pages else 0))

    def _batches(self, course: Course, stride: int) -> Iterator[Batch]:
        at, stage = self._at, course.stage
        random = np.random.default_rng([self.plan.seed, at.course, at.pages])
        painter = Painter(course.pools, course.classes, self.plan.task, self._small, stride)

        def paint(order: tuple[list[Sample], np.random.Generator]) -> Batch:
            calm = at.progress >= 1 - stage.calm
            return painter(order[0], replace(stage.variation, mosaic=0) if calm else stage.variation, order[1])

        orders = ((pages, random.spawn(1)[0]) for pages in draw_pages(course.pools, stage.batch, random))
        # A CPU paints a few batches on all its cores, then learns them; a thread beside the network would stall it.
        batches = parallel_map(paint, orders, min(self.machine.threads, 8), threads=True)
        return batches if self.machine.is_cpu else _ahead(batches)

    def _detector(self, network: yolo.Network) -> Detector:
        return Detector(network, self.plan.imgsz, self._self_nesting)

    def _validation_is_due(self) -> bool:
        affordable = self._validation_seconds < _VALIDATION_SHARE * (self.plan.seconds or math.inf)
        return affordable and len(self._at.scores) < sum(self._at.progress >= share for share in _VALIDATE_AT)

    def _validate(self, learner: Learner) -> None:
        if not self.plan.validation:
            return
        at, started, detector = self._at, time.monotonic(), self._detector(learner.average)
        found = self._validation.find(detector)
        score = self._validation.score(detector, found).map50_95
        if all(score >= earlier for _, earlier in at.scores):
            at.best, self._best_found = copy.deepcopy(learner.average.state_dict()), found
        if not at.scores:  # the first one decodes the pages, as gating will again
            self._validation_seconds = time.monotonic() - started
        at.scores.append((at.pages, round(score, 4)))
        self.reporter.note(f"  {at.progress:4.0%}  validation mAP50-95 {score:.3f} before refinement")

    def _keep(self, learner: Learner) -> None:
        self._at.seconds = self._elapsed()
        edges = self._edges and self._edges.to_plain()
        self._save({"position": vars(self._at), "learner": learner.state(), "edges": edges})

    def _finish(self, network: yolo.Network) -> tuple[Detector, dict[str, Any]]:
        at, detector = self._at, self._detector(network)
        summary: dict[str, Any] = {"machine": str(self.machine), "stages": at.reports}
        if at.best is not None:
            network.load_state_dict(at.best)
            summary["validation"] = {"pages": len(self.plan.validation), "map50_95_by_pages_seen": at.scores}
        if self._edges is not None:
            detector.edges = self._edges
            gains = self._validation.gate_refinement(detector, self._best_found or self._validation.find(detector))
            summary["refinement"] = {name: {"gain": round(gain, 4), "used": gain > 0} for name, gain in gains.items()}
        if self._elapsed() > (self.plan.seconds or math.inf):
            self.reporter.note("The budget was too short to load the pages, take a step a stage and validate.")
        return detector, summary | {"seconds": round(self._elapsed(), 1)}


def _self_nesting(samples: Sequence[Sample], classes: Sequence[str], task: Task) -> Tensor:
    """The classes of which more than 1 block in 50 lies in, or round, another of its class."""
    inner, total = torch.zeros(len(classes)), torch.zeros(len(classes))
    for sample in samples[:: max(1, len(samples) // 300)]:
        truth = sample.truth(classes, task)
        inner.index_add_(0, truth[:, LABEL].long(), nested(truth).fill_diagonal_(False).any(dim=1).float())
        total.index_add_(0, truth[:, LABEL].long(), torch.ones(len(truth)))
    return inner > total / 50


def _ahead(batches: Iterator[Batch], depth: int = 64) -> Iterator[Batch]:
    """Endless batches, made in another thread while a GPU learns."""
    pool = ThreadPoolExecutor(1)
    try:
        waiting = [pool.submit(next, batches) for _ in range(depth)]
        for slot in itertools.cycle(range(depth)):
            batch, waiting[slot] = waiting[slot].result(), pool.submit(next, batches)
            yield batch
    finally:
        pool.shutdown(cancel_futures=True)
