"""`dla eval`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dla_cli.cli import options
from dla_cli.errors import UsageError

if TYPE_CHECKING:
    from dla_cli.evaluate.results import Comparison, Result
    from dla_cli.workspace import Selection, Workspace

EXAMPLE = """
dla eval
dla eval first second --on scene-test --geometry obb --fail-under map50=0.8
dla eval --pred predicted.jsonl --truth labels/ --map classes.yaml
"""

_GEOMETRIES = {"box": "upright boxes", "obb": "oriented boxes", "polygon": "polygons"}


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...",
            autocompletion=options.complete_model,
            show_default="the newest",
            help="Models of the workspace, or their files.",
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
    map_file: options.MapFile = None,
    geometry: Annotated[
        Literal["box", "obb", "polygon"] | None,
        typer.Option(show_default="obb if any prediction is oriented, else box", help="The shapes that IoU compares."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Score threshold of precision, recall and confusion; not of mAP.")
    ] = 0.25,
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
    as_json: options.Json = False,
    device: options.Device = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    quiet: options.Quiet = False,
) -> None:
    """Score detectors on held-out pages, or saved predictions against labels."""
    from dla_cli.cli.output import reporting, show_json
    from dla_cli.evaluate.results import Gate, check_gates

    if pred and (models or no_refine or include_seen):
        raise UsageError("a model, --no-refine and --include-seen do not go with --pred", "Leave out one or the other.")
    if pred and (truth is None) == (on is None):
        raise UsageError("--pred needs one truth", "Give --truth FILE, or else --on DATASET[:SPLIT].")
    if truth and not pred:
        remedy = "Add --pred FILE; or, to score a model, `dla ingest` the labels with a --name and give that to --on."
        raise UsageError("--truth goes with --pred", remedy)
    if math.isnan(min_score):
        raise UsageError("--min-score is not a number", "Give one from 0 to 1.")
    gates = [Gate.parse(text) for text in fail_under or []]
    if sheet:
        from dla_cli.evaluate.sheet import check_sheet, write_sheet

        check_sheet(sheet)

    with reporting(quiet) as reporter:
        if pred:
            from dla_cli.evaluate.predictions import evaluate_files

            source = truth or _open(workspace, on)
            comparison = evaluate_files(
                pred, source, geometry=geometry, map_file=map_file, min_score=min_score, reporter=reporter
            )
        else:
            store, selection = _open(workspace, on)
            from dla_cli.evaluate.models import evaluate_models  # last, so that a wrong -w need not wait for torch

            comparison = evaluate_models(
                store,
                models or [],
                selection,
                geometry=geometry,
                map_file=map_file,
                min_score=min_score,
                refine=not no_refine,
                include_seen=include_seen,
                device=device,
                jobs=jobs,
                reporter=reporter,
            )
        if as_json:
            show_json(comparison.summary())
        else:
            _show(comparison)
        if sheet:
            write_sheet(comparison.results[0], min_score, sheet)
            reporter.note(f"The predictions of {comparison.results[0].name} are drawn in {sheet}.")
        check_gates(comparison.results, gates)


def _open(root: Path, on: str | None) -> tuple["Workspace", "Selection"]:
    from dla_cli.workspace import Selection, Workspace

    selection = Selection.parse(on or "real:test")
    return Workspace(root), selection


def _show(comparison: "Comparison") -> None:
    from dla_cli.cli.output import show, show_table

    for result in comparison.results:
        pages = result.scores.pages
        show(f"{result.name} on {comparison.on}: {pages} page{'s' * (pages != 1)}{_standing(result)}\n")
        _show_classes(result)
        _show_confusion(result)
        if result.order:
            show_table(("reading order", "score"), result.order.items())
            show()
    if len(comparison.results) > 1:
        rows = [(result.name, *result.headline.values(), _standing(result)[2:]) for result in comparison.results]
        show_table(("model", "precision", "recall", "mAP50", "mAP75", "mAP50-95", ""), rows)
        show()
    show(f"IoU is of {_GEOMETRIES[comparison.geometry]}. mAP takes every prediction; the rest takes scores")
    show(f"from {comparison.min_score:g}, at IoU 0.5. Cut off: the mean share of a found region outside its box.")


def _standing(result: "Result") -> str:
    if result.seen_pages:
        return f", NOT HELD OUT: the model has seen {result.seen_pages}"
    if result.missing_pages:
        return f", {result.missing_pages} with no prediction"
    return ", held out" if result.held_out else ""


def _show_classes(result: "Result") -> None:
    from dla_cli.cli.output import show, show_table

    keys = ("true", "precision", "recall", "map50", "map75", "map50_95", "cut_off")
    header = ("class", "true", "precision", "recall", "mAP50", "mAP75", "mAP50-95", "cut off")
    classes = result.scores.per_class.items()
    rows = [*((name, row) for name, row in classes if row.true), ("all", result.scores)]
    show_table(header, [(name, *(getattr(row, key) for key in keys)) for name, row in rows])
    if false := [f"{row.false} {name}" for name, row in classes if row.false and not row.true]:
        show(f"False boxes of classes with no true region, in precision but not in mAP: {', '.join(false)}.")
    show()


def _show_confusion(result: "Result") -> None:
    """Columns are numbered, so that many classes fit a terminal."""
    from dla_cli.cli.output import show, show_table

    names, matrix = list(result.scores.per_class), result.scores.confusion
    used = [index for index, row in enumerate(result.scores.per_class.values()) if row.true or row.false]
    titles = [*(f"{number} {names[index]}" for number, index in enumerate(used, 1)), "nothing"]
    rows = [(title, *(matrix[i][j] for j in (*used, -1))) for title, i in zip(titles, (*used, -1), strict=True)]
    show_table(("true \\ predicted", *map(str, range(1, len(used) + 1)), "missed"), rows)
    show()
