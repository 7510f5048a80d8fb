"""COCO's precision-recall curve, for predictions that count any number of times."""

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats, Indices

RECALLS = np.linspace(0, 1, 101)


class Ranking:
    """One class's predictions, best score first. `hits` says which match, `[predictions, thresholds]`."""

    def __init__(self, hits: NDArray[np.bool_]) -> None:
        self._count = len(hits)
        # For each threshold: where the hits are, which of them end a run, and where those are. Only they can be peaks.
        self._runs: list[tuple[Indices, Indices, Indices]] = []
        for column in hits.T:
            places = column.nonzero()[0]
            peaks = (np.diff(places, append=-1) != 1).nonzero()[0]
            self._runs.append((places, peaks, places[peaks]))

    def curve(self, true: int) -> Floats:
        """`curves` where every prediction counts once, `[thresholds, 101]`."""
        curve: Floats = self.curves(np.ones((1, self._count), dtype=np.intp), np.array([true]))[0]
        return curve

    def curves(self, weights: Indices, true: Indices) -> Floats:
        """The best precision at each of `RECALLS` or a higher recall, `[rows, thresholds, 101]`. Its mean is the AP.

        In each row, a prediction counts as often as `weights` says, `[rows, predictions]`, and there are `true`
        regions to find, `[rows]`.
        """
        shown = weights.cumsum(axis=1).clip(min=1).astype(np.float64)
        # Each row's counts start above those of the row before, so that one search serves them all.
        starts = np.arange(len(true))[:, None] * (int(true.max()) + 2)
        needed = _hits_needed(true) + starts
        curves = np.empty((len(true), len(self._runs), len(RECALLS)))
        for threshold, (places, peaks, peak_places) in enumerate(self._runs):
            found = weights.take(places, axis=1).cumsum(axis=1).take(peaks, axis=1)
            precision = np.zeros((len(true), len(peaks) + 1))  # the last column stands for recalls out of reach
            np.divide(found, shown.take(peak_places, axis=1), out=precision[:, :-1])
            reached = np.hstack([found, true[:, None] + 1])
            reached += starts
            first = np.searchsorted(reached.ravel(), needed.ravel())
            curves[:, threshold] = np.maximum.reduceat(precision.ravel(), first).reshape(needed.shape)
        return np.maximum.accumulate(curves[..., ::-1], axis=2)[..., ::-1]


def _hits_needed(true: Indices) -> Indices:
    """The fewest hits that reach each recall, rounded as pycocotools' comparison of two floats rounds."""
    total = true.clip(min=1)[:, None]
    near = np.rint(RECALLS * total).astype(np.intp)
    needed: Indices = near + (near / total < RECALLS)
    return needed
