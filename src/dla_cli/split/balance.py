"""Dealing groups of pages into splits, so that pages and each class follow the ratios as far as the groups allow."""

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats

_TRIES = 24
_SMALL = 300  # groups up to which several starts are worth their time
_UNTRAINED = 4.0  # the cost of a class that is missing from train, in units of the worst imbalance
_UNSEEN = 0.25
_EMPTY = 1000.0


def deal(groups: Floats, placed: Floats, ratios: Floats, seed: int) -> NDArray[np.intp]:
    """The split of each group, as an index into `ratios`, whose first is train.

    `groups` is `[groups, 1 + classes]`: pages, then regions by class. `placed` is `[splits, 1 + classes]`, what the
    splits hold already. A split whose ratio is 0 gets nothing; the others get a group if there are enough.
    """
    totals = groups.sum(axis=0) + placed.sum(axis=0)
    groups, placed = groups[:, totals > 0] / totals[totals > 0], placed[:, totals > 0] / totals[totals > 0]
    random = np.random.default_rng(seed)
    tries = [_one_deal(groups, placed, ratios, random) for _ in range(_TRIES if len(groups) <= _SMALL else 1)]
    return min(tries, key=lambda outcome: outcome[0])[1]


def _costs(shares: Floats, ratios: Floats) -> Floats:
    """The cost of each split. Pages weigh as much as all classes together."""
    errors = (shares - ratios[:, None]) ** 2 / np.maximum(ratios, 0.05)[:, None]
    missing = (shares < 1e-12) & (ratios > 0)[:, None]
    costs: Floats = errors[:, 0] + _EMPTY * missing[:, 0]
    if shares.shape[1] > 1:
        weights = np.array([_UNTRAINED * (shares.shape[1] - 1), *[_UNSEEN] * (len(ratios) - 1)])
        costs += errors[:, 1:].mean(axis=1) + weights * missing[:, 1:].mean(axis=1)
    return costs


def _one_deal(
    groups: Floats, placed: Floats, ratios: Floats, random: np.random.Generator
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
            rises = np.where(ratios > 0, _costs(shares + groups[index], ratios) - _costs(shares, ratios), np.inf)
            if rises.min() < rises[choice[index]] - 1e-12:
                choice[index], moved = rises.argmin(), True
            shares[choice[index]] += groups[index]
        if not moved:
            break
    return float(_costs(shares, ratios).sum()), choice
