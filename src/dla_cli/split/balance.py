"""Dealing groups of pages into splits, so that pages and each class follow the ratios as far as the groups allow."""

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats

_TRIES = 24
_SMALL = 300  # groups up to which several starts are worth their time
_UNTRAINED = 4.0  # the cost of a class that is missing from train, in units of the worst imbalance
_UNSEEN = 0.25
_UNSCORED = 1.0  # the cost of a shape that val or test lacks: a page has one, so the split says nothing of it
_EMPTY = 1000.0


def deal(groups: Floats, placed: Floats, ratios: Floats, seed: int, shapes: int = 0) -> NDArray[np.intp]:
    """The split of each group, as an index into `ratios`, whose first is train.

    `groups` is `[groups, 1 + classes]`: pages, regions by class, and in the last `shapes` columns pages by shape.
    `placed` is `[splits, 1 + classes]`, what the splits hold already. A split whose ratio is 0 gets nothing; the others
    get a group if there are enough.
    """
    totals = groups.sum(axis=0) + placed.sum(axis=0)
    groups, placed = groups[:, totals > 0] / totals[totals > 0], placed[:, totals > 0] / totals[totals > 0]
    lacks = np.full(placed.shape, _UNSEEN / max(1, placed.shape[1] - 1))
    lacks[:, (np.arange(len(totals)) >= len(totals) - shapes)[totals > 0]] = _UNSCORED
    lacks[0], lacks[:, 0], lacks[ratios == 0] = _UNTRAINED, _EMPTY, 0
    random = np.random.default_rng(seed)
    tries = [_one_deal(groups, placed, ratios, lacks, random) for _ in range(_TRIES if len(groups) <= _SMALL else 1)]
    return min(tries, key=lambda outcome: outcome[0])[1]


def _costs(shares: Floats, ratios: Floats, lacks: Floats) -> Floats:
    """The cost of each split. Pages weigh as much as all classes together; `lacks` is the cost of having none."""
    errors = (shares - ratios[:, None]) ** 2 / np.maximum(ratios, 0.05)[:, None]
    costs: Floats = errors[:, 0] + (lacks * (shares < 1e-12)).sum(axis=1)
    if shares.shape[1] > 1:
        costs += errors[:, 1:].mean(axis=1)
    return costs


def _one_deal(
    groups: Floats, placed: Floats, ratios: Floats, lacks: Floats, random: np.random.Generator
) -> tuple[float, NDArray[np.intp]]:
    """Start from a random deal of the right sizes, then move single groups while that lowers the cost."""
    order = random.permutation(len(groups))
    room = (ratios - placed[:, 0]).clip(min=0) + 1e-9 * (ratios > 0)
    middles = (groups[order, 0].cumsum() - groups[order, 0] / 2) / groups[:, 0].sum()
    choice = np.empty(len(groups), np.intp)
    choice[order] = np.searchsorted(room.cumsum() / room.sum(), middles)
    shares = placed.copy()
    np.add.at(shares, choice, groups)
    for _ in range(8):
        moved = False
        for index in order:
            shares[choice[index]] -= groups[index]
            rises = _costs(shares + groups[index], ratios, lacks) - _costs(shares, ratios, lacks)
            rises[ratios == 0] = np.inf
            if rises.min() < rises[choice[index]] - 1e-12:
                choice[index], moved = rises.argmin(), True
            shares[choice[index]] += groups[index]
        if not moved:
            break
    return float(_costs(shares, ratios, lacks).sum()), choice
