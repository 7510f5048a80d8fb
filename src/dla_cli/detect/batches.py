"""Training batches: page-shaped canvases with randomly varied pages on them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from dla_cli.detect.boxes import level
from dla_cli.detect.pipeline import PADDING
from dla_cli.detect.presets import Task, Variation
from dla_cli.detect.samples import Outline, Sample, SmallPages, class_index, rectangle
from dla_cli.images import Pixels, to_colour
from dla_cli.learning.learner import Batch

_AS_IS = 0.3  # share of images neither zoomed nor toned: zooming blurs, and prediction sees sharp pages
_MIN_VISIBLE = 0.15  # share of a cut block that must remain for it to keep its label
_MIN_SIDE = 2.0  # the oriented loss drops thinner boxes, so rules and hairlines are widened to this


@dataclass(frozen=True)
class Pool:
    """Pages that together make up `share` of a stage's draws."""

    samples: Sequence[Sample]
    share: float = 1.0


def draw_pages(pools: Sequence[Pool], batch: int, random: np.random.Generator) -> Iterator[list[Sample]]:
    """Endless batches, each all portrait or all landscape. A pool's pages all come once before any comes again."""
    decks: list[list[int]] = [[] for _ in pools]
    waiting: dict[bool, list[Sample]] = {}
    shares = np.array([pool.share for pool in pools])
    while True:
        index = random.choice(len(pools), p=shares / shares.sum())
        decks[index] = decks[index] or random.permutation(len(pools[index].samples)).tolist()
        sample = pools[index].samples[decks[index].pop()]
        waiting.setdefault(_is_landscape(sample), []).append(sample)
        if len(waiting[_is_landscape(sample)]) == batch:
            yield waiting.pop(_is_landscape(sample))


def _is_landscape(sample: Sample) -> bool:
    return sample.size[0] > sample.size[1]


class Painter:
    """Turns drawn pages into a batch. It may be called from several threads."""

    def __init__(self, pools: Sequence[Pool], classes: Sequence[str], task: Task, small: SmallPages, stride: int):
        self._index, self._task, self._small = class_index(classes), task, small
        # Two shapes only: batches sorted by exact shape would each be one book, and skew the batch norms.
        self._canvas: dict[bool, tuple[int, int]] = {}
        for landscape in (False, True):
            sizes = [sample.size for pool in pools for sample in pool.samples if _is_landscape(sample) == landscape]
            aspect = float(np.median([min(size) / max(size) for size in sizes] or [1]))
            short = max(2, math.ceil(aspect * small.imgsz / stride - 0.25)) * stride
            self._canvas[landscape] = (small.imgsz, short) if landscape else (short, small.imgsz)

    def __call__(self, samples: Sequence[Sample], variation: Variation, random: np.random.Generator) -> Batch:
        """One image for each page, and targets as `yolo.Loss` takes them. A mosaic's other pages are the batch's."""
        width, height = self._canvas[_is_landscape(samples[0])]
        images = np.full((len(samples), height, width, 3), PADDING, np.uint8)
        rows = []
        for number, (sample, image) in enumerate(zip(samples, images, strict=True)):
            pages = [sample]
            if random.random() < variation.mosaic:
                pages = [samples[index] for index in random.permutation([number, *random.choice(len(samples), 3)])]
            for label, outline in self._paint(image, pages, variation, random):
                x, y, across, down, angle = rectangle(outline, self._task)
                rows.append((x, y, max(across, _MIN_SIDE), max(down, _MIN_SIDE), angle, number, self._index[label]))
        table = level(torch.tensor(rows, dtype=torch.float32).reshape(-1, 7))
        table[:, :4] /= torch.tensor([width, height, width, height])
        return Batch(images, table[:, [5, 6, 0, 1, 2, 3, 4]])

    def _paint(
        self, canvas: Pixels, pages: Sequence[Sample], variation: Variation, random: np.random.Generator
    ) -> Iterator[tuple[str, Outline]]:
        """One page in the middle, or four that meet at a point. Yields what can be seen of their labels."""
        extent = np.array(canvas.shape[1::-1], np.float64)
        zoom = 1 + variation.scale * random.uniform(-1, 1)
        point = extent * (0.5 + random.uniform(-1, 1, 2) * (variation.shift if len(pages) == 1 else 0.4))
        anchors = [(0.5, 0.5)] if len(pages) == 1 else [(1, 1), (0, 1), (1, 0), (0, 0)]
        as_is = random.random() < _AS_IS and variation.scale > 0
        for page, anchor in zip(pages, anchors, strict=True):
            pixels = to_colour(self._small(page.image))
            size = np.array(pixels.shape[1::-1], np.float64)
            if not as_is:
                pixels, size = _toned(pixels, variation.tone, random), size * zoom * min(extent / size)
            corner, flip = np.rint(point - size * anchor), random.random() < variation.flip
            _paste(canvas, pixels, corner, size, flip)
            factors = size / page.size * (-1 if flip else 1, 1)
            start = corner + (size[0] * flip, 0)  # noqa: RUF005
            for label, hull in zip(page.labels, page.hulls, strict=True):
                if (outline := _visible((hull * factors + start).astype(np.float32), extent)) is not None:
                    yield label, outline


def _toned(pixels: Pixels, strength: float, random: np.random.Generator) -> Pixels:
    """Lighter or darker print, on darker and slightly tinted paper."""
    levels = (np.arange(256) / 255) ** np.exp(2 * strength * random.uniform(-1, 1))
    black, white = strength * random.random(), 1 - strength * random.random() * random.uniform(0.6, 1, 3)
    table = np.rint(255 * (black + levels[:, None] * (white - black))).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table[None]), np.uint8)


def _paste(canvas: Pixels, pixels: Pixels, corner: NDArray[np.float64], size: NDArray[np.float64], flip: bool) -> None:
    left, top = corner.clip(min=0).astype(int)
    right, bottom = np.minimum(np.rint(corner + size), canvas.shape[1::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    factors = size / pixels.shape[1::-1] * (-1 if flip else 1, 1)
    x, y = corner - (left - size[0] * flip, top) + factors / 2 - 0.5  # OpenCV counts from the first pixel's centre
    matrix = np.array([[factors[0], 0, x], [0, factors[1], y]])
    window = (right - left, bottom - top)
    canvas[top:bottom, left:right] = cv2.warpAffine(pixels, matrix, window, borderMode=cv2.BORDER_REPLICATE)


def _visible(hull: Outline, extent: NDArray[np.float64]) -> Outline | None:
    low, high = hull.min(axis=0), hull.max(axis=0)
    if (low >= 0).all() and (high <= extent).all():
        return hull
    if (high <= 0).any() or (low >= extent).any() or len(hull) < 3:
        return None
    frame = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * extent).astype(np.float32)
    area, inside = cv2.intersectConvexConvex(hull, frame)
    return np.asarray(inside[:, 0], np.float32) if area > max(4, _MIN_VISIBLE * cv2.contourArea(hull)) else None
