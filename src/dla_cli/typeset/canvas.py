"""Recorded drawing that can be replayed anywhere, as pixels or into a PDF. Points, origin top left."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray

from dla_cli.typeset.style import Colour

# PyMuPDF's own drawing calls edit a PDF page each time; its MuPDF layer records them many times faster.
mupdf = pymupdf.mupdf

XY = tuple[float, float]
_RGB = mupdf.fz_device_rgb()
_IDENTITY = mupdf.FzMatrix()
_EVERYWHERE = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
_COLOUR_PARAMS = mupdf.FzColorParams()
_COLOUR = mupdf.new_floats(3)
_LANGUAGE = (0, 0, mupdf.FZ_BIDI_LTR, mupdf.FZ_LANG_UNSET)


@cache
def _font(name: str) -> Any:
    return mupdf.fz_new_base14_font(name)


def advance(text: str, font: str, size: float) -> float:
    """The width that `Canvas.glyphs` gives `text`."""
    return float(mupdf.fz_measure_string(_font(font), mupdf.FzMatrix(size, 0, 0, -size, 0, 0), text, *_LANGUAGE).e)


def corners(left: float, top: float, right: float, bottom: float) -> list[XY]:
    """A rectangle as a polygon."""
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


class Canvas:
    """An unbounded surface. Later marks cover earlier ones."""

    def __init__(self) -> None:
        self._marks = mupdf.FzDisplayList(_EVERYWHERE)
        self._device = mupdf.fz_new_list_device(self._marks)

    def fill(self, points: Sequence[XY], colour: Colour) -> None:
        """A filled polygon."""
        mupdf.fz_fill_path(self._device, _path(points), 0, _IDENTITY, _RGB, _floats(colour), 1, _COLOUR_PARAMS)

    def stroke(self, points: Sequence[XY], colour: Colour, width: float = 0.6, *, closed: bool = False) -> None:
        """A line through the points."""
        path, pen = _path(points), mupdf.FzStrokeState()
        if closed:
            mupdf.fz_closepath(path)
        pen.m_internal.linewidth = width
        pen.m_internal.linejoin = mupdf.FZ_LINEJOIN_ROUND
        mupdf.fz_stroke_path(self._device, path, pen, _IDENTITY, _RGB, _floats(colour), 1, _COLOUR_PARAMS)

    def glyphs(self, text: str, x: float, baseline: float, font: str, size: float, colour: Colour) -> None:
        """Unshaped text from left to right, in one of PDF's 14 base fonts: for figures and mathematics."""
        run = mupdf.FzText()
        mupdf.fz_show_string(run, _font(font), mupdf.FzMatrix(size, 0, 0, -size, x, baseline), text, *_LANGUAGE)
        mupdf.fz_fill_text(self._device, run, _IDENTITY, _RGB, colour, 1, _COLOUR_PARAMS)

    def story(self, story: Any, x: float, y: float, stretch: float) -> None:
        """The placed part of a `pymupdf.Story`."""
        # Drawn with a matrix, a story is still cut to its unmoved rectangle. So it is recorded first, then moved.
        unmoved = Canvas()
        mupdf.fz_draw_story(story.this, unmoved._device, _IDENTITY)
        unmoved._run(self._device, mupdf.FzMatrix(stretch, 0, 0, 1, x, y))

    def image(self, rgb: NDArray[np.uint8], width: float, height: float) -> None:
        """`[rows, columns, 3]` pixels, stretched from the origin to a size."""
        pixmap = pymupdf.Pixmap(pymupdf.csRGB, rgb.shape[1], rgb.shape[0], rgb.tobytes(), False)
        image = mupdf.fz_new_image_from_pixmap(pixmap.this, mupdf.FzImage())
        mupdf.fz_fill_image(self._device, image, mupdf.FzMatrix(width, 0, 0, height, 0, 0), 1, _COLOUR_PARAMS)

    def replay(self, device: Any, x: float, y: float, zoom: float = 1.0) -> None:
        """Draw on a MuPDF device, with the origin moved to `x`, `y` and then everything scaled by `zoom`."""
        self._run(device, mupdf.FzMatrix(zoom, 0, 0, zoom, x * zoom, y * zoom))

    def pixels(self, width: int, height: int, zoom: float = 1.0, *, grey: bool = False) -> NDArray[np.uint8]:
        """The marks on white, from the origin: `[height, width]` if `grey`, or else `[height, width, 3]` in RGB."""
        pixmap = mupdf.fz_new_pixmap(mupdf.fz_device_gray() if grey else _RGB, width, height, mupdf.FzSeparations(), 0)
        mupdf.fz_clear_pixmap_with_value(pixmap, 255)
        device = mupdf.fz_new_draw_device(_IDENTITY, pixmap)
        self.replay(device, 0, 0, zoom)
        mupdf.fz_close_device(device)
        samples = np.frombuffer(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8)
        return samples.reshape((height, width) if grey else (height, width, 3)).copy()

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of a box that holds every mark, with some slack."""
        box = mupdf.FzRect(mupdf.FzRect.Fixed_EMPTY)
        device = mupdf.fz_new_bbox_device(box)
        self.replay(device, 0, 0)
        mupdf.fz_close_device(device)
        return box.x0, box.y0, box.x1, box.y1

    def _run(self, device: Any, matrix: Any) -> None:
        mupdf.fz_run_display_list(self._marks, device, matrix, _EVERYWHERE, mupdf.FzCookie())


def _path(points: Sequence[XY]) -> Any:
    path = mupdf.FzPath()
    mupdf.ll_fz_moveto(path.m_internal, *points[0])
    for x, y in points[1:]:
        mupdf.ll_fz_lineto(path.m_internal, x, y)
    return path


def _floats(colour: Colour) -> Any:
    """The C array that path calls want. There is only one, which serves as each call copies it."""
    for index, part in enumerate(colour):
        mupdf.floats_setitem(_COLOUR, index, part)
    return _COLOUR
