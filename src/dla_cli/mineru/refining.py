"""`pipeline.Refiner` as modules that can be traced. They give how far each box's four sides move.

An oriented box keeps the network's angle: measuring the skew of its lines cannot be traced.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dla_cli.detect.boxes import ANGLE, LABEL, corners, turned, upright
from dla_cli.detect.edges import EdgeFinder
from dla_cli.detect.frames import MARGIN, MENDING_ROOM
from dla_cli.runtime.tracing import scripted, traced


def summed(ink: Tensor) -> Tensor:
    """`frames.summed`, without OpenCV."""
    return functional.pad(ink.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32), (1, 0, 1, 0))


class Upright(nn.Module):
    """All boxes at once, on one table."""

    def __init__(self, edges: EdgeFinder) -> None:
        super().__init__()
        self.edges = edges

    def forward(self, ink: Tensor, detections: Tensor) -> Tensor:
        boxes = upright(detections)
        shifts: Tensor = self.edges(summed(ink), boxes, detections[:, LABEL].long()) - boxes
        return shifts


def oriented(edges: EdgeFinder) -> nn.Module:
    """Box by box, each cut out and turned upright. The loop is compiled, as a trace would fix its length."""
    example = torch.zeros(90, 80), torch.tensor([[40.0, 45, 30, 20, 0.1, 1, 0]])
    return scripted(_EachBox(traced(_OneBox(edges), *example)))


class _EachBox(nn.Module):
    def __init__(self, one: nn.Module) -> None:
        super().__init__()
        self.one = one

    def forward(self, ink: Tensor, detections: Tensor) -> Tensor:
        shifts, marks = torch.zeros(0, 4), ink.float()
        for index in range(detections.shape[0]):
            shifts = torch.cat([shifts, self.one(marks, detections[index].unsqueeze(0))])
        return shifts


class _OneBox(nn.Module):
    def __init__(self, edges: EdgeFinder) -> None:
        super().__init__()
        self.edges = edges

    def forward(self, ink: Tensor, detection: Tensor) -> Tensor:
        """The crop of `frames.frames`, without OpenCV."""
        size, angle = detection[0, 2:4], detection[0, ANGLE]
        margins = (size * MENDING_ROOM).long() * torch.tensor([1, 0]) + MARGIN
        lengths = size.long() + 2 * margins
        across, down = (torch.arange(lengths[axis]).float() + (0.5 - margins[axis]) for axis in (0, 1))  # type: ignore[call-overload]
        along_top = corners(detection)[0, 0] + turned(torch.stack([across, 0 * across], dim=1), angle)
        along_side = turned(torch.stack([0 * down, down], dim=1), angle)
        # Ink has a blank rim, so what lies off the page may be read from there.
        x, y = (
            (along_top[None, :, axis] + along_side[:, None, axis]).long().clamp(0, ink.shape[1 - axis] - 1)
            for axis in (0, 1)
        )
        crop = ink.flatten()[y * ink.shape[1] + x]
        box = torch.cat([margins.float(), size + margins])[None]
        shifts: Tensor = self.edges(summed(crop), box, detection[:, LABEL].long()) - box
        return shifts
