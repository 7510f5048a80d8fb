"""Edge refinement: the network finds regions at low resolution, and the ink gives their exact edges.

For each side of a box, the ink is counted in one-pixel strips parallel to it. A small network, fitted to the user's
labels, reads that profile and says where they would have drawn the edge. All of this is traced to ONNX,
for `predict` and for MinerU, so it must work for any size of page and any number of boxes.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from dla_cli.detect.frames import REACH
from dla_cli.detect.mending import mended

MAX_SIDE = 2048
OUTWARD = torch.tensor([-1.0, -1.0, 1.0, 1.0])
_WIDTH = 16
_PASSES = 2  # the second one counts ink between the other edges as the first one left them


def ink_of(grey: Tensor) -> Tensor:
    """Where a `[height, width]` page of 0 to 255 has print, as booleans.

    Print is a sharp change of tone, measured against the page's own contrast. So the paper's tint, shadows, and
    whether the print is darker or lighter make no difference.
    """
    change = torch.maximum(_apart(grey[1:-1, 2:], grey[1:-1, :-2]), _apart(grey[2:, 1:-1], grey[:-2, 1:-1]))
    sample = change[::5, ::5].float()
    contrast = (sample**3).sum() / (sample**2).sum().clamp(min=1)
    return functional.pad(change > (0.3 * contrast).clamp(min=14).to(change.dtype), (1, 1, 1, 1))


def _apart(first: Tensor, second: Tensor) -> Tensor:
    """The absolute difference, also of bytes, which are the fastest type for a whole page."""
    return torch.maximum(first, second) - torch.minimum(first, second)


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


class EdgeFinder(nn.Module):
    """Works on the page at long side `side`, for a detector that sees it at `imgsz`, on the classes that are `used`.

    The classes that it `mends` are first widened to the ends of their lines, used or not.
    """

    used: Tensor
    mends: Tensor

    def __init__(self, classes: int, side: int, imgsz: int) -> None:
        super().__init__()
        self.side, self.network_pixel = side, side / imgsz
        self.register_buffer("used", torch.ones(classes, dtype=torch.bool))
        self.register_buffer("mends", torch.zeros(classes, dtype=torch.bool))
        self.kinds = nn.Embedding(4 * classes, _WIDTH)
        self.sizes = nn.Linear(2, _WIDTH)
        self.first = nn.Conv1d(4, _WIDTH, 5, padding=2)
        self.layers = nn.ModuleList(nn.Conv1d(_WIDTH, _WIDTH, 5, padding=2 * gap, dilation=gap) for gap in (1, 3, 9))
        self.last = nn.Conv1d(_WIDTH, 1, 1)
        nn.init.normal_(self.kinds.weight, std=0.1)

    @property
    def touched(self) -> list[bool]:
        """For each class, whether its boxes can move."""
        return (self.used | self.mends).tolist()

    def to_plain(self) -> dict[str, Any]:
        """As tensors and numbers, which load without running code."""
        return {"side": self.side, "weights": self.state_dict()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any] | None, imgsz: int) -> EdgeFinder | None:
        """The reverse of `to_plain`; None stays None."""
        if plain is None:
            return None
        finder = cls(len(plain["weights"]["used"]), plain["side"], imgsz).requires_grad_(False)
        finder.load_state_dict({"mends": finder.mends} | plain["weights"])  # a stored model may have no `mends`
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

    def widened(self, table: Tensor, boxes: Tensor) -> Tensor:
        """`mending.mended`, for the sides that miss by more than the finder can tell from its profiles."""
        return mended(table, boxes, 2 * self.expected_error(boxes), self.side)

    def forward(self, table: Tensor, found: Tensor, labels: Tensor) -> Tensor:
        """Refine upright `[n, 4]` boxes on a summed-area table. Each edge goes to the median of its odds."""
        boxes = guess = found
        if self.mends.any():  # fixed when it is traced
            boxes = guess = torch.where(self.mends[labels][:, None], self.widened(table, found), found)
        for _ in range(_PASSES):
            chance = self.log_odds(profiles(table, guess, boxes), guess, labels).softmax(dim=2)
            below = chance.cumsum(dim=2) - chance
            median = ((0.5 - below) / chance.clamp(min=1e-9)).clamp(0, 1).sum(dim=2)
            boxes = guess.round() + OUTWARD * (median - REACH)
        size, before = boxes[:, 2:] - boxes[:, :2], guess[:, 2:] - guess[:, :2]
        sound = self.used[labels][:, None] & (size > 0.3 * before)
        return torch.where(torch.cat([sound, sound], dim=1), boxes, guess)
