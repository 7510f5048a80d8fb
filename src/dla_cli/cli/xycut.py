"""`dla xycut`."""

from typing import Annotated

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import Cluster, Dpi, Files, Force, Jobs, On, Quiet, StoreAs, WorkspaceOption
from dla_cli.cli.output import show_pages
from dla_cli.page import DEFAULT_DPI, Direction

EXAMPLE = """
dla xycut paper.pdf | dla order --format markdown
dla xycut scans/ --direction rtl > pages.jsonl
"""


def command(
    files: Files = None,
    min_gap: Annotated[
        int | None,
        typer.Option(
            **choices.GAP,
            metavar="PIXELS",
            show_default="from the text height; 3 with --classic",
            help="The narrowest blank strip that parts two columns.",
        ),
    ] = None,
    direction: Annotated[
        Direction | None, typer.Option(show_default="from a PDF's text, else ltr", help="The writing direction.")
    ] = None,
    classic: Annotated[
        bool, typer.Option("--classic", help="The textbook cut: no cleaning, no deskewing, gaps in pixels.")
    ] = False,
    tree: Annotated[bool, typer.Option("--tree", help="Add the X-Y tree to each page's JSON.")] = False,
    dpi: Dpi = DEFAULT_DPI,
    on: On = None,
    name: StoreAs = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Find blocks in reading order by cutting at blank strips. Needs no model."""
    call(api.xycut, locals(), show_pages)
