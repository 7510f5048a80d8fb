"""`dla predict`."""

from typing import Annotated

import typer

from dla_cli import api
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Cluster,
    Device,
    Dpi,
    Files,
    Force,
    Jobs,
    MinScore,
    NamedWorkspace,
    On,
    Quiet,
    StoreAs,
    complete_model,
)
from dla_cli.cli.output import show_pages
from dla_cli.page import DEFAULT_DPI

EXAMPLE = """
dla predict report.pdf | dla order --format markdown
dla predict scans/ --model layout.pt --min-score 0.5 > pages.jsonl
"""


def command(
    files: Files = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            autocompletion=complete_model,
            show_default="the newest detector; with no workspace, starter",
            help="A detector or shape model. `starter` is the built-in detector.",
        ),
    ] = None,
    min_score: MinScore = None,
    no_refine: Annotated[bool, typer.Option("--no-refine", help="Keep the network's own edges.")] = False,
    dpi: Dpi = DEFAULT_DPI,
    on: On = None,
    name: StoreAs = None,
    force: Force = False,
    device: Device = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    workspace: NamedWorkspace = None,
    quiet: Quiet = False,
) -> None:
    """Find the blocks on images and PDFs with a trained detector, or each page's shape with a shape model."""
    call(api.predict, locals(), show_pages)
