"""Scores of one class a page, such as its shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dla_cli.metrics.names import index_classes
from dla_cli.metrics.tallies import ClassTally


@dataclass(frozen=True)
class ClassRow:
    """One class: its `true` pages, those of them that were `found`, and the `false` pages that were given it.

    Precision is None if the class was never predicted, and recall if it has no true page.
    """

    true: int
    found: int
    false: int
    precision: float | None
    recall: float | None
    f1: float


@dataclass(frozen=True)
class ClassScores:
    """All pages. `macro_f1` is the mean F1 of the classes in the truth or the predictions, as in scikit-learn.

    `confusion[i][j]` counts pages of class `i` predicted as class `j`, in the order of `per_class`.
    """

    pages: int
    accuracy: float
    macro_f1: float
    per_class: dict[str, ClassRow]
    confusion: list[list[int]]


def score_classes(truth: Sequence[str], predicted: Sequence[str | None]) -> ClassScores:
    """Score each page's predicted class against its true one. With no page, the scores are 0.

    Classes are compared by their `normal` names. A page whose prediction is None is wrong, and in no column.
    """
    names, tally = tally_classes(truth, predicted)
    confusion = tally.true.T @ tally.guessed
    counts = tally.true.sum(axis=0), confusion.diagonal(), confusion.sum(axis=0)
    rows = [_row(*map(int, row)) for row in zip(*counts, strict=True)]
    return ClassScores(
        pages=len(truth),
        accuracy=int(confusion.trace()) / max(len(truth), 1),
        macro_f1=sum(row.f1 for row in rows) / max(len(rows), 1),
        per_class=dict(zip(names, rows, strict=True)),
        confusion=confusion.tolist(),
    )


def tally_classes(truth: Sequence[str], predicted: Sequence[str | None]) -> tuple[list[str], ClassTally]:
    """The names of the classes, and each page's true and predicted one among them."""
    answered = [index for index, (_, guess) in enumerate(zip(truth, predicted, strict=True)) if guess is not None]
    names, true, guessed = index_classes(truth, [guess for guess in predicted if guess is not None])
    marks = np.zeros((2, len(truth), len(names)), dtype=np.intp)
    marks[0, np.arange(len(truth)), true] = marks[1, answered, guessed] = 1
    return names, ClassTally(*marks)


def _row(true: int, found: int, shown: int) -> ClassRow:
    return ClassRow(
        true=true,
        found=found,
        false=shown - found,
        precision=found / shown if shown else None,
        recall=found / true if true else None,
        f1=2 * found / (true + shown),
    )
