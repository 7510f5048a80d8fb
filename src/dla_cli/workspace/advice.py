"""The command to run next, from the manifest alone."""

from dla_cli.workspace.commands import command_line
from dla_cli.workspace.manifest import MASKS, UNSPLIT, Dataset
from dla_cli.workspace.store import Workspace


def next_command(workspace: Workspace) -> str:
    """For the workspace as a whole."""
    manifest = workspace.manifest
    ingested = [name for name, dataset in manifest.datasets.items() if dataset.recipe.step == "ingest"]
    if not ingested:
        return workspace.here("dla ingest SRC")
    main = "real" if "real" in ingested else ingested[0]
    if unfinished := _unfinished(workspace):
        return workspace.here(unfinished)
    prepare = next_for_pages(workspace, main)
    if prepare.startswith(("dla export", "dla split", "dla eval")):  # the pages themselves are not ready
        return prepare
    if refresh := _refresh(workspace):
        return workspace.here(refresh)
    if not manifest.models:
        training = _first_training(workspace, main)
        return workspace.here(training) if training else prepare
    return _with_a_model(workspace, main)


def next_for_pages(workspace: Workspace, dataset: str) -> str:
    """What to run on a dataset of real pages as it now is."""
    parts = workspace.dataset(dataset).splits
    named = [] if dataset == "real" else [dataset]
    manifest = workspace.manifest
    stale = [name for name in manifest.dependents(dataset) if name in manifest.datasets]
    stale = [name for name in stale if manifest.why_stale(manifest.datasets[name].recipe)]
    with_blocks = {name for name, part in parts.items() if part.labelled}
    with_shapes = {name for name, part in parts.items() if part.shapes}
    if not with_blocks and not with_shapes:
        return workspace.here(command_line("export", [dataset], to="labelme", o="to-label"))
    if set(parts) == {"test"}:
        return workspace.here(command_line("eval", on=f"{dataset}:test"))
    if UNSPLIT in parts or "test" not in parts:
        return workspace.here(command_line("split", named))
    if not any(labelled >= {"train", "test"} for labelled in (with_blocks, with_shapes)):
        return workspace.here(command_line("split", named, reassign=True))
    # Pages may have both. Shapes are the rarer labels to make, so they lead unless a detector is under way.
    tasks = [model.task for model in manifest.models.values()]
    under_way = tasks[-1] != "shape" if tasks else "synth" in manifest.datasets
    for_detector = with_blocks >= {"train", "test"} and under_way
    for_shapes = with_shapes >= {"train", "test"} and not for_detector
    step = command_line("augment", named, preset=MASKS) if for_shapes else command_line("synth", named)
    return workspace.here(manifest.rebuild_commands(stale[0])[0] if stale else step)


def _unfinished(workspace: Workspace) -> str | None:
    for run in reversed(workspace.resumable_runs()):
        return command_line("train", resume=True, name=run)
    for name, recipe in workspace.partials().items():
        return recipe.command + (" --force" if workspace.dependents(name) else "")
    return None


def _refresh(workspace: Workspace) -> str | None:
    """The command for the first stale dataset. One whose source was removed can only follow it."""
    manifest = workspace.manifest
    for name, dataset in manifest.datasets.items():
        if not manifest.why_stale(dataset.recipe):
            continue
        if manifest.can_rebuild(dataset.recipe):
            return manifest.rebuild_commands(name)[0]
        return command_line("remove", [name], kind="dataset", force=bool(workspace.dependents(name)))
    return None


def _first_training(workspace: Workspace, main: str) -> str | None:
    """None if the pages to train on have not been made yet."""
    datasets = workspace.manifest.datasets
    for name, dataset in reversed(datasets.items()):
        if dataset.recipe.makes_masks and "train" in dataset.splits:
            return command_line("train", task="shape", data=name)
    if "synth" in datasets:
        return command_line("train", data=None if main == "real" else main)
    return None


def _with_a_model(workspace: Workspace, main: str) -> str:
    manifest, (name, model) = workspace.manifest, workspace.model()
    if manifest.why_stale(model.recipe) and manifest.can_rebuild(model.recipe):
        return workspace.here(model.recipe.command)
    is_shape, other = model.task == "shape", None if main == "real" else main
    # A bare command takes the newest detector before a newer shape model.
    named = name if is_shape and any(one.task != "shape" for one in manifest.models.values()) else None
    if not manifest.held_out_scores(name):
        return workspace.here(command_line("eval", filter(None, [named]), on=other and f"{other}:test"))
    if _has_pages_to_label(manifest.datasets[main], is_shape):
        return workspace.here(command_line("suggest", on=other, model=named))
    return workspace.here(command_line("predict", ["FILE"], model=named)) + ("" if is_shape else " | dla order")


def _has_pages_to_label(dataset: Dataset, is_shape: bool) -> bool:
    part = dataset.splits["train"]
    return part.pages > (sum((part.shapes or {}).values()) if is_shape else part.labelled)
