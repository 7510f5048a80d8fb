"""The one path from a page's pixels to its blocks, whichever runtime computes its stages."""

from dataclasses import dataclass

import cv2
import numpy as np

from dla_cli.detect.boxes import ANGLE, LABEL, SCORE, Detections, corners, moved, repeats, scaled
from dla_cli.detect.frames import along_the_lines, frames
from dla_cli.detect.presets import Task
from dla_cli.detect.resampling import resampled
from dla_cli.images import Pixels, to_grey
from dla_cli.page import DEFAULT_MIN_SCORE, Block
from dla_cli.polygons import clip_corners
from dla_cli.runtime.graphs import Graph

PADDING = 114


def canvas_of(small: Pixels, stride: int) -> Pixels:
    """`[1, height, width, 3]` in red, green, blue: the page in the middle, padded to a multiple of `stride`."""
    height, width = small.shape[:2]
    down, across = -height % stride, -width % stride
    canvas = np.full((1, height + down, width + across, 3), PADDING, np.uint8)
    rgb = cv2.cvtColor(small, cv2.COLOR_GRAY2RGB if small.ndim == 2 else cv2.COLOR_BGR2RGB)
    canvas[0, down // 2 :, across // 2 :][:height, :width] = rgb
    return canvas


@dataclass(frozen=True)
class Refiner:
    """Works on the page at long side `side`, for the classes that are `used`.

    `ink` is a `stages.InkStage`, and `edges` an `edges.EdgeFinder`.
    """

    side: int
    used: list[bool]
    ink: Graph
    edges: Graph

    def __call__(self, pixels: Pixels, found: Detections, ink: Pixels | None = None) -> Detections:
        """A page's detections with their edges on the ink. `ink` is `ink_on(pixels)`, if the caller has it anyway."""
        used = np.array(self.used)[found[:, LABEL].astype(np.int64)]
        if not used.any():
            return found
        ink = self.ink_on(pixels) if ink is None else ink
        if ink is None:
            return found
        factors = np.divide(ink.shape[::-1], pixels.shape[1::-1], dtype=np.float32)
        result = found.copy()
        result[used] = scaled(self._on_ink(ink, scaled(found[used], factors)), 1 / factors)
        return result.compress(~repeats(result), axis=0)

    def ink_on(self, pixels: Pixels) -> Pixels | None:
        """At the working size. Ink is a difference between neighbours, so a sliver of a page gives None."""
        grey = resampled(to_grey(pixels), self.side)
        return self.ink(grey)[0] if min(grey.shape) >= 3 else None

    def _on_ink(self, ink: Pixels, found: Detections) -> Detections:
        if found[:, ANGLE].any():
            found = along_the_lines(ink, found)
        shifts = np.zeros((len(found), 4), np.float32)
        for rows, table, boxes in frames(ink, found):
            shifts[rows] = self.edges(table, boxes, found[rows, LABEL].astype(np.int64))[0] - boxes
        return moved(found, shifts)


@dataclass(frozen=True)
class Pipeline:
    """`network` is a `stages.NetworkStage`, which sees a page at long side `imgsz`, padded to a multiple of `stride`.

    `boxes` is a `stages.BoxStage`.
    """

    classes: list[str]
    task: Task
    imgsz: int
    stride: int
    network: Graph
    boxes: Graph
    refiner: Refiner | None

    def predict(self, pixels: Pixels, min_score: float = DEFAULT_MIN_SCORE, refine: bool = True) -> list[Block]:
        """A page's blocks, best first."""
        size = (pixels.shape[1], pixels.shape[0])
        found = self.find(resampled(pixels, self.imgsz), size, min_score)
        if refine and self.refiner is not None:
            found = self.refiner(pixels, found)
        return self.to_blocks(found, size)

    def find(self, small: Pixels, size: tuple[int, int], min_score: float) -> Detections:
        """The detections on a page that was shrunk to `imgsz`, in the pixels of its full width and height."""
        canvas = canvas_of(small, self.stride)
        inner, outer = np.array(small.shape[1::-1], np.int64), np.array(canvas.shape[2:0:-1], np.int64)
        factors, least = (size / inner).astype(np.float32), np.array(min_score, np.float32)
        (found,) = self.boxes(outer, (outer - inner) // 2, factors, least, *self.network(canvas))
        confident: Detections = found[found[:, SCORE] >= least]
        return confident

    def to_blocks(self, found: Detections, size: tuple[int, int]) -> list[Block]:
        """Detections as blocks, clipped to the page. An oriented one has its four corners as its polygon."""
        outlines = clip_corners(corners(found), *size).round(1)
        blocks: list[Block] = []
        for outline, score, label in zip(outlines, found[:, SCORE].tolist(), found[:, LABEL].tolist(), strict=True):
            if cv2.contourArea(outline.astype(np.float32)) >= 1:
                block = Block(
                    id=f"b{len(blocks)}",
                    label=self.classes[int(label)],
                    bbox=(*outline.min(axis=0).tolist(), *outline.max(axis=0).tolist()),
                    polygon=outline.tolist() if self.task == "obb" else None,
                    score=round(score, 4),
                )
                blocks.append(block)
        return blocks
