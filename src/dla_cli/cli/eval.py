"""`dla eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dla_cli.cli import options
from dla_cli.errors import UsageError
from dla_cli.page import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from dla_cli.workspace import Selection, Workspace

EXAMPLE = """
dla eval
dla eval first second --on scene-test --geometry obb --fail-under map50=0.8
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
            help="Models of the workspace, or their files. Each later one is compared with the first.",
        ),
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(
            metavar="DATASET[:SPLIT]",
            autocompletion=options.complete_selection,
            show_default="real:test",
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
        Literal["detect", "shape"] | None,
        typer.Option(show_default="what the files predict", help="Score the blocks or the page shapes of --pred."),
    ] = None,
    map_file: options.MapFile = None,
    geometry: Annotated[
        Literal["box", "obb", "polygon"] | None,
        typer.Option(show_default="obb if any prediction is oriented, else box", help="The shapes that IoU compares."),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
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
    seed: options.Seed = 0,
    as_json: options.Json = False,
    device: options.Device = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    quiet: options.Quiet = False,
) -> None:
    """Score and compare models on held-out pages, or saved predictions against labels."""
    from dla_cli.cli.eval_tables import show_comparison
    from dla_cli.cli.output import reporting, show_json
    from dla_cli.evaluate.gates import Gate, check_gates

    if pred and (models or no_refine or include_seen):
        raise UsageError("a model, --no-refine and --include-seen do not go with --pred", "Leave out one or the other.")
    if pred and (truth is None) == (on is None):
        raise UsageError("--pred needs one truth", "Give --truth FILE, or else --on DATASET[:SPLIT].")
    if truth and not pred:
        remedy = "Add --pred FILE; or, to score a model, `dla ingest` the labels with a --name and give that to --on."
        raise UsageError("--truth goes with --pred", remedy)
    if task and not pred:
        raise UsageError("--task goes with --pred", "Leave it out, and name a model of the kind that you want.")
    gates = [Gate.parse(text) for text in fail_under or []]
    gated = [gate.metric for gate in gates]
    if sheet:
        from dla_cli.evaluate.sheet import check_sheet, write_sheet

        check_sheet(sheet)

    with reporting(quiet) as reporter:
        if pred:
            from dla_cli.evaluate.predictions import evaluate_files

            source = truth or _open(workspace, on)
            comparison = evaluate_files(
                pred,
                source,
                geometry=geometry,
                map_file=map_file,
                min_score=min_score,
                task=task,
                gated=gated,
                seed=seed,
                reporter=reporter,
            )
        else:
            from dla_cli.evaluate.models import evaluate_models

            store, selection = _open(workspace, on)
            comparison = evaluate_models(
                store,
                models or [],
                selection,
                geometry=geometry,
                map_file=map_file,
                min_score=min_score,
                refine=not no_refine,
                include_seen=include_seen,
                gated=gated,
                seed=seed,
                device=device,
                jobs=jobs,
                reporter=reporter,
            )
        if as_json:
            show_json(comparison.summary())
        else:
            show_comparison(comparison)
        if sheet:
            write_sheet(comparison.results[0], comparison.min_score, sheet)
            reporter.note(f"The predictions of {comparison.results[0].name} are drawn in {sheet}.")
        check_gates(comparison.results, gates)


def _open(root: Path, on: str | None) -> tuple["Workspace", "Selection"]:
    from dla_cli.workspace import Selection, Workspace

    selection = Selection.parse(on or "real:test")
    return Workspace(root), selection
