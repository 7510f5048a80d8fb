"""`dla status`."""

from typing import Any

from dla_cli.cli.options import DEFAULT_WORKSPACE, Json, Quiet, WorkspaceOption
from dla_cli.cli.output import show, show_json, show_table

EXAMPLE = """
dla status
dla status --json | jq -r .next
"""


def command(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: Json = False, quiet: Quiet = False) -> None:
    """Show the workspace: datasets, models, scores, what is stale, and the next command."""
    from dla_cli.status import status
    from dla_cli.workspace import Workspace

    state = status(Workspace(workspace))
    if as_json:
        show_json(state)
        return
    _show_datasets(state["datasets"])
    if state["models"]:
        _show_models(state["models"])
    for entry in (*state["datasets"], *state["models"]):
        if entry["stale"]:
            show(f"{entry['name']} is stale: {entry['stale']}.")
    for export in state["exports"]:
        how = "installed in" if export["installed"] else "exported to"
        show(f"{export['model']} was {how} {export['folder']} for MinerU {export['mineru_version']}.")
    for name in state["unfinished_runs"]:
        show(f"Training of {name} is running, or was interrupted.")
    for name in state["stale_runs"]:
        show(f"Training of {name} cannot go on, as its data has changed: delete {workspace / 'runs' / name}.")
    show(f"Next: {state['next']}")


def _show_datasets(datasets: list[dict[str, Any]]) -> None:
    rows = []
    for dataset in datasets:
        first = [dataset["name"], dataset["step"]]
        for split, part in dataset["splits"].items():
            blocks = ", ".join(f"{count} {label}" for label, count in part["blocks"].items())
            rows.append([*first, split, part["pages"], part["labelled"], blocks])
            first = ["", ""]
    show_table(("dataset", "from", "split", "pages", "labelled", "blocks"), rows)
    show()


def _show_models(models: list[dict[str, Any]]) -> None:
    rows: list[list[object]] = []
    for model in models:
        first = [model["name"], model["task"], ", ".join(model["data"])]
        for scores in model["evaluations"]:
            remarks = {
                "not held out": scores["held_out"] is False,
                "perhaps seen": scores["held_out"] is None,
                "unrefined": scores["refine"] is False,
                str(scores["geometry"]): scores["geometry"] != "box",
                "stale": scores["stale"],
            }
            on = ", ".join([scores["on"], *(remark for remark, applies in remarks.items() if applies)])
            rows.append([*first, on, scores.get("map50"), scores.get("map50_95")])
            first = ["", "", ""]
        if not model["evaluations"]:
            rows.append([*first, None, None, None])
    show_table(("model", "task", "trained on", "scored on", "mAP50", "mAP50-95"), rows)
    show()
