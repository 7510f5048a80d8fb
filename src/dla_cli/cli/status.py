"""`dla status`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.cli.calling import call
from dla_cli.cli.options import Json, Quiet, WorkspaceOption
from dla_cli.cli.output import here, show, show_json, show_table

EXAMPLE = """
dla status
dla status --json | jq -r .next
dla status --verify
"""

_FILES_SHOWN = 10
_METRICS = {
    False: {"map50": "mAP50", "map50_95": "mAP50-95"},
    True: {"accuracy": "accuracy", "macro_f1": "macro-F1"},
}


def command(
    verify: Annotated[
        bool, typer.Option("--verify", help="Read every stored file, and name the repair for any that has changed.")
    ] = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show the workspace: datasets, models, scores, what is stale, and the next command."""
    call(api.status, locals(), show_json if as_json else lambda state: show_status(workspace, state))


def show_status(root: Path, state: dict[str, Any]) -> None:
    """What `status` returned, as tables and sentences."""
    if state["datasets"]:
        _show_datasets(state["datasets"])
    for is_shape, metrics in _METRICS.items():
        if models := [model for model in state["models"] if (model["task"] == "shape") == is_shape]:
            _show_models(models, metrics)
    for entry in (*state["datasets"], *state["models"]):
        if entry["stale"]:
            show(f"{entry['name']} is stale: {entry['stale']}.")
    for export in state["exports"]:
        how = "installed in" if export["installed"] else "exported to"
        show(f"{export['model']} was {how} {export['folder']} for MinerU {export['mineru_version']}.")
    for name in state["unfinished_runs"]:
        show(f"Training of {name} is running, or was interrupted.")
    for name in state["stale_runs"]:
        removal = here(f"dla remove {name} --kind run", root)
        show(f"Training of {name} cannot go on, as its data has changed: `{removal}` deletes it.")
    for partial in state["partials"]:
        show(f"Dataset {partial['name']} is being made, or was interrupted: {partial['pages']} pages are finished.")
    if found := state.get("verify"):
        _show_verification(found)
    if not (found and found["problems"]):
        show(f"Next: {state['next']}")


def _show_datasets(datasets: list[dict[str, Any]]) -> None:
    parts = [part for dataset in datasets for part in dataset["splits"].values()]
    counted = [key for key in ("blocks", "shapes") if any(part[key] for part in parts)]
    rows = []
    for dataset in datasets:
        first = [dataset["name"], dataset["step"]]
        for split, part in dataset["splits"].items():
            counts = [", ".join(f"{n} {label}" for label, n in (part[key] or {}).items()) for key in counted]
            labelled = max(part["labelled"], sum((part["shapes"] or {}).values()))
            rows.append([*first, split, part["pages"], labelled, *counts])
            first = ["", ""]
    show_table(("dataset", "from", "split", "pages", "labelled", *counted), rows)
    show()


def _show_models(models: list[dict[str, Any]], metrics: dict[str, str]) -> None:
    rows: list[list[object]] = []
    for model in models:
        first = [model["name"], model["task"], ", ".join(model["data"]) or "built-in pages"]
        for scores in model["evaluations"]:
            remarks = {
                "not held out": scores["held_out"] is False,
                "perhaps seen": scores["held_out"] is None,
                "unrefined": scores["refine"] is False,
                str(scores["geometry"]): scores["geometry"] not in ("box", None),
                "mapped": scores["mapped"],
                "stale": scores["stale"],
            }
            on = ", ".join([scores["on"], *(remark for remark, applies in remarks.items() if applies)])
            rows.append([*first, on, *map(scores.get, metrics)])
            first = ["", "", ""]
        if not model["evaluations"]:
            rows.append([*first, None, None, None])
    show_table(("model", "task", "trained on", "scored on", *metrics.values()), rows)
    show()


def _show_verification(found: dict[str, Any]) -> None:
    show(f"Checked {found['files']} files{'' if found['problems'] else ': all are whole'}.")
    if found["without_checksum"]:
        show(f"{found['without_checksum']} of the images have no checksum, and were only decoded.")
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for one in found["problems"]:
        groups[one["owner"], one["advice"], *one["commands"]].append(f"{one['state']}: {one['file']}")
    for (owner, advice, *commands), files in groups.items():
        show(f"\nIn {owner}:")
        for file in files[:_FILES_SHOWN]:
            show(f"  {file}")
        if len(files) > _FILES_SHOWN:
            show(f"  and {len(files) - _FILES_SHOWN} more, which --json lists")
        show(f"  {advice}")
        for line in commands:
            show(f"    {line}")
