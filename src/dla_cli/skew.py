"""Measuring a page's skew, and turning it straight."""

import math

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import Pixels

MAX_SKEW = 20  # degrees
_LEAST_SKEW = 0.15
_LEAST_GAIN = 1.03
_POINTS = 4000


def measure_skew(mask: Pixels, strips: int = 4) -> float:
    """Degrees by which the lines fall to the right; 0 unless turning the page makes them clearly sharper.

    Each upright strip is judged alone, or lining up the baselines of two columns would pass for skew.
    """
    height, width = mask.shape
    columns = np.arange(0, width, max(1, width // 120))
    sample = mask[:, columns]
    ys, indices = np.divmod(np.flatnonzero(sample[:-1] > sample[1:]), len(columns))  # the undersides of strokes
    if len(ys) < 50:
        return 0.0
    if len(ys) > _POINTS:
        kept = indices % math.ceil(len(ys) / _POINTS) == 0
        ys, indices = ys[kept], indices[kept]
    xs = columns[indices].astype(np.float32)
    span = height + 2 * width  # no skew moves a point out of its strip's span
    offsets = (ys + width + (xs * strips // width) * span + 0.5).astype(np.float32)

    def sharpness(angle: float, bin_size: float) -> int:
        counts = np.bincount(((offsets - xs * math.tan(math.radians(angle))) / bin_size).astype(np.intp))
        pairs = counts[1:] + counts[:-1]
        return int(pairs @ pairs)

    unit = max(1.0, max(height, width) / 1800)
    rough = max(sorted(range(-MAX_SKEW, MAX_SKEW + 1), key=abs), key=lambda angle: sharpness(angle, 3 * unit))
    nearby = sorted((rough + step / 10 for step in range(-8, 9)), key=abs)
    best = max(nearby, key=lambda angle: sharpness(angle, unit))
    gain = _LEAST_GAIN + 100 / len(ys)  # a few strokes line up at some angle by chance
    worthwhile = abs(best) >= _LEAST_SKEW and sharpness(best, unit) > gain * sharpness(0, unit)
    return best if worthwhile else 0.0


def straighten(mask: Pixels, angle: float) -> tuple[Pixels, Floats]:
    """The mask turned straight on a canvas that holds it all, and the `[2, 3]` map from there back."""
    height, width = mask.shape
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    size = math.ceil(width * cos + height * abs(sin)), math.ceil(height * cos + width * abs(sin))
    turn = np.array([[cos, -sin], [sin, cos]])
    back = np.column_stack([turn, np.array([width, height]) / 2 - turn @ size / 2])
    if not angle:
        return mask, back
    # `back` maps pixel corners, and OpenCV maps pixel centres.
    centres = np.column_stack([turn, back[:, 2] + turn.sum(axis=1) / 2 - 0.5])
    turned = cv2.warpAffine(mask, centres, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    return np.asarray(turned, np.uint8), back
