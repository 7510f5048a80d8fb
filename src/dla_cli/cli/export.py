"""`dla export`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dla_cli.cli.options import DEFAULT_WORKSPACE, Json, Quiet, WorkspaceOption, complete_selection
from dla_cli.cli.output import reporting, show, show_json, show_pages
from dla_cli.errors import UsageError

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
    ] = "real",
    to: Annotated[
        Literal["jsonl", "coco", "yolo", "yolo-obb", "labelme", "page", "shapes"], typer.Option(help="The format.")
    ] = "jsonl",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", show_default="stdout, or DATASET-FORMAT", help="A new folder, or for jsonl a file."
        ),
    ] = None,
    as_json: Json = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Write a dataset's pages to stdout, or with their images in another tool's format."""
    from dla_cli.export.step import export, exported_pages

    if str(output) == "-" and to != "jsonl":
        raise UsageError(f"{to} is a folder of files, and cannot go to stdout", "Name a folder with -o.")
    with reporting(quiet) as reporter:
        if to == "jsonl" and (output is None or str(output) == "-"):
            show_pages(exported_pages(workspace, selection, reporter))
        elif as_json:
            show_json(export(workspace, selection, to, output, reporter))
        else:
            _show(export(workspace, selection, to, output, reporter), quiet)


def _show(summary: dict[str, Any], quiet: bool) -> None:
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
