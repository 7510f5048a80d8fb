"""Laid-out pieces as pixels with exact labels, or as a PDF."""

import io
import math
import re
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import pymupdf

from dla_cli.images import Pixels
from dla_cli.page import Block
from dla_cli.typeset.canvas import Canvas, corners, mupdf
from dla_cli.typeset.flow import Piece
from dla_cli.typeset.style import WHITE, Style

# Thickened text is drawn twice, filled and then outlined. The second copy must not be extracted as text.
_OUTLINED_TEXT = re.compile(rb"(?ms)^1 Tr$.*?(?=^(?:0 Tr|ET)$)")
_SILENT = rb"/Span<</ActualText()>>BDC\n\g<0>EMC\n"


def rasterise(pieces: Sequence[Piece], style: Style, dpi: float) -> tuple[list[Block], Pixels]:
    """The page's blocks in the order of `pieces`, and its pixels. A box is the hull of the pixels its piece changed."""
    zoom = dpi / 72
    sheet = (pymupdf.Rect(0, 0, *style.size) * zoom).round()
    # A blank `pymupdf.Pixmap` has separations, and MuPDF then shows no mark until the device is closed.
    pixmap = mupdf.fz_new_pixmap(mupdf.fz_device_rgb(), sheet.width, sheet.height, mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 255)
    rgb = np.frombuffer(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8).reshape(sheet.height, sheet.width, 3)
    device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    _paper(style).replay(device, 0, 0, zoom)
    blocks: list[Block] = []
    for piece in pieces:
        if piece.label is None:
            piece.canvas.replay(device, piece.x, piece.y, zoom)
            continue
        left, top, right, bottom = _reach(piece, zoom)
        region = rgb[top:bottom, left:right]
        before = region.copy()
        piece.canvas.replay(device, piece.x, piece.y, zoom)
        x, y, width, height = cv2.boundingRect(cv2.absdiff(region, before).reshape(len(region), -1))
        box = (left + x // 3, top + y, left + math.ceil((x + width) / 3), top + y + height)
        blocks.append(Block(id=f"b{len(blocks)}", label=piece.label, bbox=box, order=len(blocks), text=piece.text))
    mupdf.fz_close_device(device)
    return blocks, np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), dtype=np.uint8)


def to_pdf(pages: Iterable[Sequence[Piece]], style: Style) -> bytes:
    """A PDF with real text and vector drawings. The same pages give the same bytes."""
    file = io.BytesIO()
    writer = pymupdf.DocumentWriter(file)
    for pieces in pages:
        device = writer.begin_page(pymupdf.Rect(0, 0, *style.size))
        for piece in (Piece(None, _paper(style)), *pieces):
            piece.canvas.replay(device.this, piece.x, piece.y)
        writer.end_page()
    writer.close()
    with pymupdf.open(stream=file.getvalue()) as document:
        for xref in (xref for page in document for xref in page.get_contents()):
            document.update_stream(xref, _OUTLINED_TEXT.sub(_SILENT, document.xref_stream(xref)))
        document.subset_fonts()
        return bytes(document.tobytes(garbage=4, deflate=True, no_new_id=True))


def _paper(style: Style) -> Canvas:
    canvas = Canvas()
    if style.paper != WHITE:
        canvas.fill(corners(-2, -2, style.size[0] + 2, style.size[1] + 2), style.paper)
    return canvas


def _reach(piece: Piece, zoom: float) -> list[int]:
    """Left, top, right and bottom of the pixels that a piece might touch."""
    shifts = (piece.x - 2, piece.y - 2, piece.x + 3, piece.y + 3)
    return [max(0, int((edge + shift) * zoom)) for edge, shift in zip(piece.canvas.bounds(), shifts, strict=True)]
