"""`dla export-mineru`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Json,
    MapFile,
    MinScore,
    Quiet,
    WorkspaceOption,
    complete_model,
    complete_selection,
)
from dla_cli.cli.output import show, show_json, show_table
from dla_cli.page import Direction

EXAMPLE = """
dla export-mineru -o mineru-layout
dla export-mineru yolo11n-1 --mineru-version 2 --map classes.yaml --install
dla export-mineru --restore
"""


def command(
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODEL]",
            autocompletion=complete_model,
            help="A name, `starter` or a .pt file; by default the newest detector.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", show_default="mineru-layout", help="The new folder.")
    ] = None,
    mineru_version: Annotated[
        str | None, typer.Option(metavar="VERSION", show_default="4", help="4, 2, or 1 for magic-pdf.")
    ] = None,
    map: MapFile = None,
    min_score: MinScore = None,
    direction: Annotated[
        Direction | None, typer.Option(show_default="that of the pages, or ltr", help="Of MinerU 4's reading order.")
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(
            metavar="DATASET[:SPLIT]",
            autocompletion=complete_selection,
            show_default="the model's real pages",
            help="The pages on which the export is checked.",
        ),
    ] = None,
    mineru_models: Annotated[
        Path | None, typer.Option(metavar="DIR", show_default="where MinerU looks", help="MinerU's own model folder.")
    ] = None,
    install: Annotated[bool, typer.Option("--install", help="Swap MinerU's own files, with a backup.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Undo --install.")] = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make a trained detector the layout model of MinerU."""
    call(api.export_mineru, locals(), show_json if as_json else _show_restored if restore else _show)


def _show_restored(summary: dict[str, Any]) -> None:
    show(f"MinerU's own layout model is back in {summary['restored']}")


def _show(summary: dict[str, Any]) -> None:
    rows = [(target["label"], target["name"], target["id"], target["remark"]) for target in summary["classes"]]
    show_table(("class", "in MinerU", "id", "remarks"), rows)
    check, folder = summary["check"], summary["folder"]
    show()
    show(
        f"Checked on {check['pages']} pages: {check['matched']} of {check['exported']} boxes "
        f"match the {check['expected']} of dla predict."
    )
    if summary["mode"] == "installed":
        show(f"Installed {summary['model']} in {folder}. `{summary['undo']}` undoes it. Run:")
    elif summary["mode"] == "linked":
        show(f"Wrote {summary['model']} to {folder}, with links to MinerU's other models. Run:")
    else:
        show("MinerU's models were not found on this machine, so only the layout files were written:")
        for file in summary["files"]:
            show(f"  {file}")
        show(f"They replace the files of those names in {summary['goes_in']}, in MinerU's model folder. Then run:")
    show(f"  {summary['run']}")
