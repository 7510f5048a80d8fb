"""How loosely a page is set, so that double spacing and typewriting are not cut into lines and words."""

from typing import NamedTuple

import numpy as np

from dla_cli.xycut.tree import Profiles, Span, gaps

# In text heights.
_STRIP = 16  # narrower than a column, so that a neighbouring column does not hide the blanks between lines
_USUAL_SPACE = 0.85
_LEAST_SAMPLES = 8


class Spacing(NamedTuple):
    """The least blank between paragraphs in text heights, and the space between words over the usual one."""

    paragraph_gap: float = 1.2
    looseness: float = 1.0


def measure_spacing(profiles: Profiles, text_height: float) -> Spacing:
    """From the blanks in narrow strips down the page and in thin bands across it."""
    page = profiles.whole
    width, height = round(_STRIP * text_height), round(text_height)
    strips = [page._replace(left=x, right=min(x + width, page.right)) for x in range(0, page.right, width)]
    bands = [page._replace(top=y, bottom=y + height) for y in range(0, page.bottom - height, 5 * height)]
    leading = _typical([gap for strip in strips for gap in gaps(profiles.rows(strip), 0)], text_height, 0.2)
    space = _typical([gap for band in bands for gap in gaps(profiles.columns(band), 0, height / 2)], text_height, 0.5)
    return Spacing(
        Spacing().paragraph_gap if leading is None else max(0.9, 1.15 * leading + 0.45),
        max(1.0, (space or 0) / _USUAL_SPACE),
    )


def _typical(blanks: list[Span], text_height: float, least: float) -> float | None:
    """A little under the median length in text heights, less what is too wide to be leading or a space."""
    lengths = np.array([end - start for start, end in blanks]) / text_height
    lengths = np.sort(lengths[(lengths > least) & (lengths < 3.5)])
    return float(lengths[int(0.4 * len(lengths))]) if len(lengths) >= _LEAST_SAMPLES else None
