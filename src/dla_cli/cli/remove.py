"""`dla remove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli import questions
from dla_cli.cli.calling import call
from dla_cli.cli.options import Json, Quiet, WorkspaceOption, Yes, complete_stored
from dla_cli.cli.output import here, show, show_json

if TYPE_CHECKING:
    from dla_cli.remove import Removal

EXAMPLE = """
dla remove scene
dla remove yolo11n-1 --kind model --yes
"""

_WORDS = {"dataset": "dataset", "model": "model", "run": "the unfinished run", "partial": "the kept pages of"}


def command(
    name: Annotated[
        str, typer.Argument(autocompletion=complete_stored, help="A dataset, a model or an unfinished run.")
    ],
    kind: Annotated[
        choices.Kind | None,
        typer.Option(help="Which, if several have the name. `partial` is an interrupted step's kept pages."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Remove it even if something was made from it.")] = False,
    yes: Yes = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Remove one dataset, model or unfinished run, with its scores. Your own files are never touched."""
    confirm = None if yes else _confirm
    call(api.remove, locals(), _show_json if as_json else lambda removal: _show(removal, workspace))


def _show_json(removal: Removal) -> None:
    summary = {key: getattr(removal, key) for key in ("kind", "name", "dependents", "runs")}
    summary |= {"evaluations": len(removal.evaluations), "exports": [export.folder for export in removal.exports]}
    show_json(summary | {"kept_labels": removal.kept_labels and str(removal.kept_labels)})


def _what(removal: Removal) -> str:
    count = len(removal.evaluations)
    also = [f"{count} evaluation{'s' * (count > 1)}"] if count else []
    also += [f"the unfinished run {run}" for run in removal.runs if removal.kind != "run"]
    return " and ".join([f"{_WORDS[removal.kind]} {removal.name}", *also])


def _confirm(removal: Removal) -> None:
    needed = f" It is needed by {', '.join(removal.dependents)}." if removal.dependents else ""
    questions.confirm(f"This removes {_what(removal)}.{needed}")


def _show(removal: Removal, root: Path) -> None:
    from dla_cli.workspace import command_line

    show(f"Removed {_what(removal)}.")
    if removal.dependents and removal.kind == "dataset":
        show(f"Stale now: {', '.join(removal.dependents)}.")
    for export in removal.exports:
        undo = " `dla export-mineru --restore` puts MinerU's own back." if export.installed else ""
        show(f"Its copy in {export.folder} stays.{undo}")
    if removal.kept_labels:
        again = command_line("ingest", [removal.kept_labels], name=None if removal.name == "real" else removal.name)
        show(f"Its given labels are kept in {removal.kept_labels.parent}, until you delete that folder.")
        show(f"To bring them back: {here(again, root)}")
