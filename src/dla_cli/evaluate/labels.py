"""Bringing the truth and the predictions to one set of classes."""

import json
from collections.abc import Iterable, Sequence

from dla_cli.classes import ClassMap, normal, roles_of
from dla_cli.errors import DlaError, listed
from dla_cli.evaluate.tasks import Task
from dla_cli.page import Page
from dla_cli.reporter import Reporter


def labels_of(pages: Iterable[Page], task: Task) -> set[str]:
    """The pages' shapes, or the labels of their blocks."""
    if task == "shape":
        return {page.shape for page in pages if page.shape}
    return {block.label for page in pages for block in page.blocks if block.label}


def renamed(page: Page, rename: ClassMap, task: Task) -> Page:
    """The page with its shape or its blocks' labels renamed, less what is dropped."""
    if not rename.rules:
        return page
    return _with_shape_renamed(page, rename) if task == "shape" else _with_blocks_renamed(page, rename)


def _with_shape_renamed(page: Page, rename: ClassMap) -> Page:
    scores: dict[str, float] = {}
    for shape, score in (page.shape_scores or {}).items():
        if name := rename(shape):
            scores[name] = scores.get(name, 0) + score
    return page.but(shape=page.shape and rename(page.shape), shape_scores=scores or None)


def _with_blocks_renamed(page: Page, rename: ClassMap) -> Page:
    blocks = []
    for block in page.blocks:
        label = rename(block.label) if block.label else block.label
        if label == block.label:
            blocks.append(block)
        elif label is not None:
            blocks.append(block.but(label=label))
    return page.but(blocks=blocks)


def without_labels(page: Page) -> Page:
    """The page with every block in one nameless class."""
    return page.but(blocks=[block.but(label=None) for block in page.blocks])


def renamings(class_map: ClassMap, true_labels: Iterable[str]) -> tuple[ClassMap, ClassMap]:
    """How `--map` renames the truth, and how the predictions.

    A truth that is already in the map's classes stays as it is, or a map such as `doc_title: title, title: heading`
    would move it out of them. For the same reason no pattern renames one of the map's classes.
    """
    classes: dict[str, str | None] = {name: name for name in class_map.rules.values() if name is not None}
    rename = ClassMap(class_map.rules | {name: name for name in classes if name not in class_map.rules})
    needs_it = any(label not in classes and rename(label) != label for label in true_labels)
    return rename if needs_it else ClassMap(), rename


def check_shared_classes(
    name: str, predicted: Iterable[str], true: Iterable[str], task: Task, reporter: Reporter
) -> None:
    """Refuse predictions that share no class with the truth, and note the true classes that they lack."""
    predicted, true = sorted(predicted), sorted(true)
    known = set(map(normal, predicted))
    lacking = [label for label in true if normal(label) not in known]
    if len(lacking) == len(true):
        cause = (
            f"{name} has no class in common with the truth: it has {listed(predicted)}; the truth has {listed(true)}"
        )
        ignoring = '; `"*": region` ignores classes' if task == "detect" else ""
        raise DlaError(cause, f'Give --map FILE, with one `"label": class` a line{ignoring}.{_hint(predicted, true)}')
    if lacking:
        effect = "those regions count as missed" if task == "detect" else "those pages count as wrong"
        reporter.note(f"{name} has no {listed(lacking)}: {effect}. --map renames classes.{_hint(predicted, true)}")


def _hint(predicted: Sequence[str], true: Sequence[str]) -> str:
    """A sentence with the rules that would join unmatched classes of one role, if there are any."""
    matched = set(map(normal, predicted)) & set(map(normal, true))
    ours, theirs = (
        {label: role for label, role in roles_of(labels).items() if role and normal(label) not in matched}
        for labels in (predicted, true)
    )
    rules = {label: other for label, role in ours.items() for other in theirs if theirs[other] == role}
    return f" By their names, the file could start as {json.dumps(rules, ensure_ascii=False)}." if rules else ""
