"""A planned run, begun or resumed, and carried through to a named model in the workspace."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from dla_cli.errors import DlaError, UsageError
from dla_cli.files import digest, write_atomically
from dla_cli.learning.loop import Save
from dla_cli.learning.options import RunOptions
from dla_cli.learning.runs import Run
from dla_cli.models import names_a_file
from dla_cli.reporter import Reporter
from dla_cli.workspace import Model, Recipe, Workspace, command_line
from dla_cli.workspace.manifest import BUILT_IN_STARTS, check_name


@dataclass(frozen=True)
class Trained:
    """A model file's `content` and `suffix`, and what the manifest says of it."""

    content: bytes
    suffix: str
    task: Literal["aabb", "obb", "shape"]
    classes: list[str]
    summary: dict[str, Any]


class Job(Protocol):
    """A run whose options are settled and whose inputs are checked."""

    @property
    def recipe(self) -> Recipe:
        """The record of its options and inputs."""

    def run(self, started: float, save: Save, state: dict[str, Any] | None) -> Trained:
        """Train, from the beginning or from a state that `save` got."""


Planner = Callable[[RunOptions], Job]


def begin(
    workspace: Workspace, plan: Planner, options: RunOptions, name: str | None, reporter: Reporter, started: float
) -> tuple[str, Model]:
    """Train a new model. `started` is the `time.monotonic()` from which `options.minutes` counts."""
    if name is not None:
        _check_free(workspace, check_name(name))
    job = plan(options)
    settled = job.recipe.parameters
    stem = f"{settled['model'].partition('.')[0]}{'-obb' * (settled['task'] == 'obb')}"
    taken = _taken(workspace)
    run = Run(workspace, name or next(n for i in itertools.count(1) if (n := f"{stem}-{i}").casefold() not in taken))
    with run.held():
        run.begin(job.recipe)
        return run.name, _carry_out(workspace, run, job, reporter, started)


def resume(
    workspace: Workspace, plan: Planner, options: RunOptions, name: str | None, reporter: Reporter, started: float
) -> tuple[str, Model]:
    """Finish an interrupted run, by default the newest, with what is left of its budget.

    It keeps its own options. `options` may repeat them, as when `--resume` is added to the first command line.
    """
    run = unfinished_run(workspace, name)
    with run.held():
        recipe = run.recipe()
        if reason := workspace.manifest.why_stale(recipe):
            raise run.lost(f"cannot go on: {reason}")
        own = type(options)(**recipe.parameters, seed=recipe.seed or 0)
        for key in options.model_fields_set:
            if getattr(options, key) != getattr(own, key):
                cause = f"run {run.name!r} was started with another --{key.replace('_', '-')}"
                raise UsageError(cause, "Leave the option out, or train anew without --resume.")
        job = plan(own)
        return run.name, _carry_out(workspace, run, job, reporter, started)


def unfinished_run(workspace: Workspace, name: str | None) -> Run:
    """The run that `resume` would go on with."""
    unfinished = workspace.unfinished_runs()
    if not unfinished or (name is not None and name not in unfinished):
        remedy = (
            f"These can be resumed: {', '.join(unfinished)}." if unfinished else "Run `dla train` without --resume."
        )
        raise DlaError(f"there is no unfinished run{f' named {name!r}' if name else ''}", remedy, workspace.root)
    return Run(workspace, name or unfinished[-1])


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
        raise UsageError(f"the name {name!r} would be taken for a file's", "Leave out the suffix.")
    if name.casefold() in _taken(workspace) | set(BUILT_IN_STARTS):
        raise DlaError(f"the name {name!r} is taken, and models are never overwritten", "Choose another --name.")


def _carry_out(workspace: Workspace, run: Run, job: Job, reporter: Reporter, started: float) -> Model:
    try:
        trained = job.run(started, run.save, run.state())
    except KeyboardInterrupt:
        reporter.note(f"Stopped. To go on: {_resume_command(workspace, run.name)}")
        raise
    model = Model(
        recipe=job.recipe,
        task=trained.task,
        classes=trained.classes,
        file=f"models/{run.name}{trained.suffix}",
        hash=digest(trained.content),
        summary=trained.summary,
    )
    with workspace.edit() as manifest:
        if run.name in manifest.models:
            raise DlaError(f"another command made model {run.name!r} meanwhile", "Train under another --name.")
        (workspace.root / "models").mkdir(exist_ok=True)
        write_atomically(workspace.root / model.file, trained.content)
        manifest.models[run.name] = model
    return workspace.manifest.models[run.name]
