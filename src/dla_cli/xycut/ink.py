"""Telling ink from paper, on tinted, unevenly lit and dark pages."""

import cv2
import numpy as np

from dla_cli.images import Pixels

Mask = Pixels
"""`[height, width]`, 1 for ink and 0 for paper."""

_CELLS = 200  # along the long side, in the estimate of the paper's brightness
_LEAST_CONTRAST = 24  # grey levels; anything fainter is noise
_PALEST_INK = 0.84  # as a share of the paper's brightness
_DARK_BAND = 0.6  # likewise


def plain_ink(grey: Pixels) -> Mask:
    """The darker pixels by one threshold for the whole page, Otsu's."""
    return np.asarray(cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1], np.uint8)


def find_ink(grey: Pixels) -> Mask:
    """The pixels that differ from the paper around them. Most of a dark scan border is not ink."""
    step = max(1, max(grey.shape) // _CELLS)
    sample = np.ascontiguousarray(grey[::step, ::step])
    if _is_light_on_dark(sample):
        grey, sample = ~grey, ~sample
    paper, ground = _paper(sample), _ground(sample)
    white = int(ground.max())
    is_band = ground < _DARK_BAND * white
    paper = np.where(is_band, np.minimum(paper, ground), paper)  # light print there would pass for paper
    parting = cv2.threshold(cv2.divide(sample, paper, scale=255), 0, 1, cv2.THRESH_OTSU)[0] / 255
    # Otsu's threshold alone breaks thin strokes and loses grey figures beside black print.
    share = min(parting + 0.35 * (1 - parting) if parting else 1, _PALEST_INK)
    limit = np.minimum(paper * share, paper.astype(np.float32) - _LEAST_CONTRAST).clip(min=0).astype(np.uint8)
    ink: Mask = np.less(grey, cv2.resize(limit, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)).view(np.uint8)
    if is_band.any():
        light = np.where(is_band, ground // 3 + 2 * white // 3, 255).astype(np.uint8)
        ink |= grey > cv2.resize(light, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return ink


def _is_light_on_dark(sample: Pixels) -> bool:
    """A page on a dark desk is mostly dark too, but its fine detail is darker than what surrounds it."""
    dark = sample < (int(sample.min()) + int(sample.max())) / 2
    if dark.mean() < 2 / 3 or np.concatenate([dark[0], dark[-1], dark[:, 0], dark[:, -1]]).mean() < 0.5:
        return False
    detail = sample.astype(np.int16) - cv2.medianBlur(sample, 9)
    return bool((detail > _LEAST_CONTRAST).sum() > (detail < -_LEAST_CONTRAST).sum())


def _ground(sample: Pixels) -> Pixels:
    """The brightness behind print of either shade. It is low only well inside a dark band at the page's edge."""
    ground = sample.copy()
    ground[1:-1, 1:-1] = cv2.medianBlur(sample, 9)[1:-1, 1:-1]
    return np.asarray(cv2.dilate(_enclosing(ground), np.ones((5, 5), np.uint8)), np.uint8)


def _paper(sample: Pixels) -> Pixels:
    """The paper's brightness."""
    square = np.ones((3, 3), np.uint8)
    smooth = np.asarray(cv2.medianBlur(cv2.morphologyEx(sample, cv2.MORPH_CLOSE, square), 3), np.uint8)
    return np.asarray(cv2.erode(_enclosing(smooth), square), np.uint8)


def _enclosing(sample: Pixels) -> Pixels:
    """The brightness that a pixel has on all four sides. Print and figures vanish; shadows and borders stay."""
    brightest = np.maximum.accumulate
    across = np.minimum(brightest(sample, axis=1), brightest(sample[:, ::-1], axis=1)[:, ::-1])
    down = np.minimum(brightest(sample, axis=0), brightest(sample[::-1], axis=0)[::-1])
    return np.asarray(np.minimum(across, down), np.uint8)
