"""Edge refinement: the network finds regions at low resolution, and the ink gives their exact edges.

For each side of a box, the ink is counted in one-pixel strips parallel to it. A small network, fitted to the user's
labels, reads that profile and says where they would have drawn the edge. Everything for upright boxes exports to
ONNX; an oriented box is first cut out and turned upright, and then takes the same path.
"""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dla_cli.detect.boxes import ANGLE, LABEL, corners, turned
from dla_cli.images import Pixels, fit, to_grey
from dla_cli.skew import measure_skew

MAX_SIDE = 2048
REACH = 48
"""How far an edge can move, in pixels of the page at its working size."""

OUTWARD = torch.tensor([-1.0, -1.0, 1.0, 1.0])
_WIDTH = 16
_SHORTEST_LINE, _LINE_MARGIN = 0.06, 12  # a share of the page, below which a box keeps its angle; pixels
_PASSES = 2  # the second one counts ink between the other edges as the first one left them


def ink_of(grey: Tensor) -> Tensor:
    """Where a `[height, width]` page of 0 to 255 has print, as booleans.

    Print is a sharp change of tone, measured against the page's own contrast. So the paper's tint, shadows, and
    whether the print is darker or lighter make no difference.
    """
    across = (grey[1:-1, 2:] - grey[1:-1, :-2]).abs()
    down = (grey[2:, 1:-1] - grey[:-2, 1:-1]).abs()
    change = torch.maximum(across, down)
    sample = change[::5, ::5].float()
    contrast = (sample**3).sum() / (sample**2).sum().clamp(min=1)
    return functional.pad(change > (0.3 * contrast).clamp(min=14).to(change.dtype), (1, 1, 1, 1))


def page_ink(pixels: Pixels, side: int) -> Tensor:
    """`ink_of` a page resized to a long side."""
    return ink_of(torch.from_numpy(fit(to_grey(pixels), side).astype(np.int16)))


def summed(ink: Tensor) -> Tensor:
    """The summed-area table: entry `[y, x]` counts the ink above `y` and left of `x`."""
    return functional.pad(ink.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32), (1, 0, 1, 0))


def profiles(table: Tensor, boxes: Tensor, spans: Tensor) -> Tensor:
    """`[n, 4, 2 * REACH]`: the ink in the strips round each side of `[n, 4]` boxes, from the inside out.

    The strips are as long as the sides of the boxes `spans`. Both are rounded to whole pixels.
    """
    height, stride = table.shape[0] - 1, table.shape[1]
    cuts = boxes.round().long()[:, :, None] + OUTWARD.long()[:, None] * torch.arange(-REACH, REACH + 1)
    xs, ys = cuts[:, 0::2].clamp(0, stride - 1), cuts[:, 1::2].clamp(0, height) * stride
    ends = spans.round().long()[:, :, None]
    left, right = ends[:, 0::2].clamp(0, stride - 1).chunk(2, dim=1)
    top, bottom = (ends[:, 1::2].clamp(0, height) * stride).chunk(2, dim=1)
    flat = table.reshape(-1)
    totals = torch.stack([flat[bottom + xs] - flat[top + xs], flat[ys + right] - flat[ys + left]], dim=2).flatten(1, 2)
    return (totals[..., 1:] - totals[..., :-1]).abs().float()


def frames(ink: Tensor, detections: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Detections as upright boxes on a table: which rows, the table, and their left, top, right and bottom on it."""
    if not detections[:, ANGLE].any():
        yield slice(None), summed(ink), upright(detections)
        return
    margin = 2 * REACH
    for index, detection in enumerate(detections):
        box = torch.cat([torch.zeros(2), detection[2:4]])[None] + margin
        yield slice(index, index + 1), summed(torch.from_numpy(_cut_out(ink, detection, margin))), box


def _cut_out(ink: Tensor, detection: Tensor, margin: int) -> Pixels:
    """One detection's ink, turned upright."""
    axes = turned(torch.eye(2), detection[ANGLE]).T
    # From the crop to the page; OpenCV counts from the first pixel's centre.
    start = corners(detection[None])[0, 0] + turned(torch.full((2,), 0.5 - margin), detection[ANGLE]) - 0.5
    matrix = torch.cat([axes, start[:, None]], dim=1).numpy()
    size = (int(detection[2]) + 2 * margin, int(detection[3]) + 2 * margin)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(ink.numpy().view(np.uint8), matrix, size, flags=flags), np.uint8)


def along_the_lines(ink: Tensor, detections: Tensor) -> Tensor:
    """Oriented detections turned to follow their lines of print.

    A tall box turns only in part: under perspective its long sides are not square to its lines.
    """
    result = detections.clone()
    for detection in result:
        width, height = detection[2:4].tolist()
        if width > _SHORTEST_LINE * max(ink.shape):
            skew = measure_skew(_cut_out(ink, detection, _LINE_MARGIN), strips=1)
            detection[ANGLE] += math.radians(skew) * min(1.0, width / max(height, 1.0))
    return result


def upright(detections: Tensor) -> Tensor:
    """Left, top, right and bottom, as if the angles were 0."""
    return torch.cat([detections[:, :2] - detections[:, 2:4] / 2, detections[:, :2] + detections[:, 2:4] / 2], dim=1)


def moved(detections: Tensor, shifts: Tensor) -> Tensor:
    """Detections whose left, top, right and bottom have moved by `[n, 4]`, each in its own frame."""
    centre = detections[:, :2] + turned((shifts[:, :2] + shifts[:, 2:]) / 2, detections[:, ANGLE])
    return torch.cat([centre, detections[:, 2:4] + shifts[:, 2:] - shifts[:, :2], detections[:, ANGLE:]], dim=1)


class EdgeFinder(nn.Module):
    """Works on the page at long side `side`, for a detector that sees it at `imgsz`, on the classes that are `used`."""

    used: Tensor

    def __init__(self, classes: int, side: int, imgsz: int) -> None:
        super().__init__()
        self.side, self.network_pixel = side, side / imgsz
        self.register_buffer("used", torch.ones(classes, dtype=torch.bool))
        self.kinds = nn.Embedding(4 * classes, _WIDTH)
        self.sizes = nn.Linear(2, _WIDTH)
        self.first = nn.Conv1d(4, _WIDTH, 5, padding=2)
        self.layers = nn.ModuleList(nn.Conv1d(_WIDTH, _WIDTH, 5, padding=2 * gap, dilation=gap) for gap in (1, 3, 9))
        self.last = nn.Conv1d(_WIDTH, 1, 1)
        nn.init.normal_(self.kinds.weight, std=0.1)

    def to_plain(self) -> dict[str, Any]:
        """As tensors and numbers, which load without running code."""
        return {"side": self.side, "weights": self.state_dict()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any] | None, imgsz: int) -> "EdgeFinder | None":
        """The reverse of `to_plain`; None stays None."""
        if plain is None:
            return None
        finder = cls(len(plain["weights"]["used"]), plain["side"], imgsz).requires_grad_(False)
        finder.load_state_dict(plain["weights"])
        return finder

    def expected_error(self, boxes: Tensor) -> Tensor:
        """`[n, 4]`: how far the detector usually misses each side. Large boxes come from its coarse levels."""
        size = boxes[:, 2:] - boxes[:, :2]
        return (0.6 * self.network_pixel + 0.006 * size).repeat(1, 2)

    def log_odds(self, counts: Tensor, boxes: Tensor, labels: Tensor) -> Tensor:
        """`[n, 4, 2 * REACH]`: for each strip of `profiles`, how likely it is to hold the true edge."""
        size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1)
        depth, length = size.repeat(1, 2), size[:, [1, 0, 1, 0]]
        counts = counts.flatten(0, 1)
        share = counts / length.reshape(-1, 1)
        features = torch.stack([counts.clamp(max=1), counts.clamp(max=8) / 8, counts.log1p() / 4, 2 * share], dim=1)
        kind = self.kinds(4 * labels[:, None] + torch.arange(4))
        context = kind + self.sizes((torch.stack([depth, length], dim=2) / self.side).log() / 2 + 1)
        hidden = (self.first(features) + context.flatten(0, 1)[..., None]).relu()
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        distance = torch.arange(2 * REACH) + 0.5 - REACH - ((boxes - boxes.round()) * OUTWARD)[..., None]
        prior = -2 * ((distance / self.expected_error(boxes)[..., None]) ** 2 / 3).log1p()  # Student's t, 3 degrees
        odds: Tensor = self.last(hidden).reshape(-1, 4, 2 * REACH) + prior
        return odds

    def forward(self, table: Tensor, guess: Tensor, labels: Tensor) -> Tensor:
        """Refine upright `[n, 4]` boxes on a `summed` table. Each edge goes to the median of its odds."""
        boxes = guess
        for _ in range(_PASSES):
            chance = self.log_odds(profiles(table, guess, boxes), guess, labels).softmax(dim=2)
            below = chance.cumsum(dim=2) - chance
            median = ((0.5 - below) / chance.clamp(min=1e-9)).clamp(0, 1).sum(dim=2)
            boxes = guess.round() + OUTWARD * (median - REACH)
        size, before = boxes[:, 2:] - boxes[:, :2], guess[:, 2:] - guess[:, :2]
        sound = self.used[labels][:, None] & (size > 0.3 * before)
        return torch.where(torch.cat([sound, sound], dim=1), boxes, guess)

    def refine(self, ink: Tensor, detections: Tensor) -> Tensor:
        """Refine detections of any angle, given in the pixels of `page_ink`."""
        if detections[:, ANGLE].any():
            used = self.used[detections[:, LABEL].long()]
            detections = torch.where(used[:, None], along_the_lines(ink, detections), detections)
        shifts = torch.zeros(len(detections), 4)
        for rows, table, boxes in frames(ink, detections):
            shifts[rows] = self(table, boxes, detections[rows, LABEL].long()) - boxes
        return moved(detections, shifts)
