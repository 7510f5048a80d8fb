"""Random patterns, and painting with them. Soft patterns are made small and enlarged, which keeps them cheap."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dla_cli.geometry import Floats
from dla_cli.images import Pixels

Field = NDArray[np.float32]
Size = tuple[int, int]


def reduced(size: Size, long_side: int) -> Size:
    """A width and height of the same shape."""
    return max(2, round(size[0] * long_side / max(size))), max(2, round(size[1] * long_side / max(size)))


def clouds(random: Generator, size: Size, across: int, down: int) -> Field:
    """Smooth noise about 0 with a spread near 1, with so many bumps each way."""
    bumps = random.standard_normal((down + 1, across + 1), np.float32)
    return np.asarray(cv2.resize(bumps, size, interpolation=cv2.INTER_CUBIC), dtype=np.float32)


def fill(canvas: Any, outline: Floats, colour: Any) -> None:
    """Paint a polygon, given in continuous coordinates, with smooth edges."""
    points = np.rint((outline.reshape(-1, 2).clip(-30_000, 30_000) - 0.5) * 16).astype(np.int32)
    cv2.fillPoly(canvas, [points], colour, cv2.LINE_AA, shift=4)


def softened(mask: Pixels, sigma: float) -> Field:
    """A mask blurred, from 0 to 1."""
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), max(sigma, 0.3)), dtype=np.float32)


def shaded(pixels: Pixels, gain: Any) -> Pixels:
    """Pixels times a small field of gains from 0 to 2, with the same number of channels."""
    small = np.rint(gain * 128).clip(0, 255).astype(np.uint8)
    full = cv2.resize(small, (pixels.shape[1], pixels.shape[0]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.multiply(pixels, full, dst=full, scale=1 / 128), dtype=np.uint8)
