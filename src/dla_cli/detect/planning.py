"""From a user's options and their workspace to the plan of a training run."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dla_cli.classes import normal
from dla_cli.defaults import STARTER_NAME
from dla_cli.detect import sources, yolo
from dla_cli.detect.batches import Pool
from dla_cli.detect.detector import Detector
from dla_cli.detect.options import TrainOptions
from dla_cli.detect.presets import PRESETS
from dla_cli.detect.published import published_weights
from dla_cli.detect.sources import TrainingSet
from dla_cli.detect.training import Course, Plan, Training
from dla_cli.errors import UsageError
from dla_cli.learning.inputs import check_start, default_validation, recipe_of, selections, start_file, validation_pages
from dla_cli.learning.loop import Save
from dla_cli.learning.machine import Machine
from dla_cli.learning.step import Trained
from dla_cli.reporter import Reporter
from dla_cli.workspace import Recipe, Workspace

_STRIDE = 32
_STARTER_ARCHITECTURE = PRESETS["default"].architecture


@dataclass(frozen=True)
class Job:
    """A plan, the recipe that records it, and the fingerprints of the real pages that the model will have seen."""

    plan: Plan
    recipe: Recipe
    trained_on: frozenset[str]
    validated_on: frozenset[str]
    machine: Machine
    reporter: Reporter

    def run(self, started: float, save: Save, state: dict[str, Any] | None) -> Trained:
        """Train, from the beginning or from a state that `save` got."""
        detector, summary = Training(self.plan, self.machine, self.reporter, started, save).run(state)
        detector.trained_on, detector.validated_on = self.trained_on, self.validated_on
        summary["real_pages"] = len(self.trained_on)
        return Trained(detector.to_bytes(), ".pt", detector.task, detector.classes, summary)


def plan_job(workspace: Workspace, options: TrainOptions, machine: Machine, reporter: Reporter) -> Job:
    """Settle every option, check every input, and only then fetch weights."""
    architecture = options.model or PRESETS[options.preset].architecture
    if "init" not in options.model_fields_set and architecture == _STARTER_ARCHITECTURE:
        options = options.model_copy(update={"init": STARTER_NAME})
    start = _warm_start(workspace, options.init)
    options = _with_defaults(workspace, options, machine, start)
    assert options.task and options.model and options.imgsz
    layout = _layout(options, start)
    data, pretrain = (selections(texts, "train") for texts in (options.data, options.pretrain))
    val = selections(options.val, "val")
    inputs = workspace.inputs([*pretrain, *data, *val])
    main = TrainingSet.read(workspace, data, options.drafts)
    first = TrainingSet.read(workspace, pretrain, options.drafts) if pretrain else None
    validation, validated_on = validation_pages(workspace, val, lambda page: page.labels == "given")
    if not any(page.blocks for page, _ in validation):
        validation, validated_on = [], frozenset()
    courses = _courses(options, first, main, sources.is_lifelike(workspace, pretrain))
    for line in _describe(options, machine, courses, len(validation)):
        reporter.note(line)
    if wide := _too_wide(main, layout, options.imgsz):
        reporter.note(f"{wide} blocks are longer than this model can span at this size: lower --imgsz, or use yolo26.")
    if options.init == "published":
        start = Detector.load(published_weights(options.model, options.task, reporter))
    plan = Plan(
        layout,
        options.task,
        options.imgsz,
        courses,
        validation,
        seconds=options.minutes and 60 * options.minutes,
        start=start and start.network,
        seed=options.seed,
    )
    trained_on = main.roots.union(first.roots if first else (), start.trained_on if start else ())
    validated_on = validated_on.union(start.validated_on if start else ())
    return Job(plan, recipe_of(options, inputs), trained_on, validated_on, machine, reporter)


def _warm_start(workspace: Workspace, init: str) -> Detector | None:
    if (file := start_file(workspace, init, is_shape=False)) is None:
        return None
    start = Detector.load(file.path)
    check_start(workspace, init, start.trained_on)
    return start


def _with_defaults(
    workspace: Workspace, options: TrainOptions, machine: Machine, start: Detector | None
) -> TrainOptions:
    preset, is_default = PRESETS[options.preset], options.preset == "default"
    data = options.data or sources.default_data(workspace)
    imgsz = options.imgsz or (start.imgsz if start and is_default else preset.imgsz)
    defaults: dict[str, Any] = {
        "task": start.task if start and is_default else preset.task,
        "model": yolo.architecture_of(start.network) if start else preset.architecture,
        "pretrain": sources.default_pretraining(workspace, data),
        "val": default_validation(workspace, data),
        "augmented_share": preset.augmented_share,
    }
    if not options.budget:
        defaults |= {"epochs": preset.epochs} if preset.epochs else {"minutes": machine.minutes}
    settled = defaults | options.model_dump(exclude_none=True)
    return TrainOptions(**settled | {"data": data, "imgsz": math.ceil(imgsz / _STRIDE) * _STRIDE})


def _layout(options: TrainOptions, start: Detector | None) -> dict[str, Any]:
    assert options.task and options.model
    if start is not None and options.model != (own := yolo.architecture_of(start.network)):
        raise UsageError(f"{options.init} is a {own}, not a {options.model}", "Leave out --model, or change --init.")
    if start is not None and start.task == options.task:
        return dict(start.network.yaml) | {"end2end": False}
    layout = yolo.layout_of(options.model, options.task)
    if "p6" in options.model and (options.imgsz or 0) % (2 * _STRIDE):
        raise UsageError(f"{options.model} works in steps of {2 * _STRIDE} px", "Give an --imgsz that is a multiple.")
    return layout


def _courses(options: TrainOptions, first: TrainingSet | None, main: TrainingSet, lifelike: bool) -> list[Course]:
    preset, augmented_share = PRESETS[options.preset], options.augmented_share or 0.0

    def length(own_share: float, pages_an_epoch: float) -> int | None:
        limits = [options.pages and options.pages * own_share, options.epochs and options.epochs * pages_an_epoch]
        return min((math.ceil(limit) for limit in limits if limit), default=None)

    pools = main.pools(augmented_share)
    if first is None:
        stage = preset.main.tuned(options.lr, options.batch)
        return [Course("training", stage, pools, main.classes, length(1, len(main)), until=1.0)]
    first_classes, main_classes = (set(map(normal, one.classes)) for one in (first, main))
    mixing = preset.mixing if lifelike and first_classes <= main_classes else None
    synthetic = Pool(first.plain, mixing.share) if mixing else None
    stages = mixing or preset
    early, late = (stage.tuned(options.lr, options.batch) for stage in (stages.pretrain, stages.main))
    share, an_epoch = preset.pretrain_share, len(main) / (1 - mixing.share if mixing else 1)
    last = Course("fine-tuning", late, pools, main.classes, length(1 - share, an_epoch), 1.0, synthetic)
    pages = length(share, len(first) if preset.epochs else an_epoch * share / (1 - share))
    if not first.augmented and main_classes <= first_classes:
        first = replace(first, augmented=main.augmented)  # tilt and shadows take the whole run to learn
    return [Course("pre-training", early, first.pools(augmented_share), first.classes, pages, until=share), last]


def _too_wide(main: TrainingSet, layout: dict[str, Any], imgsz: int) -> int:
    """Heads that give a distance as one of 16 bins reach 15 strides each way."""
    span = 2 * 15 * _STRIDE
    if imgsz <= span or layout.get("reg_max") == 1:
        return 0
    sides = (float(np.ptp(hull, axis=0).max()) / max(one.size) for one in main.plain for hull in one.hulls)
    return sum(side * imgsz > span for side in sides)


def _describe(options: TrainOptions, machine: Machine, courses: list[Course], validated: int) -> list[str]:
    lines = [f"Budget: {options.budget}, on {machine}. Model: {options.model} ({options.task}) at {options.imgsz} px."]
    for course, names in zip(courses, [options.pretrain, options.data][-len(courses) :], strict=True):
        plain, *others = course.drawn
        mixed = ""
        for pool in others:
            kind = "synthetic" if pool is course.synthetic else "augmented"
            mixed += f", and {len(pool.samples)} {kind} ones as {pool.share:.0%} of draws"
        lines.append(f"{course.name.capitalize()} on {', '.join(names or ())}: {len(plain.samples)} pages{mixed}.")
    if validated:
        return [*lines, f"Validation on {', '.join(options.val or ())}: {validated} pages."]
    return [*lines, "There are no labelled validation pages: the last weights are kept, and edges are not refined."]
