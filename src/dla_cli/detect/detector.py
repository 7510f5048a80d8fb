"""A trained detector: its file, and the path from a page's pixels to its blocks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from dla_cli.detect import yolo
from dla_cli.detect.boxes import LABEL, SCORE, corners, distinct, scaled
from dla_cli.detect.edges import EdgeFinder, page_ink
from dla_cli.detect.presets import Task
from dla_cli.errors import DlaError
from dla_cli.images import Pixels, fit, to_colour
from dla_cli.page import DEFAULT_MIN_SCORE, Block
from dla_cli.polygons import clip_corners

SCORING_FLOOR = 0.005
"""The `min_score` for mAP, which needs the doubtful boxes too."""

PADDING = 114
_FORMAT = 1


def as_input(images: np.typing.NDArray[np.uint8], device: torch.device) -> Tensor:
    """`[batch, height, width, 3]` in blue, green, red as the network's `[batch, 3, height, width]`, channels last."""
    rgb = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGB).reshape(images.shape)
    return torch.from_numpy(rgb).to(device).permute(0, 3, 1, 2) * (1 / 255)


@dataclass
class Detector:
    """`imgsz` is the long side at which the network sees a page. `self_nesting` is as `boxes.suppress` takes it.

    `trained_on` and `validated_on` hold the fingerprints of all real pages behind the weights.
    """

    network: yolo.Network
    imgsz: int
    self_nesting: Tensor
    edges: EdgeFinder | None = None
    trained_on: frozenset[str] = frozenset()
    validated_on: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path, device: torch.device | None = None) -> "Detector":
        """Open a file from `dla train`, or any upright or oriented detector that Ultralytics trained."""
        network, content = yolo.read_checkpoint(path)
        size = (content.get("train_args") or {}).get("imgsz") or 640
        detector = cls(network.to(device), int(np.max(size)), torch.zeros(len(network.names), dtype=torch.bool))
        if (own := content.get("dla")) is None:
            return detector
        if own["format"] > _FORMAT:
            raise DlaError("the model was made by a newer dla", "Upgrade dla.", path)
        detector.self_nesting = own["self_nesting"]
        detector.trained_on, detector.validated_on = frozenset(own["trained_on"]), frozenset(own["validated_on"])
        detector.edges = EdgeFinder.from_plain(own["edges"], detector.imgsz)
        return detector

    def to_bytes(self) -> bytes:
        """The content of a `.pt` file."""
        own: dict[str, Any] = {
            "format": _FORMAT,
            "self_nesting": self.self_nesting,
            "edges": self.edges and self.edges.to_plain(),
            "trained_on": sorted(self.trained_on),
            "validated_on": sorted(self.validated_on),
        }
        return yolo.checkpoint_bytes(self.network, self.imgsz, {"dla": own})

    @property
    def classes(self) -> list[str]:
        """Names, by class index."""
        return [str(name) for name in self.network.names.values()]

    @property
    def task(self) -> Task:
        """`obb` if its boxes are oriented."""
        return yolo.task_of(self.network)

    @cached_property
    def frozen(self) -> yolo.Network:
        """The network, as it runs."""
        return yolo.frozen_copy(self.network).to(memory_format=torch.channels_last)

    def predict(self, pixels: Pixels, min_score: float = DEFAULT_MIN_SCORE, refine: bool = True) -> list[Block]:
        """A page's blocks, best first."""
        size = (pixels.shape[1], pixels.shape[0])
        found = self.find(fit(pixels, self.imgsz), size, min_score)
        if refine and self.edges is not None and len(found):
            found = self.refined(found, page_ink(pixels, self.edges.side), size)
        return self.to_blocks(found, size)

    @torch.inference_mode()
    def find(self, small: Pixels, size: tuple[int, int], min_score: float) -> Tensor:
        """The detections on a page that was shrunk to `imgsz`, in the pixels of its full width and height."""
        height, width = small.shape[:2]
        stride = int(self.network.stride.max())
        spare_x, spare_y = -width % stride, -height % stride
        canvas = np.full((1, height + spare_y, width + spare_x, 3), PADDING, np.uint8)
        canvas[0, spare_y // 2 :, spare_x // 2 :][:height, :width] = to_colour(small)
        found = yolo.detections(self.frozen, as_input(canvas, next(self.network.parameters()).device)).cpu()
        # Doubtful boxes have a say in where their duplicates end up, so `min_score` moves no box.
        found = distinct(found[found[:, SCORE] >= min(min_score, SCORING_FLOOR)], self.self_nesting)
        found[:, :2] -= torch.tensor([spare_x // 2, spare_y // 2])
        return scaled(found[found[:, SCORE] >= min_score], torch.tensor([size[0] / width, size[1] / height]))

    @torch.inference_mode()
    def refined(self, found: Tensor, ink: Tensor, size: tuple[int, int]) -> Tensor:
        """Detections with their edges on the ink, for the classes that gain from it."""
        assert self.edges is not None
        factors = torch.tensor([ink.shape[1] / size[0], ink.shape[0] / size[1]])
        return scaled(self.edges.refine(ink, scaled(found, factors)), 1 / factors)

    def to_blocks(self, found: Tensor, size: tuple[int, int]) -> list[Block]:
        """Detections as blocks, clipped to the page. An oriented one has its four corners as its polygon."""
        outlines = clip_corners(corners(found).numpy(), *size).round(1)
        classes, oriented = self.classes, self.task == "obb"
        blocks: list[Block] = []
        for outline, score, label in zip(outlines, found[:, SCORE].tolist(), found[:, LABEL].tolist(), strict=True):
            if cv2.contourArea(outline.astype(np.float32)) >= 1:
                block = Block(
                    id=f"b{len(blocks)}",
                    label=classes[int(label)],
                    bbox=(*outline.min(axis=0).tolist(), *outline.max(axis=0).tolist()),
                    polygon=outline.tolist() if oriented else None,
                    score=round(score, 4),
                )
                blocks.append(block)
        return blocks
