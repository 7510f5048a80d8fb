"""An export against `dla predict`, on pages fed as MinerU feeds them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import Pixels
from dla_cli.metrics.detection import score_detections
from dla_cli.mineru.artefact import Artefact
from dla_cli.mineru.mapping import Target
from dla_cli.page import Block, Page

MIN_IOU = 0.75
MIN_AGREEMENT = 0.9
MAX_LOSS = 0.02


@dataclass(frozen=True)
class Comparison:
    """Counts of boxes, and mAP50-95 in MinerU's classes on the labelled pages, or None without any."""

    pages: int
    expected: int
    exported: int
    matched: int
    expected_map50_95: float | None
    exported_map50_95: float | None

    @property
    def agreement(self) -> float:
        """Boxes that the export lacks count against it like those that it adds. With no boxes it is 0."""
        return self.matched / max(self.expected, self.exported, 1)

    @property
    def loss(self) -> float:
        """Of mAP50-95, by the export."""
        return (self.expected_map50_95 or 0) - (self.exported_map50_95 or 0)


def compare(artefact: Artefact, pages: Iterable[tuple[Page, Pixels]]) -> Comparison:
    """Run both on each page."""
    counts, truths, expected_pages, exported_pages = np.zeros(4, dtype=np.int64), [], [], []
    for page, pixels in pages:
        expected, exported = _mapped(artefact.expected(pixels), artefact.targets), artefact.predict(pixels)
        exported, matched = _matched(exported, expected, artefact.targets)
        counts += (1, len(expected), len(exported), matched)
        if page.labels == "given":
            truths.append(page.but(blocks=_mapped(page.blocks, artefact.targets)))
            expected_pages.append(page.but(blocks=expected))
            exported_pages.append(page.but(blocks=exported))

    def score(found: list[Page]) -> float | None:
        return score_detections(zip(truths, found, strict=True)).map50_95 if any(p.blocks for p in truths) else None

    pages_run, expected_boxes, exported_boxes, matches = counts.tolist()
    return Comparison(pages_run, expected_boxes, exported_boxes, matches, score(expected_pages), score(exported_pages))


def require_agreement(comparison: Comparison, artefact: Artefact) -> None:
    """Refuse an export that differs from `dla predict`, or that cannot be told from one that finds nothing."""
    generation, on = artefact.generation, f"on {comparison.pages} page{'s' * (comparison.pages != 1)}"
    if not comparison.expected and not comparison.exported:
        cause = f"the model finds no block for MinerU {on}, so the export cannot be checked"
        raise DlaError(cause, "Train it longer, lower --min-score, or name other pages with --on.")
    remedy = "Nothing was written. Please report it, with the model's architecture and your version of torch."
    if not generation.is_onnx:
        size = f"{generation.name} shrinks each page to {generation.side} px"
        retrain = (
            f"Train with --imgsz {generation.side}, or export"
            if artefact.detector.imgsz != generation.side
            else "Export"
        )
        remedy = f"Nothing was written. {size}. {retrain} for MinerU 4, which passes pages on whole."
    if comparison.agreement < MIN_AGREEMENT:
        counts = (
            f"{comparison.matched} of its {comparison.exported} boxes match the {comparison.expected} of dla predict"
        )
        raise DlaError(f"the export failed its check: {counts} {on}, under {MIN_AGREEMENT:.0%}", remedy)
    if not generation.is_onnx and comparison.loss > MAX_LOSS:
        raise DlaError(f"the export loses {comparison.loss:.3f} mAP50-95 {on}, more than {MAX_LOSS}", remedy)


def _mapped(blocks: Iterable[Block], targets: Sequence[Target]) -> list[Block]:
    names = {normal(target.label): target.name for target in targets}
    return [block.but(label=name) for block in blocks if (name := names.get(normal(block.label or "")))]


def _matched(exported: list[Block], expected: list[Block], targets: Sequence[Target]) -> tuple[list[Block], int]:
    """The exported blocks, with adaptive labels changed back, and how many have an expected block of their own."""
    allowed = {(target.name, name) for target in targets for name in (target.name, target.otherwise)}
    overlaps, blocks = iou(boxes_of(exported), boxes_of(expected)), list(exported)
    rows: set[int] = set()
    columns: set[int] = set()
    for row, column in sorted(np.argwhere(overlaps >= MIN_IOU).tolist(), key=lambda pair: -overlaps[tuple(pair)]):
        if row not in rows and column not in columns and (expected[column].label, exported[row].label) in allowed:
            blocks[row] = exported[row].but(label=expected[column].label)
            rows.add(row)
            columns.add(column)
    return blocks, len(rows)
