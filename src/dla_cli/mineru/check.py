"""An export against `dla predict`, on pages fed as MinerU feeds them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import Pixels, read_image
from dla_cli.learning.machine import one_thread_each
from dla_cli.metrics.bootstrap import resampled
from dla_cli.metrics.detection import score_matching
from dla_cli.metrics.matching import Matching, match_pages
from dla_cli.metrics.tallies import BlockTally
from dla_cli.mineru.artefact import Artefact
from dla_cli.mineru.mapping import Target
from dla_cli.page import DEFAULT_MIN_SCORE, Block, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Selection, Workspace

MIN_IOU = 0.75
MIN_AGREEMENT = 0.9
MAX_LOSS = 0.02
_PAGES, _PAGES_FOR_LOSS, _MOST_PAGES = 8, 32, 200


@dataclass(frozen=True)
class Comparison:
    """Counts of boxes, and mAP50-95 in MinerU's classes on the labelled pages, or None without any."""

    pages: int
    expected: int
    exported: int
    matched: int
    expected_map50_95: float | None = None
    exported_map50_95: float | None = None
    loses_too_much: bool = False

    @property
    def agreement(self) -> float:
        """Boxes that the export lacks count against it like those that it adds. With no boxes it is 0."""
        return self.matched / max(self.expected, self.exported, 1)

    @property
    def loss(self) -> float:
        """Of mAP50-95, by the export."""
        return (self.expected_map50_95 or 0) - (self.exported_map50_95 or 0)


def pages_to_check(workspace: Workspace | None, model: str, on: str | None) -> list[Page]:
    """The named pages, or else ingested ones: of the model's own data if there are some, and never its test pages."""
    if workspace is None:
        return []
    manifest = workspace.manifest
    if on is not None:
        workspace.inputs([Selection.parse(on)])
        return list(workspace.pages(Selection.parse(on)))
    inputs = manifest.models[model].recipe.inputs if model in manifest.models else {}
    validation = [Selection.parse(text).dataset for text in inputs if text.endswith(":val")]
    names = [*validation, *(Selection.parse(text).dataset for text in reversed(inputs)), *manifest.datasets]
    for name in names:
        if name in manifest.datasets and manifest.datasets[name].recipe.step == "ingest":
            pages = [page for page in workspace.pages(Selection(name)) if page.image and page.split != "test"]
            if pages:
                return pages
    return []


def check_export(artefact: Artefact, workspace: Workspace | None, pages: list[Page], reporter: Reporter) -> Comparison:
    """Compare on a few of the pages, and refuse an export that falls short."""

    def run(count: int) -> Comparison:
        with one_thread_each():  # on a busy machine, threads that wait for each other take many times as long
            return compare(artefact, reporter.track(_loaded(workspace, pages, count), "Checking the export"))

    comparison = run(_PAGES if artefact.generation.is_onnx else _PAGES_FOR_LOSS)
    if comparison.loss > MAX_LOSS and len(pages) > comparison.pages:  # more pages tell it from chance
        comparison = run(_MOST_PAGES)
    _require_agreement(comparison, artefact)
    return comparison


def _loaded(workspace: Workspace | None, pages: list[Page], count: int) -> Iterator[tuple[Page, Pixels]]:
    """So many pages, evenly spread; built-in ones for a model file that comes with none."""
    if workspace is None or not pages:
        from dla_cli.typeset import demo_pages

        return ((page.but(labels="none"), pixels) for page, pixels in demo_pages(f"demo:pages:{count}", jobs=1))
    count = min(count, len(pages))
    chosen = (pages[index * len(pages) // count] for index in range(count))
    return ((page, read_image(workspace.image(page))) for page in chosen)


def compare(artefact: Artefact, pages: Iterable[tuple[Page, Pixels]]) -> Comparison:
    """Run both on each page."""
    counts, labelled = np.zeros(4, dtype=np.int64), []
    for page, pixels in pages:
        expected, exported = _mapped(artefact.expected(pixels), artefact.targets), artefact.predict(pixels)
        exported, matched = _matched(exported, expected, artefact.targets)
        counts += (1, len(expected), len(exported), matched)
        if page.labels == "given":
            truth = _mapped(page.blocks, artefact.targets)
            labelled.append([page.but(blocks=blocks) for blocks in (truth, expected, exported)])
    pages_run, expected_boxes, exported_boxes, matches = counts.tolist()
    if not any(truth.blocks for truth, _, _ in labelled):
        return Comparison(pages_run, expected_boxes, exported_boxes, matches)
    matchings = [match_pages([(row[0], row[which]) for row in labelled], "box", DEFAULT_MIN_SCORE) for which in (1, 2)]
    before, after = (score_matching(matching).map50_95 for matching in matchings)
    loses = before - after > MAX_LOSS and _is_no_accident(*matchings)
    return Comparison(pages_run, expected_boxes, exported_boxes, matches, round(before, 4), round(after, 4), loses)


def _is_no_accident(expected: Matching, exported: Matching) -> bool:
    """Whether the export loses in 19 of 20 resamples. One block of a rare class can move mAP by more than the limit."""
    gains = resampled(BlockTally.of(expected), BlockTally.of(exported), np.arange(expected.pages), seed=0)
    return bool(np.mean(gains.overall["map50_95"] < 0) >= 0.95)


def _require_agreement(comparison: Comparison, artefact: Artefact) -> None:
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
    if comparison.loses_too_much and not generation.is_onnx:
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
