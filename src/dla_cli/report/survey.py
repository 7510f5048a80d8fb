"""The synthesis paper's diagnostics of a set of pages: where blocks lie, how large they are, and how dense."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from dla_cli.geometry import Floats, Indices, boxes_of
from dla_cli.metrics.matching import UNLABELLED
from dla_cli.page import Page

_GRID = 1000


@dataclass(frozen=True)
class Survey:
    """Of the pages that have a size and labelled blocks, be it none. Lengths and areas are shares of the page.

    For each block, `boxes` has its upright box and `labels` its index in `classes`. For each page, `blocks` has their
    number and `cover` the area under at least one.
    """

    classes: list[str]
    labels: Indices
    boxes: Floats
    blocks: Floats
    cover: Floats

    @property
    def centres(self) -> Floats:
        """`[n, 2]`: x and y."""
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sizes(self) -> Floats:
        """`[n, 2]`: width and height."""
        return self.boxes[:, 2:] - self.boxes[:, :2]


def survey(pages: Iterable[Page]) -> Survey:
    """Measure a stream of pages, keeping none of them."""
    classes: dict[str, int] = {}
    labels: list[int] = []
    boxes, blocks, cover = [np.empty((0, 4))], [], []
    for page in pages:
        if page.width is None or page.height is None or (page.labels == "none" and not page.blocks):
            continue
        size = np.array([page.width, page.height], dtype=np.float64)
        boxes.append((boxes_of(page.blocks) / np.tile(size, 2)).clip(0, 1))
        labels += (classes.setdefault(block.label or UNLABELLED, len(classes)) for block in page.blocks)
        blocks.append(len(page.blocks))
        cover.append(_cover(page, boxes[-1], size))
    return Survey(list(classes), np.array(labels, np.intp), np.concatenate(boxes), np.array(blocks), np.array(cover))


def _cover(page: Page, boxes: Floats, size: Floats) -> float:
    """Counted on a grid, so that nested blocks count once and a turned one by its outline."""
    grid = np.zeros((_GRID, _GRID), np.uint8)
    for block, (left, top, right, bottom) in zip(page.blocks, np.rint(boxes * _GRID).astype(int).tolist(), strict=True):
        if block.polygon is None:
            grid[top:bottom, left:right] = 1
        else:
            points = (np.array(block.polygon) * (_GRID / size)).clip(-_GRID, 2 * _GRID)
            cv2.fillPoly(grid, [points.astype(np.int32)], (1,))
    return np.count_nonzero(grid) / grid.size
