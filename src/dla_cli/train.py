"""The `train` step for any task: it hands the options to the detector's step or the shape model's."""

from typing import Any

from pydantic import ValidationError

from dla_cli.detect.options import TrainOptions
from dla_cli.errors import DlaError, UsageError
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
    """Train a new model, or `resume` a run. `options` holds fields of `TrainOptions`, or of `ShapeOptions`."""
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
    where: dict[str, Any] = {"name": name, "device": device, "jobs": jobs, "started": started}
    if isinstance(checked, ShapeOptions):
        from dla_cli.shape import train as shapes

        return (shapes.resume if resume else shapes.train)(workspace, checked, reporter, **where)
    if not resume:
        _require_blocks(workspace, checked.data or ["real"])
    from dla_cli.detect import train as detectors

    return (detectors.resume if resume else detectors.train)(workspace, checked, reporter, **where)


def _require_blocks(workspace: Workspace, data: list[str]) -> None:
    for text in data:
        dataset = workspace.dataset(Selection.parse(text).dataset)
        if not dataset.classes and any(part.shapes for part in dataset.splits.values()):
            raise DlaError(f"{text} has page shapes, and no blocks for a detector", "Add `--task shape`.")
