"""Training batches: pictures drawn evenly by class, each stretched anew along its rows and columns."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.images import Pixels

_BANDS = 6
_STRETCH = 0.7  # the most by which a band's width changes, as a logarithm
_ROOM = (-0.02, 0.06)  # margin that is cut off, or added, on each side


def draw_evenly(labels: Sequence[int], random: np.random.Generator) -> Iterator[int]:
    """Endless indices into `labels`. Classes take turns, and each goes through its pictures before it repeats one."""
    members = [np.flatnonzero(np.equal(labels, label)) for label in np.unique(labels)]
    decks: list[list[int]] = [[] for _ in members]
    while True:
        for turn in random.permutation(len(members)):
            decks[turn] = decks[turn] or random.permutation(members[turn]).tolist()
            yield decks[turn].pop()


def stretched(picture: Pixels, random: np.random.Generator) -> Pixels:
    """The same layout in other proportions. Rows stay rows and columns stay columns, in order, so the class holds."""
    side = len(picture)
    xs, ys = np.meshgrid(_axis(side, random), _axis(side, random))
    return np.asarray(cv2.remap(picture, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT, borderValue=255))


def _axis(side: int, random: np.random.Generator) -> NDArray[np.float32]:
    """Where in the picture each new pixel lies, along one axis."""
    widths = np.exp(random.uniform(-_STRETCH, _STRETCH, _BANDS))
    before, after = random.uniform(*_ROOM, 2)
    knots = np.concatenate([[0], widths.cumsum()]) / widths.sum()
    places = np.interp(np.linspace(0, 1, side), knots, np.linspace(-before, 1 + after, _BANDS + 1))
    return np.asarray(places * (side - 1), np.float32)
