"""Detection scores as COCO defines them, with no cap on the boxes of a page."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats
from dla_cli.metrics.matching import AT_50, AT_75, Geometry, Matching, match, match_pages
from dla_cli.metrics.precision import Ranking
from dla_cli.page import DEFAULT_MIN_SCORE, Page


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
    pairs: Iterable[tuple[Page, Page]], geometry: Geometry = "box", min_score: float = DEFAULT_MIN_SCORE
) -> DetectionScores:
    """Score `(truth, predicted)` pages that are in the same coordinates.

    Classes are compared by their `normal` names and reported as the truth spells them. A prediction with no score
    counts as certain. `min_score` is the threshold of everything but the APs.
    """
    return score_matching(match_pages(list(pairs), geometry, min_score))


def score_matching(matching: Matching) -> DetectionScores:
    """`score_detections`, of pages that are matched already."""
    true, shown = matching.true, matching.shown
    cuts = (1 - matching.found.covered).clip(min=0)
    per_class = {
        name: _class_scores(
            matching.hits[matching.ranked(index)],
            true=int((true == index).sum()),
            shown=int((shown & (matching.predicted == index)).sum()),
            cuts=cuts[true[matching.found.true] == index],
        )
        for index, name in enumerate(matching.names)
    }
    rows = per_class.values()
    return DetectionScores(
        pages=matching.pages,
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
        confusion=_confusion(matching),
    )


def _class_scores(hits: NDArray[np.bool_], true: int, shown: int, cuts: Floats) -> ClassScores:
    """`hits` is `[predictions, thresholds]`, best score first; `cuts` has a share for each found region."""
    found = len(cuts)
    precisions = Ranking(hits).curve(true).mean(axis=1).tolist() if true else []
    return ClassScores(
        true=true,
        found=found,
        false=shown - found,
        precision=found / shown if shown else None,
        recall=found / true if true else None,
        map50=precisions[AT_50] if true else None,
        map75=precisions[AT_75] if true else None,
        map50_95=_mean(precisions) if true else None,
        cut_off=float(cuts.mean()) if found else None,
        worst_cut_off=float(cuts.max()) if found else None,
    )


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return sum(known) / max(len(known), 1)


def _confusion(matching: Matching) -> list[list[int]]:
    """Matches within a class stand, so the diagonal agrees with recall; what is left is matched across classes."""
    true, predicted, overlaps, classes = matching.true, matching.predicted, matching.overlaps, len(matching.names)
    missed, false = matching.errors()
    left = overlaps[missed[overlaps.true] & false[overlaps.predicted]]
    confused = left[match(left, matching.scores)[:, AT_50]]
    missed[confused.true] = false[confused.predicted] = False
    counts = np.zeros((classes + 1, classes + 1), dtype=np.intp)
    for pairs in (matching.found, confused):
        np.add.at(counts, (true[pairs.true], predicted[pairs.predicted]), 1)
    counts[:-1, -1] = np.bincount(true[missed], minlength=classes)
    counts[-1, :-1] = np.bincount(predicted[false], minlength=classes)
    return [[int(count) for count in row] for row in counts]
