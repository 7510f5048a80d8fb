"""What `dla ingest` reports."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from dla_cli.formats.entry import Findings
from dla_cli.ingest.arrivals import Arrival
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.split.counts import lone_shapes, shape_counts, split_counts
from dla_cli.workspace import Workspace
from dla_cli.workspace.advice import next_for_pages


def summarise(
    workspace: Workspace, name: str, pages: Collection[Page], findings: Findings, reporter: Reporter
) -> dict[str, Any]:
    """The dataset as it now is, and what was repaired or skipped on the way."""
    regions = Counter(block.label for page in pages for block in page.blocks)
    return {
        "dataset": name,
        "pages": len(pages),
        "regions": regions.total(),
        "labels": dict(Counter(page.labels for page in pages)),
        "splits": split_counts(pages),
        "classes": {label: regions[label] for label in workspace.dataset(name).classes},
        "shapes": shape_counts(pages),
        "documents": dict(Counter(page.document for page in pages)),
        "findings": [
            {"cause": cause, "count": count, "first": findings.examples[cause]}
            for cause, count in findings.counts.items()
        ],
        "skipped": [str(error) for error in reporter.skipped],
        "next": next_for_pages(workspace, name),
    }


def source_counts(source: str, arrivals: Collection[Arrival]) -> dict[str, Any]:
    """What one source held."""
    return {
        "source": source,
        "pages": len(arrivals),
        "regions": sum(len(arrival.page.blocks) for arrival in arrivals),
        "shapes": sum(bool(arrival.page.given_shape) for arrival in arrivals),
        "formats": dict(Counter(arrival.format for arrival in arrivals)),
    }


def shape_warnings(pages: Collection[Page]) -> list[str]:
    """Shapes that have one page, and the first two pages that have the same pixels and different shapes."""
    first: dict[str | None, Page] = {}
    for page in pages:
        if page.given_shape and (twin := first.setdefault(page.fingerprint, page)).shape != page.shape:
            both = f"Pages {twin.id!r} and {page.id!r} have the same pixels"
            return [*lone_shapes(pages), f"{both}, but the shapes {twin.shape} and {page.shape}. Correct one."]
    return lone_shapes(pages)


def class_gaps(classes_by_source: Mapping[str, list[str]], used: Collection[str]) -> list[str]:
    """A warning for each source that never labels a class that another does: a detector learns it as background."""
    everything = {name for classes in classes_by_source.values() for name in classes if name in used}
    return [
        f"The sources label different classes: {source} has no {', '.join(sorted(lacking))}. If its pages show them, "
        "training learns them as background: label them, or join classes with --map."
        for source, classes in classes_by_source.items()
        if (lacking := everything - set(classes))
    ]
