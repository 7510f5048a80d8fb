"""Scoring models on a workspace's pages, and never calling a page held out that one of them has seen."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dla_cli import defaults
from dla_cli.classes import ClassMap
from dla_cli.errors import DlaError
from dla_cli.evaluate.labels import check_shared_classes, labels_of, renamed, renamings
from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.running import run_models
from dla_cli.evaluate.stored import record
from dla_cli.evaluate.tasks import Task, check_options, common_task
from dla_cli.evaluate.truth import given, in_classes, require_something
from dla_cli.metrics.matching import Geometry
from dla_cli.models import find_model
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.predict import OpenModel
from dla_cli.reporter import Reporter
from dla_cli.workspace import Recipe, Selection, Workspace, command_line
from dla_cli.workspace.lineage import refuse_masks, with_roots

TEST_PAGES = Selection.parse(defaults.TEST_PAGES)

_Roots = dict[int, frozenset[str]]
"""The fingerprints of the real pages behind each page, by its position."""


def evaluate_models(
    workspace: Workspace,
    models: Sequence[str] = (),
    on: Selection = TEST_PAGES,
    *,
    geometry: Geometry | None = None,
    map_file: Path | None = None,
    min_score: float | None = None,
    refine: bool = True,
    include_seen: bool = False,
    gated: Iterable[str] = (),
    seed: int = defaults.SEED,
    device: str | None = None,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Comparison:
    """Score detectors or shape models (names or files) on the same pages, and record that in the workspace.

    Pages that any of the models has seen are left out, unless `include_seen` is set or `on` names `train` or `val`.
    `gated` names metrics that the caller needs: one of the other task is refused before the work is done.
    """
    reporter = reporter or Reporter()
    class_map = ClassMap.read(map_file)
    inputs = workspace.inputs([on])
    refuse_masks(workspace, on)
    wanted: list[str | None] = [*dict.fromkeys(models)] or [None]
    files = [find_model(model, workspace.root) for model in wanted]
    (task,) = common_task({file.name: {"shape" if file.is_shape else "detect"} for file in files})
    check_options(task, gated, geometry, min_score, refine)
    truth, roots, rename = _truth(workspace, on, task, class_map, reporter)

    settings: dict[str, Any] = {"map": class_map.rules}
    opened = [OpenModel.open(file, device) for file in files]
    if task == "shape":
        score = partial(Result.of_shapes)
    else:
        min_score = DEFAULT_MIN_SCORE if min_score is None else min_score
        geometry = geometry or ("obb" if any(model.is_oriented for model in opened) else "box")
        score = partial(Result.of_blocks, geometry=geometry, min_score=min_score)
        settings |= {"geometry": geometry, "min_score": min_score, "refine": refine}
    if not include_seen and on.split not in ("train", "val"):
        roots = _unseen(roots, opened, on, reporter)
    scored = {index: truth[index] for index in roots}
    require_something(scored.values(), task, str(on))
    true_labels = labels_of(scored.values(), task)
    for model in opened:
        check_shared_classes(model.name, set(filter(None, map(rename, model.classes))), true_labels, task, reporter)

    results = []
    images = {index: (page.id, workspace.image(page)) for index, page in scored.items()}
    runs = run_models(opened, images, reporter, min_score=min_score, refine=refine, jobs=jobs)
    for model, found in zip(opened, runs, strict=True):
        pairs = [(workspace.for_caller(truth[index]), renamed(page, rename, task)) for index, page in found.items()]
        seen = _count_seen(model, [roots[index] for index in found], reporter)
        results.append(score(model.name, pairs, seen_pages=seen))
    comparison = Comparison(str(on), geometry, min_score, results, len(truth) - len(roots), seed)

    options = {
        "on": str(on),
        "geometry": geometry,
        "map": map_file,
        "min_score": None if min_score == DEFAULT_MIN_SCORE else min_score,
        "no_refine": not refine,
        "include_seen": include_seen,
    }
    command = command_line("eval", [model.name for model in opened], **options)
    parameters = settings | {"pages": len(results[0].pairs)}
    if os.access(workspace.root, os.W_OK):
        recipes = [Recipe(step="eval", command=command, parameters=parameters, inputs=inputs) for _ in results]
        record(workspace, comparison, recipes)
    else:
        reporter.note("The workspace is read-only, so the scores are not recorded in it.")
    return comparison


def _truth(
    workspace: Workspace, on: Selection, task: Task, class_map: ClassMap, reporter: Reporter
) -> tuple[dict[int, Page], _Roots, ClassMap]:
    """The true pages after `--map`, their roots, and how it renames the predictions."""
    stored, dataset = list(with_roots(workspace, on)), workspace.dataset(on.dataset)
    labelled = given([page for page, _ in stored], task, str(on), reporter)
    shapes = [shape for part in dataset.splits.values() for shape in part.shapes or ()]
    rename_truth, rename = renamings(class_map, shapes if task == "shape" else dataset.classes)
    truth = in_classes(labelled, rename_truth, task, str(on), reporter)
    return truth, {index: stored[index][1] for index in truth}, rename


def _unseen(pages: _Roots, opened: list[OpenModel], on: Selection, reporter: Reporter) -> _Roots:
    seen = {one.name: one.seen for one in opened if one.seen}
    kept = {index: roots for index, roots in pages.items() if all(map(roots.isdisjoint, seen.values()))}
    who = " or ".join(name for name, own in seen.items() if any(roots & own for roots in pages.values()))
    how = "in training or validation, itself or through a page made from it"
    if not kept:
        remedy = "Name other pages with --on, or add --include-seen for scores that are marked as not held out."
        raise DlaError(f"no page of {on} is held out: {who} has seen each {how}", remedy)
    if len(kept) < len(pages):
        count = f"{len(pages) - len(kept)} of the {len(pages)} pages of {on}"
        reporter.note(f"Left out {count}: {who} has seen each {how}. --include-seen scores them too.")
    return kept


def _count_seen(model: OpenModel, pages: Iterable[frozenset[str]], reporter: Reporter) -> int | None:
    if (seen := model.seen) is not None:
        return sum(not roots.isdisjoint(seen) for roots in pages)
    reporter.note(f"{model.name} does not record its training pages, so it is not known whether these are held out.")
    return None
