"""`dla split`."""

from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.cli.calling import call
from dla_cli.cli.options import Json, Quiet, Seed, WorkspaceOption, Yes, complete_dataset
from dla_cli.cli.output import show, show_json, show_table
from dla_cli.cli.questions import confirm_reassigning
from dla_cli.split import By

EXAMPLE = """
dla split
dla split --reassign --ratios 0.7,0.15,0.15 --seed 1
"""

_RATIOS = ",".join(map(str, defaults.RATIOS))


def command(
    dataset: Annotated[
        str, typer.Argument(autocompletion=complete_dataset, help="The dataset to split.")
    ] = defaults.DATASET,
    reassign: Annotated[
        bool, typer.Option("--reassign", help="Split all pages anew, also those that have one.")
    ] = False,
    ratios: Annotated[str, typer.Option(metavar="TRAIN,VAL,TEST", help="Shares of the pages.")] = _RATIOS,
    by: Annotated[By, typer.Option(help="What is kept whole.")] = defaults.SPLIT_BY,
    seed: Seed = defaults.SEED,
    yes: Yes = False,
    as_json: Json = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Give train, val or test to the pages that have none, by document and with classes and shapes in balance."""
    if reassign and not yes:
        confirm_reassigning(workspace, dataset)
    call(api.split, locals(), show_json if as_json else lambda summary: _show(summary, quiet))


def _show(summary: dict[str, Any], quiet: bool) -> None:
    changed, dataset, by = summary["changed"], summary["dataset"], summary["by"]
    show(f"Gave {changed} pages of {dataset} a split, by {by}." if changed else "No page's split has changed.")
    show_splits(summary["splits"])
    for note in summary["notes"]:
        show(note)
    if summary["stale"]:
        show(f"Stale now: {', '.join(summary['stale'])}.")
    if not quiet:
        show(f"Next: {summary['next']}")


def show_splits(splits: dict[str, dict[str, Any]]) -> None:
    """A table with a column for each split, and a row for each count, class and shape."""
    parts = splits.values()
    rows = [[key, *(part[key] for part in parts)] for key in ("documents", "pages", "labelled")]
    for title, key in (("regions", "classes"), ("shapes", "shapes")):
        if labels := sorted({label for part in parts for label in part[key]}):
            rows.append([title, *(sum(part[key].values()) for part in parts)])
            rows += [[f"  {label}", *(part[key].get(label, 0) for part in parts)] for label in labels]
    show_table(["", *("unsplit" if name == "none" else name for name in splits)], rows)
