"""`detect.pipeline` as one module that can be traced, with MinerU's ids and scores."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dla_cli.detect.boxes import LABEL, SCORE, corners, moved, repeats, scaled
from dla_cli.detect.detector import Detector
from dla_cli.detect.edges import ink_of
from dla_cli.detect.pipeline import PADDING
from dla_cli.detect.stages import BoxStage, NetworkStage
from dla_cli.mineru import refining
from dla_cli.mineru.mapping import Target
from dla_cli.mineru.relabelling import spare_the_body, tell_captions_apart
from dla_cli.mineru.resizing import resampled, size_of, to_grey
from dla_cli.mineru.versions import Generation


class BlockFinder(nn.Module):
    """Finds the blocks that score `min_score` or more, with a detector that is on the CPU."""

    def __init__(self, detector: Detector, generation: Generation, targets: Sequence[Target], min_score: float) -> None:
        super().__init__()
        self.network = NetworkStage(detector.network)
        self.boxes = BoxStage(detector.network, detector.self_nesting, for_export=True)
        self.edge_side, self.shifts = 0, None
        if detector.edges is not None:
            self.edge_side = detector.edges.side
            self.shifts = (refining.oriented if detector.task == "obb" else refining.Upright)(detector.edges)
        self.imgsz, self.stride = detector.imgsz, detector.stride
        self.generation, self.min_score = generation, min_score
        self.ids = torch.tensor([-1 if target.id is None else target.id for target in targets])
        self.adaptive = torch.tensor([target.otherwise is not None for target in targets])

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
        small = resampled(page, self.imgsz)
        inner = size_of(small)
        spare = (inner + self.stride - 1) // self.stride * self.stride - inner
        before, after = spare // 2, spare - spare // 2
        sides = [before[0], after[0], before[1], after[1]]
        canvas = functional.pad(small[None], sides, value=PADDING).permute(0, 2, 3, 1)  # type: ignore[arg-type]
        least = torch.tensor(self.min_score)
        found: Tensor = self.boxes(inner + spare, before, size / inner.float(), least, *self.network(canvas))
        return found

    def _refined(self, found: Tensor, page: Tensor, size: Tensor) -> Tensor:
        if self.shifts is None:
            return found
        ink = ink_of(resampled(to_grey(page), self.edge_side)[0])
        factors = size_of(ink).float() / size
        found = scaled(found, factors)
        found = scaled(moved(found, self.shifts(ink, found)), 1 / factors)
        return found[~repeats(found)]

    def _relabelled(self, boxes: Tensor, ids: Tensor, labels: Tensor, size: Tensor) -> Tensor:
        adaptive = self.adaptive[labels]
        if self.generation.is_onnx:
            return spare_the_body(boxes, ids, adaptive, size[1])
        return tell_captions_apart(boxes, ids, adaptive)

    def _raised(self, score: Tensor) -> Tensor:
        """From `min_score` to 1, scores spread over MinerU's threshold to 1, so that their ranking stays."""
        lowest = max(self.generation.threshold, self.min_score)
        return lowest + (score - self.min_score).clamp(min=0) * ((1 - lowest) / (1 - self.min_score))
