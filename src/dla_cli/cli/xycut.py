"""`dla xycut`."""

from dataclasses import asdict
from typing import Annotated

import typer

from dla_cli.cli.options import DEFAULT_WORKSPACE, Cluster, Dpi, Force, Jobs, On, Quiet, StoreAs, WorkspaceOption
from dla_cli.cli.streams import Files, stream_pages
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
            min=1,
            max=100_000,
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
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Find blocks in reading order by cutting at blank strips. Needs no model."""
    from dla_cli.xycut import Settings, cut_pages

    settings = Settings(min_gap, direction, classic, tree)
    stream_pages(
        "xycut",
        lambda sources, reporter: cut_pages(sources, reporter, settings, jobs),
        asdict(settings),
        files=files,
        on=on,
        name=name,
        force=force,
        dpi=dpi,
        workspace=workspace,
        quiet=quiet,
        cluster=cluster,
    )
