"""`dla export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import Json, Quiet, WorkspaceOption, complete_selection
from dla_cli.cli.output import show, show_json, show_pages
from dla_cli.page import Page

EXAMPLE = """
dla export real:test > test.jsonl
dla export real --to labelme -o to-label
dla suggest | dla export - --to shapes -o to-label
dla export synth --to yolo -o synth-yolo
"""


def command(
    selection: Annotated[
        str,
        typer.Argument(
            metavar="DATASET[:SPLIT]",
            autocompletion=complete_selection,
            help="The pages to write. A file of page JSON, or -, chooses the workspace's pages that it names.",
        ),
    ] = defaults.DATASET,
    to: Annotated[choices.ExportFormat, typer.Option(help="The format.")] = defaults.EXPORT_FORMAT,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", show_default="stdout, or DATASET-FORMAT", help="A new folder, or for jsonl a file."
        ),
    ] = None,
    as_json: Json = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Write a dataset's pages to stdout, or with their images in another tool's format."""
    call(api.export, locals(), lambda result: _show(result, as_json, quiet))


def _show(result: Iterator[Page] | dict[str, Any], as_json: bool, quiet: bool) -> None:
    if not isinstance(result, dict):
        show_pages(result)
    elif as_json:
        show_json(result)
    else:
        _show_summary(result, quiet)


def _show_summary(summary: dict[str, Any], quiet: bool) -> None:
    to = summary["to"]
    held = "shapes" if to == "shapes" else "regions"
    show(f"Wrote {summary['pages']} pages with {summary[held]} {held} to {summary['output']}, as {to}.")
    for what, count in summary["dropped"].items():
        show(f"  {to} drops {what}: {count}")
    if summary["drafts"]:
        show(f"{summary['drafts']} pages are drafts. Each stays a draft until its file is saved in a labelling tool.")
    if to == "shapes" and summary["guesses"]:
        show(
            f"{summary['guesses']} pages have a model's guess. It counts only once you write it in the `shape` column."
        )
    if summary["next"] and not quiet:
        show(f"Next, once they are corrected: {summary['next']}")
