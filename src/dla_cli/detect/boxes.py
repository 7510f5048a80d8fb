"""Detections, and the suppression of duplicates, in operations that export to ONNX.

Detections are `[n, 7]`: centre x and y, width, height, angle, score, class index. The angle is in radians, clockwise
on the page, and 0 for an upright box.
"""

import math

import torch
from torch import Tensor

ANGLE, SCORE, LABEL = 4, 5, 6

_SAME_REGION = 0.7  # IoU above which two boxes are one region, whatever their classes
_SAME_CLASS = 0.5  # the same for boxes of one class
_CONTAINED = 0.8  # share of the smaller of two boxes that lies in the larger
_ROUNDS = 4  # a box that only a suppressed box suppresses comes back; chains longer than this are not followed
_AT_ONCE = 600


def level(detections: Tensor) -> Tensor:
    """The same rectangles with angles within 45 degrees of upright."""
    turns = torch.round(detections[:, ANGLE : ANGLE + 1] / (math.pi / 2))
    sides = torch.where(turns % 2 == 0, detections[:, 2:4], detections[:, [3, 2]])
    angle = detections[:, ANGLE : ANGLE + 1] - turns * (math.pi / 2)
    return torch.cat([detections[:, :2], sides, angle, detections[:, SCORE:]], dim=1)


def scaled(detections: Tensor, factors: Tensor) -> Tensor:
    """Detections on a resized page. The x and y `factors` may differ only by rounding if boxes are tilted."""
    return torch.cat([detections[:, :2] * factors, detections[:, 2:4] * factors, detections[:, ANGLE:]], dim=1)


def corners(detections: Tensor) -> Tensor:
    """`[n, 4, 2]`, clockwise from the top left of a levelled box."""
    signs = torch.tensor([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], dtype=detections.dtype)
    return detections[:, None, :2] + turned(signs * detections[:, None, 2:4], detections[:, None, ANGLE])


def turned(points: Tensor, angle: Tensor) -> Tensor:
    """`[..., 2]` points turned clockwise about the origin."""
    x, y, cos, sin = points[..., 0], points[..., 1], angle.cos(), angle.sin()
    return torch.stack([x * cos - y * sin, x * sin + y * cos], dim=-1)


def overlaps(detections: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and shared area over the smaller area, of every pair.

    Each pair is taken as parallel to its first box: exact for upright boxes, and close for duplicates.
    """
    centre, size, angle = detections[:, :2], detections[:, 2:4], detections[:, ANGLE]
    offset = turned(centre[None] - centre[:, None], -angle[:, None])
    crossed = (angle[None] - angle[:, None]).cos().abs() < math.sqrt(0.5)
    own, other = size[:, None] / 2, torch.where(crossed[..., None], size[None, :, [1, 0]], size[None]) / 2
    sides = (torch.minimum(own, offset + other) - torch.maximum(-own, offset - other)).clamp(min=0)
    shared, area = sides[..., 0] * sides[..., 1], (size[:, 0] * size[:, 1]).clamp(min=1e-6)
    return shared / (area[:, None] + area[None] - shared), shared / torch.minimum(area[:, None], area[None])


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


def distinct(detections: Tensor, self_nesting: Tensor, limit: int | None = None) -> Tensor:
    """The survivors of `suppress`, best first. Candidates go through it in rounds, so a page may have any number.

    A trace needs a fixed number of rounds: with `limit`, there are enough for that many of the best candidates.
    """
    ranked = level(detections[detections[:, SCORE].argsort(descending=True, stable=True)])
    kept = ranked[:0]
    for start in range(0, limit or len(ranked), _AT_ONCE):
        part = ranked[start : start + _AT_ONCE]
        both = torch.cat([kept, part])
        kept = torch.where(part[:, SCORE].sum() > 0, suppress(both, self_nesting), both)  # spare rounds change nothing
        kept = kept[kept[:, SCORE] > 0]
    return kept
