"""`dla suggest`."""

import sys
from typing import Annotated

import typer

from dla_cli.cli.options import (
    DEFAULT_WORKSPACE,
    Device,
    Jobs,
    Quiet,
    Seed,
    WorkspaceOption,
    complete_model,
    complete_selection,
)
from dla_cli.cli.output import reporting, show_pages, show_table
from dla_cli.page import Page
from dla_cli.suggest import DEFAULT_STRATEGY, Strategy

EXAMPLE = """
dla suggest -n 10 | dla export - --to labelme -o next/
dla suggest --model shapes-1 --strategy margin | dla export - --to shapes -o next/
"""


def command(
    on: Annotated[
        str,
        typer.Option(
            metavar="DATASET[:SPLIT]",
            autocompletion=complete_selection,
            help="The pages to choose from; val and test ones only if the split is named.",
        ),
    ] = "real",
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            autocompletion=complete_model,
            show_default="the newest detector, else the newest model",
            help="A detector or a shape model.",
        ),
    ] = None,
    strategy: Annotated[
        Strategy | None,
        typer.Option(show_default=f"{DEFAULT_STRATEGY}; with no model, a spread of layouts", help="How to rank."),
    ] = None,
    count: Annotated[int, typer.Option("-n", min=1, max=10**9, metavar="N", help="How many pages.")] = 10,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """List unlabelled pages, best to label first, with the model's labels as drafts."""
    from dla_cli.suggest.step import suggest

    with reporting(quiet) as reporter:
        pages = suggest(
            workspace,
            on,
            model=model,
            strategy=strategy,
            count=count,
            seed=seed,
            device=device,
            jobs=jobs,
            reporter=reporter,
        )
        if sys.stdout.isatty():
            show_table(("rank", "page", "score", "blocks", "shape"), map(_row, pages))
        else:
            show_pages(pages)


def _row(page: Page) -> tuple[object, ...]:
    extra = page.model_extra or {}
    return extra["rank"], page.id, extra["score"], len(page.blocks), page.shape
