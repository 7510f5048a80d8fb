"""From a user's options and their workspace to the plan of a training run."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dla_cli.classes import normal
from dla_cli.detect import sources, yolo
from dla_cli.detect.detector import Detector
from dla_cli.detect.options import TrainOptions
from dla_cli.detect.presets import PRESETS, Stage
from dla_cli.detect.published import published_weights
from dla_cli.detect.sources import TrainingSet
from dla_cli.detect.training import Course, Plan
from dla_cli.errors import DlaError, UsageError
from dla_cli.learning.machine import Machine
from dla_cli.models import find_detector, names_a_file
from dla_cli.reporter import Reporter
from dla_cli.workspace import Recipe, Selection, Workspace, command_line
from dla_cli.workspace.lineage import held_out, refuse_held_out

_CPU_MINUTES, _GPU_MINUTES = 15.0, 6.0
_STRIDE = 32


@dataclass(frozen=True)
class Job:
    """A plan, the recipe that records it, and the fingerprints of the real pages that the model will have seen."""

    plan: Plan
    recipe: Recipe
    options: TrainOptions
    trained_on: frozenset[str]
    validated_on: frozenset[str]


def plan_job(workspace: Workspace, options: TrainOptions, machine: Machine, reporter: Reporter) -> Job:
    """Settle every option, check every input, and only then fetch weights."""
    start = None if options.init in ("published", "random") else _warm_start(workspace, options.init)
    options = _with_defaults(workspace, options, machine, start)
    assert options.task and options.model and options.imgsz
    layout = _layout(options, start)
    data, pretrain = (_selections(texts, "train") for texts in (options.data, options.pretrain))
    val = _selections(options.val, "val")
    inputs = workspace.inputs([*pretrain, *data, *val])
    main = TrainingSet.read(workspace, data, options.drafts)
    first = TrainingSet.read(workspace, pretrain, options.drafts) if pretrain else None
    validation, validated_on = sources.validation_pages(workspace, val)
    courses = _courses(options, first, main)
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
    parameters = options.model_dump(exclude_none=True)
    command = command_line("train", **parameters | {key: parameters[key] or "none" for key in ("pretrain", "val")})
    recipe = Recipe(step="train", command=command, seed=parameters.pop("seed"), parameters=parameters, inputs=inputs)
    trained_on = main.roots.union(first.roots if first else (), start.trained_on if start else ())
    return Job(plan, recipe, options, trained_on, validated_on.union(start.validated_on if start else ()))


def _selections(texts: list[str] | None, split: Any) -> list[Selection]:
    return list(dict.fromkeys(Selection.parse(text, split) for text in texts or ()))


def _warm_start(workspace: Workspace, model: str) -> Detector:
    if model not in workspace.manifest.models and not names_a_file(model):
        starts = ", ".join(["published", "random", *workspace.manifest.models])
        raise DlaError(f"there is no model {model!r} to start from", f"Give --init a `.pt` file or one of: {starts}.")
    start = Detector.load(find_detector(model, workspace.root).path)
    remedy = "Start from `--init published` or `--init random`."
    refuse_held_out(held_out(workspace), start.trained_on, f"model {model!r}", remedy)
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
        "val": sources.default_validation(workspace, data),
        "augmented_share": preset.augmented_share,
    }
    if not (options.minutes or options.epochs or options.pages):
        budget = _CPU_MINUTES if machine.is_cpu else _GPU_MINUTES
        defaults |= {"epochs": preset.epochs} if preset.epochs else {"minutes": budget}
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


def _courses(options: TrainOptions, first: TrainingSet | None, main: TrainingSet) -> list[Course]:
    preset, augmented_share = PRESETS[options.preset], options.augmented_share or 0.0
    share = preset.pretrain_share if first else 0.0

    def tuned(stage: Stage) -> Stage:
        lr = options.lr or stage.lr
        return replace(stage, batch=options.batch or stage.batch, lr=lr, final_lr=stage.final_lr * lr / stage.lr)

    def length(own_share: float, pages_an_epoch: float) -> int | None:
        limits = [options.pages and options.pages * own_share, options.epochs and options.epochs * pages_an_epoch]
        return min((math.ceil(limit) for limit in limits if limit), default=None)

    pages = length(1 - share, len(main))
    name = "fine-tuning" if first else "training"
    last = Course(name, tuned(preset.main), main.pools(augmented_share), main.classes, pages, until=1.0)
    if first is None:
        return [last]
    pages = length(share, len(first) if preset.epochs else len(main) * share / (1 - share))
    if not first.augmented and set(map(normal, main.classes)) <= set(map(normal, first.classes)):
        first = replace(first, augmented=main.augmented)  # tilt and shadows take the whole run to learn
    pools = first.pools(augmented_share)
    return [Course("pre-training", tuned(preset.pretrain), pools, first.classes, pages, until=share), last]


def _too_wide(main: TrainingSet, layout: dict[str, Any], imgsz: int) -> int:
    """Heads that give a distance as one of 16 bins reach 15 strides each way."""
    span = 2 * 15 * _STRIDE
    if imgsz <= span or layout.get("reg_max") == 1:
        return 0
    return sum(np.ptp(hull, axis=0).max() * imgsz > span * max(one.size) for one in main.plain for hull in one.hulls)


def _describe(options: TrainOptions, machine: Machine, courses: list[Course], validation_pages: int) -> list[str]:
    limits = {"minutes": options.minutes, "epochs": options.epochs, "pages": options.pages}
    budget = " or ".join(f"{limit:g} {unit}" for unit, limit in limits.items() if limit)
    lines = [f"Budget: {budget}, on {machine}. Model: {options.model} ({options.task}) at {options.imgsz} px."]
    for course, names in zip(courses, [options.pretrain, options.data][-len(courses) :], strict=True):
        plain, *augmented = course.pools
        mixed = "".join(f", and {len(pool.samples)} augmented ones as {pool.share:.0%} of draws" for pool in augmented)
        lines.append(f"{course.name.capitalize()} on {', '.join(names or ())}: {len(plain.samples)} pages{mixed}.")
    if validation_pages:
        return [*lines, f"Validation on {', '.join(options.val or ())}: {validation_pages} pages."]
    return [*lines, "There are no labelled validation pages: the last weights are kept, and edges are not refined."]
