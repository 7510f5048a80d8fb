"""Outlines as `[n, 2]` points: oriented boxes, true overlap, clipping to the page."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from dla_cli.geometry import Floats, overlapping

Shapes = NDArray[Any]
"""Valid Shapely areas, one for each outline."""


def oriented_box(outline: ArrayLike) -> Floats:
    """The smallest rectangle around an outline: `[4, 2]` corners, clockwise from the top left.

    The top edge is the one that points most nearly to the right. Of equally small rectangles the most upright wins.
    """
    points = np.asarray(outline, dtype=np.float64)
    if len(points) > 4:
        points = shapely.get_coordinates(shapely.convex_hull(shapely.linestrings(points)))
        edges = np.diff(points, axis=0)
    else:
        edges = (points[:, None] - points).reshape(-1, 2)  # every pair, as four points may come in any order
    # The smallest rectangle has a side along an edge of the hull.
    angles = np.append((np.arctan2(edges[:, 1], edges[:, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4, 0.0)
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    along, down = cos * points[:, 0] + sin * points[:, 1], cos * points[:, 1] - sin * points[:, 0]
    left, right, top, bottom = along.min(axis=1), along.max(axis=1), down.min(axis=1), down.max(axis=1)
    sizes = (right - left) * (bottom - top)
    i = np.where(sizes <= sizes.min() * (1 + 1e-9), np.abs(angles), np.inf).argmin()
    corners = np.array([[left[i], top[i]], [right[i], top[i]], [right[i], bottom[i]], [left[i], bottom[i]]])
    turned: Floats = corners @ np.array([[cos[i, 0], sin[i, 0]], [-sin[i, 0], cos[i, 0]]])
    return turned


def shapes_of(outlines: Iterable[ArrayLike]) -> Shapes:
    """The areas that outlines of three or more points enclose. One that crosses itself keeps all of its lobes."""
    points = [np.asarray(outline, dtype=np.float64) for outline in outlines]
    if not points:
        return np.empty(0, dtype=object)
    owners = np.repeat(np.arange(len(points)), [len(outline) for outline in points])
    shapes: Shapes = shapely.polygons(shapely.linearrings(np.concatenate(points), indices=owners))
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def pieces_of(shape: Any) -> list[Any]:
    """The polygons that have some area in any Shapely geometry, such as a repair or an intersection gives."""
    return [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area > 0]


def shape_areas(shapes: Shapes) -> Floats:
    """Area of each shape."""
    return np.asarray(shapely.area(shapes), dtype=np.float64)


def shape_boxes(shapes: Shapes) -> Floats:
    """Each shape's upright box; NaN, which overlaps nothing, for a shape with no area."""
    return np.asarray(shapely.bounds(shapes), dtype=np.float64)


def shared_shape_areas(a: Shapes, b: Shapes) -> Floats:
    """Shared area of each shape of `a` with the shape at the same index of `b`."""
    return shape_areas(shapely.intersection(a, b))


def polygon_iou(a: Iterable[ArrayLike], b: Iterable[ArrayLike]) -> Floats:
    """True intersection over union of every pair of outlines, `[len(a), len(b)]`; they may be concave."""
    first, second = shapes_of(a), shapes_of(b)
    rows, columns = overlapping(shape_boxes(first), shape_boxes(second))
    shared = shared_shape_areas(first[rows], second[columns])
    result = np.zeros((len(first), len(second)))
    result[rows, columns] = shared / (shape_areas(first)[rows] + shape_areas(second)[columns] - shared)
    return result


def clip_corners(corners: ArrayLike, width: float, height: float) -> Floats:
    """Each point of `[..., 2]` moved to the nearest point of the page, so that four corners stay four."""
    return np.asarray(corners, dtype=np.float64).clip(0, (width, height))
