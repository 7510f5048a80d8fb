"""What a camera sees besides the page: the desk, the rest of the book, and the light."""

import math
from typing import Any

import cv2
import numpy as np

from dla_cli.augment.settings import Drawn
from dla_cli.augment.textures import Field, Size, clouds, fill, reduced, shaded, softened
from dla_cli.geometry import Floats
from dla_cli.images import Pixels, resize, to_colour

_LIGHT_SIDE = 160


def _spine_of(edge: Floats, drawn: Drawn) -> tuple[Floats, Floats]:
    """The bound side of the page's `edge`, and the step across the page toward it. It is where the page curls."""
    side = drawn["curl"]["side"] if "curl" in drawn else drawn["book"]["seed"] % 2 - 0.5
    spine, outer = (edge[3], edge[1]) if side < 0 else (edge[1], edge[3])
    return spine, spine.mean(axis=0) - outer.mean(axis=0)


def on_desk(page: Pixels, edge: Floats, desk: Pixels, drawn: Drawn) -> Pixels:
    """The warped page, which is paper-coloured outside `edge`, over a desk of any size on which it casts a shadow."""
    size = (page.shape[1], page.shape[0])
    cover = np.zeros(page.shape[:2], np.uint8)
    fill(cover, edge, 255)
    if "book" in drawn:
        spine, across = _spine_of(edge, drawn)
        fill(cover, np.concatenate([spine - across * 0.005, spine[::-1] + across]), 255)
    under = softened(np.asarray(cv2.resize(cover, reduced(size, _LIGHT_SIDE)), dtype=np.uint8), 1.5)
    desk = resize(shaded(desk, cv2.merge([1 - 0.5 * under] * 3)), *size)
    page = to_colour(page)
    rim = np.flatnonzero(cv2.inRange(cover, np.array(1), np.array(254)).view(bool))
    share = cover.ravel()[rim, None] / np.float32(255)
    blended = page.reshape(-1, 3)[rim] * share + desk.reshape(-1, 3)[rim] * (1 - share)
    cv2.copyTo(page, cover, desk)
    desk.reshape(-1, 3)[rim] = blended + 0.5
    return desk


def lit(pixels: Pixels, drawn: Drawn, edge: Floats) -> Pixels:
    """The picture under the drawn light, shadow and gutter."""
    size = (pixels.shape[1], pixels.shape[0])
    small = reduced(size, _LIGHT_SIDE)
    gain: Any = np.ones((small[1], small[0]), np.float32)
    warmth = 0
    if "book" in drawn:
        gain *= 1 - drawn["book"]["strength"] * _gutter(_spine_of(edge, drawn)[0] * small / size, small)
    if "shadow" in drawn:
        gain *= 1 - drawn["shadow"]["strength"] * _shadow(drawn["shadow"], small)
    if "light" in drawn:
        gain *= drawn["light"]["exposure"] * (1 - drawn["light"]["uneven"] * _dimness(drawn["light"], small))
        warmth = drawn["light"]["warmth"]
    return shaded(to_colour(pixels), cv2.merge([gain * (1 - warmth), gain, gain * (1 + warmth / 2)]))


def _gutter(spine: Floats, size: Size) -> Field:
    pad = 16  # a spine just outside the picture still darkens it
    line = np.zeros((size[1] + 2 * pad, size[0] + 2 * pad), np.uint8)
    cv2.polylines(line, [np.rint((spine + pad - 0.5) * 16).astype(np.int32)], False, (255,), 1, cv2.LINE_AA, shift=4)
    return np.minimum(softened(line, 5) * 6 + softened(line, 0.8) * 0.6, 1)[pad:-pad, pad:-pad]


def _shadow(drawn: dict[str, Any], size: Size) -> Field:
    """A rough blob that reaches in from the picture's border."""
    random = np.random.default_rng(drawn["seed"])
    bearing = random.uniform(0, math.tau)
    centre = (0.5 + 0.6 * np.array([math.cos(bearing), math.sin(bearing)])) * size
    angles = (np.arange(7) + random.random(7)) * math.tau / 7
    radii = random.uniform(0.2, 0.6, (7, 1)) * _LIGHT_SIDE
    mask = np.zeros((size[1], size[0]), np.uint8)
    fill(mask, centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]), 255)
    return softened(mask, drawn["softness"] * _LIGHT_SIDE)


def _dimness(drawn: dict[str, Any], size: Size) -> Any:
    """From 0 under the lamp to 1 in the darkest place."""
    random = np.random.default_rng(drawn["seed"])
    x, y = (np.linspace(0, 1, side, dtype=np.float32) - random.uniform(-0.2, 1.2) for side in size)
    dimness = x[None] ** 2 + y[:, None] ** 2 + 0.08 * clouds(random, size, 3, 3)
    return (dimness - dimness.min()) / np.ptp(dimness)
