"""From a user's options and their workspace to the plan of a shape model's training run."""

from dataclasses import dataclass
from typing import Any

import torch

from dla_cli.augment.separators import View
from dla_cli.errors import UsageError
from dla_cli.learning import step
from dla_cli.learning.inputs import check_start, default_validation, recipe_of, selections, start_file, validation_pages
from dla_cli.learning.loop import Save
from dla_cli.learning.machine import Machine
from dla_cli.reporter import Reporter
from dla_cli.shape import sources
from dla_cli.shape.classifier import Classifier
from dla_cli.shape.facts import Facts
from dla_cli.shape.network import ShapeNetwork, full_name, published_weights
from dla_cli.shape.options import BACKBONE, WHOLE, ShapeOptions
from dla_cli.shape.training import Plan, train_classifier
from dla_cli.workspace import Recipe, Workspace
from dla_cli.workspace.lineage import refuse_masks


@dataclass(frozen=True)
class _Job:
    plan: Plan
    recipe: Recipe
    reporter: Reporter

    def run(self, started: float, save: Save, state: dict[str, Any] | None) -> step.Trained:
        classifier, summary = train_classifier(self.plan, self.reporter, started, save, state)
        summary["real_pages"] = len(classifier.facts.trained_on)
        return step.Trained(classifier.to_bytes(), ".safetensors", "shape", classifier.facts.classes, summary)


def plan_job(workspace: Workspace, options: ShapeOptions, machine: Machine, reporter: Reporter) -> _Job:
    """Settle every option, check every input, and only then fetch weights."""
    if machine.others:
        raise UsageError("a shape model trains on one device", "Give --device one name.")
    file = start_file(workspace, options.init, is_shape=True)
    start = Classifier.load(file.path, machine) if file else None
    if start:
        check_start(workspace, options.init, start.facts.trained_on)
    options = _with_defaults(workspace, options, machine, start)
    assert options.model and options.data
    data, val = selections(options.data, "train"), selections(options.val, "val")
    inputs = workspace.inputs([*data, *val])
    for selection in val:
        refuse_masks(workspace, selection)
    view = sources.settle_view(workspace, data, options.imgsz, start.facts.view if start else View())
    training, trained_on = sources.training_pictures(workspace, data, view, machine.threads, reporter)
    classes = sources.classes_of(workspace, data, [shape for _, shape in training], reporter)
    held, validated_on = validation_pages(workspace, val, sources.has_shape)
    validation = sources.viewed(held, view, machine.threads, reporter)
    reporter.note(f"Budget: {options.budget}, on {machine}. Model: {options.model} (shape) at {view.side} px.")
    reporter.note(f"Training on {', '.join(options.data)}: {len(training)} pictures of {len(classes)} shapes.")
    checked = f"Validation on {', '.join(options.val or ())}: {len(validation)} pages."
    reporter.note(checked if validation else "No validation page has a shape: the last weights are kept.")

    torch.manual_seed(options.seed)
    weights = published_weights(options.model, reporter) if options.init == "published" else None
    network = machine.hold(ShapeNetwork(options.model, len(classes), view.side, weights))
    if start:
        network.backbone.load_state_dict(start.network.backbone.state_dict())
        trained_on, validated_on = trained_on | start.facts.trained_on, validated_on | start.facts.validated_on
    classifier = Classifier(network, Facts(options.model, classes, view, trained_on, validated_on), machine)
    limits = [limit for limit in (options.pages, options.epochs and options.epochs * len(training)) if limit]
    schedule, seconds = WHOLE.tuned(options.lr, options.batch), options.minutes and 60 * options.minutes
    plan = Plan(
        classifier,
        training,
        validation,
        schedule,
        min(limits, default=None),
        seconds,
        options.seed,
        options.init != "random",
    )
    return _Job(plan, recipe_of(options.model_copy(update={"imgsz": view.side}), inputs), reporter)


def _with_defaults(
    workspace: Workspace, options: ShapeOptions, machine: Machine, start: Classifier | None
) -> ShapeOptions:
    model = full_name(options.model or (start.facts.backbone if start else BACKBONE))
    if start and model != start.facts.backbone:
        raise UsageError(
            f"{options.init} is a {start.facts.backbone}, not a {model}", "Leave out --model, or change --init."
        )
    data = options.data or sources.default_data(workspace)
    val = default_validation(workspace, data) if options.val is None else options.val
    minutes = options.minutes if options.budget else machine.minutes
    return options.model_copy(update={"model": model, "data": data, "val": val, "minutes": minutes})
