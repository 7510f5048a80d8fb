"""A page's ink at a small size: whether there is any, and how much of it blocks explain."""

from collections.abc import Iterable

import numpy as np

from dla_cli.augment.separators import BlankPage
from dla_cli.geometry import boxes_of
from dla_cli.images import Pixels, fit, to_grey
from dla_cli.page import Page
from dla_cli.suggest import Strategy
from dla_cli.suggest.ranking import detection_doubt, explained
from dla_cli.xycut.ink import Mask, find_ink

_SIDE = 512
_RIM = 0.03  # of each side: where a scan shows the edge of the paper
_BLANK = 0.0005  # the share of ink below which a page holds no more than specks or its number


def thumbnail(pixels: Pixels) -> Pixels:
    """The page in grey, at the size at which its ink is judged."""
    return fit(to_grey(pixels), _SIDE)


def ink_of(small: Pixels) -> Mask:
    """The ink of a `thumbnail`, less its rim. Raises `BlankPage` if there is next to none."""
    down, across = (int(_RIM * side) for side in small.shape)
    inner = np.s_[down : small.shape[0] - down, across : small.shape[1] - across]
    ink = np.zeros_like(small)
    ink[inner] = find_ink(small)[inner]
    if np.count_nonzero(ink) < _BLANK * ink.size:
        raise BlankPage
    return ink


def explained_by(page: Page, ink: Mask) -> float:
    """The share of the ink that the page's blocks explain. A block with no score is certain."""
    scores = np.array([1.0 if block.score is None else block.score for block in page.blocks])
    return explained(ink, boxes_of(page.blocks) / (page.size * 2), scores)


def usual_share(shares: Iterable[float]) -> float:
    """How much ink a detector should explain, from `explained_by` of the labelled pages; with none, all."""
    return float(np.mean(list(shares) or [1.0]))


def doubt_of_blocks(page: Page, ink: Mask, usual: float, strategy: Strategy) -> float:
    """A detector's doubt of a page that holds its blocks down to `DOUBT_FLOOR`.

    Ink is missed only below the `usual` share, so a detector of tables alone is not blamed for the text.
    """
    scores = np.array([block.score for block in page.blocks], np.float64)
    return detection_doubt(scores, max(0.0, usual - explained_by(page, ink)), strategy)
