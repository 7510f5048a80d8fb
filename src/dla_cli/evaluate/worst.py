"""The pages on which a result is worst, with what is wrong on each."""

from dataclasses import dataclass

import numpy as np

from dla_cli.classes import normal
from dla_cli.evaluate.results import Comparison, Result
from dla_cli.metrics.detection import confident
from dla_cli.metrics.matching import match_pages
from dla_cli.metrics.tallies import BlockTally
from dla_cli.page import Page

WORST_PAGES = 12


@dataclass(frozen=True)
class PageErrors:
    """`predicted` has the blocks that reach the score threshold. `missed` and `false` index each page's blocks."""

    truth: Page
    predicted: Page
    score: float
    missed: list[int]
    false: list[int]


def page_scores(result: Result) -> list[float]:
    """From 0 to 1. For blocks, the page's F1 as a mean over the IoU thresholds.

    For shapes, 1 if the class is right, and else half the probability that the true class got.
    """
    if isinstance(result.tally, BlockTally):
        return list(map(float, result.tally.page_scores()))
    right = (result.tally.true * result.tally.guessed).sum(axis=1)
    return [1.0 if is_right else _probability(*pair) / 2 for is_right, pair in zip(right, result.pairs, strict=True)]


def _probability(truth: Page, predicted: Page) -> float:
    scores = predicted.shape_scores or {}
    return sum(score for shape, score in scores.items() if normal(shape) == normal(str(truth.shape)))


def worst_pages(result: Result, comparison: Comparison) -> list[PageErrors]:
    """Worst first, and none that is perfect."""
    scores, worst = page_scores(result), []
    for index in np.argsort(scores, kind="stable")[:WORST_PAGES]:
        if scores[index] == 1:
            break
        truth, predicted = result.pairs[index]
        missed, false = [], []
        if comparison.geometry is not None and comparison.min_score is not None:
            predicted = confident(predicted, comparison.min_score)
            errors = match_pages([(truth, predicted)], comparison.geometry, comparison.min_score).errors()
            missed, false = (marks.nonzero()[0].tolist() for marks in errors)
        worst.append(PageErrors(truth, predicted, scores[index], missed, false))
    return worst
