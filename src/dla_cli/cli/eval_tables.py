"""The tables of `dla eval`."""

import textwrap

from dla_cli.cli.output import show, show_table
from dla_cli.evaluate.differences import Difference
from dla_cli.evaluate.results import Comparison, Result
from dla_cli.metrics.bootstrap import Interval
from dla_cli.metrics.classification import ClassScores
from dla_cli.metrics.detection import DetectionScores

_GEOMETRIES = {"box": "upright boxes", "obb": "oriented boxes", "polygon": "polygons"}
_TITLES = {"map50": "mAP50", "map75": "mAP75", "map50_95": "mAP50-95", "cut_off": "cut off", "f1": "F1"}
_TITLES |= {"macro_f1": "macro-F1"}
_VERDICTS = {"better": "better", "worse": "WORSE", None: ""}


def show_comparison(comparison: Comparison) -> None:
    """Each result, then all of them side by side, then how each later one differs from the first."""
    first, *later = comparison.results
    for result in comparison.results:
        pages = result.scores.pages
        show(f"{result.name} on {comparison.on}: {pages} page{'s' * (pages != 1)}{_standing(result)}\n")
        if isinstance(result.scores, ClassScores):
            _show_shapes(result.scores)
        else:
            _show_blocks(result.scores)
        if result.order:
            show_table(("reading order", "score"), result.order.items())
            show()
    if later:
        rows = [(result.name, *result.headline.values(), _standing(result)[2:]) for result in comparison.results]
        show_table(("model", *map(_title, first.headline), ""), rows)
        show()
    for result, difference in zip(later, comparison.differences, strict=True):
        if difference:
            _show_difference(difference)
        else:
            show(f'Only one of {first.name} and {result.name} has classes: compare them with --map `"*": region`.\n')
    if explanation := next((difference.explanation for difference in comparison.differences if difference), None):
        show(textwrap.fill(explanation, 100))
    if comparison.geometry:
        show(f"IoU is of {_GEOMETRIES[comparison.geometry]}. mAP takes every prediction; the rest takes scores")
        show(f"from {comparison.min_score:g}, at IoU 0.5. Cut off: the mean share of a found region outside its box.")
    else:
        show("Macro-F1 is the mean F1 of the classes that are true or predicted.")


def _title(metric: str) -> str:
    return _TITLES.get(metric, metric)


def _standing(result: Result) -> str:
    if result.seen_pages:
        return f", NOT HELD OUT: the model has seen {result.seen_pages}"
    if result.missing_pages:
        return f", {result.missing_pages} with no prediction"
    return ", held out" if result.held_out else ""


def _show_blocks(scores: DetectionScores) -> None:
    keys = ("true", "precision", "recall", "map50", "map75", "map50_95", "cut_off")
    classes = scores.per_class.items()
    rows = [*((name, row) for name, row in classes if row.true), ("all", scores)]
    show_table(("class", *map(_title, keys)), [(name, *(getattr(row, key) for key in keys)) for name, row in rows])
    if false := [f"{row.false} {name}" for name, row in classes if row.false and not row.true]:
        show(f"False boxes of classes with no true region, in precision but not in mAP: {', '.join(false)}.")
    show()
    used = {index: name for index, (name, row) in enumerate(classes) if row.true or row.false}
    matrix = [[scores.confusion[i][j] for j in (*used, -1)] for i in (*used, -1)]
    _show_confusion(list(used.values()), matrix, ["nothing"], ["missed"])


def _show_shapes(scores: ClassScores) -> None:
    keys = ("true", "precision", "recall", "f1")
    rows = scores.per_class.items()
    show_table(("class", *map(_title, keys)), [(name, *(getattr(row, key) for key in keys)) for name, row in rows])
    show(f"Accuracy {scores.accuracy:.3f}, macro-F1 {scores.macro_f1:.3f}\n")
    matrix = [[*counts, row.true - sum(counts)] for counts, (_, row) in zip(scores.confusion, rows, strict=True)]
    if any(counts[-1] for counts in matrix):
        _show_confusion(list(scores.per_class), matrix, [], ["missed"])
    else:
        _show_confusion(list(scores.per_class), scores.confusion, [], [])


def _show_confusion(names: list[str], matrix: list[list[int]], more_rows: list[str], more_columns: list[str]) -> None:
    """Columns are numbered, so that many classes fit a terminal."""
    titles = [*(f"{number} {name}" for number, name in enumerate(names, 1)), *more_rows]
    header = ("true \\ predicted", *map(str, range(1, len(names) + 1)), *more_columns)
    show_table(header, [(title, *counts) for title, counts in zip(titles, matrix, strict=True)])
    show()


def _show_difference(difference: Difference) -> None:
    rows = [_row(_title(metric), interval) for metric, interval in difference.overall.items()]
    rows += [_row(f"{_title(difference.class_metric)} of {name}", one) for name, one in difference.per_class.items()]
    show_table((f"{difference.name} - {difference.first}", "difference", "interval", "resampled", ""), rows)
    if difference.by_document:
        values = ", ".join(f"{name} {value:+.3f}" for name, value in difference.by_document.items())
        show(f"{_title(difference.metric)} by document: {values}.")
    if difference.worse:
        show(f"Classes that got worse: {', '.join(difference.worse)}.")
    show()


def _row(title: str, interval: Interval) -> tuple[str, ...]:
    if interval.unit is None:
        return title, f"{interval.difference:+.3f}", "too few pages", "", ""
    reach = f"{interval.low:+.3f} to {interval.high:+.3f}"
    return title, f"{interval.difference:+.3f}", reach, f"{interval.unit}s", _VERDICTS[interval.verdict]
