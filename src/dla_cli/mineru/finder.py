"""`Detector.predict` as one module that can be traced, with MinerU's ids and scores."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from dla_cli.detect import yolo
from dla_cli.detect.boxes import LABEL, SCORE, corners, distinct, scaled
from dla_cli.detect.detector import PADDING, SCORING_FLOOR, Detector
from dla_cli.detect.edges import ink_of, moved
from dla_cli.mineru import refining
from dla_cli.mineru.mapping import Target
from dla_cli.mineru.relabelling import spare_the_body, tell_captions_apart
from dla_cli.mineru.resizing import fit, size_of, to_grey
from dla_cli.mineru.versions import Generation

MAX_CANDIDATES = 4800
"""A block has about ten candidates. A trace cannot repeat the rounds of suppression as often as a page needs."""


@contextmanager
def tracing() -> Iterator[None]:
    """Torch warns of each constant that it records, and that the only format that mineru 2 can load is deprecated."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


class BlockFinder(nn.Module):
    """Finds the blocks that score `min_score` or more, with a detector that is on the CPU."""

    def __init__(self, detector: Detector, generation: Generation, targets: Sequence[Target], min_score: float) -> None:
        super().__init__()
        self.network = yolo.frozen_copy(detector.network)
        self.edge_side, self.shifts = 0, None
        if detector.edges is not None:
            self.edge_side = detector.edges.side
            with tracing():
                self.shifts = (refining.oriented if detector.task == "obb" else refining.Upright)(detector.edges)
        self.imgsz, self.stride = detector.imgsz, int(detector.network.stride.max())
        self.self_nesting, self.generation, self.min_score = detector.self_nesting, generation, min_score
        self.ids = torch.tensor([-1 if target.id is None else target.id for target in targets])
        self.adaptive = torch.tensor([target.otherwise is not None for target in targets])
        self.training = False  # not `eval()`, which would undo the raw output of the network's head

    def train(self, mode: bool = True) -> "BlockFinder":
        """Stays as it is when an exporter sets the mode."""
        return self

    def forward(self, page: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`[3, height, width]` in red, green, blue of 0 to 255 gives one row or more, best first.

        Returns `[n, 6]` of left, top, right, bottom, MinerU's score and MinerU's id; the model's class indices; and
        whether `dla predict` has the row. A row that is not for MinerU has score 0.
        """
        size = size_of(page).float()
        found = self._refined(self._find(page, size), page, size)
        outline = (torch.minimum(corners(found).clamp(min=0), size) * 10).round() / 10
        boxes = torch.cat([outline.amin(dim=1), outline.amax(dim=1)], dim=1)
        score, labels = found[:, SCORE], found[:, LABEL].long()
        real = (score >= self.min_score) & ((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]) >= 1)
        ids = self._relabelled(boxes, torch.where(real, self.ids[labels], torch.full_like(labels, -1)), labels, size)
        kept = real & (ids >= 0)
        return (
            torch.cat([boxes, torch.stack([self._raised(score), ids.float()], dim=1) * kept[:, None]], 1),
            labels,
            real,
        )

    def _find(self, page: Tensor, size: Tensor) -> Tensor:
        small = fit(page, self.imgsz)
        inner = size_of(small)
        spare = (inner + self.stride - 1) // self.stride * self.stride - inner
        before, after = spare // 2, spare - spare // 2
        sides = [before[0], after[0], before[1], after[1]]
        found = yolo.detections(self.network, functional.pad(small[None], sides, value=PADDING) * (1 / 255))  # type: ignore[arg-type]
        found = distinct(_at_least(found, min(self.min_score, SCORING_FLOOR)), self.self_nesting, MAX_CANDIDATES)
        found = _at_least(found, self.min_score)
        return scaled(torch.cat([found[:, :2] - before.float(), found[:, 2:]], dim=1), size / inner.float())

    def _refined(self, found: Tensor, page: Tensor, size: Tensor) -> Tensor:
        if self.shifts is None:
            return found
        ink = ink_of(fit(to_grey(page), self.edge_side)[0])
        factors = size_of(ink).float() / size
        found = scaled(found, factors)
        return scaled(moved(found, self.shifts(ink, found)), 1 / factors)

    def _relabelled(self, boxes: Tensor, ids: Tensor, labels: Tensor, size: Tensor) -> Tensor:
        adaptive = self.adaptive[labels]
        if self.generation.is_onnx:
            return spare_the_body(boxes, ids, adaptive, size[1])
        return tell_captions_apart(boxes, ids, adaptive)

    def _raised(self, score: Tensor) -> Tensor:
        """From `min_score` to 1, scores spread over MinerU's threshold to 1, so that their ranking stays."""
        lowest = max(self.generation.threshold, self.min_score)
        return lowest + (score - self.min_score).clamp(min=0) * ((1 - lowest) / (1 - self.min_score))


def _at_least(found: Tensor, min_score: float) -> Tensor:
    """The detections that reach a score, or else the best alone: runtimes fail on some empty tensors."""
    score = found[:, SCORE].clamp(min=1e-6)  # `distinct` takes a score of 0 for a duplicate
    chosen = (score >= min_score) | (torch.arange(found.shape[0]) == score.argmax())
    return torch.cat([found[:, :SCORE], score[:, None], found[:, LABEL:]], dim=1)[chosen]
