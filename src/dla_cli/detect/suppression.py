"""The suppression of duplicates among `detect.boxes`, in operations that export to ONNX."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dla_cli.detect.boxes import ANGLE, LABEL, SCORE, level
from dla_cli.runtime.tracing import scripted, traced

_SAME_REGION = 0.7  # IoU above which two boxes are one region, whatever their classes
_SAME_CLASS = 0.5  # the same for boxes of one class
_CONTAINED = 0.8  # share of the smaller of two boxes that lies in the larger
_ROUNDS = 4  # a box that only a suppressed box suppresses comes back; chains longer than this are not followed
_AT_ONCE = 600


def overlaps(detections: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and shared area over the smaller area, of every pair.

    Each pair is taken as parallel to its first box: exact for upright boxes, and close for duplicates.
    """
    x, y, width, height, angle = (detections[:, column] for column in range(SCORE))
    # Each axis has its own `[n, n]`: ONNX Runtime is several times slower on `[n, n, 2]`, and with `where`.
    right, down, cos, sin = x[None] - x[:, None], y[None] - y[:, None], angle.cos()[:, None], angle.sin()[:, None]
    crossed = (cos * cos.T + sin * sin.T).abs() < math.sqrt(0.5)
    swap = crossed.to(x.dtype) * (height - width)
    along = _shared_length(width[:, None], width + swap, right * cos + down * sin)
    shared = along * _shared_length(height[:, None], height - swap, down * cos - right * sin)
    area = (width * height).clamp(min=1e-6)
    return shared / (area[:, None] + area[None] - shared), shared / torch.minimum(area[:, None], area[None])


def _shared_length(own: Tensor, other: Tensor, offset: Tensor) -> Tensor:
    """Of two spans on a line, from their lengths and the distance between their middles."""
    return torch.minimum(torch.minimum(own, other), (own + other) * 0.5 - offset.abs()).relu()


def nested(detections: Tensor) -> Tensor:
    """`[n, n]`: whether one of two boxes of the same class lies in the other."""
    return (overlaps(detections)[1] > _CONTAINED) & (detections[:, None, LABEL] == detections[None, :, LABEL])


def suppress(detections: Tensor, self_nesting: Tensor) -> Tensor:
    """Merge duplicates among detections sorted by falling score; those merged away get score 0.

    One region keeps one label. A box inside one of another class stays, and so does one inside its own class
    where `self_nesting[class]` says that the user's labels do that. Each survivor moves to its duplicates' mean.
    """
    iou, contained = overlaps(detections)
    label, score = detections[:, LABEL], detections[:, SCORE]
    same = label[:, None] == label[None]
    swallowed = (contained > _CONTAINED) & ~self_nesting[label.long()][:, None]
    rank = torch.arange(detections.shape[0])
    beats = ((iou > _SAME_REGION) | (same & ((iou > _SAME_CLASS) | swallowed))) & (rank[:, None] < rank[None])
    wins, kept = beats.to(score.dtype), torch.ones_like(score)
    for _ in range(_ROUNDS):
        kept = (kept @ wins == 0).to(score.dtype)
    parallel = (detections[:, None, ANGLE] - detections[None, :, ANGLE]).abs() < math.pi / 8
    votes = ((iou > _SAME_REGION) & same & parallel).to(score.dtype) * score[None] ** 2
    merged = votes @ detections[:, :SCORE] / votes.sum(dim=1, keepdim=True).clamp(min=1e-12)
    return torch.cat([merged, (score * kept)[:, None], label[:, None]], dim=1)


class Distinct(nn.Module):
    """The survivors of `suppress`, best first. Candidates go through it in batches, so a page may have any number."""

    def __init__(self, self_nesting: Tensor, *, for_export: bool = False) -> None:
        super().__init__()
        self.batches: nn.Module = _Batches(_Survivors(self_nesting))
        if for_export:  # the loop is compiled, as a trace would fix its length
            self.batches = scripted(_Batches(traced(_Survivors(self_nesting), torch.eye(3, 7))))

    def forward(self, detections: Tensor) -> Tensor:
        kept: Tensor = self.batches(level(detections[detections[:, SCORE].argsort(descending=True, stable=True)]))
        return kept.reshape(-1, LABEL + 1)  # the exporter forgets a shape in a loop


class _Survivors(nn.Module):
    def __init__(self, self_nesting: Tensor) -> None:
        super().__init__()
        self.self_nesting = self_nesting

    def forward(self, ranked: Tensor) -> Tensor:
        merged = suppress(ranked, self.self_nesting)
        return merged[merged[:, SCORE] > 0]


class _Batches(nn.Module):
    def __init__(self, survivors: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.survivors, self.size = survivors, _AT_ONCE

    def forward(self, ranked: Tensor) -> Tensor:
        kept = ranked[:0]
        for index in range((ranked.shape[0] + self.size - 1) // self.size):
            kept = self.survivors(torch.cat([kept, ranked[index * self.size : (index + 1) * self.size]]))
        return kept
