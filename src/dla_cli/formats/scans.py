"""Users' images and PDFs as a stream of unlabelled pages with their pixels."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.files import as_utf8, unreadable
from dla_cli.formats.limits import MAX_FILE_PAGES
from dla_cli.images import IMAGE_SUFFIXES, Pixels, frame_count, read_image
from dla_cli.page import Origin, Page, page_id
from dla_cli.reporter import Reporter

SCAN_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}


@dataclass(frozen=True)
class Scan:
    """One page of a file, not yet decoded. `number` counts from 1, and is None for a file that is one image."""

    path: Path
    number: int | None = None

    @property
    def is_pdf(self) -> bool:
        """Whether the page is rendered, not decoded."""
        return self.path.suffix.lower() == ".pdf"

    def load(self, dpi: float) -> tuple[Page, Pixels]:
        """The page, with no blocks, and its pixels. `dpi` concerns PDFs only."""
        if self.is_pdf:
            from dla_cli.formats import pdf

            with pdf.open_pdf(self.path, keep=True) as document:
                if not 1 <= (self.number or 1) <= document.page_count:
                    cause = f"it has no page {self.number}, so it has changed since its pages were listed"
                    raise DlaError(cause, "Run the command again on the file as it is now.", self.path)
                pixels = pdf.render(document[(self.number or 1) - 1], dpi, self.path)
        else:
            pixels = read_image(self.path, (self.number or 1) - 1)
        stem = as_utf8(self.path.stem)
        page = Page(
            id=page_id(stem, self.number),
            document=document_of(stem) if self.number is None else stem,
            image=as_utf8(str(self.path)) if self.number is None else None,
            width=pixels.shape[1],
            height=pixels.shape[0],
            labels="none",
            origin=Origin(file=as_utf8(str(self.path)), page=self.number, dpi=dpi if self.is_pdf else None),
            blocks=[],
        )
        return page, pixels


def document_of(stem: str) -> str:
    """An image's name less its trailing page number: `report_p12` gives `report`, and `0012` gives itself."""
    return re.sub(r"(?i)([\s._-]+(p|pg|page|f)[\s._-]*|[\s._-]*)\d+$", "", stem) or stem


def natural_key(path: Path) -> list[list[str | int]]:
    """Sorts `page2` before `page10`."""
    return [
        [int(run) if index % 2 else run for index, run in enumerate(re.split(r"([0-9]+)", part))] for part in path.parts
    ]


def walk(folder: Path) -> list[Path]:
    """The files below a folder in natural order, less hidden files, macOS leftovers and workspaces inside it."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        if "manifest.yaml" in names and "datasets" in folders and Path(parent) != folder:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=natural_key)


def scans_of(path: Path) -> list[Scan]:
    """The pages of one image or PDF."""
    if Scan(path).is_pdf:
        from dla_cli.formats.pdf import open_pdf

        with open_pdf(path) as document:
            count = document.page_count
    elif (count := frame_count(path)) == 1:
        return [Scan(path)]
    if count > MAX_FILE_PAGES:
        raise DlaError(f"it is past the limit of {MAX_FILE_PAGES:,} pages in one file", "Cut it into parts.", path)
    return [Scan(path, number) for number in range(1, count + 1)]


def find_scans(paths: Iterable[Path], reporter: Reporter) -> Iterator[Scan]:
    """The pages of files and folders, lazily and in order. A file that will not open is skipped and named."""
    for given in paths:
        try:
            given.stat()
        except OSError as error:
            reporter.skip(unreadable(given, error))
            continue
        files = [file for file in walk(given) if file.suffix.lower() in SCAN_SUFFIXES] if given.is_dir() else [given]
        if not files:
            reporter.skip(DlaError("the folder has no images or PDFs", "Name one that has.", given))
        for file in files:
            try:
                yield from scans_of(file)
            except DlaError as error:
                reporter.skip(error)
