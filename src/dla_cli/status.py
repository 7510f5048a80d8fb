"""The `status` step: where a workspace stands, from its manifest alone."""

from typing import Any

from dla_cli.classes import DOCLAYNET
from dla_cli.defaults import STARTER_NAME
from dla_cli.models import STARTER
from dla_cli.workspace import Evaluation, Workspace
from dla_cli.workspace.advice import next_command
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
            "data": model.data,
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
    return state | {"next": next_command(workspace)}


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
