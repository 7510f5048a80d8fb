"""`dla split`: give a dataset's pages their splits."""

import math
from pathlib import Path
from typing import Any

from dla_cli import defaults
from dla_cli.errors import DlaError, UsageError
from dla_cli.page import Split
from dla_cli.split import By, Ratios
from dla_cli.split.assign import assign
from dla_cli.split.counts import lacking_shapes, lone_shapes, shortfalls, split_counts, straddling
from dla_cli.workspace import DatasetDraft, Selection, Workspace
from dla_cli.workspace.advice import next_for_pages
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
    remarks += straddling(pages) if by == "document" else []
    return {
        "dataset": dataset,
        **settings,
        "changed": changed,
        "splits": counts,
        "notes": remarks + shortfalls(counts, record.classes) + lone_shapes(pages) + lacking_shapes(pages, counts),
        "stale": [name for name, other in opened.manifest.datasets.items() if opened.manifest.why_stale(other.recipe)],
        "next": next_for_pages(opened, dataset),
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
