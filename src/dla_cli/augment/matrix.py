"""Stage two: one homography about the page's centre, and the framing of the result in the picture."""

import math
from typing import Any

import numpy as np

from dla_cli.augment.settings import Drawn
from dla_cli.geometry import Floats


def homography(drawn: Drawn) -> Floats:
    """Flips, scale, shear, rotation and perspective, in that order, on points centred on the page."""
    flips = np.diag([-1.0 if name in drawn else 1.0 for name in ("flip_horizontal", "flip_vertical")] + [1.0])
    scale = np.diag([*_pair(drawn, "scale", 1), 1])
    shear_x, shear_y = np.tan(np.radians(_pair(drawn, "shear", 0)))
    shear = np.array([[1, shear_x, 0], [shear_y, 1, 0], [0, 0, 1]])
    angle = math.radians(drawn.get("rotation", {}).get("degrees", 0))
    rotation = np.array([[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]])
    perspective = np.array([[1, 0, 0], [0, 1, 0], [*_pair(drawn, "perspective", 0), 1]])
    matrix: Floats = perspective @ rotation @ shear @ scale @ flips
    return matrix


def _pair(drawn: Drawn, step: str, neutral: float) -> tuple[float, float]:
    return (drawn[step]["x"], drawn[step]["y"]) if step in drawn else (neutral, neutral)


def project(matrix: Floats, x: Any, y: Any) -> tuple[Any, Any] | None:
    """Points through a homography, in their own precision. None if any lies at the horizon or behind it."""
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    depth = g * x + h * y + i
    if depth.min() < 0.05:
        return None
    return (a * x + b * y + c) / depth, (d * x + e * y + f) / depth


def centred(page: tuple[int, int], size: int) -> tuple[Floats, tuple[int, int]]:
    """The matrix into a picture of the page's own shape with long side `size`, and its width and height."""
    width, height = (max(1, round(side * size / max(page))) for side in page)
    return np.array([[size, 0, width / 2], [0, size, height / 2], [0, 0, 1]]), (width, height)


def framed(x: Floats, y: Floats, drawn: Drawn, size: int) -> tuple[Floats, tuple[int, int]]:
    """The matrix that zooms and shifts the points into a picture, and its width and height."""
    low, extent = np.array([x.min(), y.min()]), np.array([np.ptp(x), np.ptp(y)])
    frame, crop = drawn["frame"], drawn.get("close_up", {}).get("crop", 0)
    short = round(size * (frame["aspect"] - crop * max(0, frame["aspect"] - extent.min() / extent.max())))
    short = max(short, 1)
    picture = (size, short) if extent[0] > extent[1] else (short, size)
    zoom = (picture / extent).min() * (1 - 2 * frame["margin"])
    zoom *= math.sqrt(math.prod(_pair(drawn, "scale", 1)))  # or fitting would undo the scale
    place = np.random.default_rng(frame["seed"]).uniform(0.25, 0.75, 2)
    left, top = (picture - extent * zoom) * place - low * zoom
    return np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]]), picture
