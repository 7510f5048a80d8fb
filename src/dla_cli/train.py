"""The `train` step for any task: it checks the options, and has the detector or the shape model plan the run."""

import time
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from dla_cli.detect.options import TrainOptions
from dla_cli.errors import DlaError, UsageError
from dla_cli.learning.options import RunOptions
from dla_cli.reporter import Reporter
from dla_cli.shape.options import ShapeOptions
from dla_cli.workspace import Model, Selection, Workspace


def train(
    workspace: Workspace,
    options: dict[str, Any],
    reporter: Reporter | None = None,
    *,
    resume: bool = False,
    name: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    started: float | None = None,
) -> tuple[str, Model]:
    """Train a new model, or `resume` a run. `options` holds fields of `TrainOptions`, or of `ShapeOptions`.

    `started` is the `time.monotonic()` from which the minutes count; by default now.
    """
    task = options.get("task")
    if resume:
        from dla_cli.learning.step import unfinished_run

        own = unfinished_run(workspace, name).recipe().parameters["task"]
        if task not in (None, own):
            raise UsageError("the run was started with another --task", "Leave it out, or train anew without --resume.")
        task = own
    try:
        checked = (ShapeOptions if task == "shape" else TrainOptions)(**options)
    except ValidationError as failure:
        error = failure.errors()[0]
        option = f"--{str(error['loc'][0]).replace('_', '-')}"
        if error["type"] == "extra_forbidden":
            raise UsageError(f"{option} does not go with --task {task or 'aabb'}", "Leave it out.") from None
        raise UsageError(f"{option} cannot be {error['input']!r}", f"{error['msg']}.") from None
    started, reporter = started or time.monotonic(), reporter or Reporter()
    if isinstance(checked, TrainOptions) and not resume:
        _require_blocks(workspace, checked.data or ["real"])
    from dla_cli.learning import step
    from dla_cli.learning.machine import Machine

    plan_job: Callable[[Workspace, Any, Machine, Reporter], step.Job]
    if isinstance(checked, ShapeOptions):
        from dla_cli.shape.network import full_name
        from dla_cli.shape.planning import plan_job

        if checked.model:  # a run knows its backbone by the full name, which `--resume` need not repeat
            checked = checked.model_copy(update={"model": full_name(checked.model)})
    else:
        from dla_cli.detect.planning import plan_job

    def plan(settled: RunOptions) -> step.Job:
        return plan_job(workspace, settled, Machine.prepare(device, jobs), reporter)

    return (step.resume if resume else step.begin)(workspace, plan, checked, name, reporter, started)


def _require_blocks(workspace: Workspace, data: list[str]) -> None:
    for text in data:
        dataset = workspace.dataset(Selection.parse(text).dataset)
        if not dataset.classes and any(part.shapes for part in dataset.splits.values()):
            raise DlaError(f"{text} has page shapes, and no blocks for a detector", "Add `--task shape`.")
