"""A source's pages as they arrive: loaded, named, and tied to their file or to an earlier export."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dla_cli.formats.entry import Findings
from dla_cli.formats.folders import bare, document_for, folded, split_below
from dla_cli.formats.marks import Mark, Marks, boxes_hash
from dla_cli.formats.scans import as_text
from dla_cli.formats.source import Source
from dla_cli.ingest.loading import Loader
from dla_cli.ingest.pairing import Pair
from dla_cli.page import Origin, Page
from dla_cli.reporter import Reporter


@dataclass(slots=True)
class Arrival:
    """A page whose id is only a wish. Of a page from our export, `untouched` says that its label file is as exported,
    and `same_boxes` that its classes and boxes are, though the file may have been saved.
    `renamed` says that the map changed a class.
    """

    page: Page
    format: str
    mark: Mark | None = None
    untouched: bool = False
    classes: Mapping[str, int] | None = None
    same_boxes: bool = False
    renamed: bool = False


def arrivals_of(
    source: Source, pairs: list[Pair], loader: Loader, jobs: int | None, findings: Findings, reporter: Reporter
) -> Iterator[Arrival]:
    """Load the pairs. Those that cannot be used are skipped and named."""
    marks = Marks()
    named: set[str] = set()
    results = reporter.track(loader.load(pairs, jobs), f"Reading {source.given}", len(pairs))
    for loaded, pair in zip(results, pairs, strict=True):
        for error in loaded.errors:
            if str(error) not in named:  # a PDF that will not open fails alike for each of its pages
                named.add(str(error))
                reporter.skip(source.explained(error))
        if pair.entry:
            pair.entry.shapes.clear()  # the blocks have taken their place
        if loaded.page is not None:
            findings.update(loaded.findings)
            if pair.presumed_empty:
                findings.add("images with no label file taken as empty pages, as YOLO has it", pair.scan.path)
            yield _arrival(loaded.page, pair, source, marks)


def _arrival(page: Page, pair: Pair, source: Source, marks: Marks) -> Arrival:
    scan, entry = pair.scan, pair.entry
    name = as_text((entry and entry.name) or bare(scan.path.stem))
    document = document_for(name, scan.path) if scan.number is None else name
    split = pair.split or split_below(source.root, scan.path)
    if entry:
        document = entry.document or document
        split = entry.split or split or split_below(source.root, entry.file)
    origin = Origin(
        file=source.identity(scan.path),
        page=scan.number,
        dpi=page.origin.dpi if page.origin else None,
        labels=source.identity(entry.file) if entry else None,
    )
    if page.id is None:
        page = page.but(id=name if scan.number is None else f"{name}-{scan.number:04d}")
    page = page.but(id=str(page.id), document=as_text(document), split=split, origin=origin, derived_from=None)
    kind = entry.format if entry else "yolo" if pair.presumed_empty else "pdf" if scan.is_pdf else "images"
    arrival = Arrival(page, kind, classes=entry.classes if entry else None)
    mark = marks.of(scan.path, entry.mark if entry else None)
    # A label file that was copied to label another image carries a mark that is not that image's.
    if mark and (mark.fingerprint == page.fingerprint or folded(mark.name) == folded(name)):
        arrival.mark = mark
        arrival.untouched = entry is None or marks.untouched(mark, entry.file)
        arrival.same_boxes = arrival.untouched or mark.boxes == boxes_hash(page)
        labels = (mark.labels or page.labels) if entry and arrival.untouched else page.labels
        known = {"split": split or mark.split, "direction": page.direction or mark.direction}
        arrival.page = page.but(**known, id=mark.id, document=mark.document or page.document, labels=labels)
    return arrival


def document_by(pattern: re.Pattern[str], page: Page) -> str | None:
    """The pattern's first group, or all that it matches, in the file's name or else in its whole path."""
    path = Path((page.origin and page.origin.file) or str(page.id))
    for text in (bare(path.name), path.name, path.as_posix()):
        if (match := pattern.search(text)) and (document := match[1 if pattern.groups else 0]):
            return document
    return None
