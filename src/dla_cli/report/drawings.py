"""A page's blocks as SVG paths over its image, and the colours of classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from dla_cli.classes import normal
from dla_cli.metrics.matching import UNLABELLED
from dla_cli.overlay import colour_of
from dla_cli.page import Block, Page
from dla_cli.report.album import Photo

MOST_CLASSES = 24
"""A chart or a matrix of more could not be read."""

_LONG_SIDE = 1000
_MOST_CHARACTERS = 8000  # of one layer's paths: some 400 boxes
_MOST_TAGS = 8
# No red, which marks errors.
_COLOURS = (
    "#2563eb", "#e08600", "#0f9d58", "#9333ea", "#0aa2c0", "#d6409f", "#7c8b00", "#8a5a2b", "#4b5f7a", "#1e2a8a",
    "#00695c", "#b08cf0",
)  # fmt: skip


class Palette:
    """A class has one colour throughout the report, given in the order in which classes are first asked for."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        key, taken = normal(label), len(self._colours)
        if key not in self._colours:
            blue, green, red = colour_of(key, ())
            self._colours[key] = _COLOURS[taken] if taken < len(_COLOURS) else f"#{red:02x}{green:02x}{blue:02x}"
        return self._colours[key]


@dataclass(frozen=True)
class Layer:
    """Blocks of one `kind` (a CSS class), as one path for each label. `left_out` counts those that had no room."""

    kind: str
    paths: dict[str, str]
    left_out: int


@dataclass(frozen=True)
class Tag:
    """Words beside a block, whose `box` is in percent of the page."""

    kind: str
    label: str
    score: float | None
    box: list[float]


@dataclass
class Drawing:
    """A page, in units of which its long side has 1,000. Without a photo, its blocks lie on blank paper."""

    page: Page
    photo: Photo | None
    extent: tuple[float, float]
    layers: list[Layer] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)

    @classmethod
    def of(cls, page: Page, photo: Photo | None) -> Drawing:
        """With no layer yet. A page that has no size reaches as far as its blocks."""
        width = page.width or max([1, *(block.box[2] for block in page.blocks)])
        height = page.height or max([1, *(block.box[3] for block in page.blocks)])
        return cls(page.but(blocks=[]), photo, (width, height))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in the drawing's units."""
        width, height = (max(1, round(side * _LONG_SIDE / max(self.extent))) for side in self.extent)
        return width, height

    @property
    def left_out(self) -> bool:
        """Whether there were more blocks than could be drawn."""
        return any(layer.left_out for layer in self.layers)

    def draw(self, kind: str, blocks: Sequence[Block]) -> None:
        """Add a layer."""
        paths: dict[str, str] = {}
        room, drawn = _MOST_CHARACTERS, 0
        for block in blocks:
            label, path = block.label or UNLABELLED, _path(block, _LONG_SIDE / max(self.extent))
            room -= len(path) + (0 if label in paths else 60 + len(label))
            if room < 0:
                break
            paths[label], drawn = paths.get(label, "") + path, drawn + 1
        self.layers.append(Layer(kind, paths, len(blocks) - drawn))

    def mark(self, kind: str, blocks: Sequence[Block]) -> None:
        """Add a layer, and name its first blocks in words."""
        self.draw(kind, blocks)
        for block in blocks[:_MOST_TAGS]:
            box = (100 * np.divide(block.box, self.extent * 2)).clip(0, 100).round(1).tolist()
            self.tags.append(Tag(kind, block.label or UNLABELLED, block.score, box))


def labels_in(drawings: Iterable[Drawing]) -> list[str]:
    """The labels that a legend must explain."""
    return sorted({label for drawing in drawings for layer in drawing.layers for label in layer.paths})


def _path(block: Block, scale: float) -> str:
    points = np.rint(np.array(block.outline) * scale).clip(-_LONG_SIDE, 2 * _LONG_SIDE).astype(np.int32)
    if block.polygon is None:
        (left, top), (right, bottom) = points[0], points[2]
        return f"M{left} {top}H{right}V{bottom}H{left}z"
    corners = cv2.approxPolyDP(points, 1.0, True) if len(points) > 4 else points
    return "M" + " ".join(map(str, corners.ravel())) + "z"
