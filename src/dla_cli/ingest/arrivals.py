"""A source's pages as they arrive: loaded, named, and tied to their file or to an earlier export."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dla_cli.classes import normal
from dla_cli.files import as_utf8
from dla_cli.formats.entry import Findings
from dla_cli.formats.folders import bare, document_for, folded, split_below
from dla_cli.formats.marks import Mark, Marks, boxes_hash
from dla_cli.formats.shape_table import ShapeLabel
from dla_cli.formats.source import Source
from dla_cli.ingest.loading import Loader
from dla_cli.ingest.pairing import Pair
from dla_cli.page import Origin, Page, page_id
from dla_cli.reporter import Reporter


@dataclass(slots=True)
class Arrival:
    """A page whose id is only a wish. Of a page from our export, `untouched` says that its label file is as exported,
    and `same_boxes` that its classes and boxes are, though the file may have been saved.
    `renamed` says that the map changed a class. `row` names the table's row that gave the shape, and `class_name`
    is the shape as its row or folder spells it. `book` is the document that the row names; a page that is `alone`
    has none but itself. `presumed_empty` is as in `Pair`, and `withdraws` as in `ShapeLabel`.
    """

    page: Page
    format: str
    mark: Mark | None = None
    untouched: bool = False
    classes: Mapping[str, int] | None = None
    same_boxes: bool = False
    renamed: bool = False
    row: str | None = None
    class_name: str | None = None
    book: str | None = None
    alone: bool = False
    presumed_empty: bool = False
    withdraws: bool = False

    def is_class(self, document: str | None) -> bool:
        """Whether a document's name is only that of the page's shape."""
        return bool(document and self.class_name and normal(document) == normal(self.class_name))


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
            yield _arrival(loaded.page, pair, source, marks, findings)


def _arrival(page: Page, pair: Pair, source: Source, marks: Marks, findings: Findings) -> Arrival:
    scan, entry = pair.scan, pair.entry
    name = as_utf8((entry and entry.name) or bare(scan.path.stem))
    document = document_for(name, scan.path) if scan.number is None else name
    split = pair.split or split_below(source.root, scan.path)
    if entry:
        document = entry.document or document
        split = entry.split or split or split_below(source.root, entry.file)
    origin = Origin(
        file=source.identity(scan.path),
        page=scan.number,
        dpi=page.origin.dpi if page.origin else None,
        labels=source.identity(entry.file) if entry and page.labels != "none" else None,
        shapes=source.identity(entry.file) if entry and page.given_shape else None,
    )
    if page.id is None:
        page = page.but(id=page_id(name, scan.number))
    page = page.but(id=str(page.id), document=as_utf8(document), split=split, origin=origin, derived_from=None)
    kind = entry.format if entry else "yolo" if pair.presumed_empty else "pdf" if scan.is_pdf else "images"
    arrival = Arrival(page, kind, classes=entry.classes if entry else None, presumed_empty=pair.presumed_empty)
    mark = marks.of(scan.path, entry.mark if entry else None)
    if pair.shape:
        _give_shape(arrival, pair.shape, source, findings if mark is None else Findings())
        page, split = arrival.page, arrival.page.split
    if mark and mark.roots:  # even if it has been moved or changed: a lineage too many does no harm
        page = arrival.page = page.but(roots=mark.roots)
    # A label file that was copied to label another image carries a mark that is not that image's.
    if mark and (mark.fingerprint == page.fingerprint or folded(mark.name) == folded(name)):
        arrival.mark = mark
        arrival.untouched = entry is None or marks.untouched(mark, entry.file)
        arrival.same_boxes = arrival.untouched or mark.boxes == boxes_hash(page)
        labels = (mark.labels or page.labels) if entry and arrival.untouched else page.labels
        book = arrival.book or mark.document or page.document
        known = {"split": split or mark.split, "direction": page.direction or mark.direction}
        arrival.page = page.but(**known, id=mark.id, document=book, labels=labels)
    return arrival


def _give_shape(arrival: Arrival, label: ShapeLabel, source: Source, findings: Findings) -> None:
    """A class is never a document, as `C/001.png` or `C_001.png` would have it: a split would hold it out whole."""
    page = arrival.page
    document, arrival.class_name = page.document, label.folder or label.shape
    arrival.book = None if label.row is None else label.document
    if arrival.is_class(document) and not (page.origin and page.origin.page):
        document, arrival.alone = label.document or str(page.id), not label.document
        if not label.document:
            findings.add("pages whose names give no document, each taken as one", page.id)
    arrival.page = page.but(document=arrival.book or document, split=label.split or page.split)
    if label.shape or label.withdraws:
        arrival.withdraws = label.withdraws
        origin = (page.origin or Origin()).but(shapes=source.identity(label.file))
        arrival.page = arrival.page.but(shape=label.shape, shape_scores=None, origin=origin)
        arrival.row = None if label.row is None else source.shown(label.where)
    if arrival.format in ("images", "pdf"):
        arrival.format = "shapes"


def document_by(pattern: re.Pattern[str], page: Page) -> str | None:
    """The pattern's first group, or all that it matches, in the file's name or else in its whole path."""
    path = Path((page.origin and page.origin.file) or str(page.id))
    for text in (bare(path.name), path.name, path.as_posix()):
        if (match := pattern.search(text)) and (document := match[1 if pattern.groups else 0]):
            return document
    return None
