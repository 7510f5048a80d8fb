"""`dla eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli import options
from dla_cli.cli.calling import call
from dla_cli.cli.output import show_json
from dla_cli.page import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from dla_cli.api import Comparison

EXAMPLE = """
dla eval
dla eval first second --on scene-test --geometry obb --fail-under map50=0.8
dla eval starter --map classes.yaml
dla eval shapes --fail-under accuracy=0.9
dla eval --pred predicted.jsonl --truth labels/ --map classes.yaml
"""


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...",
            autocompletion=options.complete_model,
            show_default="the newest detector, else the newest model",
            help="Models of the workspace, `starter`, or files. Each later one is compared with the first.",
        ),
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(
            metavar="DATASET[:SPLIT]",
            autocompletion=options.complete_selection,
            show_default=defaults.TEST_PAGES,
            help="The workspace's pages to score on.",
        ),
    ] = None,
    pred: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Score saved predictions in place of a model; - is stdin. Repeatable."),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The labels for --pred, in any format that ingest reads.")
    ] = None,
    task: Annotated[
        choices.EvalTask | None,
        typer.Option(show_default="what the files predict", help="Score the blocks or the page shapes of --pred."),
    ] = None,
    map: options.MapFile = None,
    geometry: Annotated[
        choices.Geometry | None,
        typer.Option(show_default="obb if any prediction is oriented, else box", help="The shapes that IoU compares."),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            **choices.SHARE,
            show_default=str(DEFAULT_MIN_SCORE),
            help="Score threshold of precision, recall and confusion; not of mAP.",
        ),
    ] = None,
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help="Exit with 4 if a score is lower, as in map50=0.8. Repeatable."),
    ] = None,
    no_refine: Annotated[bool, typer.Option("--no-refine", help="Do not move the boxes' edges to the ink.")] = False,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score pages that a model has seen, and mark the result.")
    ] = False,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the first model's predictions into a PNG or JPEG.")
    ] = None,
    seed: options.Seed = defaults.SEED,
    as_json: options.Json = False,
    device: options.Device = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspaceOption = defaults.WORKSPACE,
    quiet: options.Quiet = False,
) -> None:
    """Score and compare models on held-out pages, or saved predictions against labels."""
    call(api.evaluate, locals(), lambda comparison: _show(comparison, as_json))


def _show(comparison: Comparison, as_json: bool) -> None:
    from dla_cli.cli.eval_tables import show_comparison

    if as_json:
        show_json(comparison.summary())
    else:
        show_comparison(comparison)
