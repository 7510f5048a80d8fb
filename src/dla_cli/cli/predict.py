"""`dla predict`."""

from functools import partial
from typing import Annotated

import typer

from dla_cli.cli.options import (
    DEFAULT_WORKSPACE,
    Cluster,
    Device,
    Dpi,
    Force,
    Jobs,
    MinScore,
    On,
    Quiet,
    StoreAs,
    WorkspaceOption,
    complete_model,
)
from dla_cli.cli.streams import Files, check_sources, stream_pages
from dla_cli.page import DEFAULT_DPI, DEFAULT_MIN_SCORE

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
            show_default="the newest detector",
            help="A detector or shape model.",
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
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Find the blocks on images and PDFs with a trained detector, or each page's shape with a shape model."""
    check_sources(files, on)
    from dla_cli.models import find_model

    found = find_model(model, workspace)
    if found.is_shape:
        from dla_cli.shape.predict import ShapePredictor, predict_shapes

        min_score = min_score or 0.0
        find = partial(predict_shapes, ShapePredictor.open(found.path, device), min_score=min_score, jobs=jobs)
    else:
        from dla_cli.detect.predict import open_detector, predict_pages

        min_score = DEFAULT_MIN_SCORE if min_score is None else min_score
        _, detector = open_detector(found.name, workspace, device)
        find = partial(predict_pages, detector, min_score=min_score, refine=not no_refine, jobs=jobs)
    stream_pages(
        "predict",
        find,
        {"model": found.name, "min_score": min_score, "no_refine": no_refine},
        files=files,
        on=on,
        name=name,
        force=force,
        dpi=dpi,
        workspace=workspace,
        quiet=quiet,
        cluster=cluster,
    )
