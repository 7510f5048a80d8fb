"""Labelled pages as training reads them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dla_cli.classes import normal
from dla_cli.detect.boxes import level
from dla_cli.detect.presets import Task
from dla_cli.detect.resampling import resampled
from dla_cli.images import Pixels, read_image
from dla_cli.page import Page

Outline = NDArray[np.float32]

_CACHE_BYTES = 2 << 30


@dataclass(frozen=True, eq=False)
class Sample:
    """A labelled page and the file with its pixels. It holds no `Block`s, as a stage may have 100,000 pages."""

    image: Path
    size: tuple[int, int]
    labels: tuple[str, ...]
    hulls: tuple[Outline, ...]

    @classmethod
    def of(cls, page: Page, image: Path) -> Sample:
        """From the blocks that have a label."""
        blocks = [block for block in page.blocks if block.label is not None]
        hulls = (cv2.convexHull(np.array(block.outline, np.float32))[:, 0].astype(np.float32) for block in blocks)
        return cls(image, page.size, tuple(normal(str(block.label)) for block in blocks), tuple(hulls))

    def truth(self, classes: Sequence[str], task: Task) -> Tensor:
        """The labels as detections."""
        index = class_index(classes)
        rows = [(*rectangle(hull, task), 1, index[label]) for label, hull in zip(self.labels, self.hulls, strict=True)]
        return level(torch.tensor(rows, dtype=torch.float32).reshape(-1, 7))


def class_index(classes: Sequence[str]) -> dict[str, int]:
    """By the spelling that `Sample.labels` has."""
    return {normal(name): index for index, name in enumerate(classes)}


def rectangle(outline: Outline, task: Task) -> tuple[float, float, float, float, float]:
    """Centre, size and angle of the smallest upright or oriented box round an outline."""
    if task == "obb":
        (x, y), (width, height), degrees = cv2.minAreaRect(outline)
        return x, y, width, height, float(np.radians(degrees))
    (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0.0


class SmallPages:
    """Pages at the network's size, shrunk as prediction shrinks them. Each is decoded once, while memory lasts."""

    def __init__(self, imgsz: int) -> None:
        self.imgsz = imgsz
        self._kept: dict[Path, Pixels] = {}
        self._bytes = 0

    def __call__(self, image: Path, decoded: Pixels | None = None) -> Pixels:
        """`decoded` is the full page, if the caller has it anyway."""
        small = self._kept.get(image)
        if small is None:
            small = resampled(read_image(image) if decoded is None else decoded, self.imgsz)
            if self._bytes < _CACHE_BYTES:
                self._kept[image] = small
                self._bytes += small.nbytes
        return small

    def forget(self, images: Iterable[Path]) -> None:
        """Make room for other pages."""
        self._bytes -= sum(self._kept.pop(image).nbytes for image in images if image in self._kept)
