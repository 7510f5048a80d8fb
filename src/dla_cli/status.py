"""The `status` step: where a workspace stands, from its manifest alone."""

from typing import Any

from dla_cli.split.step import next_command
from dla_cli.workspace import Evaluation, Workspace, command_line


def status(workspace: Workspace) -> dict[str, Any]:
    """Datasets, scored models, exports, unfinished runs and the next command. `stale` is a reason, or None."""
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
    models = [
        {
            "name": name,
            "task": model.task,
            "file": str(workspace.root / model.file),
            "classes": model.classes,
            "data": [text for text in model.recipe.inputs if not text.endswith(":val")],
            "stale": manifest.why_stale(model.recipe),
            "evaluations": [_scores(workspace, one) for one in manifest.evaluations if one.model == name],
        }
        for name, model in manifest.models.items()
    ]
    runs = list(workspace.resumable_runs())
    exports = [one.model_dump(include={"model", "mineru_version", "folder", "installed"}) for one in manifest.exports]
    state: dict[str, Any] = {"datasets": datasets, "models": models, "exports": exports, "unfinished_runs": runs}
    state["stale_runs"] = [run for run in workspace.unfinished_runs() if run not in runs]
    return state | {"next": _next(workspace, models, runs)}


def _scores(workspace: Workspace, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "on": evaluation.on,
        "held_out": evaluation.held_out,
        "geometry": evaluation.recipe.parameters.get("geometry"),
        "refine": evaluation.recipe.parameters.get("refine"),
        "stale": workspace.manifest.why_stale(evaluation.recipe),
        **evaluation.scores,
    }


def _next(workspace: Workspace, models: list[dict[str, Any]], runs: list[str]) -> str:
    def line(step: str, *arguments: str, **options: object) -> str:
        return workspace.here(command_line(step, arguments, **options))

    manifest = workspace.manifest
    ingested = [name for name, dataset in manifest.datasets.items() if dataset.recipe.step == "ingest"]
    if not ingested:
        return line("ingest", "SRC")
    main = "real" if "real" in ingested else ingested[0]
    other = None if main == "real" else main
    if runs:
        return line("train", resume=True, name=runs[-1])
    prepare = next_command(workspace, main)
    if not prepare.startswith("dla synth"):
        return prepare
    for name, dataset in manifest.datasets.items():
        if manifest.why_stale(dataset.recipe):
            return workspace.here(manifest.rebuild_commands(name)[0])
    if not models and "synth" not in manifest.datasets:
        return prepare
    if not models:
        return line("train", data=other)
    if models[-1]["stale"]:
        return workspace.here(workspace.model()[1].recipe.command)
    if all(scores["stale"] or not scores["held_out"] for scores in models[-1]["evaluations"]):
        return line("eval", on=other and f"{other}:test")
    return f"{line('predict', 'FILE')} | dla order"
