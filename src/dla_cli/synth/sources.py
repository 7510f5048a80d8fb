"""Source pages at the size of the output, with their labels in arrays so that a million blocks fit in memory."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from dla_cli.geometry import Floats, boxes_of
from dla_cli.images import Pixels, read_image, resize
from dla_cli.page import Block, Page
from dla_cli.polygons import Shapes, shape_areas, shapes_of

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Rect = tuple[int, int, int, int]
"""Whole pixels: left, top, right, bottom, with the last two excluded."""

NESTED = 0.9
"""A block with this share of its area in another is nested in it."""

_DECIMALS = 2
_FRACTION_BITS = 4


@dataclass(frozen=True, slots=True)
class SourcePage:
    """The blocks that have a label and an area on the page, in the pixels of the resized page."""

    id: str
    image: Path
    width: int
    height: int
    labels: list[str]
    boxes: Floats
    polygons: dict[int, Floats]

    @classmethod
    def of(cls, page: Page, image: Path, long_side: int) -> SourcePage:
        """Labels are scaled by the very factors that the pixels are, so they stay exact."""
        size = np.maximum(1, np.rint(np.array(page.size) * (long_side / max(page.size))))
        scale = size / page.size
        blocks = [block for block in page.blocks if block.label is not None]
        boxes = (boxes_of(blocks).reshape(-1, 2, 2) * scale).clip(0, size).reshape(-1, 4)
        polygons = {i: (np.array(b.polygon) * scale).clip(0, size) for i, b in enumerate(blocks) if b.polygon}
        thickness = shape_areas(_shapes(boxes, polygons)) / (boxes[:, 2:] - boxes[:, :2]).max(axis=1, initial=1e-9)
        usable = np.flatnonzero(thickness > 10**-_DECIMALS).tolist()
        labels = [sys.intern(str(blocks[old].label)) for old in usable]
        polygons = {new: polygons[old] for new, old in enumerate(usable) if old in polygons}
        return cls(str(page.id), image, int(size[0]), int(size[1]), labels, boxes[usable], polygons)

    def pixels(self) -> Pixels:
        """The resized image."""
        return resize(read_image(self.image), self.width, self.height)

    def shapes(self) -> Shapes:
        """Each block's true area."""
        return _shapes(self.boxes, self.polygons)

    def rects(self) -> Ints:
        """The whole pixels that each block touches, `[n, 4]`."""
        return np.hstack([np.floor(self.boxes[:, :2]), np.ceil(self.boxes[:, 2:])]).astype(np.int64)

    def mask(self, blocks: Iterable[int], rect: Rect | None = None) -> Mask:
        """The pixels of `rect`, which holds the blocks and is by default the page, that the blocks touch."""
        x, y, right, bottom = rect or (0, 0, self.width, self.height)
        mask = np.zeros((bottom - y, right - x), np.uint8)
        for index in blocks:
            if index in self.polygons:
                # OpenCV puts whole coordinates at pixel centres; labels put them at pixel corners.
                points = np.rint((self.polygons[index] - (x + 0.5, y + 0.5)) * 2**_FRACTION_BITS).astype(np.int32)
                cv2.fillPoly(mask, [points], 1, shift=_FRACTION_BITS)
            else:
                x0, y0, x1, y1 = (self.boxes[index] - (x, y, x, y)).tolist()
                mask[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)] = 1
        return mask.view(np.bool_)

    def outline(self, index: int) -> Floats:
        """A block's polygon, `[n, 2]`, or the two corners of its box."""
        return self.polygons[index] if index in self.polygons else self.boxes[index].reshape(2, 2)

    def block(self, index: int, number: int, dx: int = 0, dy: int = 0, **keys: int) -> Block:
        """Block `index` moved by whole pixels, as block `number` of a new page."""
        return block_of(self.outline(index) + np.array((dx, dy)), self.labels[index], number, **keys)


def block_of(outline: Floats, label: str, number: int, **keys: int) -> Block:
    """Block `number` of a new page, from what `SourcePage.outline` gives."""
    points = outline.round(_DECIMALS).tolist()
    if len(points) == 2:
        return Block(id=f"b{number}", label=label, bbox=points[0] + points[1], **keys)
    xs, ys = zip(*points, strict=True)
    return Block(id=f"b{number}", label=label, bbox=(min(xs), min(ys), max(xs), max(ys)), polygon=points, **keys)


def _shapes(boxes: Floats, polygons: dict[int, Floats]) -> Shapes:
    shapes: Shapes = shapely.box(*boxes.T)
    shapes[list(polygons)] = shapes_of(polygons.values())
    return shapes
