"""The geometry of detections, for NumPy's arrays and torch's tensors alike. With tensors it exports to ONNX.

Detections are `[n, 7]`: centre x and y, width, height, angle, score, class index. The angle is in radians, clockwise
on the page, and 0 for an upright box.
"""

import math
import sys
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

ANGLE, SCORE, LABEL = 4, 5, 6
SCORING_FLOOR = 0.005
"""The `min_score` for mAP, which needs the doubtful boxes too."""

Detections = NDArray[np.float32]
Array = TypeVar("Array", NDArray[Any], "Tensor")


def _library(array: Array) -> Any:
    return sys.modules["torch"] if type(array).__module__.startswith("torch") else np


def _joined(*columns: Array) -> Array:
    library = _library(columns[0])
    join: Any = np.concatenate if library is np else library.cat  # torch's other names for it do not export
    joined: Array = join(columns, 1)
    return joined


def level(detections: Array) -> Array:
    """The same rectangles with angles within 45 degrees of upright."""
    turns = (detections[:, ANGLE : ANGLE + 1] / (math.pi / 2)).round()
    sides = _library(detections).where(turns % 2 == 0, detections[:, 2:4], detections[:, [3, 2]])
    angle = detections[:, ANGLE : ANGLE + 1] - turns * (math.pi / 2)
    return _joined(detections[:, :2], sides, angle, detections[:, SCORE:])


def scaled(detections: Array, factors: Array) -> Array:
    """Detections on a resized page. The x and y `factors` may differ only by rounding if boxes are tilted."""
    return _joined(detections[:, :2] * factors, detections[:, 2:4] * factors, detections[:, ANGLE:])


def corners(detections: Array) -> Array:
    """`[n, 4, 2]`, clockwise from the top left of a levelled box."""
    x, y = detections[:, 2:3] / 2, detections[:, 3:4] / 2
    offsets = _library(detections).stack([_joined(-x, x, x, -x), _joined(-y, -y, y, y)], -1)
    points: Array = detections[:, None, :2] + turned(offsets, detections[:, None, ANGLE])
    return points


def turned(points: Array, angle: Array) -> Array:
    """`[..., 2]` points turned clockwise about the origin."""
    library = _library(points)
    x, y, cos, sin = points[..., 0], points[..., 1], library.cos(angle), library.sin(angle)
    result: Array = library.stack([x * cos - y * sin, x * sin + y * cos], -1)
    return result


def upright(detections: Array) -> Array:
    """Left, top, right and bottom, as if the angles were 0."""
    centre, half = detections[:, :2], detections[:, 2:4] / 2
    sides: Array = _joined(centre - half, centre + half)
    return sides


def moved(detections: Array, shifts: Array) -> Array:
    """Detections whose left, top, right and bottom have moved by `[n, 4]`, each in its own frame."""
    centre = detections[:, :2] + turned((shifts[:, :2] + shifts[:, 2:]) / 2, detections[:, ANGLE])
    return _joined(centre, detections[:, 2:4] + shifts[:, 2:] - shifts[:, :2], detections[:, ANGLE:])


def repeats(detections: Array) -> Array:
    """Which all but equal an earlier one of their class, as two parts of a line do once both are mended."""
    library, size = _library(detections), detections[:, [2, 3, 2, 3]]
    apart = abs(detections[:, None, :ANGLE] - detections[None, :, :ANGLE]) > 0.1 * size[None]
    same = (apart.sum(-1) == 0) & (detections[:, None, LABEL] == detections[None, :, LABEL])
    rank = library.arange(detections.shape[0])
    repeated: Array = (same & (rank[None] < rank[:, None])).sum(-1) > 0
    return repeated
