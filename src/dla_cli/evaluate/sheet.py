"""A picture of the predictions that were scored."""

from pathlib import Path

import cv2
import numpy as np

from dla_cli.errors import DlaError, UsageError
from dla_cli.evaluate.results import Result
from dla_cli.evaluate.worst import page_scores
from dla_cli.images import Pixels, encode, fit, to_colour
from dla_cli.metrics.detection import confident
from dla_cli.overlay import SHEET_PAGES, contact_sheet
from dla_cli.page import Page
from dla_cli.workspace.folders import write_output
from dla_cli.workspace.streams import source_of

_SUFFIXES = {".png": ".png", ".jpg": ".jpg", ".jpeg": ".jpg"}
_TILE, _STRIP = 640, 32
_RIGHT, _WRONG = (60, 120, 30), (40, 40, 190)  # blue, green, red


def check_sheet(path: Path) -> None:
    """Refuse a name that cannot be written, before the work is done."""
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UsageError("--sheet needs the name of a picture", "End it in .png or .jpg.", path)


def write_sheet(result: Result, min_score: float | None, path: Path) -> None:
    """Draw the blocks that reach `min_score` on pages spread evenly over those scored; or shapes, the wrong first."""
    check_sheet(path)
    drawable = {
        index: source
        for index, (truth, predicted) in enumerate(result.pairs)
        if (source := source_of(truth) or source_of(predicted))
    }
    if not drawable:
        remedy = "Run this in the folder from which the pages' `image` or `origin` opens."
        raise DlaError("no page has an image to draw the predictions on", remedy, path)
    if result.task == "shape":
        scores = page_scores(result)
        wrong = sorted((index for index in drawable if scores[index] < 1), key=scores.__getitem__)[:SHEET_PAGES]
        right = _spread([index for index in drawable if scores[index] == 1], SHEET_PAGES - len(wrong))
        tiles = (_shape_tile(*result.pairs[i], scores[i] == 1, drawable[i].read()[1]) for i in wrong + right)
    else:
        chosen = _spread(list(drawable), SHEET_PAGES)
        tiles = (_block_tile(*result.pairs[i], min_score or 0, drawable[i].read()[1]) for i in chosen)
    picture = contact_sheet(tiles, list(result.scores.per_class), _TILE)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_output(path, encode(picture, _SUFFIXES[path.suffix.lower()]))


def _spread(indices: list[int], most: int) -> list[int]:
    count = min(most, len(indices))
    return [indices[place * len(indices) // count] for place in range(count)]


def _block_tile(truth: Page, predicted: Page, min_score: float, pixels: Pixels) -> tuple[Page, Pixels]:
    return confident(predicted, min_score).but(width=truth.width or predicted.width), pixels


def _shape_tile(truth: Page, predicted: Page, is_right: bool, pixels: Pixels) -> tuple[Page, Pixels]:
    """The page under a green or red strip that names its predicted shape, and the true one if that differs."""
    score = (predicted.shape_scores or {}).get(predicted.shape or "")
    caption = f"{predicted.shape or 'none'}{'' if score is None else f' {score:.2f}'}"
    page = to_colour(fit(pixels, _TILE - _STRIP))
    strip = np.full((_STRIP, page.shape[1], 3), _RIGHT if is_right else _WRONG, np.uint8)
    caption += "" if is_right else f", true: {truth.shape}"
    cv2.putText(strip, caption, (8, _STRIP - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return Page(blocks=[]), np.vstack([strip, page])
