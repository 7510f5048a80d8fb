"""Which pages a source holds: each image or PDF page, with the labels that belong to it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dla_cli.errors import DlaError, listed
from dla_cli.formats.entry import Entry, Findings
from dla_cli.formats.finder import names_of, nearness
from dla_cli.formats.folders import bare, folded
from dla_cli.formats.registry import FORMATS
from dla_cli.formats.scans import Scan, natural_key, scans_of
from dla_cli.formats.shape_labels import read_shapes, shapes_by_scan
from dla_cli.formats.shape_table import ShapeLabel
from dla_cli.formats.source import SPREADSHEETS, Source
from dla_cli.page import Split
from dla_cli.reporter import Reporter

_RICHEST_FIRST = {name: rank for rank, name in enumerate(FORMATS)}


@dataclass(slots=True)
class Pair:
    """A page to load. `presumed_empty` is YOLO's convention for an image with no label file, whose `split` is
    that of its folder's other images. `shape` is apart from `entry`, which gives the blocks.
    """

    scan: Scan
    entry: Entry | None = None
    presumed_empty: bool = False
    split: Split | None = None
    shape: ShapeLabel | None = None


def pair_up(source: Source, only: str | None, findings: Findings, reporter: Reporter) -> list[Pair]:
    """The source's pages in natural order. An image whose labels cannot be read is left out with them."""
    entries = source.entries(only, findings, reporter)
    labels = read_shapes(source, only, bool(entries), findings, reporter)
    if not entries and not labels and not source.broken:
        _require_bare_images(source, only)
    claims, spoiled = _claims(source, entries, findings, reporter)
    pairs = [Pair(scan, _choose(scan, rivals, source, findings, reporter)) for scan, rivals in claims.items()]
    pairs += _unlabelled(source, entries, pairs, spoiled, findings, reporter)
    if labels:
        shapes = shapes_by_scan(source, labels, reporter)
        for pair in pairs:
            pair.shape = shapes.pop(pair.scan, None)
        pairs += [Pair(scan, shape=label) for scan, label in shapes.items()]
    return sorted(pairs, key=lambda pair: (natural_key(pair.scan.path), pair.scan.number or 0))


def _require_bare_images(source: Source, only: str | None) -> None:
    if only == "shapes":
        remedy = "Name a folder with a folder for each class, or a CSV with the columns `file` and `shape`."
        raise DlaError("it has no page shapes", remedy, source.given)
    if only not in (None, "images"):
        raise DlaError(f"it has no {only} labels", "Leave out --format, so that it is recognised.", source.given)
    if not source.images and any(file.suffix.lower() in SPREADSHEETS for file in source.files):
        raise DlaError("a spreadsheet's own format is not read", 'Save it as "CSV UTF-8".', source.given)
    if not source.images:
        remedy = f"Name images, PDFs, a CSV of page shapes, or labels in one of these formats: {', '.join(FORMATS)}."
        raise DlaError("it has no pages, and no labels in a known format", remedy, source.given)


def _claims(
    source: Source, entries: list[Entry], findings: Findings, reporter: Reporter
) -> tuple[dict[Scan, list[Entry]], set[str]]:
    """The entries for each page, and the names of the images whose entries cannot be used."""
    finder = source.finder()
    claims: dict[Scan, list[Entry]] = defaultdict(list)
    missing: dict[Path, list[str]] = defaultdict(list)
    spoiled: set[str] = set()
    for entry in entries:
        try:
            if entry.error:
                raise entry.error
            image = finder.find(entry)
        except DlaError as error:
            reporter.skip(source.explained(error))
            spoiled.update(folded(bare(name)) for name in names_of(entry))
            continue
        if image is None:
            missing[entry.file].append(entry.image or next(iter(names_of(entry)), "one with no name"))
            continue
        if not image.is_relative_to(source.root):
            findings.add("images found outside the source's folder", image)
        scan = Scan(image, entry.number)
        claims[Scan(image, 1) if scan.is_pdf and entry.number is None else scan].append(entry)
    for file, names in missing.items():
        cause = f"{'its image is' if len(names) == 1 else f'{len(names)} images are'} missing: {listed(names, 5)}"
        remedy = "Put the images beside the labels, or in a folder next to theirs."
        reporter.skip(source.explained(DlaError(cause, remedy, file)))
    return claims, spoiled


def _choose(scan: Scan, rivals: list[Entry], source: Source, findings: Findings, reporter: Reporter) -> Entry:
    """Of several label files for one page: given labels, then the richest format, then the nearest file."""
    if len(rivals) > 1:
        rivals.sort(key=lambda entry: entry.split is None)  # train.json before an all.json that repeats it
        rivals.sort(key=lambda e: (e.labels != "given", _RICHEST_FIRST[e.format], -nearness(e.file, scan.path)))
    chosen = rivals[0]
    for other in rivals[1:]:
        if (other.format, other.labels) != (chosen.format, chosen.labels):
            cause = f"{other.format} pages passed over for {chosen.format} labels of the same page (see --format)"
            findings.add(cause, other.file)
        elif other.shapes == chosen.shapes:
            findings.add("pages that are listed twice read once", other.file)
        else:
            cause = f"it labels {scan.path}, which takes its labels from {chosen.file}"
            reporter.skip(source.explained(DlaError(cause, "To use it instead, ingest it with --replace.", other.file)))
    return chosen


def _unlabelled(
    source: Source, entries: list[Entry], pairs: list[Pair], spoiled: set[str], findings: Findings, reporter: Reporter
) -> Iterator[Pair]:
    names = {folded(bare(image.name)) for image in source.images}
    broken = {folded(bare(file.stem)) for file in source.broken}
    byproducts = {path for entry in entries for path in entry.byproducts}
    taken = {(pair.scan.path, pair.scan.number or 1) for pair in pairs}
    whole = {pair.scan.path for pair in pairs if pair.scan.path.suffix.lower() not in (".pdf", ".tif", ".tiff")}
    yolo_folders: dict[Path, set[Split | None]] = defaultdict(set)
    for pair in pairs:
        if pair.entry and pair.entry.format == "yolo":
            yolo_folders[pair.scan.path.parent].add(pair.entry.split)
    texts = {folded(file.stem) for file in source.files if file.suffix.lower() == ".txt"}
    for image in source.images:
        name = folded(bare(image.name))
        if image in whole:
            continue
        if image in byproducts or image.parent in byproducts:
            findings.add("pictures that the tool made left out", image)
        elif name in spoiled or name in broken or broken - names:  # a file named after no image may label any
            findings.add("files left out because labels could not be read (--format images takes them)", image)
        else:
            try:
                scans = [scan for scan in scans_of(image) if (image, scan.number or 1) not in taken]
            except DlaError as error:
                if (image, 1) not in taken:  # else loading names it
                    reporter.skip(source.explained(error))
                continue
            splits = yolo_folders.get(image.parent, set())
            for scan in scans:
                empty = scan.number is None and bool(splits) and name not in texts
                yield Pair(scan, None, empty, next(iter(splits)) if len(splits) == 1 else None)
