"""What lies behind a page: a generated desk, or a part of one of the user's pictures."""

import colorsys
import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from dla_cli.augment.textures import Size, clouds, fill, reduced
from dla_cli.images import Pixels, to_colour

_LONG_SIDE = 400
"""Desks are drawn this small; enlarged, they are as soft as a background out of focus."""


def _colour(random: Generator, hue: tuple[float, float] = (0, 1), saturation: tuple[float, float] = (0, 0.6)) -> Any:
    red, green, blue = colorsys.hsv_to_rgb(
        random.uniform(*hue), random.uniform(*saturation), random.uniform(0.12, 0.95)
    )
    return np.array([blue, green, red]) * 255


def _tinted(colour: Any, relief: Any) -> Any:
    """A colour that is lighter and darker by the shares in `relief`."""
    return cv2.merge([cv2.convertScaleAbs(np.maximum(1 + relief, 0), alpha=channel) for channel in colour])


def _along(random: Generator, size: Size) -> tuple[Any, Any]:
    """Each pixel's coordinates on axes that are turned at random."""
    angle = random.uniform(0, math.pi)
    x, y = np.arange(size[0], dtype=np.float32)[None], np.arange(size[1], dtype=np.float32)[:, None]
    return x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)


def _wood(random: Generator, size: Size) -> Any:
    across = _along(random, size)[0] + clouds(random, size, 3, 3) * random.uniform(2, 9)
    rings = clouds(random, (4096, 1), 900, 0)[0] * 0.6 + clouds(random, (4096, 1), 90, 0)[0]
    grain = rings.take((across * 4).astype(np.intp) & 4095)
    return _tinted(_colour(random, (0.04, 0.11), (0.3, 0.75)), grain * random.uniform(0.04, 0.13))


def _cloth(random: Generator, size: Size) -> Any:
    warp, weft = _along(random, size)
    pitch = random.uniform(1, 2.2)
    weave = (np.sin(warp * pitch) + np.sin(weft * pitch)) * random.uniform(0.02, 0.1)
    return _tinted(_colour(random), weave + clouds(random, size, 5, 7) * 0.08)


def _stone(random: Generator, size: Size) -> Any:
    mottle = sum(clouds(random, size, bumps, bumps) * weight for bumps, weight in ((5, 1), (24, 0.6), (120, 0.6)))
    return _tinted(_colour(random, saturation=(0, 0.25)), mottle * random.uniform(0.03, 0.14))


def _plain(random: Generator, size: Size) -> Any:
    return _tinted(_colour(random, saturation=(0, 0.45)), clouds(random, size, 2, 2) * 0.05)


def _tiles(random: Generator, size: Size) -> Any:
    side = random.uniform(25, 90)
    u, v = (axis / side for axis in _along(random, size))
    which = np.where((u % 1 < 0.05) | (v % 1 < 0.05), 2, (np.floor(u) + np.floor(v)).astype(np.intp) & 1)
    return cv2.blur(np.array([_colour(random) for _ in range(3)], np.uint8)[which], (2, 2))


def _terrazzo(random: Generator, size: Size) -> Any:
    desk = _plain(random, size)
    colours = [_colour(random).tolist() for _ in range(4)]
    for index, chip in enumerate(random.random((300, 1, 2)) * size + random.normal(0, 5, (300, 3, 2))):
        fill(desk, chip, colours[index % 4])
    return desk


_KINDS = {"wood": _wood, "cloth": _cloth, "stone": _stone, "plain": _plain, "tiles": _tiles, "terrazzo": _terrazzo}


def generated_desk(kind: str, clutter: float, random: Generator, size: Size) -> Pixels:
    """A desk in the shape of `size` but smaller, with things on it that range from pens to blank sheets."""
    small = reduced(size, _LONG_SIDE)
    desk = _KINDS[kind](random, small)
    for _ in range(round(clutter)):
        length = random.uniform(60, 260)
        sides = (length, length * random.choice([0.05, 0.4, 0.7]))
        corners = cv2.boxPoints(((random.random(2) * small).tolist(), sides, random.uniform(0, 180)))
        colour = _colour(random) if random.random() < 0.7 else np.full(3, random.uniform(200, 250))
        fill(desk, corners.astype(np.float64), colour.tolist())
    return np.asarray(desk, dtype=np.uint8)


def cropped_desk(picture: Pixels, random: Generator, size: Size) -> Pixels:
    """A random part of a picture, in the shape of `size`."""
    room = np.array([picture.shape[1], picture.shape[0]])
    part = np.maximum(np.multiply(size, (room / size).min() * random.uniform(0.6, 1)).astype(int), 1)
    left, top = random.integers(0, room - part + 1)
    return to_colour(picture[top : top + part[1], left : left + part[0]])
