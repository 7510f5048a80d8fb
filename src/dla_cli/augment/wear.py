"""What age does to a page, and what a sensor and a file format do to its picture. None of it moves a pixel."""

from typing import Any

import cv2
import numpy as np

from dla_cli.augment.settings import DEFAULT_SIZE, Drawn
from dla_cli.augment.textures import clouds, reduced, shaded
from dla_cli.images import Pixels, encode, to_colour, to_grey

_YELLOWING = np.array([0.36, 0.17, 0.05], np.float32)
"""The shares of blue, green and red that the oldest paper absorbs."""

_NOISE_TILE = (251, 241)


def _bleed(pixels: Any, drawn: dict[str, Any]) -> Any:
    height, width = pixels.shape[:2]
    back: Any = cv2.flip(cv2.pyrDown(to_grey(pixels)), 1)
    shift = np.random.default_rng(drawn["seed"]).uniform(-0.015, 0.015, 2) * back.shape
    back = np.roll(cv2.GaussianBlur(back, (0, 0), max(height, width) / 2000), shift.astype(int), axis=(0, 1))
    gain = cv2.resize(
        cv2.convertScaleAbs(back, alpha=drawn["strength"], beta=255 * (1 - drawn["strength"])), (width, height)
    )
    return cv2.multiply(pixels, gain if pixels.ndim == 2 else cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR), scale=1 / 255)


def _stains(pixels: Any, drawn: dict[str, Any]) -> Any:
    random = np.random.default_rng(drawn["seed"])
    size = reduced((pixels.shape[1], pixels.shape[0]), 320)
    damp = clouds(random, size, 5, 6) + 0.3 * clouds(random, size, 16, 20) + 0.08 * clouds(random, size, 60, 70)
    depth = damp - float(np.quantile(damp[::4, ::4], 1 - drawn["cover"]))
    stain = np.clip(depth * 12, 0, 1) * (0.6 + 0.4 * np.exp(-np.abs(depth) * 6)) * drawn["strength"]
    return shaded(to_colour(pixels), cv2.merge([1 - stain * share for share in (1.4, 1.0, 0.65)]))


def _paper(pixels: Any, drawn: dict[str, Any]) -> Any:
    channels = [pixels] * 3 if pixels.ndim == 2 else cv2.split(pixels)
    tints, fade = (1 - drawn["age"] * _YELLOWING).tolist(), drawn["fade"]
    return cv2.merge(
        [
            cv2.convertScaleAbs(channel, alpha=tint * (1 - fade), beta=255 * tint * fade)
            for channel, tint in zip(channels, tints, strict=True)
        ]
    )


def _blur(pixels: Any, drawn: dict[str, Any]) -> Any:
    sigma = drawn["sigma"] * max(pixels.shape[:2]) / DEFAULT_SIZE
    side = 2 * max(1, round(2 * sigma)) + 1
    return cv2.GaussianBlur(pixels, (side, side), sigma)


def _noise(pixels: Any, drawn: dict[str, Any]) -> Any:
    # One tile, repeated: drawing a number for every pixel would cost more than the rest of the page.
    normal = np.random.default_rng(drawn["seed"]).standard_normal(_NOISE_TILE, np.float32)
    tile: Any = np.rint(normal * drawn["sigma"] + 128).clip(0, 255).astype(np.uint8)
    tile = tile if pixels.ndim == 2 else to_colour(tile)
    height, width = pixels.shape[:2]
    noise = cv2.repeat(tile, height // tile.shape[0] + 1, width // tile.shape[1] + 1)[:height, :width]
    return cv2.addWeighted(pixels, 1, noise, 1, -128, dst=pixels)


def _speckle(pixels: Any, drawn: dict[str, Any]) -> Any:
    random = np.random.default_rng(drawn["seed"])
    height, width = pixels.shape[:2]
    count = round(drawn["count"] * height * width / 1e6)
    # A speck is a few pixels that wander from where it starts.
    spots = random.integers(0, (height, width), (count, 2)) + random.integers(-1, 2, (5, count, 2)).cumsum(axis=0) // 2
    shades = np.where(random.random(count) < 0.6, random.integers(0, 120, count), pixels[::8, ::8].max())
    np.atleast_3d(pixels)[spots[..., 0] % height, spots[..., 1] % width] = shades[:, None]
    return pixels


def _binarise(pixels: Any, drawn: dict[str, Any]) -> Any:
    grey = to_grey(pixels)
    white = float(np.quantile(grey[::8, ::8], 0.999))
    return cv2.threshold(grey, drawn["threshold"] * white, 255, cv2.THRESH_BINARY)[1]


def _apply(effects: dict[str, Any], pixels: Pixels, drawn: Drawn) -> Pixels:
    for name, effect in effects.items():
        if name in drawn:
            pixels = effect(pixels, drawn[name])
    return pixels


def aged(pixels: Pixels, drawn: Drawn) -> Pixels:
    """The page with the drawn bleed-through, stains and tint."""
    return _apply({"bleed": _bleed, "stains": _stains, "paper": _paper}, pixels, drawn)


def captured(pixels: Pixels, drawn: Drawn) -> Pixels:
    """The picture with the drawn blur, noise, speckle and binarisation. It may change `pixels`."""
    return _apply({"blur": _blur, "noise": _noise, "speckle": _speckle, "binarise": _binarise}, pixels, drawn)


def encoded(pixels: Pixels, drawn: Drawn) -> tuple[str, bytes]:
    """A file's suffix and bytes. The JPEG loss is the file's own, so a page is encoded once."""
    if "jpeg" in drawn:
        return ".jpg", cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, drawn["jpeg"]["quality"]])[1].tobytes()
    return ".png", encode(pixels, ".png")
