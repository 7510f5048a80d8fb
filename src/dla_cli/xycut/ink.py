"""Telling ink from paper, on tinted, unevenly lit and dark pages."""

import cv2
import numpy as np

from dla_cli.images import Pixels

Mask = Pixels
"""`[height, width]`, 1 for ink and 0 for paper."""

_CELLS = 200  # along the long side, in the estimate of the paper's brightness
_LEAST_CONTRAST = 24  # grey levels; anything fainter is noise
_PALEST_INK = 0.84  # as a share of the paper's brightness


def plain_ink(grey: Pixels) -> Mask:
    """The darker pixels by one threshold for the whole page, Otsu's."""
    return np.asarray(cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1], np.uint8)


def find_ink(grey: Pixels) -> Mask:
    """The pixels that differ from the paper around them. Most of a dark scan border is not ink."""
    step = max(1, max(grey.shape) // _CELLS)
    sample = np.ascontiguousarray(grey[::step, ::step])
    if _is_light_on_dark(sample):
        grey, sample = ~grey, ~sample
    paper = _paper(sample)
    parting = cv2.threshold(cv2.divide(sample, paper, scale=255), 0, 1, cv2.THRESH_OTSU)[0] / 255
    # Otsu's threshold alone breaks thin strokes and loses grey figures beside black print.
    share = min(parting + 0.35 * (1 - parting) if parting else 1, _PALEST_INK)
    limit = np.minimum(paper * share, paper.astype(np.float32) - _LEAST_CONTRAST).clip(min=0).astype(np.uint8)
    return np.less(grey, cv2.resize(limit, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)).view(np.uint8)


def _is_light_on_dark(sample: Pixels) -> bool:
    """A page on a dark desk is mostly dark too, but its fine detail is darker than what surrounds it."""
    dark = sample < (int(sample.min()) + int(sample.max())) / 2
    if dark.mean() < 2 / 3 or np.concatenate([dark[0], dark[-1], dark[:, 0], dark[:, -1]]).mean() < 0.5:
        return False
    detail = sample.astype(np.int16) - cv2.medianBlur(sample, 9)
    return bool((detail > _LEAST_CONTRAST).sum() > (detail < -_LEAST_CONTRAST).sum())


def _paper(sample: Pixels) -> Pixels:
    """The paper's brightness. Print and figures have paper on all four sides; shadows and borders reach an edge."""
    square = np.ones((3, 3), np.uint8)
    smooth = cv2.medianBlur(cv2.morphologyEx(sample, cv2.MORPH_CLOSE, square), 3)
    brightest = np.maximum.accumulate
    across = np.minimum(brightest(smooth, axis=1), brightest(smooth[:, ::-1], axis=1)[:, ::-1])
    down = np.minimum(brightest(smooth, axis=0), brightest(smooth[::-1], axis=0)[::-1])
    return np.asarray(cv2.erode(np.minimum(across, down), square), np.uint8)
