"""A crop with its labels, made longer or shorter to fill a place."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_grey
from dla_cli.polygons import pieces_of, shapes_of
from dla_cli.synth.lines import Lines
from dla_cli.synth.sources import Ints

_MOST_STRETCH = 1.25  # between the scales of the two axes
_STEP = 2  # pixels: a splice may leave this step in a side of a four-cornered label, and the side stays straight
_GRID = 0.125  # pixels: on it the halves of a polygon meet exactly
_FINE = 0.4  # pixels: finer turns of a polygon only cost time
_FAR = 1e5


@dataclass(frozen=True)
class Piece:
    """`pixels` are dark on white. An outline is `[n, 2]`, and with two points a box. The first label is the leader."""

    pixels: Pixels
    labels: list[str]
    outlines: list[Floats]

    @property
    def size(self) -> Ints:
        """Width and height."""
        return np.array(self.pixels.shape[1::-1])

    def boxes(self) -> Floats:
        """`[n, 4]`."""
        return np.array([(*outline.min(axis=0), *outline.max(axis=0)) for outline in self.outlines])

    def area(self) -> float:
        """Square pixels under its labels."""
        shapes = [shapely.box(*one.ravel()) if len(one) == 2 else shapes_of([one])[0] for one in self.outlines]
        return float((shapely.union_all(shapes) if len(shapes) > 1 else shapes[0]).area)

    def fitted(self, lines: Lines, room: Ints, scale: float, random: np.random.Generator) -> Piece:
        """As near to the size `room` as it can be without passing it, with its print at about `scale`."""
        piece = self
        for axis in (1, 0):
            if len(cuts := lines.cuts[axis]):
                wanted = np.clip(room[axis] / scale, *lines.reach(self.size)[:, axis])
                misses = np.abs(self.size[axis] + cuts[:, None] - cuts - wanted)
                near = np.argwhere(misses <= misses.min() + 0.015 * wanted)
                end, start = cuts[near[random.integers(len(near))]].tolist()
                piece = piece._spliced(axis, end, start) if end != start else piece
        if piece is not self and len(self.outlines[0]) == 2:
            piece = piece._as_tight_as(self)
        factors = room / piece.size
        size = np.minimum(factors, _MOST_STRETCH * factors[::-1]) * piece.size
        return piece._resized(np.rint(size).clip(1, room).astype(np.int64))

    def _spliced(self, axis: int, end: int, start: int) -> Piece:
        """All up to `end`, then all from `start`. That drops or repeats a middle part, with the blocks inside it.

        It stays as it is if its leader would fall apart.
        """
        if (leader := _spliced_outline(self.outlines[0], axis, end, start)) is None:
            return self
        before, after = (np.s_[:, :end], np.s_[:, start:]) if axis == 0 else (np.s_[:end], np.s_[start:])
        pixels = np.concatenate([self.pixels[before], self.pixels[after]], axis=1 - axis)
        labels, outlines = self.labels[:1], [leader]
        for label, outline in zip(self.labels[1:], self.outlines[1:], strict=True):
            copies = [outline] if outline[:, axis].max() <= end else []
            if outline[:, axis].min() >= start:
                copies.append(outline + np.eye(2)[axis] * (end - start))
            labels += [label] * len(copies)
            outlines += copies
        return Piece(pixels, labels, outlines)

    def _as_tight_as(self, whole: Piece) -> Piece:
        """With the margins round its leader's ink that it had before it was spliced: the longest line may be gone.

        If no ink is left, it is `whole` again.
        """
        level = cv2.threshold(whole._leaders_grey()[::2, ::2], 0, 255, cv2.THRESH_OTSU)[0]  # print may be faint
        before, after = whole._margins(level), self._margins(level)
        if before is None or after is None:
            return whole
        return replace(self, outlines=[np.sort(self.outlines[0] + before - after, axis=0), *self.outlines[1:]])

    def _leaders_grey(self) -> Pixels:
        (left, top), (right, bottom) = self.outlines[0].tolist()
        return to_grey(self.pixels[int(top) : math.ceil(bottom), int(left) : math.ceil(right)])

    def _margins(self, level: float) -> Floats | None:
        """The corners of the leader's box less those of the ink in it, which is `level` or darker."""
        x, y, width, height = cv2.boundingRect((self._leaders_grey() <= level).view(np.uint8))
        box = self.outlines[0]
        return box - np.floor(box[0]) - np.array([(x, y), (x + width, y + height)]) if width else None

    def _resized(self, size: Ints) -> Piece:
        factors = size / self.size
        method = cv2.INTER_AREA if factors.min() < 0.6 else cv2.INTER_LINEAR
        pixels = np.asarray(cv2.resize(self.pixels, size.tolist(), interpolation=method), np.uint8)
        return Piece(pixels, self.labels, [(outline * factors).clip(0, size) for outline in self.outlines])


def _spliced_outline(outline: Floats, axis: int, end: int, start: int) -> Floats | None:
    """Cut and joined as its pixels are; None if that does not give one area."""
    shift, is_after = np.eye(2)[axis] * (end - start), outline[:, axis] > max(end, start)
    if len(outline) == 2 or _stays_straight(outline, axis, end, start):
        return np.where(is_after[:, None], outline + shift, outline)
    windows = np.tile([-_FAR, -_FAR, _FAR, _FAR], (2, 1))
    windows[0, 2 + axis], windows[1, axis] = end, start
    plain = shapely.simplify(shapes_of([outline]), _FINE, preserve_topology=False)
    head, tail = shapely.intersection(plain, shapely.box(*windows.T))
    halves = pieces_of(head) + pieces_of(shapely.transform(tail, lambda points: points + shift))
    joined = pieces_of(shapely.union_all(halves, grid_size=_GRID))
    return np.array(joined[0].exterior.coords)[:-1] if len(joined) == 1 else None


def _stays_straight(outline: Floats, axis: int, end: int, start: int) -> bool:
    """Whether it has four corners, and the splice only changes the length of two sides that run along `axis`."""
    is_before, is_after = outline[:, axis] < min(end, start), outline[:, axis] > max(end, start)
    if len(outline) != 4 or is_before.sum() != 2 or is_after.sum() != 2:
        return False
    following = [1, 2, 3, 0]
    sides = np.abs(outline[following] - outline)[is_after != is_after[following]]
    return bool((sides[:, 1 - axis] * abs(end - start) <= _STEP * sides[:, axis]).all())
