"""Scoring detectors on a workspace's pages, and never calling a page held out that one of them has seen."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dla_cli.classes import ClassMap
from dla_cli.detect.detector import Detector
from dla_cli.detect.predict import SCORING_FLOOR, open_detector, predict_pages
from dla_cli.errors import DlaError
from dla_cli.evaluate.labels import check_shared_classes, labels_of, renamed, renamings
from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.truth import given, require_regions
from dla_cli.images import Pixels, read_image
from dla_cli.metrics.detection import score_detections
from dla_cli.metrics.matching import Geometry
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Evaluation, Recipe, Selection, Workspace, command_line
from dla_cli.workspace.lineage import with_roots
from dla_cli.workspace.streams import Source

TEST_PAGES = Selection("real", "test")

_Rooted = list[tuple[Page, frozenset[str]]]


def evaluate_models(
    workspace: Workspace,
    models: Sequence[str] = (),
    on: Selection = TEST_PAGES,
    *,
    geometry: Geometry | None = None,
    map_file: Path | None = None,
    min_score: float = DEFAULT_MIN_SCORE,
    refine: bool = True,
    include_seen: bool = False,
    device: str | None = None,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Comparison:
    """Score models (names or files; by default the newest) on the same pages, and record that in the manifest.

    Pages that any of the models has seen are left out, unless `include_seen` is set or `on` names `train` or `val`.
    """
    reporter = reporter or Reporter()
    class_map = ClassMap.read(map_file)
    inputs = workspace.inputs([on])
    stored = list(with_roots(workspace, on))
    labelled = [stored[index] for index in given([page for page, _ in stored], str(on), reporter)]
    wanted: list[str | None] = [*dict.fromkeys(models)] or [None]
    detectors = [open_detector(model, workspace.root, device) for model in wanted]
    geometry = geometry or ("obb" if any(detector.task == "obb" for _, detector in detectors) else "box")
    asked_for_seen = include_seen or on.split in ("train", "val")
    rooted = labelled if asked_for_seen else _unseen(labelled, detectors, on, reporter)

    rename_truth, rename = renamings(class_map, workspace.dataset(on.dataset).classes)
    truth = [renamed(workspace.for_caller(page), rename_truth) for page, _ in rooted]
    require_regions(truth, str(on))
    for name, detector in detectors:
        check_shared_classes(name, set(filter(None, map(rename, detector.classes))), labels_of(truth), reporter)

    images = {index: workspace.image(page) for index, (page, _) in enumerate(rooted)}
    results = []
    for name, detector in detectors:
        found = _predict(name, detector, images, reporter, min(min_score, SCORING_FLOOR), refine, jobs)
        images = {index: images[index] for index in found}  # a damaged image is named once
        pairs = [(truth[index], renamed(page, rename)) for index, page in found.items()]
        seen: int | None = sum(_has_seen(detector, rooted[index][1]) for index in found)
        if not detector.trained_on and not detector.validated_on:
            reporter.note(f"{name} does not record its training pages, so it is not known whether these are held out.")
            seen = None
        results.append(Result(name, score_detections(pairs, geometry, min_score), pairs, seen_pages=seen))
    comparison = Comparison(str(on), geometry, min_score, results, left_out_pages=len(labelled) - len(rooted))

    options = {
        "on": str(on),
        "geometry": geometry,
        "map": map_file,
        "min_score": None if min_score == DEFAULT_MIN_SCORE else min_score,
        "no_refine": not refine,
        "include_seen": include_seen,
    }
    parameters = {"geometry": geometry, "map": class_map.rules, "min_score": min_score, "refine": refine}
    recipes = [
        Recipe(
            step="eval",
            command=command_line("eval", models or [result.name], **options),
            parameters=parameters | {"pages": len(images)},
            inputs=inputs,
        )
        for result in results
    ]
    _record(workspace, comparison, recipes, reporter)
    return comparison


def _has_seen(detector: Detector, roots: frozenset[str]) -> bool:
    return not (roots.isdisjoint(detector.trained_on) and roots.isdisjoint(detector.validated_on))


def _unseen(pages: _Rooted, detectors: list[tuple[str, Detector]], on: Selection, reporter: Reporter) -> _Rooted:
    kept = [(page, roots) for page, roots in pages if not any(_has_seen(detector, roots) for _, detector in detectors)]
    who = " or ".join(name for name, detector in detectors if any(_has_seen(detector, roots) for _, roots in pages))
    how = "in training or validation, itself or through a page made from it"
    if not kept:
        remedy = "Name other pages with --on, or add --include-seen for scores that are marked as not held out."
        raise DlaError(f"no page of {on} is held out: {who} has seen each {how}", remedy)
    if len(kept) < len(pages):
        count = f"{len(pages) - len(kept)} of the {len(pages)} pages of {on}"
        reporter.note(f"Left out {count}: {who} has seen each {how}. --include-seen scores them too.")
    return kept


def _predict(
    name: str,
    detector: Detector,
    images: dict[int, Path],
    reporter: Reporter,
    floor: float,
    refine: bool,
    jobs: int | None,
) -> dict[int, Page]:
    """The prediction for each image that could be read."""
    sources = [Source(partial(_blank_page, index, image)) for index, image in images.items()]
    pages = predict_pages(detector, sources, reporter, min_score=floor, refine=refine, jobs=jobs)
    found = {int(str(page.id)): page for page in reporter.track(pages, name, len(sources))}
    if not found:
        raise DlaError("none of the pages' images could be read", "Restore them as each message above says.")
    return found


def _blank_page(index: int, image: Path) -> tuple[Page, Pixels]:
    """Nothing of the truth reaches the detector but its pixels."""
    pixels = read_image(image)
    return Page(id=index, width=pixels.shape[1], height=pixels.shape[0], blocks=[]), pixels


def _record(workspace: Workspace, comparison: Comparison, recipes: list[Recipe], reporter: Reporter) -> None:
    if not os.access(workspace.root, os.W_OK):
        reporter.note("The workspace is read-only, so the scores are not recorded in it.")
        return
    with workspace.edit() as manifest:
        for result, recipe in zip(comparison.results, recipes, strict=True):
            record = Evaluation(
                recipe=recipe,
                model=result.name,
                on=comparison.on,
                held_out=result.held_out,
                classes=[name for name, row in result.scores.per_class.items() if row.true],
                scores={metric: round(value, 6) for metric, value in result.headline.items()},
            )
            manifest.evaluations = [old for old in manifest.evaluations if _subject(old) != _subject(record)] + [record]


def _subject(record: Evaluation) -> object:
    """Equal for an evaluation and its repeat, also once the pages have changed."""
    return record.model, record.on, record.held_out, record.recipe.parameters | {"pages": None}
