"""`dla report`."""

from pathlib import Path
from typing import Annotated

import typer

from dla_cli.cli.options import DEFAULT_WORKSPACE, Jobs, Json, Quiet, WorkspaceOption
from dla_cli.cli.output import reporting, show, show_json

EXAMPLE = """
dla report
dla eval first second && dla report -o comparison.html
"""


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A new HTML file, or an earlier report.")
    ] = Path("dla-report.html"),
    as_json: Json = False,
    jobs: Jobs = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Write the workspace as one HTML file: its pages and their statistics, training, scores and worst pages."""
    from dla_cli.report.step import write_report
    from dla_cli.workspace import Workspace

    with reporting(quiet) as reporter:
        summary = write_report(Workspace(workspace), output, jobs=jobs, reporter=reporter)
        if as_json:
            show_json(summary)
            return
        counts = ", ".join(f"{key} {summary[key]}" for key in ("datasets", "pages", "models", "evaluations"))
        show(f"Wrote {summary['output']} ({summary['bytes'] / 1e6:.1f} MB): {counts}.")
        if not quiet:
            show(f"Next: {summary['next']}")
