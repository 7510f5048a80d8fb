"""A source's page shapes, from its tables and class folders, and the pages that they belong to."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.formats import shape_folders, shape_table
from dla_cli.formats.entry import Entry, Findings
from dla_cli.formats.finder import ImageFinder
from dla_cli.formats.folders import bare, folded
from dla_cli.formats.marks import MARKS_FILE
from dla_cli.formats.scans import Scan, scans_of
from dla_cli.formats.shape_table import ShapeLabel, Table
from dla_cli.formats.source import Source
from dla_cli.reporter import Reporter

_TABLES = (".csv", ".tsv")
_MISSING_SHOWN = 20


def read_shapes(
    source: Source, only: str | None, has_regions: bool, findings: Findings, reporter: Reporter
) -> list[ShapeLabel]:
    """What the source says of shapes, if the format `only` allows. A broken table is skipped and named."""
    if only not in (None, "shapes"):
        return []
    rows = _from_tables(source, only, has_regions, findings, reporter)
    export = _export_in(source)
    bare_images = (not rows or export is not None) and not has_regions and not source.broken
    own_names = bare_images and (only == "shapes" or source.sorted_before)
    filed = shape_folders.read(
        replace(source, root=export or source.root), findings, own_names=own_names, hint=bare_images
    )
    # An exported image that was sorted into a class folder has left its row behind.
    moved = {bare(Path(label.image).name) for label in filed if export}
    return [row for row in rows if bare(Path(row.image).name) not in moved] + filed


def _export_in(source: Source) -> Path | None:
    """The folder that `dla export` wrote, if it holds all the source's images."""
    folder = next((file.parent for file in source.files if file.name == MARKS_FILE), None)
    return folder if folder and all(image.is_relative_to(folder) for image in source.images) else None


def _from_tables(
    source: Source, only: str | None, has_regions: bool, findings: Findings, reporter: Reporter
) -> list[ShapeLabel]:
    alone = len(source.files) == 1 and not has_regions
    suffixes = (*_TABLES, ".txt") if alone or only else _TABLES
    tables = [file for file in source.files if file.suffix.lower() in suffixes and file not in source.broken]
    names = source.finder().names(beside=not source.images) if tables else set()
    labels: list[ShapeLabel] = []
    for file in tables:
        try:
            table = shape_table.read(file, names)
            if table and (alone or only or _is_about_shapes(table, source, has_regions)):
                labels += table.labels
            elif file.suffix.lower() in _TABLES:
                if alone:
                    raise shape_table.unrecognised(file)
                findings.add("tables with no columns `file` and `shape` ignored", file)
        except DlaError as error:
            source.broken.append(file)
            reporter.skip(source.explained(error))
    return labels


def _is_about_shapes(table: Table, source: Source, has_regions: bool) -> bool:
    """A catalogue's `type` may be about anything, and so may a `class` that lies beside labels of regions."""
    if re.search("shape|layout", table.heading) or not (has_regions or table.heading in ("type", "category")):
        return True
    return any(source.is_shape(label.shape) for label in table.labels if label.shape)


def shapes_by_scan(source: Source, labels: list[ShapeLabel], reporter: Reporter) -> dict[Scan, ShapeLabel]:
    """Each page's label. Rows that fit no page, or that disagree, are skipped and named."""
    finder, pages_of = source.finder(), cache(_pages_of)
    claims: dict[Scan, list[ShapeLabel]] = defaultdict(list)
    errors: dict[Path, list[DlaError]] = defaultdict(list)
    books = {folded(label.document) for label in labels if label.document}
    for label in labels:
        try:
            image = Path(label.image) if label.row is None else _image(label, finder, books)
            for scan in _meant(label, pages_of(image)):
                claims[scan].append(label)
        except DlaError as error:
            if label.row is not None:  # a file in a class folder is named as any other that will not open
                about = "" if error.file in (None, label.file) else f"{error.file}: "
                errors[label.file].append(DlaError(about + error.cause, error.remedy, label.where))
    for file, own in errors.items():
        more = DlaError(f"{len(own) - _MISSING_SHOWN} more rows fit no page", "Correct them likewise.", file)
        for shown in own if len(own) <= _MISSING_SHOWN else [*own[:_MISSING_SHOWN], more]:
            reporter.skip(source.explained(shown))
    return {scan: _agreed(scan, rivals, source, reporter) for scan, rivals in claims.items()}


def _pages_of(image: Path) -> list[Scan]:
    return scans_of(image) if image.suffix.lower() in (".pdf", ".tif", ".tiff") else [Scan(image)]


def _meant(label: ShapeLabel, scans: list[Scan]) -> list[Scan]:
    """All pages of a file in a class folder, or of a row that says nothing; else the one that the row names."""
    is_blank = not (label.shape or label.withdraws)
    if scans[0].number is None or (not label.page and (len(scans) == 1 or label.row is None or is_blank)):
        return scans
    number = _number(label)
    if not number or number > len(scans):
        page = f"page {label.page}" if label.page else "no page"
        cause = f"it names {page} of {scans[0].path.name}, which has {len(scans)}"
        raise DlaError(cause, "Give the page's number, from 1, in a column `page`.")
    return [scans[number - 1]]


def _image(label: ShapeLabel, finder: ImageFinder, books: set[str]) -> Path:
    """Of files with one name, the one in the folder of the row's book; never one in that of another of `books`."""
    if not label.image:
        raise DlaError(f"it gives the shape {label.shape!r} to no image", "Name the image, or delete the row.")
    book = label.document if PureWindowsPath(label.image).name == label.image else None
    image = finder.find(Entry(label.file, f"{book}/{label.image}" if book else label.image, split=label.split))
    if image and book and image.parent != label.file.parent and folded(image.parent.name) in books:
        image = image if folded(book) in map(folded, image.parts) else None
    # Many folders hold a 001.png. If the row's own folder is there and lacks it, another's is not the page.
    folder = label.file.parent / PureWindowsPath(label.image).parent.as_posix().lstrip("/")
    if image and (label.shape or label.withdraws) and folder != label.file.parent and os.path.isdir(folder):  # noqa: PTH112
        image = image if folded(folder.name) in map(folded, image.parts) else None
    if image is None:
        remedy = "Correct the name, or put the image beside the table or in a folder next to it."
        raise DlaError(f"its image is missing: {label.image[:200]}", remedy)
    return image


def _agreed(scan: Scan, rivals: list[ShapeLabel], source: Source, reporter: Reporter) -> ShapeLabel:
    """The first that gives a shape; where they disagree, one that gives none."""
    first, *others = [label for label in rivals if label.shape] or [max(rivals, key=lambda one: one.withdraws)]
    for other in others:
        if normal(str(other.shape)) != normal(str(first.shape)):
            page = scan.path.name if scan.number is None else f"page {scan.number} of {scan.path.name}"
            rival = (
                "its folder" if other.row is None else f"row {other.row}" if other.file == first.file else other.where
            )
            cause = f"it gives {page} the shape {first.shape!r}, and {rival} gives it {other.shape!r}"
            reporter.skip(source.explained(DlaError(cause, "Neither was taken: correct one.", first.where)))
            return ShapeLabel(first.file, first.image, None, first.row, rivals[-1].folder)
    return first


def pdf_page_of(label: ShapeLabel) -> int | None:
    """The page of a PDF that a row names, told without the file."""
    return _number(label) if label.image.lower().endswith(".pdf") else None


def _number(label: ShapeLabel) -> int | None:
    match = re.fullmatch(r"(\d{1,9})([.,]0+)?", label.page)  # a column with gaps is saved with decimals
    return int(match[1]) if match else None
