"""From pixels to an X-Y tree, and from its regions back to the image."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import Pixels
from dla_cli.skew import measure_skew, straighten
from dla_cli.xycut.cuts import Cutter
from dla_cli.xycut.ink import find_ink, plain_ink
from dla_cli.xycut.marks import Marks, sort_marks
from dla_cli.xycut.tree import CLASSIC_MIN_GAP, Node, Profiles, Region, classic_cut, grow

_LONG_SIDE = 2400  # larger scans are reduced by a whole factor,
_LEAST_TEXT_HEIGHT = 7  # unless that leaves their letters fewer pixels than this
_LETTERS_OF_PRINT = 20
_EDGE = 0.015  # of the long side

# In text heights.
_DOT_REACH = 0.5
_LEAST_BLOCK = 0.75


@dataclass(frozen=True)
class Layout:
    """A tree of regions on the straightened page (None if it is blank), and the `[2, 3]` map to the image."""

    tree: Node | None
    to_image: Floats
    skew: float = 0.0

    def corners(self, region: Region) -> Floats:
        """A region's corners on the image, `[4, 2]`, clockwise from its top left."""
        left, top, right, bottom, _ = region
        points = np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]], np.float64)
        return points @ self.to_image.T


def segment_classic(grey: Pixels, min_gap: float | None = None) -> Layout:
    """The textbook cut: one threshold, no cleaning, and gaps in pixels."""
    profiles = Profiles(plain_ink(grey))
    return Layout(grow(profiles, partial(classic_cut, profiles, min_gap or CLASSIC_MIN_GAP)), np.eye(2, 3))


def segment(grey: Pixels, min_gap: float | None = None) -> Layout:
    """Cut a page whose lines run across it. `min_gap` is the narrowest gutter, in the image's pixels."""
    factor = math.ceil(max(grey.shape) / _LONG_SIDE)
    marks, back, skew = _prepare(grey, factor)
    if factor > 1 and marks.text_height < _LEAST_TEXT_HEIGHT:
        factor = max(1, int(factor * marks.text_height / _LEAST_TEXT_HEIGHT))
        marks, back, skew = _prepare(grey, factor)
    profiles = Profiles(marks.mask)
    tree = grow(profiles, Cutter(profiles, marks, min_gap and min_gap / factor))
    layout = Layout(tree, back * factor, skew)

    def keep(region: Region) -> Region | None:
        at_edge = _is_at_edge(layout.corners(region), grey)
        unwanted = _is_dirt(region, marks) or (at_edge and _is_clutter(region, marks, profiles))
        return None if unwanted else _with_dots(region, marks)

    return replace(layout, tree=tree and _tidy(tree, keep))


def _prepare(grey: Pixels, factor: int) -> tuple[Marks, Floats, float]:
    if factor > 1:
        height, width = (max(1, side // factor) for side in grey.shape)
        whole = grey[: height * factor, : width * factor]
        grey = np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    ink = find_ink(grey)
    skew = measure_skew(ink)
    straight, back = straighten(ink, skew)
    marks = sort_marks(straight, lambda points: _is_at_edge(points @ back[:, :2].T + back[:, 2], grey))
    return marks, back, skew


def _is_at_edge(points: Floats, image: Pixels) -> bool:
    margin = _EDGE * max(image.shape)
    return bool((points < margin).any() or (points > np.array(image.shape[::-1]) - margin).any())


def _tidy(node: Node, keep: Callable[[Region], Region | None]) -> Node | None:
    """The tree with each block changed or dropped by `keep`."""
    if node.into is None:
        region = keep(node.region)
        return region and Node(region)
    children = [kept for child in node.children if (kept := _tidy(child, keep))]
    if len(children) < 2:
        return children[0] if children else None
    lefts, tops, rights, bottoms, _ = zip(*(child.region for child in children), strict=True)
    return Node(Region(min(lefts), min(tops), max(rights), max(bottoms)), node.into, children)


def _is_dirt(region: Region, marks: Marks) -> bool:
    """Lower than any letter, or a scratch: thinner than any, or thin and much taller."""
    width, height = np.subtract(region[2:4], region[:2]) / marks.text_height
    return bool(height < _LEAST_BLOCK or width < 0.22 or (width < _LEAST_BLOCK and height > 2.5))


def _is_clutter(region: Region, marks: Marks, profiles: Profiles) -> bool:
    """Neither print nor a picture. At the image's edge, that is the desk or the edges of other leaves."""
    width, height = region.right - region.left, region.bottom - region.top
    is_broad = min(width, height) > 0.06 * min(marks.mask.shape)
    if not marks.has_text or (is_broad and profiles.rows(region).sum() > 0.25 * width * height):
        return False
    letters = marks.letters
    held = letters[((letters[:, :2] >= region[:2]) & (letters[:, 2:] <= region[2:4])).all(axis=1)]
    is_sparse = (held[:, 2:] - held[:, :2]).prod(axis=1).sum() < 0.15 * width * height
    return bool(is_sparse and len(held) < _LETTERS_OF_PRINT)


def _with_dots(region: Region, marks: Marks) -> Region:
    """Full stops and accents were taken for specks; those beside a block are given back to it."""
    box, reach, dots = np.array(region[:4]), _DOT_REACH * marks.text_height, marks.dots
    near = dots[((dots[:, :2] < box[2:] + reach) & (dots[:, 2:] > box[:2] - reach)).all(axis=1)]
    boxes = np.vstack([near, box])
    return Region(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())
