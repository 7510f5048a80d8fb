"""Taking print off its paper, and putting it on another. In between it is dark on pure white."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from dla_cli.images import Pixels, to_colour, to_grey
from dla_cli.synth.sources import Mask, Rect

_RING = 0.005  # of the long side
_COLOURLESS = 8  # levels between channels that compression alone leaves in a grey picture
_LEAST_CONTRAST = 48


@dataclass(frozen=True, slots=True)
class Paper:
    """`tone` has one level for grey or three for colour; `grain` is how far in levels bare paper strays from it."""

    tone: tuple[int, ...]
    grain: int
    light_print: bool

    @classmethod
    def of(cls, bare: Pixels, printed: Pixels) -> Paper:
        """From `[n, channels]` pixels that are mostly bare paper, and a picture of what is printed on it."""
        middle = len(bare) // 2
        tone = np.sort(bare, axis=0, kind="stable")[middle].astype(int)
        grain = 3 * int(np.partition(np.abs(bare - tone).max(axis=1), middle)[middle])
        level = tone.mean()
        # Print skews the levels to its own side, far more than a spot of glare does. Without print, the tone decides.
        counts = cv2.calcHist([to_grey(printed)], [0], None, [256], [0, 256]).ravel()
        skew = np.cbrt(np.average((np.arange(256) - level) ** 3, weights=counts))
        light_print = skew + (128 - level) / 32 > 0
        grey = np.ptp(tone) <= 1
        return cls((round(level),) if grey else tuple(tone.tolist()), grain, bool(light_print))

    @classmethod
    def of_page(cls, pixels: Pixels, labelled: Mask) -> Paper:
        """The paper of a whole page."""
        step = max(1, min(labelled.shape) // 64)
        return cls.of(_bare(_rows(pixels[::step, ::step]), labelled[::step, ::step].ravel()), pixels)

    @classmethod
    def around(cls, pixels: Pixels, labelled: Mask, rect: Rect) -> Paper:
        """The paper just outside `rect`, which follows shadows and stains better than the page's."""
        left, top, right, bottom = rect
        ring = max(2, round(_RING * max(labelled.shape)))
        x, y = max(0, left - ring), max(0, top - ring)
        sides = [
            np.s_[y:top, left:right:2],
            np.s_[bottom : bottom + ring, left:right:2],
            np.s_[top:bottom:2, x:left],
            np.s_[top:bottom:2, right : right + ring],
        ]
        taken = np.concatenate([labelled[side].ravel() for side in sides])
        if not len(taken):
            return cls.of_page(pixels, labelled)
        levels = np.concatenate([_rows(pixels[side]) for side in sides])
        return cls.of(_bare(levels, taken), pixels[top:bottom, left:right])

    def lift(self, pixels: Pixels) -> Pixels:
        """The print alone, as a new array, grey unless it has colour. Grain goes too, or it would outline the crop."""
        lifted = _look_up(pixels, _lifting(self))
        if lifted.ndim == 2:
            return lifted
        grey = to_grey(lifted)
        return grey if cv2.norm(lifted, to_colour(grey), cv2.NORM_INF) <= _COLOURLESS else lifted

    def print(self, lifted: Pixels) -> Pixels:
        """Lifted print on this paper."""
        if self.tone == (255,) and not self.light_print:
            return lifted
        return _look_up(lifted, _printing(self))


def _rows(pixels: Pixels) -> Pixels:
    return pixels.reshape(-1, 3 if pixels.ndim == 3 else 1)


def _bare(levels: Pixels, labelled: Mask) -> Pixels:
    """Those outside every label. Where few are, as around a nested block, all: text is mostly paper too."""
    return levels[~labelled] if labelled.mean() < 0.9 else levels


@lru_cache(maxsize=1024)
def _lifting(paper: Paper) -> Pixels:
    levels, tone = np.arange(256)[:, None], np.array(paper.tone)
    if paper.light_print:
        levels, tone = 255 - levels, 255 - tone
    white = np.maximum(tone - np.minimum(paper.grain, tone // 4), _LEAST_CONTRAST)
    return np.asarray(np.rint(levels * 255 / white).clip(0, 255), dtype=np.uint8)


@lru_cache(maxsize=1024)
def _printing(paper: Paper) -> Pixels:
    ink = 255 * paper.light_print
    return np.asarray(np.rint(ink + np.arange(256)[:, None] / 255 * (np.array(paper.tone) - ink)), dtype=np.uint8)


def _look_up(pixels: Pixels, table: Pixels) -> Pixels:
    """Apply a `[256, 1]` table to every channel, or a `[256, 3]` table channel by channel."""
    if table.shape[1] == 1:
        return np.asarray(cv2.LUT(pixels, table), dtype=np.uint8)
    return np.asarray(cv2.LUT(to_colour(pixels), table.reshape(256, 1, 3)), dtype=np.uint8)
