"""Label files as pages, with no images needed."""

import tempfile
from collections import Counter
from pathlib import Path, PureWindowsPath

from dla_cli.errors import DlaError
from dla_cli.files import as_utf8
from dla_cli.formats.entry import Entry, Findings, Size, malformed
from dla_cli.formats.finder import ImageFinder, names_of
from dla_cli.formats.folders import bare, split_below
from dla_cli.formats.frames import stretched
from dla_cli.formats.outlines import to_blocks
from dla_cli.formats.registry import FORMATS
from dla_cli.formats.shape_labels import pdf_page_of, read_shapes
from dla_cli.formats.shape_table import ShapeLabel
from dla_cli.formats.source import Source
from dla_cli.images import open_image, orientation
from dla_cli.page import Origin, Page, page_id
from dla_cli.reporter import Reporter
from dla_cli.shapes import known_shape

_FINE = 100_000  # fractions are tidied at this scale, as `to_blocks` rounds to hundredths


def labelled_pages(path: Path, reporter: Reporter) -> list[Page]:
    """See `formats.read_labels`."""
    findings, pages = Findings(), []
    with tempfile.TemporaryDirectory() as scratch:
        source = Source.open(path, Path(scratch, "source"))
        entries = source.entries(None, findings, reporter)
        finder = source.finder()
        richest = {_name(entry): entry.format for entry in sorted(entries, key=lambda e: -FORMATS.index(e.format))}
        for entry in (entry for entry in entries if entry.format == richest[_name(entry)]):
            try:
                pages.append(_page(entry, source, finder, findings))
            except DlaError as error:
                reporter.skip(source.explained(error))
        pages = _with_shapes(pages, read_shapes(source, None, bool(entries), Findings(), reporter), source)
    for cause, count in findings.counts.items():
        if any(entry.page is None for entry in entries):  # page JSON comes back unrepaired
            reporter.note(f"{path}: {cause}: {count}")
    if not pages:
        raise DlaError("it has no labels that can be read", f"Give labels as one of: {', '.join(FORMATS)}.", path)
    return pages


def _with_shapes(pages: list[Page], labels: list[ShapeLabel], source: Source) -> list[Page]:
    """A shape joins the one page of its name that has blocks, or else is a page of its own."""
    ids = Counter(page.id for page in pages)
    places = {page.id: index for index, page in enumerate(pages) if ids[page.id] == 1}
    for label in labels:
        if not label.shape:
            continue
        number, shape = pdf_page_of(label), known_shape(label.shape) or label.shape
        name = page_id(as_utf8(bare(PureWindowsPath(label.image).name)), number)
        if (index := places.pop(name, None)) is not None:
            pages[index] = pages[index].but(shape=shape, shape_scores=None)
        else:
            split = label.split or split_below(source.root, Path(label.image))
            image = source.shown(label.image).replace("\\", "/")
            page = Page(id=name, image=image, split=split, labels="none", shape=shape, blocks=[])
            origin = Origin(file=image, page=number, shapes=source.identity(label.file))
            pages.append(page.but(document=label.document, origin=origin))
    return pages


def _name(entry: Entry) -> str:
    return entry.name or bare(next(iter(names_of(entry)), entry.file.stem))


def _page(entry: Entry, source: Source, finder: ImageFinder, findings: Findings) -> Page:
    if entry.error:
        raise entry.error
    if entry.page:
        return entry.page
    try:
        image = finder.find(entry)
    except DlaError:  # two candidates, and the labels can do without either
        image = None
    image = None if image == entry.file else image
    size = _image_size(image) if entry.fractions else entry.size
    with malformed(entry.file, "a region"):
        frame = (size or (_FINE, _FINE)) if entry.fractions else size
        shapes = stretched(entry.shapes, *frame) if frame and entry.fractions else entry.shapes
        blocks, outside = to_blocks(shapes, frame, entry.file, findings)
    findings.add("regions off the page dropped", entry.file, outside)
    if entry.fractions and size is None:
        size = 1, 1
        for block in blocks:
            left, top, right, bottom = (value / _FINE for value in block.box)
            block.bbox = left, top, right, bottom
            block.polygon = block.polygon and [(x / _FINE, y / _FINE) for x, y in block.polygon]
    width, height = (int(side) if side == int(side) else side for side in size) if size else (None, None)
    return Page(
        id=page_id(_name(entry), entry.number),
        document=entry.document,
        image=entry.image,
        width=width,
        height=height,
        split=entry.split or split_below(source.root, entry.file),
        labels=entry.labels,
        direction=entry.direction,
        origin=Origin(file=image and source.identity(image), page=entry.number, labels=source.identity(entry.file)),
        blocks=blocks,
    )


def _image_size(image: Path | None) -> Size | None:
    if image is None or image.suffix.lower() == ".pdf":
        return None
    with open_image(image) as opened:
        return opened.size[::-1] if orientation(opened) > 4 and opened.format != "TIFF" else opened.size
