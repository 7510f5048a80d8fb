"""The stages of `detect.pipeline` in their one written form, torch's. They run as they are, or are traced."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dla_cli.detect import yolo
from dla_cli.detect.boxes import SCORE, SCORING_FLOOR, scaled
from dla_cli.detect.edges import EdgeFinder, ink_of
from dla_cli.detect.pipeline import Refiner
from dla_cli.detect.suppression import Distinct
from dla_cli.runtime.graphs import Graph


class NetworkStage(nn.Module):
    """From a `[1, height, width, 3]` canvas in red, green, blue of 0 to 255 to `yolo.raw_output`."""

    def __init__(self, network: yolo.Network) -> None:
        super().__init__()
        self.frozen, self.training = yolo.frozen_copy(network), False

    def train(self, mode: bool = True) -> NetworkStage:
        """Stays as it is when an exporter sets the mode, which would undo the raw output of the network's head."""
        return self

    def forward(self, canvas: Tensor) -> tuple[Tensor, ...]:
        return yolo.raw_output(self.frozen, canvas.permute(0, 3, 1, 2).float() * (1 / 255))


class BoxStage(nn.Module):
    """From `yolo.raw_output` to the distinct detections that are `yolo.at_least` a score, in the page's pixels."""

    def __init__(self, network: yolo.Network, self_nesting: Tensor, *, for_export: bool = False) -> None:
        super().__init__()
        self.decoder, self.distinct = yolo.Decoder(network), Distinct(self_nesting, for_export=for_export)

    def forward(self, size: Tensor, start: Tensor, factors: Tensor, min_score: Tensor, *raw: Tensor) -> Tensor:
        """The canvas has this `size`. The page lies on it from `start`, shrunk by `factors`. Each is x, then y."""
        # Doubtful boxes have a say in where their duplicates end up, so `min_score` moves no box.
        found: Tensor = self.distinct(self.decoder(raw, size, min_score.clamp(max=SCORING_FLOOR)))
        found = found[yolo.at_least(found[:, SCORE], min_score)]
        return scaled(torch.cat([found[:, :2] - start.float(), found[:, 2:]], dim=1), factors)


class InkStage(nn.Module):
    """`edges.ink_of`, from bytes to bytes."""

    def forward(self, grey: Tensor) -> Tensor:
        return ink_of(grey).to(torch.uint8)


def in_torch(stage: nn.Module, device: torch.device | None = None) -> Graph:
    """A stage whose weights are on `device`, as a function of arrays."""

    @torch.inference_mode()
    def run(*inputs: NDArray[Any]) -> Sequence[NDArray[Any]]:
        outputs = stage(*(torch.tensor(array, device=device) for array in inputs))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def refiner_in_torch(edges: EdgeFinder) -> Refiner:
    """For the classes that the finder uses now."""
    return Refiner(edges.side, edges.touched, in_torch(InkStage()), in_torch(edges))
