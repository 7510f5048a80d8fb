"""Stage one: the bends of the paper.

Each takes points of the bent page and returns where they lie on the flat one, which is the way pixels are fetched.
Points are measured from the page's centre, in units of its long side.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dla_cli.augment.settings import Drawn

Coordinates = NDArray[np.float32]
Unbend = Callable[[Coordinates, Coordinates], tuple[Coordinates, Coordinates]]
Extent = tuple[float, float]
"""Half the page's width and half its height."""

_LATTICE = 64


def _elastic(drawn: dict[str, Any], half: Extent) -> Unbend:
    random = np.random.default_rng(drawn["seed"])
    angles = random.random((2, _LATTICE**2), np.float32) * math.tau
    gain = drawn["amount"] * math.sqrt(2)  # Perlin noise peaks at 1 / sqrt(2)
    slopes_x, slopes_y = np.cos(angles) * gain, np.sin(angles) * gain
    offset_x, offset_y = random.random(2).tolist()

    def unbend(x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        u, v = x / drawn["length"] + offset_x, y / drawn["length"] + offset_y
        column, row = np.floor(u), np.floor(v)
        u, v = u - column, v - row
        cell = row.astype(np.intp) * _LATTICE + column.astype(np.intp)

        def ramp(right: int, down: int) -> Any:
            corner = (cell + (down * _LATTICE + right)) & (_LATTICE**2 - 1)
            return slopes_x.take(corner, axis=1) * (u - right) + slopes_y.take(corner, axis=1) * (v - down)

        across, along = _fade(u), _fade(v)
        top, bottom = (ramp(0, down) * (1 - across) + ramp(1, down) * across for down in (0, 1))
        shift = top + (bottom - top) * along
        return x + shift[0], y + shift[1]

    return unbend


def _fade(t: Any) -> Any:
    return t * t * t * (t * (t * 6 - 15) + 10)


def _sines(drawn: dict[str, Any]) -> Callable[[Coordinates, int], Coordinates]:
    phases = np.random.default_rng(drawn["seed"]).uniform(0, math.tau, 2).tolist()
    return lambda t, axis: drawn["amount"] * np.sin(t * (math.tau / drawn["length"]) + phases[axis])


def _grid(drawn: dict[str, Any], half: Extent) -> Unbend:
    sine = _sines(drawn)
    return lambda x, y: (x + sine(x, 0), y + sine(y, 1))


def _wave(drawn: dict[str, Any], half: Extent) -> Unbend:
    sine = _sines(drawn)
    return lambda x, y: (x + sine(y, 0), y + sine(x, 1))


def _barrel(drawn: dict[str, Any], half: Extent) -> Unbend:
    def unbend(x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        # Capped beyond the corners, where a pincushion would turn back and show the page a second time.
        squared = np.minimum((x * x + y * y) / math.hypot(*half) ** 2, 1.5)
        factor = 1 + drawn["strength"] * squared
        return x * factor, y * factor

    return unbend


def _swirl(drawn: dict[str, Any], half: Extent) -> Unbend:
    def unbend(x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        angle = np.sqrt(x * x + y * y) * (math.radians(drawn["degrees"]) / math.hypot(*half))
        cos, sin = np.cos(angle), np.sin(angle)
        return x * cos + y * sin, y * cos - x * sin

    return unbend


def _curl(drawn: dict[str, Any], half: Extent) -> Unbend:
    side = -1 if drawn["side"] < 0 else 1
    # Where the camera stands along the spine: lines above it bend down into the gutter, and those below bend up.
    camera = float(np.random.default_rng(drawn["seed"]).uniform(-0.8, 0.8))

    def unbend(x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        from_spine = np.maximum((half[0] - side * x) / (2 * half[0]), -0.05)
        dip = drawn["amount"] * np.exp(from_spine / -drawn["reach"])
        return x + dip * (side * half[0] * 1.5), y + dip * (y / half[1] - camera)

    return unbend


_DEFORMATIONS = {"elastic": _elastic, "grid": _grid, "barrel": _barrel, "wave": _wave, "swirl": _swirl, "curl": _curl}


class Bend:
    """The drawn deformations as one map, in both directions."""

    def __init__(self, drawn: Drawn, half: Extent) -> None:
        self._undo = [make(drawn[name], half) for name, make in reversed(_DEFORMATIONS.items()) if name in drawn]

    def backward(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        """From the bent page to the flat one."""
        for unbend in self._undo:
            x, y = unbend(x, y)
        return x, y

    def forward(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates] | None:
        """From the flat page to the bent one: `backward` solved by Newton's method. None if it has no solution."""
        nudge, tolerance, longest = 1e-3, 5e-6, 0.05
        u, v = x, y
        for _ in range(40):
            at_x, at_y = self.backward(np.stack([u, u + nudge, u]), np.stack([v, v, v + nudge]))
            miss_x, miss_y = at_x[0] - x, at_y[0] - y
            if max(np.abs(miss_x).max(), np.abs(miss_y).max()) < tolerance:
                return u, v
            (a, b), (c, d) = at_x[1:] - at_x[0], at_y[1:] - at_y[0]
            gain = nudge / np.maximum(a * d - b * c, 1e-3 * nudge**2)
            move_x, move_y = (d * miss_x - b * miss_y) * gain, (a * miss_y - c * miss_x) * gain
            damping = longest / np.maximum(np.abs(move_x) + np.abs(move_y), longest)
            u, v = u - move_x * damping, v - move_y * damping
        return None
