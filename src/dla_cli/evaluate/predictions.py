"""Scoring saved predictions against labels in files or in a workspace."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dla_cli.classes import ClassMap
from dla_cli.errors import DlaError, UsageError
from dla_cli.evaluate.labels import check_shared_classes, labels_of, listed, renamed, renamings, without_labels
from dla_cli.evaluate.pairing import name_of, pair_pages
from dla_cli.evaluate.reading import read_predictions, read_truth
from dla_cli.evaluate.results import Comparison, Pairs, Result
from dla_cli.evaluate.sizes import at_one_size
from dla_cli.evaluate.truth import given, require_regions
from dla_cli.metrics.detection import confident, score_detections
from dla_cli.metrics.matching import Geometry
from dla_cli.metrics.order import score_order
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.reporter import Reporter

if TYPE_CHECKING:
    from dla_cli.workspace import Selection, Workspace


def evaluate_files(
    predictions: Sequence[Path],
    truth: "Path | tuple[Workspace, Selection]",
    *,
    geometry: Geometry | None = None,
    map_file: Path | None = None,
    min_score: float = DEFAULT_MIN_SCORE,
    reporter: Reporter | None = None,
) -> Comparison:
    """Score each file or folder of predictions. Any label format will do, and `-` is page JSON on standard input."""
    reporter = reporter or Reporter()
    if [*predictions, truth].count(Path("-")) > 1:
        raise UsageError("standard input can be read only once", "Name a file for the truth.")
    class_map = ClassMap.read(map_file)
    if isinstance(truth, Path):
        on, true_pages = str(truth), read_truth(truth, reporter)
    else:
        workspace, selection = truth
        workspace.inputs([selection])
        on, true_pages = str(selection), [workspace.for_caller(page) for page in workspace.pages(selection)]
    scored = given(true_pages, on, reporter)
    rename_truth, rename = renamings(class_map, labels_of(true_pages[index] for index in scored))
    true_pages = [renamed(page, rename_truth) for page in true_pages]
    require_regions([true_pages[index] for index in scored], on)

    paired = {}
    for path in predictions:
        pages = read_predictions(path, truth if isinstance(truth, Path) else None, reporter)
        if not pages:
            raise DlaError("it holds no pages", "Check the command that wrote it.", path)
        paired[str(path)] = _pair(true_pages, scored, [renamed(page, rename) for page in pages], str(path), reporter)
    oriented = any(block.polygon for pairs, _ in paired.values() for _, page in pairs for block in page.blocks)
    geometry = geometry or ("obb" if oriented else "box")
    results = [
        replace(_score(name, pairs, geometry, min_score, reporter), missing_pages=missing)
        for name, (pairs, missing) in paired.items()
    ]
    return Comparison(on, geometry, min_score, results)


def _pair(
    truth: list[Page], scored: list[int], predicted: list[Page], name: str, reporter: Reporter
) -> tuple[Pairs, int]:
    """Each `scored` true page with its prediction or an empty page, and how many got an empty one."""
    partners = pair_pages(truth, predicted, name)
    pairs, missing, resized = [], [], 0
    for index in scored:
        true = truth[index]
        if index not in partners:
            missing.append(name_of(true, index))
            pairs.append((true, true.but(blocks=[])))
            continue
        page = predicted[partners[index]]
        rescaled = at_one_size(true, page, name_of(true, index), name)
        resized += rescaled is not None
        pairs.append(rescaled or (true, page))
    used = set(partners.values())
    extra = [name_of(page, index) for index, page in enumerate(predicted) if index not in used]
    if missing:
        reporter.note(f"{name} lacks {len(missing)} of the true pages, which count as missed: {listed(missing, 3)}.")
    if extra:
        reporter.note(f"The truth lacks {len(extra)} of the pages of {name}, which are not scored: {listed(extra, 3)}.")
    if resized:
        reporter.note(f"Rescaled {resized} of the pages, whose size differs between {name} and the truth.")
    return pairs, len(missing)


def _score(name: str, pairs: Pairs, geometry: Geometry, min_score: float, reporter: Reporter) -> Result:
    true, predicted = labels_of(page for page, _ in pairs), labels_of(page for _, page in pairs)
    if true and predicted:
        check_shared_classes(name, predicted, true, reporter)
    elif (true or predicted) and any(page.blocks for _, page in pairs):
        reporter.note(f"The blocks of {name if true else 'the truth'} have no labels, so classes are ignored.")
        pairs = [(without_labels(truth), without_labels(page)) for truth, page in pairs]
    order = score_order((truth, confident(page, min_score)) for truth, page in pairs)
    return Result(name, score_detections(pairs, geometry, min_score), pairs, order)
