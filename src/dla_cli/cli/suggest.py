"""`dla suggest`."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Device,
    Jobs,
    Quiet,
    Seed,
    WorkspaceOption,
    complete_model,
    complete_selection,
)
from dla_cli.cli.output import show_pages, show_table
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
    ] = defaults.DATASET,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            autocompletion=complete_model,
            show_default="the newest detector, else the newest model",
            help="A detector or a shape model. `starter` is the built-in detector.",
        ),
    ] = None,
    strategy: Annotated[
        Strategy | None,
        typer.Option(show_default=f"{DEFAULT_STRATEGY}; with no model, a spread of layouts", help="How to rank."),
    ] = None,
    n: Annotated[
        int, typer.Option("-n", **choices.SUGGESTIONS, metavar="N", help="How many pages.")
    ] = defaults.SUGGESTIONS,
    seed: Seed = defaults.SEED,
    device: Device = None,
    jobs: Jobs = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """List unlabelled pages, best to label first, with the model's labels as drafts."""
    call(api.suggest, locals(), _show_ranking if sys.stdout.isatty() else show_pages)


def _show_ranking(pages: Iterable[Page]) -> None:
    show_table(("rank", "page", "score", "blocks", "shape"), map(_row, pages))


def _row(page: Page) -> tuple[object, ...]:
    extra = page.model_extra or {}
    return extra["rank"], page.id, extra["score"], len(page.blocks), page.shape
