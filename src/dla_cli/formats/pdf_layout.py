"""Draft labels for born-digital PDF pages, from the layout model inside PyMuPDF."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import pymupdf

from dla_cli.formats.entry import Shape
from dla_cli.formats.pdf import to_pixel_matrix


def draft_shapes(page: Any, dpi: float) -> list[Shape] | None:
    """The regions of a `pymupdf.Page` in DocLayNet's classes, in the pixels of `render`; None if it has no text."""

    if not page.get_text().strip():
        return None
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the model loads ONNX Runtime
    to_pixels, rotation = to_pixel_matrix(page, dpi), page.rotation
    page.set_rotation(0)  # in memory only; the model breaks the paragraphs of a rotated page into lines
    try:
        with redirect_stdout(sys.stderr):
            page.get_layout()
    finally:
        rows = page.layout_information or []
        page.set_rotation(rotation)
    boxes = [(row[4], pymupdf.Rect(row[:4]) * to_pixels) for row in rows]
    return [Shape(label, [(box.x0, box.y0), (box.x1, box.y1)], {}) for label, box in boxes]
