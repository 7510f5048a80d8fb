"""A typeset page as an old copy on a scanner, by the effects of `dla augment`."""

from random import Random
from typing import Any

import cv2
import numpy as np

from dla_cli.augment.settings import Drawn
from dla_cli.augment.textures import clouds, shaded
from dla_cli.augment.wear import aged, captured
from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_colour

_EFFECTS: dict[str, tuple[float, dict[str, tuple[float, float]]]] = {
    "bleed": (0.45, {"strength": (0.05, 0.22)}),
    "stains": (0.15, {"strength": (0.06, 0.22), "cover": (0.02, 0.2)}),
    "paper": (0.65, {"age": (0, 0.8), "fade": (0, 0.25)}),
    "blur": (0.35, {"sigma": (0.4, 0.8)}),
    "noise": (0.5, {"sigma": (1, 6)}),
    "speckle": (0.6, {"count": (20, 400)}),
}
"""Each effect's chance, and the ranges of its settings."""


def skewed(pixels: Pixels, degrees: float) -> tuple[Pixels, Floats]:
    """The page turned about its centre, and the `[2, 3]` matrix that moves its points."""
    height, width = pixels.shape[:2]
    matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), np.float64)
    turned = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE) if degrees else pixels
    return np.asarray(turned, np.uint8), matrix


def worn(random: Random, pixels: Pixels) -> Pixels:
    """The page in colour, with some of bleed-through, stains, tint, uneven light, blur, noise and specks."""
    drawn: Drawn = {
        name: {"seed": random.getrandbits(32), **{key: random.uniform(*span) for key, span in spans.items()}}
        for name, (chance, spans) in _EFFECTS.items()
        if random.random() < chance
    }
    if random.random() < 0.5:
        light: Any = clouds(np.random.default_rng(random.getrandbits(32)), (24, 32), 2, 2)
        gain = 1 - random.uniform(0.04, 0.2) * (light - light.min()) / np.ptp(light)
        pixels = shaded(pixels, gain if pixels.ndim == 2 else cv2.merge([gain] * 3))
    return to_colour(captured(aged(pixels, drawn), drawn))
