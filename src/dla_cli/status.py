"""The `status` step: where a workspace stands, from its manifest alone."""

from typing import Any

from dla_cli.classes import DOCLAYNET
from dla_cli.defaults import STARTER_NAME
from dla_cli.models import STARTER
from dla_cli.split.step import next_command
from dla_cli.workspace import Dataset, Evaluation, Workspace, command_line
from dla_cli.workspace.partials import Partial


def status(workspace: Workspace) -> dict[str, Any]:
    """Datasets, scored models, exports, unfinished work and the next command. `stale` is a reason, or None."""
    manifest = workspace.manifest
    datasets = [
        {
            "name": name,
            "step": dataset.recipe.step,
            "classes": dataset.classes,
            "splits": {split: part.model_dump(exclude={"hash"}) for split, part in dataset.splits.items()},
            "stale": manifest.why_stale(dataset.recipe),
        }
        for name, dataset in manifest.datasets.items()
    ]
    models = _starter(workspace) + [
        {
            "name": name,
            "task": model.task,
            "file": str(workspace.root / model.file),
            "classes": model.classes,
            "data": [text for text in model.recipe.inputs if not text.endswith(":val")],
            "stale": manifest.why_stale(model.recipe),
            "evaluations": _evaluations(workspace, name),
        }
        for name, model in manifest.models.items()
    ]
    runs = list(workspace.resumable_runs())
    exports = [one.model_dump(include={"model", "mineru_version", "folder", "installed"}) for one in manifest.exports]
    state: dict[str, Any] = {"datasets": datasets, "models": models, "exports": exports, "unfinished_runs": runs}
    state["stale_runs"] = [run for run in workspace.unfinished_runs() if run not in runs]
    state["partials"] = [
        {"name": name, "pages": Partial(workspace.root, name).pages()} for name in workspace.partials()
    ]
    return state | {"next": _next(workspace)}


def _starter(workspace: Workspace) -> list[dict[str, Any]]:
    """The starter among the models, if it has been scored here."""
    evaluations = _evaluations(workspace, STARTER_NAME)
    facts = {"name": STARTER_NAME, "task": "aabb", "file": str(STARTER), "classes": list(DOCLAYNET)}
    return [facts | {"data": [], "stale": None, "evaluations": evaluations}] if evaluations else []


def _evaluations(workspace: Workspace, model: str) -> list[dict[str, Any]]:
    return [_scores(workspace, one) for one in workspace.manifest.evaluations if one.model == model]


def _scores(workspace: Workspace, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "on": evaluation.on,
        "held_out": evaluation.held_out,
        "geometry": evaluation.recipe.parameters.get("geometry"),
        "refine": evaluation.recipe.parameters.get("refine"),
        "mapped": bool(evaluation.recipe.parameters.get("map")),
        "stale": workspace.manifest.why_stale(evaluation.recipe),
        **evaluation.scores,
    }


def _next(workspace: Workspace) -> str:
    manifest = workspace.manifest
    ingested = [name for name, dataset in manifest.datasets.items() if dataset.recipe.step == "ingest"]
    if not ingested:
        return workspace.here("dla ingest SRC")
    main = "real" if "real" in ingested else ingested[0]
    if unfinished := _unfinished(workspace):
        return workspace.here(unfinished)
    prepare = next_command(workspace, main)
    if prepare.startswith(("dla export", "dla suggest", "dla split", "dla eval")):  # the pages themselves are not ready
        return prepare
    if refresh := _refresh(workspace):
        return workspace.here(refresh)
    if not manifest.models:
        training = _first_training(workspace, main)
        return workspace.here(training) if training else prepare
    return _with_a_model(workspace, main)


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
        if dataset.recipe.parameters.get("preset") == "separators" and "train" in dataset.splits:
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
    scores = [one for one in manifest.evaluations if one.model == name]
    if not any(one.held_out and not manifest.why_stale(one.recipe) for one in scores):
        return workspace.here(command_line("eval", filter(None, [named]), on=other and f"{other}:test"))
    if _has_pages_to_label(manifest.datasets[main], is_shape):
        return workspace.here(command_line("suggest", on=other, model=named))
    return workspace.here(command_line("predict", ["FILE"], model=named)) + ("" if is_shape else " | dla order")


def _has_pages_to_label(dataset: Dataset, is_shape: bool) -> bool:
    part = dataset.splits["train"]
    return part.pages > (sum((part.shapes or {}).values()) if is_shape else part.labelled)
