"""All of a copy's geometry as one map: pixels are fetched backward through it, and outlines go forward."""

import math
from typing import Any

import cv2
import numpy as np
import shapely

from dla_cli.augment.deformations import Bend
from dla_cli.augment.matrix import centred, framed, homography, project
from dla_cli.augment.original import Original
from dla_cli.augment.settings import Drawn
from dla_cli.geometry import Floats
from dla_cli.images import Pixels
from dla_cli.polygons import Shapes

TOLERANCE = 0.15
"""How far, in the picture's pixels, a straight piece of the map or of an outline may stray from the curve."""

_SPACINGS = (16, 8, 4, 2)
_BAND = 8
"""Rows of cells that are remapped together."""

_PREFILTER = 0.6
"""Sigma of the low-pass filter, in the picture's pixels. It leaves about as little moire as area averaging."""


class Rejected(Exception):
    """The drawn parameters give a page that is not fit to train on. `cause` is a key of `review.CAUSES`."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


class Warp:
    """The map between a page and a picture whose long side is `size`. Raises `Rejected` if it is not one to one.

    Coordinates are continuous: pixel `i` covers `i` to `i + 1`. The map is evaluated at nodes `spacing` pixels
    apart and interpolated between them, and the spacing narrows until that is within `TOLERANCE`.
    `edge`, `[4, n, 2]`, is the page's top, right, bottom and left side in the picture.
    """

    def __init__(self, original: Original, drawn: Drawn, size: int) -> None:
        self.original = original
        self._unit = max(original.size)
        self._centre = (original.size[0] / 2, original.size[1] / 2)
        self._bend = Bend(drawn, (self._centre[0] / self._unit, self._centre[1] / self._unit))
        self._matrix, self.size = self._place(drawn, size)
        for spacing in _SPACINGS:
            self._tabulate(spacing)
            if self._roughness() <= TOLERANCE:
                break
        else:
            raise Rejected("fold")  # a crease too sharp to follow
        corners = shapely.get_coordinates(original.edge)
        sides = np.linspace(corners[:-1], corners[1:], 48, axis=1)
        self.edge = self.forward(sides.reshape(-1, 2)).reshape(sides.shape)

    def _place(self, drawn: Drawn, size: int) -> tuple[Floats, tuple[int, int]]:
        matrix = homography(drawn)
        if abs(np.linalg.det(matrix)) < 1e-6:
            raise Rejected("fold")
        if "frame" in drawn:
            box = self.original.content if "close_up" in drawn else np.array([0, 0, *self.original.size])
            corners = self._centred(box[[0, 2, 2, 0]], box[[1, 1, 3, 3]])
            x, y = _whole(project(matrix, *corners))
            placement, picture = framed(x, y, drawn, size)
        else:
            placement, picture = centred(self.original.size, size)
        return placement @ matrix, picture

    def _centred(self, x: Any, y: Any) -> tuple[Any, Any]:
        return (x - self._centre[0]) / self._unit, (y - self._centre[1]) / self._unit

    def _tabulate(self, spacing: int) -> None:
        """The page's coordinates at the nodes, which start a cell outside the picture, and their slopes."""
        self.spacing = spacing
        across, down = (
            (np.arange(-1, math.ceil(side / self.spacing) + 1, dtype=np.float32) + 0.5) * self.spacing
            for side in self.size
        )
        inverse = np.linalg.inv(self._matrix).astype(np.float64)
        x, y = self._bend.backward(*_whole(project(inverse, across[None], down[:, None])))
        self._x, self._y = x * self._unit + self._centre[0], y * self._unit + self._centre[1]
        self._x_down, self._x_across = np.gradient(self._x, self.spacing)
        self._y_down, self._y_across = np.gradient(self._y, self.spacing)
        self._area = self._x_across * self._y_down - self._x_down * self._y_across
        self._area *= np.sign(np.linalg.det(self._matrix))
        if self._area.min() <= 0:
            raise Rejected("fold")
        self._on_page = self._nodes_in(np.array([0, 0, *self.original.size]))

    def _nodes_in(self, box: Floats) -> Any:
        """The nodes in a box of the page; for a box that falls between them, the nearest."""
        left, top, right, bottom = box.tolist()
        outside = np.maximum(np.maximum(left - self._x, self._x - right), np.maximum(top - self._y, self._y - bottom))
        return outside <= max(0, outside.min())

    def _reduction(self) -> Any:
        """Page pixels per picture pixel at each node, in the direction that shrinks most."""
        half = (self._x_across**2 + self._x_down**2 + self._y_across**2 + self._y_down**2) / 2
        return np.sqrt(half + np.sqrt(np.maximum(half**2 - self._area**2, 0)))

    def _roughness(self) -> float:
        """The error of interpolating between the nodes on the page, in the picture's pixels."""
        kernels = np.array([[1, -2, 1]], np.float32), np.array([[1], [-2], [1]], np.float32)
        bow_x, bow_y = (sum(np.abs(cv2.filter2D(table, -1, k)) for k in kernels) for table in (self._x, self._y))
        error = np.maximum(bow_x, bow_y) / 8 * self._reduction() / self._area
        return float(error[1:-1, 1:-1].max(initial=0, where=self._on_page[1:-1, 1:-1]))

    def least_scale(self, box: Floats) -> float:
        """Picture pixels per page pixel, where a box of the page shrinks most."""
        return 1 / float(self._reduction()[self._nodes_in(box)].max())

    def forward(self, points: Floats) -> Floats:
        """Points `[n, 2]` of the page in the picture."""
        if not len(points):
            return points
        x, y = _whole(self._bend.forward(*self._centred(*points.T.astype(np.float32))))
        return np.column_stack(_whole(project(self._matrix, x.astype(np.float64), y.astype(np.float64))))

    def outlines(self) -> Shapes:
        """The blocks' outlines in the picture, subdivided so that they follow the bend, and not yet clipped."""
        longest = self.spacing * float((self._area / self._reduction())[self._on_page].min())
        dense = shapely.segmentize(self.original.outlines, max(longest, self._unit / 2000))
        return np.asarray(shapely.transform(dense, self.forward))

    def resample(self) -> Pixels:
        """The picture, with the paper's colour around the page."""
        across = float(np.hypot(self._x_across, self._x_down)[self._on_page].max())
        down = float(np.hypot(self._y_across, self._y_down)[self._on_page].max())
        halvings = max(0, math.floor(math.log2(min(across, down))))
        pixels: Any = self.original.level(halvings)
        sigma_x, sigma_y = (_PREFILTER * math.sqrt(max((r / 2**halvings) ** 2 - 1, 1e-4)) for r in (across, down))
        if max(sigma_x, sigma_y) > 0.3:  # a narrower filter changes no pixel
            kernel = (2 * math.ceil(2.5 * sigma_x) + 1, 2 * math.ceil(2.5 * sigma_y) + 1)
            pixels = cv2.GaussianBlur(pixels, kernel, sigmaX=sigma_x, sigmaY=sigma_y)
        return self._fetched(pixels, (self._x - 0.5) / 2**halvings, (self._y - 0.5) / 2**halvings)

    def _fetched(self, pixels: Any, x: Any, y: Any) -> Pixels:
        """Remap in bands, each only as wide as the page: the full map never exists, and the desk costs nothing."""
        spacing, paper = self.spacing, self.original.paper
        width, height = self.size
        picture = np.empty((height, width, *pixels.shape[2:]), np.uint8)
        picture[0] = paper
        picture[1:] = picture[0].copy()
        near = _reaches(x, pixels.shape[1]) & _reaches(y, pixels.shape[0])
        for row in range(0, len(x) - 2, _BAND):
            columns = np.flatnonzero(near[row + 1 : row + _BAND + 1, 1:-1].any(axis=0))
            if len(columns):
                left, right = columns[0], columns[-1] + 1
                band = picture[row * spacing : (row + _BAND) * spacing, left * spacing : right * spacing]
                nodes = np.s_[row : row + _BAND + 2, left : right + 2]
                within = np.s_[spacing : spacing + band.shape[0], spacing : spacing + band.shape[1]]
                map_x, map_y = (cv2.resize(table[nodes], None, fx=spacing, fy=spacing)[within] for table in (x, y))
                band[:] = cv2.remap(pixels, map_x, map_y, cv2.INTER_LINEAR, borderValue=paper)
        return picture


def _reaches(table: Any, length: int) -> Any:
    """The nodes around which some interpolated coordinate may fetch a pixel from 0 to `length`."""
    around = np.ones((3, 3), np.uint8)
    return (cv2.dilate(table, around) > -1) & (cv2.erode(table, around) < length)


def _whole(points: tuple[Any, Any] | None) -> tuple[Any, Any]:
    if points is None:
        raise Rejected("fold")
    return points
