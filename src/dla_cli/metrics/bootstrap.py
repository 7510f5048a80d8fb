"""The difference between two models on the same pages, with a paired bootstrap interval."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from dla_cli.geometry import Floats, Indices
from dla_cli.metrics.tallies import Reweighted, Tally

RESAMPLES = 1000
CONFIDENCE = 0.95
FEWEST_UNITS = 4
_FEWEST_EFFECTIVE = 3
_WEIGHTS_AT_ONCE = 30_000  # so that the arrays of a batch of resamples stay in the processor's cache
_ROWS_AT_ONCE = 100

Unit = Literal["document", "page"]


@dataclass(frozen=True)
class Interval:
    """`unit` is what was resampled. It is None, as `low` and `high` are, where there are too few pages."""

    difference: float
    low: float | None = None
    high: float | None = None
    unit: Unit | None = None

    @property
    def verdict(self) -> Literal["better", "worse"] | None:
        """None unless the whole interval is on one side of 0."""
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return None
        return "better" if self.low > 0 else "worse"


def group_numbers(keys: Sequence[Hashable]) -> Indices:
    """Equal keys get one number, counting from 0 in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def differences(first: Tally, other: Tally, weights: Indices) -> Reweighted:
    """`other` less `first`. They have one truth, and `per_class` has a column for each class that is in it."""
    a, b = first.reweighted(weights), other.reweighted(weights)
    per_class = b.per_class[:, other.true.any(axis=0)] - a.per_class[:, first.true.any(axis=0)]
    return Reweighted({metric: b.overall[metric] - values for metric, values in a.overall.items()}, per_class)


def resampled(first: Tally, other: Tally, groups: Indices, seed: int, resamples: int = RESAMPLES) -> Reweighted:
    """The `differences` in each resample, which draws as many groups of pages as there are, with replacement."""
    random, count = np.random.default_rng(seed), int(groups.max()) + 1
    at_once = int(np.clip(_WEIGHTS_AT_ONCE // len(groups), 1, _ROWS_AT_ONCE))
    parts = []
    for start in range(0, resamples, at_once):
        draws = [random.integers(count, size=count) for _ in range(min(at_once, resamples - start))]
        weights = np.array([np.bincount(draw, minlength=count)[groups] for draw in draws])
        parts.append(differences(first, other, weights))
    overall = {metric: np.concatenate([part.overall[metric] for part in parts]) for metric in parts[0].overall}
    return Reweighted(overall, np.concatenate([part.per_class for part in parts]))


def paired_intervals(
    first: Tally, other: Tally, groupings: dict[Unit, Indices], seed: int = 0, resamples: int = RESAMPLES
) -> tuple[dict[str, Interval], list[Interval]]:
    """The interval of each overall score, and of each class that is in the truth.

    `groupings` numbers each page's group, for each unit, coarsest first. A score takes the first unit of which
    its truth fills at least `FEWEST_UNITS`, and not too unevenly.
    """
    true = first.true[:, first.true.any(axis=0)]
    observed = differences(first, other, np.ones((1, len(true)), dtype=np.intp))

    @cache
    def draws(unit: Unit) -> Reweighted:
        return resampled(first, other, groupings[unit], seed, resamples)

    def interval(score: str | int, sizes: Indices) -> Interval:
        difference = float(_column(observed, score)[0])
        for unit, groups in groupings.items():
            filled = np.bincount(groups, sizes).astype(np.float64)
            units = _effective_count(filled)
            if np.count_nonzero(filled) >= FEWEST_UNITS and units >= _FEWEST_EFFECTIVE:
                reach = _reach(_column(draws(unit), score), units)
                return Interval(difference, max(difference - reach, -1.0), min(difference + reach, 1.0), unit)
        return Interval(difference)

    overall = {metric: interval(metric, true.sum(axis=1)) for metric in observed.overall}
    return overall, [interval(index, sizes) for index, sizes in enumerate(true.T)]


def _column(scores: Reweighted, score: str | int) -> Floats:
    """An overall score by its name, or a class's by its index. Rounding error must not make a verdict."""
    return (scores.overall[score] if isinstance(score, str) else scores.per_class[:, score]).round(12)


def _effective_count(sizes: Floats) -> float:
    """Kish's: how many groups of one size would weigh as evenly. Sizes of 90, 5 and 5 count as 1.2."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _reach(draws: Floats, units: float) -> float:
    """Half of the interval: Student's t times the standard error.

    Percentiles of the draws would be too close with few units, as they take the spread of those few for certain.
    """
    freedom = units - 1
    # The series of the 97.5% quantile in 1 / freedom, which is within 1% from 2 degrees of freedom up.
    student = np.polyval([1.58953, 2.55585, 2.82250, 2.37227, 1.95996], 1 / freedom)
    return float(student * np.nanstd(draws) * np.sqrt(units / freedom))
