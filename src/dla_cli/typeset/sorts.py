"""Pictures of words. A font's whole vocabulary is shaped once, so that pages can be pasted together from it."""

import re
import string
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.prose import vocabulary
from dla_cli.typeset.scripts import SCRIPTS, ZERO_WIDTH_SPACE
from dla_cli.typeset.style import Face
from dla_cli.typeset.text import write_lines

Ink = NDArray[np.uint8]
"""`[rows, columns]`, from 0 for bare paper to 255."""

EMS = (9, 13, 18, 24, 32)
"""The sizes in pixels that words are kept at. A word's picture is two ems high."""
BASELINE = 1.3
"""In ems from the top of a picture."""

_MASTER = EMS[-1]
_LONGEST_WORD = 10
_SIGNS = string.punctuation + "•—†§·αβγδλμπσφω"
# Ideographs stand alone; a word of any other script is shaped whole.
_PARTS = re.compile(f"[\u4e00-\u9fff]|[A-Za-z\u05d0-\u05ea\u0620-\u065f\u1780-\u17d3]+|[^ {ZERO_WIDTH_SPACE}]")


class Font(NamedTuple):
    """Only Latin has families and an italic."""

    script: str
    family: str = "serif"
    bold: bool = False
    italic: bool = False


@lru_cache(maxsize=60_000)
def word_ink(font: Font, word: str, em: int) -> Ink:
    """A word with its punctuation. Latin outside the vocabulary, and numbers, are put together letter by letter."""
    sorts = _sorts(font)
    parts = [piece for part in _PARTS.findall(word) for piece in ([part] if part in sorts else part)]
    if SCRIPTS[font.script].direction == "rtl" and word[0].isalpha():
        parts.reverse()
    master = np.concatenate([sorts[part] for part in parts], axis=1)
    size = max(1, round(master.shape[1] * em / _MASTER)), 2 * em
    return np.asarray(cv2.resize(master, size, interpolation=cv2.INTER_AREA), np.uint8)


@cache
def _sorts(font: Font) -> dict[str, Ink]:
    script = SCRIPTS[font.script]
    text = " ".join([*vocabulary(script), *script.digits, *string.digits, *string.ascii_letters, *_SIGNS])
    parts = sorted(set(_PARTS.findall(text + script.comma + script.stop)))
    canvas, width = Canvas(), _LONGEST_WORD * _MASTER
    face = Face(script, font.family, _MASTER, 2, align="center", bold=font.bold, italic=font.italic)
    write_lines(canvas, parts, face, width)
    rows = ~canvas.pixels(width, 2 * _MASTER * len(parts), grey=True).reshape(len(parts), -1, width)
    return {part: _trimmed(row) for part, row in zip(parts, rows, strict=True)}


def _trimmed(row: Ink) -> Ink:
    left, _, width, _ = cv2.boundingRect(row)
    return row[:, max(left - 1, 0) : left + width + 1].copy()
