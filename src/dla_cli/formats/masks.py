"""Run-length masks as outlines."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.formats.entry import Points
from dla_cli.images import MAX_PIXELS


def rings_of_runs(runs: Sequence[int], rows: int, columns: int) -> list[Points]:
    """The outer outlines of a mask whose runs go row by row, starting with background."""
    if not 0 < rows * columns <= MAX_PIXELS or min(runs, default=0) < 0 or sum(runs) > rows * columns:
        raise ValueError("a run-length mask does not fit its size, or is past the limit on pixels")
    if len(runs) < 2:
        return []
    # Only the rows that the mask touches are filled in.
    top, lead = divmod(runs[0], columns)
    lengths = [lead, *runs[1 : len(runs) // 2 * 2]]
    lengths.append(-sum(lengths) % columns)
    flat = np.repeat((np.arange(len(lengths)) % 2).astype(np.uint8), lengths)
    return rings_of_mask(flat.reshape(-1, columns), 0, top)


def rings_of_mask(mask: NDArray[np.uint8], left: float, top: float) -> list[Points]:
    """The outer outlines of the mask's parts, along the edges of its pixels, moved to `left` and `top`."""
    if not mask.any():
        return []
    # Rows and columns that repeat the one before add no corner, and a page's masks are mostly those.
    ys = np.flatnonzero(np.r_[True, (mask[1:] != mask[:-1]).any(axis=1), True])
    mask = mask[ys[:-1]]
    xs = np.flatnonzero(np.r_[True, (mask[:, 1:] != mask[:, :-1]).any(axis=0), True])
    # Contours run through pixel centres. On a mask of twice the size, halving and rounding up gives the edges.
    doubled = mask[:, xs[:-1]].repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = [((contour[:, 0] + 1) // 2).tolist() for contour in contours]
    return [[(left + int(xs[x]), top + int(ys[y])) for x, y in ring] for ring in corners]


def coco_runs(text: str) -> list[int]:
    """COCO's compressed counts: five bits a character, each run from the fourth on relative to the last of its kind."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        if not 0 <= bits < 64 or shift > 60:
            raise ValueError("a run-length mask is damaged")
        value |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:
            value -= (1 << shift) if bits & 0x10 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
