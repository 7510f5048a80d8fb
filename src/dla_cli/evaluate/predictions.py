"""Scoring saved predictions against labels in files or in a workspace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dla_cli import defaults
from dla_cli.classes import ClassMap
from dla_cli.errors import DlaError, UsageError, listed
from dla_cli.evaluate.labels import check_shared_classes, labels_of, renamed, renamings, without_labels
from dla_cli.evaluate.pairing import name_of, pair_pages
from dla_cli.evaluate.reading import read_predictions, read_truth, with_document
from dla_cli.evaluate.results import Comparison, Pairs, Result
from dla_cli.evaluate.sizes import at_one_size
from dla_cli.evaluate.tasks import Task, check_options, task_of_files
from dla_cli.evaluate.truth import given, in_classes
from dla_cli.metrics.detection import confident
from dla_cli.metrics.matching import Geometry
from dla_cli.metrics.order import score_order
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.reporter import Reporter
from dla_cli.shapes import are_known

if TYPE_CHECKING:
    from dla_cli.workspace import Selection, Workspace


def evaluate_files(
    predictions: Sequence[Path | list[Page]],
    truth: Path | tuple[Workspace, Selection],
    *,
    geometry: Geometry | None = None,
    map_file: Path | None = None,
    min_score: float | None = None,
    task: Task | None = None,
    gated: Iterable[str] = (),
    seed: int = defaults.SEED,
    reporter: Reporter | None = None,
) -> Comparison:
    """Score each file, folder or list of predictions. Any label format will do, and `-` is page JSON on standard input.

    By default, `task` is what the files predict. `gated` names metrics that the caller needs of it.
    """
    reporter = reporter or Reporter()
    if [*predictions, truth].count(Path("-")) > 1:
        raise UsageError("standard input can be read only once", "Name a file for the truth.")
    class_map = ClassMap.read(map_file)
    on, true_pages = _true_pages(truth, reporter)
    if len(predictions) > 1 and isinstance(truth, Path):
        true_pages = [with_document(page) for page in true_pages]
    named = {str(one) if isinstance(one, Path) else "<pages>": one for one in predictions}
    files = {
        name: _predicted_pages(one, truth, reporter) if isinstance(one, Path) else one for name, one in named.items()
    }
    task = task or task_of_files(files, true_pages, reporter)
    check_options(task, gated, geometry, min_score)
    labelled = given(true_pages, task, on, reporter)
    rename_truth, rename = renamings(class_map, labels_of(labelled.values(), task))
    scored = in_classes(labelled, rename_truth, task, on, reporter)

    paired = {
        name: _pair(true_pages, scored, [renamed(page, rename, task) for page in pages], task, name, reporter)
        for name, pages in files.items()
    }
    if task == "shape":
        score = partial(_score_shapes)
    else:
        oriented = any(block.polygon for pairs, _ in paired.values() for _, page in pairs for block in page.blocks)
        geometry = geometry or ("obb" if oriented else "box")
        min_score = DEFAULT_MIN_SCORE if min_score is None else min_score
        score = partial(_score_blocks, geometry=geometry, min_score=min_score)
    results = [replace(score(name, pairs, reporter), missing_pages=lack) for name, (pairs, lack) in paired.items()]
    return Comparison(on, geometry, min_score, results, seed=seed)


def _true_pages(truth: Path | tuple[Workspace, Selection], reporter: Reporter) -> tuple[str, list[Page]]:
    if isinstance(truth, Path):
        return str(truth), read_truth(truth, reporter)
    workspace, selection = truth
    workspace.inputs([selection])
    return str(selection), [workspace.for_caller(page) for page in workspace.pages(selection)]


def _predicted_pages(path: Path, truth: Path | tuple[Workspace, Selection], reporter: Reporter) -> list[Page]:
    pages = read_predictions(path, truth if isinstance(truth, Path) else None, reporter)
    if not pages:
        raise DlaError("it holds no pages", "Check the command that wrote it.", path)
    return pages


def _pair(
    truth: list[Page], scored: dict[int, Page], predicted: list[Page], task: Task, name: str, reporter: Reporter
) -> tuple[Pairs, int]:
    """Each `scored` true page with its prediction or an empty page, and how many got an empty one."""
    partners = pair_pages(truth, predicted, name)
    pairs, missing, resized = [], [], 0
    for index, true in scored.items():
        if index not in partners:
            missing.append(name_of(true, index))
            pairs.append((true, true.but(blocks=[], shape=None)))
            continue
        page = predicted[partners[index]]
        rescaled = at_one_size(true, page, name_of(true, index), name) if task == "detect" else None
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


def _labels(pairs: Pairs, task: Task) -> tuple[set[str], set[str]]:
    return labels_of((page for page, _ in pairs), task), labels_of((page for _, page in pairs), task)


def _score_shapes(name: str, pairs: Pairs, reporter: Reporter) -> Result:
    true, predicted = _labels(pairs, "shape")
    if not predicted:
        raise DlaError("it gives none of the true pages a shape", "Use the output of a shape model.", name)
    if not are_known(true | predicted):  # among the paper's classes, a file that is always wrong needs no --map
        check_shared_classes(name, predicted, true, "shape", reporter)
    return Result.of_shapes(name, pairs)


def _score_blocks(name: str, pairs: Pairs, reporter: Reporter, geometry: Geometry, min_score: float) -> Result:
    true, predicted = _labels(pairs, "detect")
    if true and predicted:
        check_shared_classes(name, predicted, true, "detect", reporter)
    elif (true or predicted) and any(page.blocks for _, page in pairs):
        reporter.note(f"The blocks of {name if true else 'the truth'} have no labels, so classes are ignored.")
        pairs = [(without_labels(truth), without_labels(page)) for truth, page in pairs]
    order = score_order((truth, confident(page, min_score)) for truth, page in pairs)
    return replace(Result.of_blocks(name, pairs, geometry, min_score), order=order)
