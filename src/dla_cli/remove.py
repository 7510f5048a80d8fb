"""The `remove` step: a workspace less one dataset, model, unfinished run or set of kept pages."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from dla_cli.defaults import STARTER_NAME
from dla_cli.errors import DISK_FULL, DlaError, UsageError
from dla_cli.workspace import Evaluation, Export, Recipe, Selection, Workspace
from dla_cli.workspace.folders import set_aside
from dla_cli.workspace.leftovers import doom, is_run
from dla_cli.workspace.manifest import Manifest, model_used_by
from dla_cli.workspace.partials import Partial
from dla_cli.workspace.salvage import keep_labels, salvage

Kind = Literal["dataset", "model", "run", "partial"]


@dataclass(frozen=True)
class Removal:
    """What goes with the target, and what is hurt.

    `dependents` stay, but are stale or cannot be made again. `runs` and `evaluations` go. Of `exports` only the
    records go. `kept_labels` is the file that holds a dataset's given labels afterwards.
    """

    kind: Kind
    name: str
    dependents: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)
    kept_labels: Path | None = None


def remove(
    workspace: Workspace,
    name: str,
    kind: Kind | None = None,
    *,
    force: bool = False,
    confirm: Callable[[Removal], None] = lambda removal: None,
) -> Removal:
    """Remove what has this name. `confirm` sees the plan before anything is done, and may raise to stop it."""
    workspace.tidy()
    removal = _plan(workspace, name, kind or _only_kind(workspace, name))
    if removal.dependents and not force:
        cause = f"{removal.kind} {name!r} is needed by {', '.join(removal.dependents)}"
        raise DlaError(cause, "Remove those first, or add --force.", workspace.root)
    confirm(removal)
    with ExitStack() as stack:
        folders = [stack.enter_context(_idle_run(workspace, run)) for run in removal.runs]
        if removal.kind in ("dataset", "partial"):
            folders.append(stack.enter_context(_idle_partial(workspace, name)))
        if removal.kind in ("dataset", "model"):
            removal = replace(removal, kept_labels=_commit_on_any_disk(workspace, removal, folders))
        else:  # the manifest stays as it is, so this needs no room on the disk
            set_aside(workspace.root, folders[0])
    workspace.tidy()
    return removal


def dependents_of(workspace: Workspace, kind: Kind, name: str) -> list[str]:
    """What `remove` would need `force` for."""
    return _plan(workspace, name, kind).dependents


def _names(workspace: Workspace) -> dict[Kind, list[str]]:
    return {
        "dataset": list(workspace.manifest.datasets),
        "model": list(workspace.manifest.models),
        "run": workspace.unfinished_runs(),
        "partial": [partial.name for partial in Partial.all_in(workspace.root)],
    }


def _only_kind(workspace: Workspace, name: str) -> Kind:
    """A dataset takes the kept pages of its name with it."""
    names = _names(workspace)
    kinds = [kind for kind, own in names.items() if name in own]
    if not kinds and name == STARTER_NAME:
        raise DlaError("the starter is part of dla, and not of the workspace", "Its scores go with their dataset.")
    if not kinds:
        known = ", ".join(dict.fromkeys(other for own in names.values() for other in own)) or "none"
        raise DlaError(f"there is no dataset, model or run {name!r}", f"The names are: {known}.", workspace.root)
    if len(kinds) > 1 and kinds != ["dataset", "partial"]:
        remedy = f"Add {' or '.join(f'--kind {kind}' for kind in kinds)}."
        raise UsageError(f"{name!r} names both a {kinds[0]} and a {kinds[1]}", remedy, workspace.root)
    return kinds[0]


def _plan(workspace: Workspace, name: str, kind: Kind) -> Removal:
    manifest, known = workspace.manifest, _names(workspace)[kind]
    if name not in known:
        raise DlaError(
            f"there is no {kind} {name!r}", f"The {kind}s are: {', '.join(known) or 'none'}.", workspace.root
        )
    if kind == "dataset":
        reading = [other for other, recipe in workspace.partials().items() if name in manifest.ancestors(recipe)]
        dependents = workspace.dependents(name) + [f"the unfinished dataset {other}" for other in reading]
        scores = [one for one in manifest.evaluations if Selection.parse(one.on).dataset == name]
        return Removal(kind, name, dependents, evaluations=scores)
    if kind == "model":
        return _plan_for_model(workspace, name)
    return Removal(kind, name, runs=[name] if kind == "run" else [])


def _plan_for_model(workspace: Workspace, name: str) -> Removal:
    """A run that started from the model goes too.

    Resumed after another model has taken the name, it would keep these weights and claim that one's training pages.
    """
    manifest = workspace.manifest

    def uses_it(recipe: Recipe) -> bool:
        used = model_used_by(recipe)
        file = workspace.root / manifest.models[name].file
        return used is not None and (used == name or Path(used).resolve() == file.resolve())

    runs = [run for run, recipe in workspace.run_recipes().items() if uses_it(recipe)]
    made = [other for other, dataset in manifest.datasets.items() if uses_it(dataset.recipe)]
    made += [other for other, model in manifest.models.items() if other != name and uses_it(model.recipe)]
    return Removal(
        "model",
        name,
        made + [f"the unfinished run {run}" for run in runs],
        runs,
        [one for one in manifest.evaluations if one.model == name],
        [one for one in manifest.exports if one.model == name],
    )


@contextmanager
def _idle_run(workspace: Workspace, name: str) -> Iterator[Path]:
    folder = workspace.root / "runs" / name
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise DlaError(f"another command is training {name!r}", "Stop it first.", folder) from None
    with lock:
        yield folder


@contextmanager
def _idle_partial(workspace: Workspace, name: str) -> Iterator[Path]:
    partial = Partial(workspace.root, name)
    with partial.owned("Stop it first."):
        yield partial.folder


def _commit_on_any_disk(workspace: Workspace, removal: Removal, folders: list[Path]) -> Path | None:
    """Removing is how one makes room. On a full disk, a dataset's contact sheet gives way to the new manifest."""
    try:
        return _commit(workspace, removal, folders)
    except OSError as error:
        sheet = workspace.dataset(removal.name).sheet if removal.kind == "dataset" else None
        if error.errno not in DISK_FULL or sheet is None:
            raise
    (workspace.root / sheet).unlink(missing_ok=True)
    return _commit(workspace, removal, folders)


def _commit(workspace: Workspace, removal: Removal, folders: list[Path]) -> Path | None:
    """One write of the manifest decides. The sweep after it, or after a later commit, deletes the files."""
    name, before = removal.name, workspace.manifest
    with ExitStack() as stack:
        labels = stack.enter_context(salvage(workspace, name)) if removal.kind == "dataset" else None
        with workspace.edit() as manifest:
            is_same = _target(manifest, removal) == _target(before, removal)
            if not is_same or _plan(Workspace(workspace.root), name, removal.kind) != removal:
                cause = f"another command changed or used {removal.kind} {name!r} while this one ran"
                raise DlaError(cause, "Nothing was removed; run this command again.", workspace.root)
            kept = labels and keep_labels(workspace, labels)
            for folder in folders:
                set_aside(workspace.root, folder)
            manifest.evaluations = [one for one in manifest.evaluations if one not in removal.evaluations]
            manifest.exports = [one for one in manifest.exports if one not in removal.exports]
            if removal.kind == "dataset":
                del manifest.datasets[name]
            else:
                # A kill may have left the model's own run behind, which would come back to life without it.
                if is_run(run := workspace.root / "runs" / name):
                    set_aside(workspace.root, run)
                doom(workspace.root / manifest.models.pop(name).file)
    return kept


def _target(manifest: Manifest, removal: Removal) -> object:
    return (manifest.datasets if removal.kind == "dataset" else manifest.models).get(removal.name)
