"""The `train` step: from a workspace's datasets to a named model in it."""

import itertools
import time

from dla_cli.detect.options import TrainOptions
from dla_cli.detect.planning import Job, plan_job
from dla_cli.detect.training import Training
from dla_cli.errors import DlaError, UsageError
from dla_cli.files import digest, write_atomically
from dla_cli.learning.machine import Machine
from dla_cli.learning.runs import Run
from dla_cli.models import names_a_file
from dla_cli.reporter import Reporter
from dla_cli.workspace import Model, Workspace, command_line
from dla_cli.workspace.manifest import check_name


def train(
    workspace: Workspace,
    options: TrainOptions,
    reporter: Reporter | None = None,
    *,
    name: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    started: float | None = None,
) -> tuple[str, Model]:
    """Train a new model. `started` is the `time.monotonic()` from which `options.minutes` counts; by default now."""
    started, reporter = started or time.monotonic(), reporter or Reporter()
    if name is not None:
        _check_free(workspace, check_name(name))
    machine = Machine.prepare(device, jobs)
    job = plan_job(workspace, options, machine, reporter)
    stem = f"{job.options.model}{'-obb' * (job.options.task == 'obb')}"
    taken = _taken(workspace)
    run = Run(workspace, name or next(n for i in itertools.count(1) if (n := f"{stem}-{i}").casefold() not in taken))
    with run.held():
        run.begin(job.recipe)
        return run.name, _carry_out(workspace, run, job, Training(job.plan, machine, reporter, started, run.save))


def resume(
    workspace: Workspace,
    options: TrainOptions | None = None,
    reporter: Reporter | None = None,
    *,
    name: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    started: float | None = None,
) -> tuple[str, Model]:
    """Finish an interrupted run, by default the newest, with what is left of its budget.

    It keeps its own options. `options` may repeat them, as when `--resume` is added to the first command line.
    """
    started, reporter = started or time.monotonic(), reporter or Reporter()
    unfinished = workspace.unfinished_runs()
    if not unfinished or (name is not None and name not in unfinished):
        remedy = (
            f"These can be resumed: {', '.join(unfinished)}." if unfinished else "Run `dla train` without --resume."
        )
        raise DlaError(f"there is no unfinished run{f' named {name!r}' if name else ''}", remedy, workspace.root)
    run = Run(workspace, name or unfinished[-1])
    with run.held():
        recipe = run.recipe()
        if reason := workspace.manifest.why_stale(recipe):
            remedy = "Run `dla train` without --resume, and delete this folder."
            raise DlaError(f"the run cannot go on: {reason}", remedy, workspace.root / "runs" / run.name)
        own = TrainOptions(**recipe.parameters, seed=recipe.seed or 0)
        for key in options.model_fields_set if options else ():
            if getattr(options, key) != getattr(own, key):
                cause = f"run {run.name!r} was started with another --{key.replace('_', '-')}"
                raise UsageError(cause, "Leave the option out, or train anew without --resume.")
        machine = Machine.prepare(device, jobs)
        job = plan_job(workspace, own, machine, reporter)
        return run.name, _carry_out(workspace, run, job, Training(job.plan, machine, reporter, started, run.save))


def _taken(workspace: Workspace) -> set[str]:
    """Compared without case, as macOS and Windows compare file names."""
    return {name.casefold() for name in (*workspace.manifest.models, *workspace.unfinished_runs())}


def _resume_command(workspace: Workspace, name: str) -> str:
    return workspace.here(command_line("train", resume=True, name=name))


def _check_free(workspace: Workspace, name: str) -> None:
    if name in workspace.unfinished_runs():
        remedy = f"Run `{_resume_command(workspace, name)}`, or choose another --name."
        raise DlaError(f"run {name!r} is unfinished", remedy, workspace.root)
    if names_a_file(name):
        raise UsageError(f"the name {name!r} would be taken for a file's", "Leave out the `.pt`.")
    if name.casefold() in _taken(workspace) | {"published", "random", "starter"}:
        raise DlaError(f"the name {name!r} is taken, and models are never overwritten", "Choose another --name.")


def _carry_out(workspace: Workspace, run: Run, job: Job, training: Training) -> Model:
    try:
        detector, summary = training.run(run.state())
    except KeyboardInterrupt:
        training.reporter.note(f"Stopped. To go on: {_resume_command(workspace, run.name)}")
        raise
    detector.trained_on, detector.validated_on = job.trained_on, job.validated_on
    content = detector.to_bytes()
    model = Model(
        recipe=job.recipe,
        task=detector.task,
        classes=detector.classes,
        file=f"models/{run.name}.pt",
        hash=digest(content),
        summary=summary | {"real_pages": len(job.trained_on)},
    )
    with workspace.edit() as manifest:
        if run.name in manifest.models:
            raise DlaError(f"another command made model {run.name!r} meanwhile", "Train under another --name.")
        (workspace.root / "models").mkdir(exist_ok=True)
        write_atomically(workspace.root / model.file, content)
        manifest.models[run.name] = model
    return workspace.manifest.models[run.name]
