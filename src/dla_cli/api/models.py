"""Models: trained, scored, and exported to MinerU."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from dla_cli import defaults
from dla_cli.api import choices
from dla_cli.api.arguments import (
    AS_GIVEN,
    Jobs,
    Positive,
    Seed,
    Several,
    Share,
    StrPath,
    checked,
    given,
    path,
    paths,
    text,
    texts,
)
from dla_cli.api.calls import Call, Listener
from dla_cli.defaults import workspace_root
from dla_cli.detect.presets import PresetName
from dla_cli.errors import DlaError, UsageError, explaining
from dla_cli.page import Direction, Page

if TYPE_CHECKING:
    from dla_cli.evaluate.results import Comparison
    from dla_cli.workspace import Selection, Workspace


@checked
def train(
    *,
    minutes: Annotated[float | None, choices.MINUTES] = None,
    epochs: Positive = None,
    pages: Positive = None,
    task: choices.TrainTask | None = None,
    model: str | None = None,
    init: StrPath | None = None,
    data: Several = None,
    pretrain: Several = None,
    val: Several = None,
    drafts: bool = False,
    preset: PresetName | None = None,
    imgsz: Annotated[int | None, choices.IMGSZ] = None,
    batch: Annotated[int | None, choices.BATCH] = None,
    lr: Annotated[float | None, choices.LEARNING_RATE] = None,
    augmented_share: Share = None,
    seed: Annotated[int | None, choices.SEED] = None,
    name: str | None = None,
    resume: bool = False,
    device: str | None = None,
    jobs: Jobs = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
    started: float | None = None,
) -> dict[str, Any]:
    """`dla train`: train a detector or a shape model. Returns what `--json` prints.

    `minutes` counts from this call, or from the `time.monotonic()` that is given as `started`.
    """
    started = started or time.monotonic()
    from dla_cli import train as step
    from dla_cli.workspace import Workspace

    options = given(minutes=minutes, epochs=epochs, pages=pages, task=task, model=model, init=text(init))
    options |= given(preset=preset, imgsz=imgsz, batch=batch, lr=lr, augmented_share=augmented_share, seed=seed)
    options |= given(data=texts("data", data) or None, drafts=drafts or None)
    for key, datasets in given(pretrain=pretrain, val=val).items():
        names = texts(key, datasets)
        options[key] = [] if names == ["none"] else names
    opened, call = Workspace(workspace_root(workspace)), Call(reporter)
    name, made = step.train(opened, options, call, resume=resume, name=name, device=device, jobs=jobs, started=started)
    file = str(opened.root / made.file)
    return call.done({"name": name, "file": file, "task": made.task, "classes": made.classes, **made.summary})


@checked
def evaluate(
    models: Several = None,
    *,
    on: str | None = None,
    pred: Annotated[StrPath | Iterable[StrPath] | Iterable[Page] | None, AS_GIVEN] = None,
    truth: StrPath | None = None,
    task: choices.EvalTask | None = None,
    map: StrPath | None = None,
    geometry: choices.Geometry | None = None,
    min_score: Share = None,
    fail_under: Annotated[Mapping[str, float] | str | Iterable[str] | None, AS_GIVEN] = None,
    no_refine: bool = False,
    include_seen: bool = False,
    sheet: StrPath | None = None,
    seed: Seed = defaults.SEED,
    device: str | None = None,
    jobs: Jobs = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> "Comparison":
    """`dla eval`: score models on held-out pages, or `pred`, which is files or pages, against labels.

    A missed gate, as in `fail_under={"map50": 0.8}`, raises a `GateError` whose `result` is the comparison.
    """
    from dla_cli.evaluate.gates import Gate, check_gates

    call, names, picture = Call(reporter), texts("models", models), path(sheet)
    _check_sources(pred is not None, bool(names or no_refine or include_seen), truth, on, task)
    if isinstance(fail_under, Mapping):
        fail_under = [f"{metric}={least}" for metric, least in fail_under.items()]
    gates = [Gate.parse(gate) for gate in texts("fail_under", fail_under)]
    if picture:
        from dla_cli.evaluate.sheet import check_sheet, write_sheet

        check_sheet(picture)
    options = given(geometry=geometry, map_file=path(map), min_score=min_score, seed=seed, reporter=call)
    options["gated"] = [gate.metric for gate in gates]
    if pred is not None:
        from dla_cli.evaluate.predictions import evaluate_files

        labels = path(truth) or _selection(workspace, on)
        comparison = evaluate_files(_predictions(pred, call), labels, task=task, **options)
    else:
        from dla_cli.evaluate.models import evaluate_models

        opened, selection = _selection(workspace, on)
        options |= given(refine=not no_refine, include_seen=include_seen, device=device, jobs=jobs)
        comparison = evaluate_models(opened, names, selection, **options)
    try:
        with explaining():
            if picture:
                write_sheet(comparison.results[0], comparison.min_score, picture)
                call.note(f"The predictions of {comparison.results[0].name} are drawn in {picture}.")
            check_gates(comparison.results, gates)
    except DlaError as error:
        error.result = comparison
        raise
    return call.done(comparison)


def _check_sources(pred: bool, for_models: bool, truth: StrPath | None, on: str | None, task: str | None) -> None:
    if pred and for_models:
        raise UsageError("a model, --no-refine and --include-seen do not go with --pred", "Leave out one or the other.")
    if pred and (truth is None) == (on is None):
        raise UsageError("--pred needs one truth", "Give --truth FILE, or else --on DATASET[:SPLIT].")
    if truth and not pred:
        remedy = "Add --pred FILE; or, to score a model, `dla ingest` the labels with a --name and give that to --on."
        raise UsageError("--truth goes with --pred", remedy)
    if task and not pred:
        raise UsageError("--task goes with --pred", "Leave it out, and name a model of the kind that you want.")


def _selection(workspace: StrPath | None, on: str | None) -> tuple["Workspace", "Selection"]:
    from dla_cli.workspace import Selection, Workspace

    selection = Selection.parse(on or defaults.TEST_PAGES)
    return Workspace(workspace_root(workspace)), selection


def _predictions(pred: object, call: Call) -> list[Path | list[Page]]:
    """Each file, or all the pages as one."""
    items = list(call.items_of(pred))
    if not items:
        raise UsageError("there are no predictions to score", "Give --pred files, or pages.")
    return [*paths("pred", items)] if isinstance(items[0], str | Path) else [list(call.taking(items))]


@checked
def export_mineru(
    model: StrPath | None = None,
    *,
    out: StrPath | None = None,
    mineru_version: str | int | None = None,
    map: StrPath | None = None,
    min_score: Share = None,
    direction: Direction | None = None,
    on: str | None = None,
    mineru_models: StrPath | None = None,
    install: bool = False,
    restore: bool = False,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> dict[str, Any]:
    """`dla export-mineru`: make a detector the layout model of MinerU. Returns what `--json` prints."""
    if install + restore + (out is not None) > 1:
        raise UsageError("-o, --install and --restore exclude each other", "Give one of them.")
    from dla_cli.mineru import step

    root, version, theirs, call = workspace_root(workspace), text(mineru_version), path(mineru_models), Call(reporter)
    if restore:
        return {"restored": str(step.restore_mineru(root, version, theirs))}
    options = given(out=path(out), mineru_version=version, map=path(map), min_score=min_score, direction=direction)
    settled = step.ExportOptions(**options, on=on, mineru_models=theirs, install=install)
    summary = step.export_mineru(text(model), root, settled, call)
    for warning in summary["warnings"]:
        call.note(warning)
    return call.done(summary)
