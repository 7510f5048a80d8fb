"""A trained detector in torch, and its file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from dla_cli.detect import yolo
from dla_cli.detect.edges import EdgeFinder
from dla_cli.detect.pipeline import Pipeline
from dla_cli.detect.presets import Task
from dla_cli.detect.stages import BoxStage, NetworkStage, in_torch, refiner_in_torch
from dla_cli.errors import DlaError
from dla_cli.images import Pixels
from dla_cli.page import DEFAULT_MIN_SCORE, Block
from dla_cli.runtime.graphs import Graph

_FORMAT = 1


def as_input(images: np.typing.NDArray[np.uint8], device: torch.device) -> Tensor:
    """`[batch, height, width, 3]` in blue, green, red as the network's `[batch, 3, height, width]`, channels last."""
    rgb = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGB).reshape(images.shape)
    return torch.from_numpy(rgb).to(device).permute(0, 3, 1, 2) * (1 / 255)


@dataclass
class Detector:
    """`imgsz` is the long side at which the network sees a page. `self_nesting` is as `suppression.suppress` takes it.

    `trained_on` and `validated_on` hold the fingerprints of all real pages behind the weights.
    """

    network: yolo.Network
    imgsz: int
    self_nesting: Tensor
    edges: EdgeFinder | None = None
    trained_on: frozenset[str] = frozenset()
    validated_on: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path, device: torch.device | None = None) -> Detector:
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

    @property
    def stride(self) -> int:
        """The sides of the network's input are multiples of it."""
        return int(self.network.stride.max())

    @cached_property
    def _finding(self) -> tuple[Graph, Graph]:
        network = NetworkStage(self.network).to(memory_format=torch.channels_last)
        device = next(self.network.parameters()).device
        return in_torch(network, device), in_torch(BoxStage(self.network, self.self_nesting))

    @property
    def pipeline(self) -> Pipeline:
        """The detector as it runs in torch, with its edge finder as that is now."""
        refiner = None if self.edges is None else refiner_in_torch(self.edges)
        return Pipeline(self.classes, self.task, self.imgsz, self.stride, *self._finding, refiner)

    def predict(self, pixels: Pixels, min_score: float = DEFAULT_MIN_SCORE, refine: bool = True) -> list[Block]:
        """A page's blocks, best first."""
        return self.pipeline.predict(pixels, min_score, refine)
