"""The page-shape paper's picture of a page: binarised, and with its text masked so that the separators stand out."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.errors import DlaError
from dla_cli.images import Pixels, resize, to_grey
from dla_cli.page import Page
from dla_cli.shapes import reflected

SIDE = 224
_WORKING_SIDE = 896  # a square, as the network's picture is: pages of any proportions are stretched alike
_FILTERED_SIDE = 448
_NARROW, _LONG = 1.0, 7.0  # the Gaussians' sigmas, in pixels of the filtered page
_CLEAR = 0.15  # a separator's line has less than this share of the text's density of ink
_LEAST_LENGTH = 25  # pixels of the filtered page: shorter clear lines are spaces between words
_RULE_LENGTH = 55  # pixels of the working square
_GAPS_A_COLUMN = 5  # two margins, a running head, and the top and bottom of an inner region
_LEAST_CONTRAST = 24  # grey levels by which the ink is darker than its paper, on average
_LEAST_INK = 0.001


class BlankPage(DlaError):
    """A page with no print has no shape."""

    def __init__(self, page: Page | None = None) -> None:
        file = page.origin.file if page and page.origin else None
        remedy = "Leave it out, or scan it again if it should have print."
        super().__init__(f"{f'page {page.id!r}' if page else 'the page'} is blank, so it has no shape", remedy, file)


@dataclass(frozen=True)
class View:
    """What a shape model sees of a page: `side` by `side` grey pixels, with text dark and separators white."""

    masked: bool = True
    side: int = SIDE

    def __call__(self, pixels: Pixels, page: Page | None = None) -> Pixels:
        """Raises `BlankPage`, which names `page`."""
        ink = binarised(pixels)
        if ink is None:
            raise BlankPage(page)
        return resize(separators(ink) if self.masked else ~ink, self.side, self.side)


def binarised(pixels: Pixels) -> Pixels | None:
    """Ink as 255 on 0, on a square of the working size; None if there is none.

    Otsu's threshold is taken once the light is evened out, or it would part shadow from light and not ink from paper.
    """
    square = (_WORKING_SIDE, _WORKING_SIDE)
    grey = _dark_on_light(to_grey(np.asarray(cv2.resize(pixels, square))))  # it samples, so any resolution is quick
    coarse = resize(np.asarray(cv2.dilate(grey, np.ones((4, 4), np.uint8))), _WORKING_SIDE // 8, _WORKING_SIDE // 8)
    paper = cv2.resize(cv2.blur(cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), (3, 3)), square)
    ink = cv2.threshold(cv2.divide(grey, paper, scale=255), 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    contrast = cv2.mean(cv2.subtract(paper, grey), ink)[0]
    is_blank = cv2.countNonZero(ink) < _LEAST_INK * ink.size or contrast < _LEAST_CONTRAST
    return None if is_blank else np.asarray(ink, np.uint8)


def _dark_on_light(grey: Pixels) -> Pixels:
    """Turns a negative, as from microfilm. Print is the tone that differs from most of what is round it."""
    sample = np.ascontiguousarray(grey[::5, ::5])
    return ~grey if sample.mean() > cv2.medianBlur(sample, 5).mean() else grey


def separators(ink: Pixels) -> Pixels:
    """255 where a narrow Gaussian, upright or level, finds a line that is clear of text; 0 on text."""
    density = resize(ink & ~_rules(ink), _FILTERED_SIDE, _FILTERED_SIDE)
    smooth = cv2.blur(density, (15, 15))[::4, ::4].astype(np.float32)
    clear = _CLEAR * float((smooth**2).sum() / np.maximum(smooth.sum(), 1))  # the mean over the text, not over the page
    upright = cv2.GaussianBlur(density, (0, 0), sigmaX=_NARROW, sigmaY=_LONG) <= clear
    level = cv2.GaussianBlur(density, (0, 0), sigmaX=_LONG, sigmaY=_NARROW) <= clear
    lines = _opened(upright, _LEAST_LENGTH, 1) | _opened(_without_leading(level), 1, _LEAST_LENGTH)
    return np.asarray(cv2.dilate(lines.view(np.uint8) * 255, np.ones((3, 3), np.uint8)), np.uint8)  # for hairlines


def _opened(mask: NDArray[np.bool_], height: int, width: int) -> NDArray[np.bool_]:
    """The parts of a mask that a rectangle fits into. Its sides are odd, or the result would shift."""
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((height, width), np.uint8)), bool)


def _rules(ink: Pixels) -> Pixels:
    """Long, thin lines. They separate as white gutters do, and would otherwise cut those in two."""
    found = np.zeros_like(ink)
    for axes in (slice(None), slice(None, None, -1)):
        along, across, wider = (np.ones(size[axes], np.uint8) for size in ((1, _RULE_LENGTH), (3, 1), (7, 1)))
        long = cv2.morphologyEx(cv2.dilate(ink, across), cv2.MORPH_OPEN, along)  # widened, to allow for skew
        found |= np.asarray(cv2.morphologyEx(long, cv2.MORPH_TOPHAT, wider), np.uint8)
    return found


def _without_leading(level: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Level gaps, less those between lines of text: a column of pixels crosses many of those, and few separators."""
    edges = np.flatnonzero(np.diff(level[:, ::4].T, axis=1, prepend=False, append=False))
    heights = np.sort(edges[1::2] - edges[::2])[::-1]
    most = _GAPS_A_COLUMN * (level.shape[1] // 4)
    least = int(heights[most]) + 1 if len(heights) > most else 1
    return _opened(level, least | 1, 1)


def reflections(shape: str, picture: Pixels) -> Iterator[tuple[str, str, Pixels]]:
    """A page's mirror images whose class can be told: which one it is, its class, and its pixels."""
    for name, horizontal, vertical in (("horizontal", True, False), ("vertical", False, True), ("both", True, True)):
        if (label := reflected(shape, horizontal=horizontal, vertical=vertical)) is not None:
            yield name, label, np.ascontiguousarray(picture[:: -1 if vertical else 1, :: -1 if horizontal else 1])
