"""PDF pages as pixels. PyMuPDF is not thread-safe: use these from one thread, or from processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pymupdf

from dla_cli.errors import DlaError
from dla_cli.files import unreadable
from dla_cli.images import Pixels, check_size, compact, png_of, swap_red_and_blue


@contextmanager
def open_pdf(path: Path, *, keep: bool = False) -> Iterator[Any]:
    """The `pymupdf.Document`; MuPDF's failures in the block become `DlaError`.

    With `keep` it stays open until another file is kept, so that reading it page by page parses its fonts once.
    """
    pymupdf.TOOLS.mupdf_display_errors(False)  # they would go to stdout, among the results
    try:
        path.open("rb").close()
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        with nullcontext(_kept(path)) if keep else pymupdf.open(path, filetype="pdf") as document:
            if document.needs_pass:
                raise DlaError("the PDF is encrypted", "Save a copy without the password.", path)
            if not document.is_pdf or not document.page_count:
                raise DlaError("it is not a PDF, or has no pages", "Copy or save it again.", path)
            yield document
    except (RuntimeError, pymupdf.mupdf.FzErrorBase) as error:
        raise DlaError(f"the PDF is damaged ({error})", "Copy or save it again.", path) from None


def version_of(path: Path) -> tuple[int, ...]:
    """Changes with the file's content, also where a copy over it keeps its size and sets its time back."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _kept(path: Path) -> Any:
    return _open_version(path.absolute(), (*version_of(path), os.getpid()))  # a fork must not share the position


@lru_cache(maxsize=1)
def _open_version(path: Path, version: tuple[int, ...]) -> Any:
    return pymupdf.open(path, filetype="pdf")


def to_pixel_matrix(page: Any, dpi: float) -> Any:
    """The `pymupdf.Matrix` from the coordinates of the page's text to those of `render`, rotation included."""
    return page.rotation_matrix * pymupdf.Matrix(dpi / 72, dpi / 72)


def render(page: Any, dpi: float, path: Path) -> Pixels:
    """The `pymupdf.Page` as a viewer shows it."""
    with _drawn(page, dpi, path) as rgb:
        return swap_red_and_blue(rgb)


def render_to_store(page: Any, dpi: float, path: Path) -> tuple[Pixels, bytes]:
    """`compact(render(...))` and its PNG, in fewer passes over the pixels. `page` may be a display list."""
    with _drawn(page, dpi, path) as rgb:
        few = compact(rgb)
        return swap_red_and_blue(few), png_of(few, rgb=True)


@contextmanager
def _drawn(page: Any, dpi: float, path: Path) -> Iterator[Pixels]:
    """Red, green and blue in MuPDF's own memory, which is freed after the block."""
    zoom = dpi / 72
    check_size(page.rect.width * zoom, page.rect.height * zoom, path)
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
    yield np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width, 3)
