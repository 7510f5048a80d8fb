"""A page at the sizes that a detector works at, in training and in prediction."""

import cv2
import numpy as np

from dla_cli.images import Pixels


def resampled(pixels: Pixels, long_side: int) -> Pixels:
    """Resize to a long side. Each new pixel is the mean over a square of the old, whose side is an odd number.

    `images.fit` takes a square of just the new pixel's size, which costs four times as much and detects no better.
    """
    step = max(pixels.shape[:2]) / long_side
    height, width = (max(1, round(side / step)) for side in pixels.shape[:2])
    window = 2 * int(step / 2) + 1
    smooth = cv2.blur(pixels, (window, window), borderType=cv2.BORDER_REPLICATE) if window > 1 else pixels
    return np.asarray(cv2.resize(smooth, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
