"""A crop with its labels, made longer or shorter to fill a place."""

from dataclasses import dataclass

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_grey
from dla_cli.synth.lines import Lines
from dla_cli.synth.sources import Ints

_MOST_STRETCH = 1.25  # between the scales of the two axes
_INK = 128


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

    def fitted(self, lines: Lines, room: Ints, scale: float, random: np.random.Generator) -> "Piece":
        """As near to the size `room` as it can be without passing it, with its print at about `scale`."""
        piece = self
        wanted = np.clip(room / scale, *lines.reach(self.size))
        for axis in (1, 0):
            if len(cuts := lines.cuts[axis]):
                misses = np.abs(self.size[axis] + cuts[:, None] - cuts - wanted[axis])
                near = np.argwhere(misses <= misses.min() + 0.015 * wanted[axis])
                end, start = cuts[near[random.integers(len(near))]].tolist()
                piece = piece._spliced(axis, end, start) if end != start else piece
        factors = room / piece.size
        size = np.minimum(factors, _MOST_STRETCH * factors[::-1]) * piece.size
        return piece._resized(np.rint(size).clip(1, room).astype(np.int64))

    def _spliced(self, axis: int, end: int, start: int) -> "Piece":
        """All up to `end`, then all from `start`. That drops or repeats a middle part, with the blocks inside it."""
        before, after = (np.s_[:, :end], np.s_[:, start:]) if axis == 0 else (np.s_[:end], np.s_[start:])
        pixels = np.concatenate([self.pixels[before], self.pixels[after]], axis=1 - axis)
        leader = self.outlines[0].copy()
        along = leader[:, axis]
        along[:] = np.where(2 * along < end + start, along.clip(max=end), along.clip(min=start) + end - start)
        if len(leader) == 2:  # the longest line may be gone
            leader += _margins(self.pixels, self.outlines[0]) - _margins(pixels, leader)
        labels, outlines = self.labels[:1], [leader]
        for label, outline in zip(self.labels[1:], self.outlines[1:], strict=True):
            shifts = [0] * int(outline[:, axis].max() <= end) + [end - start] * int(outline[:, axis].min() >= start)
            labels += [label] * len(shifts)
            outlines += [outline + np.eye(2)[axis] * shift for shift in shifts]
        return Piece(pixels, labels, outlines)

    def _resized(self, size: Ints) -> "Piece":
        factors = size / self.size
        method = cv2.INTER_AREA if factors.min() < 0.6 else cv2.INTER_LINEAR
        pixels = np.asarray(cv2.resize(self.pixels, size.tolist(), interpolation=method), np.uint8)
        return Piece(pixels, self.labels, [(outline * factors).clip(0, size) for outline in self.outlines])


def _margins(pixels: Pixels, box: Floats) -> Floats:
    """A box's corners less those of the ink inside it; 0 if there is none."""
    (left, top), (right, bottom) = np.floor(box[0]).clip(min=0).astype(int), np.ceil(box[1]).astype(int)
    x, y, width, height = cv2.boundingRect((to_grey(pixels[top:bottom, left:right]) < _INK).view(np.uint8))
    return box - np.array([(x, y), (x + width, y + height)]) - (left, top) if width else np.zeros((2, 2))
