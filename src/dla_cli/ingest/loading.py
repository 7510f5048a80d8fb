"""The work on each page, done in parallel: decode or render it, store its image, and lay its labels on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Findings, malformed
from dla_cli.formats.frames import Frame, upright_shapes
from dla_cli.formats.outlines import to_blocks
from dla_cli.images import Pixels, decode, encode, fingerprint
from dla_cli.ingest.pairing import Pair
from dla_cli.page import Origin, Page
from dla_cli.parallel import cores, parallel_map, write_again

_PDF_BATCH = 16  # pages that share one opening of their PDF, and so its decoded fonts
_WORTH_PROCESSES = 64  # PDF pages; fewer are done before a process has started


@dataclass
class Loaded:
    """A page whose `image` names a file in the loader's folder; None if `errors` say why it cannot be used."""

    page: Page | None = None
    findings: Findings = field(default_factory=Findings)
    errors: list[DlaError] = field(default_factory=list)


@dataclass(frozen=True)
class Loader:
    """Writes images into `folder`, named by `prefix` and their place in the source."""

    folder: Path
    prefix: str
    dpi: float
    frame: Frame | None = None
    draft_pdfs: bool = False

    def load(self, pairs: Sequence[Pair], jobs: int | None) -> Iterator[Loaded]:
        """One result for each pair, in order. Images are decoded in threads; PyMuPDF needs processes."""
        for is_pdf, run in groupby(enumerate(pairs), lambda item: item[1].scan.is_pdf):
            if not is_pdf:
                yield from parallel_map(self._image, run, jobs, threads=True, portable=True)
                continue
            files = [list(pages) for _, pages in groupby(run, lambda item: item[1].scan.path)]
            batches = [pages[at : at + _PDF_BATCH] for pages in files for at in range(0, len(pages), _PDF_BATCH)]
            workers = cores(jobs) if sum(map(len, files)) >= _WORTH_PROCESSES else 1
            for results in parallel_map(self._pdf_pages, batches, workers):
                yield from results

    def _image(self, item: tuple[int, Pair]) -> Loaded:
        index, pair = item
        scan, entry, result = pair.scan, pair.entry, Loaded()
        try:
            content = entry.embedded() if entry and entry.embedded and entry.file == scan.path else None
            image = decode(scan.path, (scan.number or 1) - 1, content)
            page = self._labelled(pair, image.pixels, image.orientation, result)
        except DlaError as error:
            return Loaded(errors=[error])
        if image.orientation != 1:
            result.findings.add("images turned upright by their EXIF orientation", scan.path)
        result.page = self._stored(page, index, *(image.as_it_is or (encode(image.pixels, ".png"), ".png")))
        return result

    def _pdf_pages(self, batch: list[tuple[int, Pair]]) -> list[Loaded]:
        from dla_cli.formats.pdf import open_pdf

        try:
            with open_pdf(batch[0][1].scan.path) as document:
                return [self._pdf_page(document, index, pair) for index, pair in batch]
        except DlaError as error:
            if len(batch) == 1:
                return [Loaded(errors=[error])]
        return [result for item in batch for result in self._pdf_pages([item])]  # to lose only the damaged page

    def _pdf_page(self, document: Any, index: int, pair: Pair) -> Loaded:
        from dla_cli.formats.pdf import render_to_store
        from dla_cli.formats.pdf_text import direction_of

        scan, entry, result = pair.scan, pair.entry, Loaded()
        number = scan.number or 1
        if not 1 <= number <= document.page_count or (entry and entry.number is None and document.page_count > 1):
            cause = f"its labels fit no single page of {scan.path}, which has {document.page_count}"
            raise DlaError(cause, "Use the PDF or the image that was labelled.", entry.file if entry else scan.path)
        dpi = (entry and entry.page and entry.page.origin and entry.page.origin.dpi) or self.dpi
        pdf_page = document[number - 1]
        listed = pdf_page.get_displaylist()
        pixels, png = render_to_store(listed, dpi, scan.path)
        page = self._labelled(pair, pixels, 1, result)
        if self.draft_pdfs and page.labels == "none":
            page = _drafted(page, pdf_page, dpi, scan.path)
        page = page.but(origin=Origin(dpi=dpi), direction=page.direction or direction_of(pdf_page, listed))
        result.page = self._stored(page, index, png, ".png")
        return result

    def _labelled(self, pair: Pair, pixels: Pixels, orientation: int, result: Loaded) -> Page:
        height, width = pixels.shape[:2]
        labels = "given" if pair.presumed_empty else "none"
        page = Page(width=width, height=height, labels=labels, fingerprint=fingerprint(pixels), blocks=[])
        if (entry := pair.entry) is None:
            return page
        with malformed(entry.file, f"a region of {pair.scan.path.name}"):
            shapes = upright_shapes(entry, pixels, orientation, self.frame, result.findings)
            blocks, outside = to_blocks(shapes, (width, height), entry.file, result.findings)
        if outside:
            cause = (
                f"{outside} of its {len(shapes)} regions lie off the page {pair.scan.path.name} ({width}x{height} px)"
            )
            error = DlaError(cause, "Correct or delete them, and ingest it again.", entry.file)
            if not blocks:  # it would pass for a page that is known to be empty
                raise error
            result.errors.append(error)
        known = {"width": width, "height": height, "fingerprint": page.fingerprint, "origin": None}
        return (entry.page or page).but(**known, labels=entry.labels, direction=entry.direction, blocks=blocks)

    def _stored(self, page: Page, index: int, content: bytes, suffix: str) -> Page:
        name = f"{self.prefix}-{index:05d}-{page.fingerprint}{suffix}"
        write_again(self.folder / name, content)
        return page.but(image=name)


def _drafted(page: Page, pdf_page: Any, dpi: float, file: Path) -> Page:
    from dla_cli.formats.pdf_layout import draft_shapes

    shapes = draft_shapes(pdf_page, dpi)
    if shapes is None:
        return page
    return page.but(labels="model", blocks=to_blocks(shapes, page.size, file, Findings())[0])
