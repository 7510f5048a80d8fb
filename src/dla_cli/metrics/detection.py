"""Detection scores as COCO defines them, with no cap on the boxes of a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dla_cli.classes import normal
from dla_cli.geometry import Floats, Indices
from dla_cli.metrics.matching import THRESHOLDS, Geometry, Overlaps, find_overlaps, match
from dla_cli.page import Block, Page

MIN_SCORE = 0.25
UNLABELLED = "unlabelled"
_RECALLS = np.linspace(0, 1, 101)
_AT_50, _AT_75 = 0, 5


@dataclass(frozen=True)
class ClassScores:
    """One class. A score with nothing to count is None, as is the AP of a class with no true block.

    Only the APs use every prediction; the rest is of those that reach the score threshold, matched at IoU 0.5.
    `cut_off` is the mean share of a found region that lies outside its match, and `worst_cut_off` the largest.
    """

    true: int
    found: int
    false: int
    precision: float | None
    recall: float | None
    map50: float | None
    map75: float | None
    map50_95: float | None
    cut_off: float | None
    worst_cut_off: float | None


@dataclass(frozen=True)
class DetectionScores:
    """All classes. The mAPs are means over the classes that have true blocks; the rest counts every block once.

    `confusion[i][j]` counts true blocks of class `i` predicted as class `j`, in the order of `per_class`.
    Its last column holds the missed blocks, and its last row the predictions that match no block.
    """

    pages: int
    true: int
    found: int
    false: int
    precision: float
    recall: float
    map50: float
    map75: float
    map50_95: float
    cut_off: float | None
    worst_cut_off: float | None
    per_class: dict[str, ClassScores]
    confusion: list[list[int]]


def confident(page: Page, min_score: float) -> Page:
    """The page with only the blocks that reach a score, or have none."""
    return page.but(blocks=[block for block in page.blocks if block.score is None or block.score >= min_score])


def score_detections(
    pairs: Iterable[tuple[Page, Page]], geometry: Geometry = "box", min_score: float = MIN_SCORE
) -> DetectionScores:
    """Score `(truth, predicted)` pages that are in the same coordinates.

    Classes are compared by their `normal` names and reported as the truth spells them. A prediction with no score
    counts as certain. `min_score` is the threshold of everything but the APs.
    """
    pages = list(pairs)
    true_blocks = [block for truth, _ in pages for block in truth.blocks]
    predicted_blocks = [block for _, predicted in pages for block in predicted.blocks]
    names, true, predicted = _classes(true_blocks, predicted_blocks)
    scores = np.array([1.0 if block.score is None else block.score for block in predicted_blocks])
    shown = scores >= min_score

    overlaps = find_overlaps([page.blocks for page, _ in pages], [page.blocks for _, page in pages], geometry)
    alike = overlaps[true[overlaps.true] == predicted[overlaps.predicted]]
    matches = match(alike, scores)
    hits = np.zeros((len(scores), len(THRESHOLDS)), dtype=np.bool_)
    pair, threshold = matches.nonzero()
    hits[alike.predicted[pair], threshold] = True
    found = alike[matches[:, _AT_50] & shown[alike.predicted]]
    cuts = (1 - found.covered).clip(min=0)

    ranked = np.argsort(-scores, kind="stable")
    per_class = {
        name: _class_scores(
            hits[ranked[predicted[ranked] == index]],
            true=int((true == index).sum()),
            shown=int((shown & (predicted == index)).sum()),
            cuts=cuts[true[found.true] == index],
        )
        for index, name in enumerate(names)
    }
    rows = per_class.values()
    return DetectionScores(
        pages=len(pages),
        true=len(true),
        found=len(cuts),
        false=int(shown.sum()) - len(cuts),
        precision=len(cuts) / max(int(shown.sum()), 1),
        recall=len(cuts) / max(len(true), 1),
        map50=_mean(row.map50 for row in rows),
        map75=_mean(row.map75 for row in rows),
        map50_95=_mean(row.map50_95 for row in rows),
        cut_off=float(cuts.mean()) if len(cuts) else None,
        worst_cut_off=float(cuts.max()) if len(cuts) else None,
        per_class=per_class,
        confusion=_confusion(overlaps, found, true, predicted, scores, shown, len(names)),
    )


def _classes(true: Sequence[Block], predicted: Sequence[Block]) -> tuple[list[str], Indices, Indices]:
    """The sorted class names, and each true and predicted block's index among them."""
    labels = [block.label or UNLABELLED for block in (*true, *predicted)]
    keys = {label: normal(label) for label in dict.fromkeys(labels)}
    spelling = {key: label for label, key in reversed(keys.items())}
    position = {key: index for index, key in enumerate(sorted(spelling))}
    indices = np.array([position[keys[label]] for label in labels], dtype=np.intp)
    return [spelling[key] for key in position], indices[: len(true)], indices[len(true) :]


def _class_scores(hits: NDArray[np.bool_], true: int, shown: int, cuts: Floats) -> ClassScores:
    """`hits` is `[predictions, thresholds]`, best score first; `cuts` has a share for each found region."""
    found = len(cuts)
    precisions = _average_precisions(hits, true) if true else []
    return ClassScores(
        true=true,
        found=found,
        false=shown - found,
        precision=found / shown if shown else None,
        recall=found / true if true else None,
        map50=precisions[_AT_50] if true else None,
        map75=precisions[_AT_75] if true else None,
        map50_95=_mean(precisions) if true else None,
        cut_off=float(cuts.mean()) if found else None,
        worst_cut_off=float(cuts.max()) if found else None,
    )


def _average_precisions(hits: NDArray[np.bool_], true: int) -> list[float]:
    """At each threshold, the mean over 101 recalls of the best precision at that recall or a higher one."""
    precisions = []
    for column in hits.T:
        ranks = column.nonzero()[0] + 1  # precision peaks only at hits
        found = np.arange(1, len(ranks) + 1)
        best = np.append(np.maximum.accumulate((found / ranks)[::-1])[::-1], 0.0)
        precisions.append(float(best[np.searchsorted(found / true, _RECALLS)].mean()))
    return precisions


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return sum(known) / max(len(known), 1)


def _confusion(
    overlaps: Overlaps,
    found: Overlaps,
    true: Indices,
    predicted: Indices,
    scores: Floats,
    shown: NDArray[np.bool_],
    classes: int,
) -> list[list[int]]:
    """Matches within a class stand, so the diagonal agrees with recall; what is left is matched across classes."""
    missed, false = np.ones(len(true), dtype=np.bool_), shown.copy()
    missed[found.true] = false[found.predicted] = False
    left = overlaps[missed[overlaps.true] & false[overlaps.predicted]]
    confused = left[match(left, scores)[:, _AT_50]]
    missed[confused.true] = false[confused.predicted] = False
    counts = np.zeros((classes + 1, classes + 1), dtype=np.intp)
    for pairs in (found, confused):
        np.add.at(counts, (true[pairs.true], predicted[pairs.predicted]), 1)
    counts[:-1, -1] = np.bincount(true[missed], minlength=classes)
    counts[-1, :-1] = np.bincount(predicted[false], minlength=classes)
    return [[int(count) for count in row] for row in counts]
