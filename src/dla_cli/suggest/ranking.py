"""How much a model doubts a page, and the order in which to label pages. Doubt runs from 0 (certain) to 1."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dla_cli.geometry import Floats, Indices
from dla_cli.suggest import Strategy

DOUBT_FLOOR = 0.05
"""The `min_score` of the boxes that count. Weaker ones are so many that their sum would drown the rest."""


def class_doubt(probabilities: ArrayLike, strategy: Strategy) -> Floats:
    """For `[..., classes]`: the entropy as a share of its maximum, or 1 less the lead of the best class."""
    ranked = np.sort(np.asarray(probabilities, np.float64), axis=-1)
    if strategy == "random" or ranked.shape[-1] < 2:
        return np.zeros(ranked.shape[:-1])
    if strategy == "margin":
        return np.asarray(1 - (ranked[..., -1] - ranked[..., -2]))
    return np.asarray(-(ranked * np.log(ranked.clip(min=1e-12))).sum(axis=-1) / np.log(ranked.shape[-1]))


def detection_doubt(scores: Floats, missed: float, strategy: Strategy) -> float:
    """For a page with boxes of these `scores`, which leave the share `missed` of its ink unexplained.

    Each box is a choice between a block and nothing. Their doubts are summed, since a mean would let sure boxes
    hide doubtful ones, and would rank one doubtful box with twenty.
    """
    total = class_doubt(np.stack([scores, 1 - scores], axis=-1), strategy).sum()
    return 0.0 if strategy == "random" else float(1 - (1 - missed) / (1 + total))


def explained(ink: NDArray[np.uint8], boxes: Floats, scores: Floats) -> float:
    """The share of a mask's ink under `[n, 4]` boxes, given as shares of the page. With no ink it is 1.

    A box that is more likely a block than not explains its ink in full, and a weaker one in proportion.
    """
    weights = np.zeros(ink.shape, np.float32)
    edges = boxes.clip(0, 1) * (ink.shape[::-1] * 2)
    corners = np.hstack([np.floor(edges[:, :2]), np.ceil(edges[:, 2:])]).astype(int)
    for index in np.argsort(scores):
        left, top, right, bottom = corners[index]
        weights[top:bottom, left:right] = min(1.0, 2 * scores[index])
    return float(weights[ink > 0].mean()) if ink.any() else 1.0


def best_first(doubts: Floats, seed: int | list[int]) -> Indices:
    """Indices by falling doubt. Ties, and so all pages under `random`, come in an order drawn from the seed."""
    shuffled = np.random.default_rng(seed).permutation(len(doubts))
    return shuffled[np.argsort(-doubts[shuffled], kind="stable")]


def representatives(pages: NDArray[np.float32], known: NDArray[np.float32]) -> tuple[Indices, Floats]:
    """An order of `[n, d]` unit vectors in which each best stands for those that none before it, or `known`, is like.

    This is greedy facility location, which prefers the middle of a large group to an outlier. Beside the order
    comes each one's gain: how far it raises the mean likeness of all pages to their nearest chosen one.
    """
    likeness = (1 + pages @ pages.T) / 2
    nearest = (1 + (pages @ known.T).max(axis=1, initial=-1)) / 2
    order, gains, left = np.zeros(len(pages), np.intp), np.zeros(len(pages)), np.arange(len(pages))
    for place in range(len(pages)):
        gain = (likeness[left] - nearest).clip(min=0).mean(axis=1)
        order[place], gains[place] = left[gain.argmax()], gain.max()
        nearest, left = np.maximum(nearest, likeness[order[place]]), left[left != order[place]]
    return order, gains
