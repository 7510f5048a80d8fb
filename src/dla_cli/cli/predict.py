"""`dla predict`."""

from typing import Annotated

import typer

from dla_cli.cli.options import (
    DEFAULT_WORKSPACE,
    Device,
    Dpi,
    Force,
    Jobs,
    On,
    Quiet,
    StoreAs,
    WorkspaceOption,
    complete_model,
)
from dla_cli.cli.streams import Files, check_sources, stream_pages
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
            metavar="NAME|FILE", autocompletion=complete_model, show_default="the newest", help="The detector."
        ),
    ] = None,
    min_score: Annotated[float, typer.Option(min=0.001, max=1, help="Leave out blocks that score less.")] = 0.25,
    no_refine: Annotated[bool, typer.Option("--no-refine", help="Keep the network's own edges.")] = False,
    dpi: Dpi = DEFAULT_DPI,
    on: On = None,
    name: StoreAs = None,
    force: Force = False,
    device: Device = None,
    jobs: Jobs = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Find the blocks on images and PDFs with a trained detector."""
    check_sources(files, on)
    from dla_cli.detect.predict import open_detector, predict_pages

    model, detector = open_detector(model, workspace, device)
    stream_pages(
        "predict",
        lambda sources, reporter: predict_pages(
            detector, sources, reporter, min_score=min_score, refine=not no_refine, jobs=jobs
        ),
        {"model": model, "min_score": min_score, "no_refine": no_refine},
        files=files,
        on=on,
        name=name,
        force=force,
        dpi=dpi,
        workspace=workspace,
        quiet=quiet,
    )
