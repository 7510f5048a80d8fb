"""Which crops are small (equations 1 and 2), and which compete for a page (equation 3)."""

import math

import numpy as np

from dla_cli.geometry import Floats
from dla_cli.synth.settings import CONSTANT, BestFit
from dla_cli.synth.sources import Ints, Mask


def is_small(relative_sizes: Floats, settings: BestFit) -> Mask:
    """Narrower or lower than the median, or than a constant share of the page."""
    constant = CONSTANT if settings.small_below is None else settings.small_below
    limit = np.median(relative_sizes, axis=0) if settings.split == "median" else constant
    return np.asarray((relative_sizes < limit).any(axis=1))


class Sampler:
    """Draws each page's candidates, in a time that does not grow with the pool."""

    def __init__(self, classes: Ints, small: Mask, settings: BestFit) -> None:
        self._small, self._settings = small, settings
        self._by_class = [np.flatnonzero(classes == number) for number in np.unique(classes)]
        self._threshold = settings.threshold or math.ceil(settings.candidates / len(self._by_class))

    def draw(self, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The large and the small candidates: distinct crops in random order, at least one in all."""
        total = len(self._small)
        if self._settings.sample == "shuffle":
            drawn = random.choice(total, min(self._settings.candidates, total), replace=False)
        else:
            drawn = random.permutation(self._runs(random))[: self._settings.candidates]
        small = self._small[drawn]
        most = math.ceil(self._settings.small_share * len(drawn))
        return drawn[~small], drawn[small][: max(most, int(small.all()))]

    def _runs(self, random: np.random.Generator) -> Ints:
        """Each class read in order up to the threshold, from its own random start so that no crop is favoured."""
        runs = []
        for crops, share in zip(self._by_class, random.random(len(self._by_class)).tolist(), strict=True):
            first = int(share * len(crops))
            runs.append(crops.take(range(first, first + min(self._threshold, len(crops))), mode="wrap"))
        return np.concatenate(runs)
