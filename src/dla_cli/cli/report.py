"""`dla report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.cli.calling import call
from dla_cli.cli.options import Jobs, Json, Quiet, WorkspaceOption
from dla_cli.cli.output import show, show_json

EXAMPLE = """
dla report
dla eval first second && dla report -o comparison.html
"""


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A new HTML file, or an earlier report.")
    ] = defaults.REPORT,
    as_json: Json = False,
    jobs: Jobs = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Write the workspace as one HTML file: its pages and their statistics, training, scores and worst pages."""
    call(api.report, locals(), show_json if as_json else lambda summary: _show(summary, quiet))


def _show(summary: dict[str, Any], quiet: bool) -> None:
    counts = ", ".join(f"{key} {summary[key]}" for key in ("datasets", "pages", "models", "evaluations"))
    show(f"Wrote {summary['output']} ({summary['bytes'] / 1e6:.1f} MB): {counts}.")
    if not quiet:
        show(f"Next: {summary['next']}")
