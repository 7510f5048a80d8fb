"""What each page adds to the scores, so that they can be taken again with pages repeated and left out.

`weights` is `[rows, pages]`: how often each page counts. A row's scores are those of that many copies of each page.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats, Indices
from dla_cli.metrics.matching import AT_50, AT_75, THRESHOLDS, Matching
from dla_cli.metrics.precision import Ranking


class Reweighted(NamedTuple):
    """Each overall score, `[rows]`, and the main score of each class, `[rows, classes]`: NaN with nothing true."""

    overall: dict[str, Floats]
    per_class: Floats


@dataclass(frozen=True)
class BlockTally:
    """`true` counts regions, `[pages, classes]`. The rest describes the predictions, by class and then best first."""

    true: Indices
    page: Indices
    label: Indices
    shown: NDArray[np.bool_]
    hits: NDArray[np.bool_]

    @classmethod
    def of(cls, matching: Matching) -> Self:
        """Classes are in the order of `matching.names`."""
        true = np.zeros((matching.pages, len(matching.names)), dtype=np.intp)
        np.add.at(true, (matching.true_page, matching.true), 1)
        order = np.lexsort((-matching.scores, matching.predicted))
        page, label = matching.predicted_page[order], matching.predicted[order]
        return cls(true, page, label, matching.shown[order], matching.hits[order])

    def curve(self, index: int) -> Floats:
        """A class's precision at each of `RECALLS`, at IoU 0.5."""
        curve: Floats = self._classes[index][0].curve(int(self.true[:, index].sum()))[AT_50]
        return curve

    def page_scores(self) -> Floats:
        """Each page's F1, as a mean over the IoU thresholds. It is 1 with nothing true and nothing shown."""
        pages = self.page[self.shown]
        found = np.bincount(pages, self.hits[self.shown].mean(axis=1), len(self.true))
        blocks = self.true.sum(axis=1) + np.bincount(pages, minlength=len(self.true))
        return np.where(blocks > 0, 2 * found / blocks.clip(min=1), 1.0)

    def reweighted(self, weights: Indices) -> Reweighted:
        """A class's main score is its mAP50-95."""
        counts = weights @ self._counts
        true, shown, found = counts[:, :-2], counts[:, -2], counts[:, -1]
        precisions = np.zeros((*true.shape, len(THRESHOLDS)))
        for index in np.flatnonzero(true.any(axis=0)):
            ranking, pages = self._classes[index]
            precisions[:, index] = ranking.curves(weights.take(pages, axis=1), true[:, index]).mean(axis=2)
        maps = precisions.sum(axis=1) / (true > 0).sum(axis=1, keepdims=True).clip(min=1)
        overall = {
            "precision": found / shown.clip(min=1),
            "recall": found / true.sum(axis=1).clip(min=1),
            "map50": maps[:, AT_50],
            "map75": maps[:, AT_75],
            "map50_95": maps.mean(axis=1),
        }
        return Reweighted(overall, np.where(true > 0, precisions.mean(axis=2), np.nan))

    @cached_property
    def _classes(self) -> list[tuple[Ranking, Indices]]:
        """Each class's predictions, and their pages."""
        owns = (self.label == index for index in range(self.true.shape[1]))
        return [(Ranking(self.hits[own]), self.page[own]) for own in owns]

    @cached_property
    def _counts(self) -> Indices:
        """`true`, with a column more for a page's shown predictions and one for those of them that are found."""
        kinds = self.shown, self.shown & self.hits[:, AT_50]
        return np.column_stack([self.true, *(np.bincount(self.page[one], minlength=len(self.true)) for one in kinds)])


@dataclass(frozen=True)
class ClassTally:
    """`true` and `guessed` are `[pages, classes]`, with a 1 for the page's class. A page with no guess has none."""

    true: Indices
    guessed: Indices

    def reweighted(self, weights: Indices) -> Reweighted:
        """A class's main score is its F1."""
        true, guessed, found = (weights @ counts for counts in (self.true, self.guessed, self.true * self.guessed))
        f1 = 2 * found / (true + guessed).clip(min=1)
        overall = {
            "accuracy": found.sum(axis=1) / true.sum(axis=1),
            "macro_f1": f1.sum(axis=1) / (true + guessed > 0).sum(axis=1),
        }
        return Reweighted(overall, np.where(true > 0, f1, np.nan))


Tally = BlockTally | ClassTally
