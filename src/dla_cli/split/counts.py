"""What the splits of a dataset hold, and what they lack."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from dla_cli.errors import listed
from dla_cli.page import SPLITS, Page
from dla_cli.split import is_labelled
from dla_cli.workspace.manifest import UNSPLIT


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


def lacking_shapes(pages: list[Page], counts: dict[str, dict[str, Any]]) -> list[str]:
    """A note for each split that lacks a shape of which there are several pages."""
    shapes = [shape for shape, count in shape_counts(pages).items() if count > 1]
    return [
        f"The {name} pages have no shape {', '.join(lacking)}. Label it in more documents, then add --reassign."
        for name, part in counts.items()
        if (lacking := [shape for shape in shapes if shape not in part["shapes"]])
    ]


def straddling(pages: list[Page]) -> list[str]:
    """Splits that pages came with, or had before they were regrouped, are kept even where they part a document."""
    splits = defaultdict(set)
    for page in pages:
        splits[page.document].add(page.split)
    parted = [document for document, own in splits.items() if document and "test" in own and len(own) > 1]
    if not parted:
        return []
    names = listed(parted, 5)
    return [f"These documents have pages both in and outside test: {names}. --reassign keeps each in one split."]


def shortfalls(counts: dict[str, dict[str, Any]], classes: list[str]) -> list[str]:
    """A note for each split that lacks labels, or a class of blocks."""
    notes = []
    for name, part in counts.items():
        if classes and not part["labelled"]:
            notes.append(f"No {name} page has given labels; --reassign shares the labelled pages out anew.")
        elif lacking := [label for label in classes if label not in part["classes"]]:
            notes.append(f"The {name} pages have no {', '.join(lacking)}.")
    return notes
