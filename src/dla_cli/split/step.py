"""`dla split`: give a dataset's pages their splits."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from dla_cli import defaults
from dla_cli.errors import DlaError, UsageError
from dla_cli.page import SPLITS, Page, Split
from dla_cli.split import By, Ratios, is_labelled
from dla_cli.workspace import DatasetDraft, Selection, Workspace, command_line
from dla_cli.workspace.manifest import UNSPLIT


def parse_ratios(text: str) -> Ratios:
    """`0.8,0.1,0.1` or `80,10,10`."""
    try:
        train, val, test = map(float, text.split(","))
        total = train + val + test
        if train > 0 and min(val, test) >= 0 and any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
            return train / total, val / total, test / total
    except ValueError:
        pass
    raise UsageError(f"--ratios {text!r} is malformed", "Give train, val and test shares that sum to 1: 0.8,0.1,0.1.")


def split(
    workspace: Path | str = defaults.WORKSPACE,
    dataset: str = defaults.DATASET,
    *,
    ratios: Ratios = defaults.RATIOS,
    by: By = defaults.SPLIT_BY,
    seed: int = defaults.SEED,
    reassign: bool = False,
) -> dict[str, Any]:
    """Split the pages that have no split, or with `reassign` all, and return the summary that `--json` prints."""
    from dla_cli.split.assign import assign  # NumPy, which `next_command` alone does not need

    opened = Workspace(workspace)
    record = opened.dataset(dataset)
    if record.recipe.inputs:
        cause = f"dataset {dataset!r} is made from {', '.join(record.recipe.inputs)}, and takes its splits from there"
        raise DlaError(cause, "Split the dataset of real pages instead.", opened.root)
    before = list(opened.pages(Selection(dataset)))
    pages = [page.but(split=None) for page in before] if reassign else before
    settings = {"ratios": [round(ratio, 6) for ratio in ratios], "by": by, "seed": seed}
    # A user who asked for no test split is not overruled by a later, bare `dla split`.
    declined = record.summary.get("split", {}).get("ratios", ratios)[2] == 0 and ratios == defaults.RATIOS
    wanted = (ratios[0], ratios[1], 0.0) if declined and not reassign else ratios
    splits, remarks = assign(pages, wanted, by, seed, splits_elsewhere(opened, dataset))
    pages = [page.but(split=name) for page, name in zip(pages, splits, strict=True)]
    changed = sum(old.split != new.split for old, new in zip(before, pages, strict=True))
    if changed:
        with DatasetDraft.open(opened, dataset, record.recipe) as draft:
            for page in pages:
                draft.add(page)
            draft.commit(record.classes, record.summary | {"split": settings})
    counts = split_counts(pages)
    remarks += _straddling(pages) if by == "document" else []
    return {
        "dataset": dataset,
        **settings,
        "changed": changed,
        "splits": counts,
        "notes": remarks + _shortfalls(counts, record.classes) + lone_shapes(pages) + _lacking_shapes(pages, counts),
        "stale": [name for name, other in opened.manifest.datasets.items() if opened.manifest.why_stale(other.recipe)],
        "next": next_command(opened, dataset),
    }


def splits_elsewhere(workspace: Workspace, dataset: str) -> dict[str, Split]:
    """The splits of the real pages in the workspace's other datasets, by fingerprint."""
    return {
        page.fingerprint: page.split
        for name, record in workspace.manifest.datasets.items()
        if name != dataset and not record.recipe.inputs and set(record.splits) != {UNSPLIT}
        for page in workspace.pages(Selection(name))
        if page.fingerprint and page.split
    }


def split_counts(pages: Collection[Page]) -> dict[str, dict[str, Any]]:
    """For each split that has pages: its pages, the labelled ones, documents, regions, classes and shapes."""
    counts = {}
    for name in (*SPLITS, None):
        if own := [page for page in pages if page.split == name]:
            classes = Counter(block.label for page in own for block in page.blocks)
            counts[name or UNSPLIT] = {
                "pages": len(own),
                "labelled": sum(map(is_labelled, own)),
                "documents": len({page.document for page in own}),
                "regions": classes.total(),
                "classes": dict(classes),
                "shapes": shape_counts(own),
            }
    return counts


def shape_counts(pages: Collection[Page]) -> dict[str, int]:
    """The pages of each given shape."""
    return dict(sorted(Counter(shape for page in pages if (shape := page.given_shape)).items()))


def lone_shapes(pages: Collection[Page]) -> list[str]:
    """A note for each shape that has one page."""
    counts = shape_counts(pages)
    return [
        f"The shape {page.shape!r} has one page, {page.id}, so it cannot be both trained and scored on. "
        "Label more pages of it, correct its name, or join it to another with `dla ingest --map`."
        for page in pages
        if counts.get(page.given_shape or "") == 1
    ]


def _lacking_shapes(pages: list[Page], counts: dict[str, dict[str, Any]]) -> list[str]:
    shapes = [shape for shape, count in shape_counts(pages).items() if count > 1]
    return [
        f"The {name} pages have no shape {', '.join(lacking)}. Label it in more documents, then add --reassign."
        for name, part in counts.items()
        if (lacking := [shape for shape in shapes if shape not in part["shapes"]])
    ]


def _straddling(pages: list[Page]) -> list[str]:
    """Splits that pages came with, or had before they were regrouped, are kept even where they part a document."""
    splits = defaultdict(set)
    for page in pages:
        splits[page.document].add(page.split)
    parted = [document for document, own in splits.items() if document and "test" in own and len(own) > 1]
    if not parted:
        return []
    names = ", ".join(parted[:5]) + (f" and {len(parted) - 5} more" if len(parted) > 5 else "")
    return [f"These documents have pages both in and outside test: {names}. --reassign keeps each in one split."]


def _shortfalls(counts: dict[str, dict[str, Any]], classes: list[str]) -> list[str]:
    notes = []
    for name, part in counts.items():
        if classes and not part["labelled"]:
            notes.append(f"No {name} page has given labels; --reassign shares the labelled pages out anew.")
        elif lacking := [label for label in classes if label not in part["classes"]]:
            notes.append(f"The {name} pages have no {', '.join(lacking)}.")
    return notes


def next_command(workspace: Workspace, dataset: str) -> str:
    """What to run on a dataset of real pages as it now is."""
    parts = workspace.dataset(dataset).splits
    named = [] if dataset == "real" else [dataset]
    manifest = workspace.manifest
    stale = [name for name in manifest.dependents(dataset) if name in manifest.datasets]
    stale = [name for name in stale if manifest.why_stale(manifest.datasets[name].recipe)]
    with_blocks = {name for name, part in parts.items() if part.labelled}
    with_shapes = {name for name, part in parts.items() if part.shapes}
    if not with_blocks and not with_shapes:
        return workspace.here(command_line("export", [dataset], to="labelme", o="to-label"))
    if set(parts) == {"test"}:
        return workspace.here(command_line("eval", on=f"{dataset}:test"))
    if UNSPLIT in parts or "test" not in parts:
        return workspace.here(command_line("split", named))
    if not any(labelled >= {"train", "test"} for labelled in (with_blocks, with_shapes)):
        return workspace.here(command_line("split", named, reassign=True))
    # Pages may have both. Shapes are the rarer labels to make, so they lead unless a detector is under way.
    tasks = [model.task for model in manifest.models.values()]
    under_way = tasks[-1] != "shape" if tasks else "synth" in manifest.datasets
    for_detector = with_blocks >= {"train", "test"} and under_way
    for_shapes = with_shapes >= {"train", "test"} and not for_detector
    step = command_line("augment", named, preset="separators") if for_shapes else command_line("synth", named)
    return workspace.here(manifest.rebuild_commands(stale[0])[0] if stale else step)
