"""COCO's precision-recall curve, for predictions that count any number of times."""

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats, Indices

RECALLS = np.linspace(0, 1, 101)


def precision_curve(hits: NDArray[np.bool_], true: int) -> Floats:
    """`precision_curves` where every prediction counts once, `[thresholds, 101]`."""
    curve: Floats = precision_curves(hits, np.ones((1, len(hits)), dtype=np.intp), np.array([true]))[0]
    return curve


def precision_curves(hits: NDArray[np.bool_], weights: Indices, true: Indices) -> Floats:
    """The best precision at each of `RECALLS` or a higher recall, `[rows, thresholds, 101]`. Its mean is the AP.

    `hits` is one class's `[predictions, thresholds]`, best score first. In each row, every prediction counts as often
    as `weights` says, `[rows, predictions]`, and there are `true` regions to find, `[rows]`.
    """
    rows = np.arange(len(true))[:, None]
    shown = weights.cumsum(axis=1)
    # Each row's counts start above those of the row before, so that one search serves them all.
    starts = rows * (int(true.max()) + 2)
    needed = _hits_needed(true) + starts
    curves = np.empty((len(true), hits.shape[1], len(RECALLS)))
    for threshold, column in enumerate(hits.T):
        places = column.nonzero()[0]
        peaks = (np.diff(places, append=-1) != 1).nonzero()[0]  # precision rises to the last hit before a miss
        found = weights.take(places, axis=1).cumsum(axis=1).take(peaks, axis=1)
        precision = np.zeros((len(true), len(peaks) + 1))  # the last column stands for recalls that are not reached
        np.divide(found, shown.take(places[peaks], axis=1).clip(min=1), out=precision[:, :-1])
        reached = np.hstack([found, true[:, None] + 1]) + starts
        first = np.searchsorted(reached.ravel(), needed.ravel())
        between = np.maximum.reduceat(precision.ravel(), first).reshape(needed.shape)
        curves[:, threshold] = np.maximum.accumulate(between[:, ::-1], axis=1)[:, ::-1]
    return curves


def _hits_needed(true: Indices) -> Indices:
    """The fewest hits that reach each recall, rounded as pycocotools' comparison of two floats rounds."""
    total = true.clip(min=1)[:, None]
    near = np.rint(RECALLS * total).astype(np.intp)
    needed: Indices = near + (near / total < RECALLS)
    return needed
