"""One evaluation in detail, from the figures that `eval` stored: nothing is scored here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dla_cli.evaluate.stored import Details
from dla_cli.evaluate.worst import PageErrors
from dla_cli.metrics.classification import ClassScores
from dla_cli.metrics.detection import DetectionScores
from dla_cli.page import Page
from dla_cli.report.album import Photo
from dla_cli.report.charts import Axis, Chart, Series, curves
from dla_cli.report.drawings import MOST_CLASSES, Drawing, Palette

_RIGHT, _WRONG = "37,99,235", "200,30,30"


@dataclass(frozen=True)
class Cell:
    """A count of the confusion matrix. Its background's strength is its share of the row."""

    count: int
    rgb: str
    share: float


@dataclass(frozen=True)
class WorstPage:
    """A page's errors, and their picture."""

    errors: PageErrors
    drawing: Drawing


@dataclass(frozen=True)
class Findings:
    """`classes` are those shown: the commonest, if there are very many.

    `confusion` has a row and a column for each, and for a detector one more of both: the missed and the false.
    """

    scores: DetectionScores | ClassScores
    classes: list[str]
    confusion: list[list[Cell]]
    curves: Chart | None
    worst: list[WorstPage]


def findings(details: Details, pictures: int, photo_of: Callable[[Page], Photo | None], palette: Palette) -> Findings:
    """With up to `pictures` of the worst pages."""
    scores = details.scores
    names, counts = list(scores.per_class), [row.true + row.false for row in scores.per_class.values()]
    shown = sorted(sorted(range(len(names)), key=lambda at: -counts[at])[:MOST_CLASSES])
    classes = [names[at] for at in shown]
    is_shape = isinstance(scores, ClassScores)
    return Findings(
        scores=scores,
        classes=classes,
        confusion=_confusion(scores.confusion, shown if is_shape else [*shown, len(names)]),
        curves=None if is_shape else _curves(details, classes, palette),
        worst=[_worst(page, photo_of(page.truth), with_blocks=not is_shape) for page in details.worst[:pictures]],
    )


def _confusion(counts: list[list[int]], shown: list[int]) -> list[list[Cell]]:
    totals = {row: max(1, sum(counts[row])) for row in shown}
    return [
        [Cell(counts[row][at], _RIGHT if at == row else _WRONG, counts[row][at] / totals[row]) for at in shown]
        for row in shown
    ]


def _curves(details: Details, classes: list[str], palette: Palette) -> Chart:
    series = []
    for label in classes:
        if precisions := details.curves.get(label):
            recalls = np.linspace(0, 1, len(precisions)).tolist()
            series.append(Series(label, palette(label), list(zip(recalls, precisions, strict=True))))
    return curves("Precision against recall", Axis("recall"), Axis("precision"), series, "at IoU 0.5")


def _worst(errors: PageErrors, photo: Photo | None, *, with_blocks: bool) -> WorstPage:
    truth, predicted = errors.truth, errors.predicted
    drawing = Drawing.of(truth, photo)
    if with_blocks:
        drawing.draw("truth", truth.blocks)
        drawing.draw("predicted", predicted.blocks)
        drawing.mark("missed", [truth.blocks[at] for at in errors.missed])
        drawing.mark("false", [predicted.blocks[at] for at in errors.false])
    return WorstPage(errors, drawing)
