"""Whether two pages show the same print: a rescan or a copy, and not just another page in the same layout."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.images import Pixels, resize
from dla_cli.xycut.ink import Mask

Values = NDArray[np.float32]

_SKETCH = 16  # cells each way
_CORNERS = 500
_SHORTLIST = 32  # pages with the nearest sketches, which alone are compared closely
_LEAST_MATCHES = 10
_SAME_PRINT = 0.7  # correlation: copies of a page reach 0.95, and other pages of its book stay under 0.1


def _print_area(ink: Mask, shrink: int = 1) -> tuple[slice, slice]:
    """The rows and columns that hold the ink, but for strays, on a picture `shrink` times smaller."""
    (top, left), (bottom, right) = np.quantile(np.argwhere(ink), [0.01, 0.99], axis=0).astype(int) // shrink
    return np.s_[top : bottom + 1, left : right + 1]


def sketch_of(ink: Mask) -> Values:
    """A unit vector of where a page that is not blank has its ink, whatever its margins."""
    cells = resize(255 * ink[_print_area(ink)], _SKETCH, _SKETCH).astype(np.float32).ravel()
    cells -= cells.mean()
    return np.asarray(cells / max(float(np.linalg.norm(cells)), 1e-6), np.float32)


@dataclass(frozen=True)
class Look:
    """What is kept of a page, about 70 kB: its `[n, 2]` corners with their descriptors, on a half-size picture."""

    sketch: Values
    corners: Values
    descriptors: Pixels
    picture: Pixels
    area: tuple[slice, slice]

    @classmethod
    def of(cls, small: Pixels, ink: Mask) -> Look:
        """From the `thumbnail` of a page that is not blank, and its ink."""
        stretched = cv2.normalize(small, small.copy(), 0, 255, cv2.NORM_MINMAX)
        finder = cv2.ORB.create(_CORNERS, nlevels=3, edgeThreshold=16)
        points, descriptors = finder.detectAndCompute(cv2.GaussianBlur(stretched, (0, 0), 1), None)
        corners = np.array([np.divide(point.pt, 2) for point in points], np.float32).reshape(-1, 2)
        picture = np.asarray(cv2.pyrDown(stretched), np.uint8)
        return cls(sketch_of(ink), corners, np.asarray(descriptors), picture, _print_area(ink, shrink=2))

    def agreement(self, other: Look) -> float:
        """The correlation of the two pages' words, once `other` is laid over this one; 0 if it cannot be."""
        if np.array_equal(self.picture, other.picture):  # even with too few corners to match
            return 1.0
        move = _overlay(other, self)
        if move is None:
            return 0.0
        size = self.picture.shape[::-1]
        moved = cv2.warpAffine(_words(other.picture), move, size)
        own, theirs = _words(self.picture)[self.area], moved[self.area]
        return float((own * theirs).sum() / max(float(np.linalg.norm(own) * np.linalg.norm(theirs)), 1e-6))


def _overlay(page: Look, onto: Look) -> Values | None:
    """The affine map that most pairs of like corners agree on."""
    if min(len(page.corners), len(onto.corners)) < _LEAST_MATCHES:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(page.descriptors, onto.descriptors, k=2)
    pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.8 * b.distance])
    if len(pairs) < _LEAST_MATCHES:
        return None
    move, agreeing = cv2.estimateAffine2D(
        page.corners[pairs[:, 0]], onto.corners[pairs[:, 1]], ransacReprojThreshold=1.5, maxIters=500
    )
    return np.asarray(move, np.float32) if agreeing.sum() >= _LEAST_MATCHES else None


def _words(picture: Pixels) -> Values:
    """What changes both across and down. Lines, columns, rules and shading, which a book's pages share, drop out."""
    return np.asarray(cv2.Sobel(picture, cv2.CV_32F, 1, 1), np.float32)


class Seen:
    """Pages that another is not to repeat."""

    def __init__(self) -> None:
        self._looks: list[Look] = []

    def add(self, look: Look) -> None:
        """Remember a page."""
        self._looks.append(look)

    @property
    def sketches(self) -> Values:
        """One row a page."""
        return np.array([look.sketch for look in self._looks], np.float32).reshape(-1, _SKETCH**2)

    def has(self, look: Look) -> bool:
        """Whether one of them shows the same print."""
        nearest = np.argsort(-(self.sketches @ look.sketch), kind="stable")[:_SHORTLIST]
        return any(look.agreement(self._looks[index]) > _SAME_PRINT for index in nearest)
