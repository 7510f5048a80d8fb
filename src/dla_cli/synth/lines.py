"""Where a crop can be cut so that what is left still looks like print."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_grey
from dla_cli.synth.sources import Ints

_IN_LINE, _IN_GAP = 0.3, 0.2  # a row's ink, as a share of a full row's
_PITCH = (0.004, 0.06)  # of the page's long side: what is outside this is no text
_FLAT = 6  # a single line is worth cutting if it is this many times as long as high
_CUTS_ALONG = 16
_NONE: Ints = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Lines:
    """`cuts` holds the columns, then the rows. `pitch` is the distance between lines, or 0 if there are under three."""

    cuts: tuple[Ints, Ints] = (_NONE, _NONE)
    pitch: float = 0.0

    @classmethod
    def find(cls, pixels: Pixels, boxes: Floats, long_side: int) -> Lines:
        """In a crop that is dark on white. Cuts go through the first of its `boxes`, and through no other."""
        ink = cv2.bitwise_not(to_grey(pixels))
        profiles = [cv2.reduce(ink, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel().astype(float) for axis in (0, 1)]
        height, width = ink.shape
        cuts, pitch = [_NONE, _NONE], 0.0
        if width > _FLAT * height:
            cuts[0] = _quiet(profiles[0])
        for across in (1,) if width > _FLAT * height else (1, 0):  # rows, or else the columns of vertical script
            gaps, pitch = _line_gaps(profiles[across], long_side)
            if pitch and min(height, width) > 2 * pitch and len(profiles[1 - across]) > 4 * pitch:
                cuts[across], cuts[1 - across] = gaps, _quiet(profiles[1 - across])
                break
            pitch = 0.0
        return cls((_clear(cuts[0], boxes[:, 0::2]), _clear(cuts[1], boxes[:, 1::2])), pitch)

    def reach(self, size: Ints) -> Floats:
        """`[2, 2]`: the least width and height that one splice can give a crop of `size`, then the greatest."""
        spans = np.array([np.ptp(cuts) if len(cuts) else 0 for cuts in self.cuts], np.float64)
        return np.array([size - spans, size + spans * (0.5, 1)])


def _line_gaps(profile: Floats, long_side: int) -> tuple[Ints, float]:
    """The emptiest row between each two lines, and their pitch."""
    full = np.quantile(profile, 0.8)
    steps = np.flatnonzero(np.diff(profile > _IN_LINE * full, prepend=False, append=False))
    starts, ends = steps[0::2], steps[1::2]
    if len(starts) < 3:
        return _NONE, 0.0
    pitch = float(np.median(np.diff(starts)))
    if not _PITCH[0] * long_side < pitch < _PITCH[1] * long_side or (ends - starts).max() > 4 * pitch:
        return _NONE, 0.0
    gaps = []
    for end, start in zip(ends[:-1].tolist(), starts[1:].tolist(), strict=True):
        between = profile[end:start]
        emptiest = np.flatnonzero(between <= between.min() + 0.01 * full)
        if between.min() < _IN_GAP * full:
            gaps.append(end + emptiest[len(emptiest) // 2])
    return (np.array(gaps), pitch) if len(gaps) > 1 else (_NONE, 0.0)


def _quiet(profile: Floats) -> Ints:
    """The emptiest place in each stretch of a line's middle. Both ends stay whole, with their indents and numbers."""
    bounds = np.unique(np.linspace(0.2 * len(profile), 0.8 * len(profile), _CUTS_ALONG + 1).astype(int)).tolist()
    return np.array([low + profile[low:high].argmin() for low, high in pairwise(bounds)], np.int64)


def _clear(cuts: Ints, spans: Floats) -> Ints:
    inside = (spans[:, :1] < cuts) & (cuts < spans[:, 1:])
    return cuts.compress(inside[0] & ~inside[1:].any(axis=0))
