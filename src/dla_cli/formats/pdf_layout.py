"""Draft labels for born-digital PDF pages, from the layout model inside PyMuPDF."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import pymupdf

from dla_cli.formats.entry import Shape
from dla_cli.formats.pdf import to_pixel_matrix

_PICTURE_SHARES = 0.01, 0.7  # of the page: below are icons, above are backgrounds


def draft_shapes(page: Any, dpi: float) -> list[Shape] | None:
    """The regions of a `pymupdf.Page` in DocLayNet's classes, in the pixels of `render`; None if it has no text."""
    if not page.get_text().strip():
        return None
    to_pixels, rotation, shown = to_pixel_matrix(page, dpi), page.rotation, page.rect
    page.set_rotation(0)  # in memory only; the model breaks the paragraphs of a rotated page into lines
    try:
        if rotation and _is_written_sideways(page):
            # `remove_rotation` would misplace the content of a page whose crop box is offset.
            with pymupdf.open() as scratch:
                level = scratch.new_page(width=shown.width, height=shown.height)
                level.show_pdf_page(level.rect, page.parent, page.number, rotate=-rotation)
                return _shapes(level, to_pixel_matrix(level, dpi))
        return _shapes(page, to_pixels)
    finally:
        page.set_rotation(rotation)


def _shapes(page: Any, to_pixels: Any) -> list[Shape]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the model loads ONNX Runtime
    with redirect_stdout(sys.stderr):
        page.get_layout()
    found = [(row[4], pymupdf.Rect(row[:4])) for row in page.layout_information or []]
    boxes = [(label, box * to_pixels) for label, box in found + _missed_pictures(page, [box for _, box in found])]
    return [Shape(label, [(box.x0, box.y0), (box.x1, box.y1)], {}) for label, box in boxes]


def _is_written_sideways(page: Any) -> bool:
    """Whether the page's rotation is what sets most of its lines level, as for a landscape table in a book."""
    blocks = page.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]
    level = [line["dir"][0] > 0.7 for block in blocks for line in block["lines"]]
    return 2 * sum(level) < len(level)


def _missed_pictures(page: Any, boxes: list[Any]) -> list[tuple[str, Any]]:
    """The model groups text, so it misses an embedded picture that has none."""
    pictures: list[Any] = []
    least, most = (share * page.rect.get_area() for share in _PICTURE_SHARES)
    for box in (pymupdf.Rect(image["bbox"]) & page.rect for image in page.get_image_info()):
        overlaps = (
            (box & other).get_area() > 0.5 * min(box.get_area(), other.get_area()) for other in boxes + pictures
        )
        if least < box.get_area() < most and not any(overlaps):
            pictures.append(box)
    return [("picture", box) for box in pictures]
