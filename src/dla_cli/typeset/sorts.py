"""Pictures of words. A font's whole vocabulary is shaped once, so that pages can be pasted together from it."""

import re
import string
from functools import cache, lru_cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.formulas import draw_term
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

BOLD, ITALIC = "\x01", "\x02"
"""Before a word, these change its font."""
TERM, SMALL_TERM, TALL_TERM = "\x03", "\x04", "\x05"
"""Before a number, these make the mathematical term of that seed: the first for running text, the rest for displays."""
TERM_SCALE = 0.52
"""The size of a display's terms in ems, so that a tall one fits a word's picture."""
GREEK = "αβψδεφγηιξκλμνοπθρστυωςχζθ"
CYRILLIC = "абцдефгхийклмнопярстувшжыз"

_MASTER = EMS[-1]
_LONGEST_WORD = 10
_SIGNS = string.punctuation + "•▪▸—†§·□" + GREEK + CYRILLIC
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
    if word[0] == BOLD:
        return word_ink(font._replace(bold=True), word[1:], em)
    if word[0] == ITALIC:
        return word_ink(font._replace(italic=font.script == "latin"), word[1:], em)
    master = _term(word) if word[0] in (TERM, SMALL_TERM, TALL_TERM) else _spelt(font, word)
    size = max(1, round(master.shape[1] * em / _MASTER)), 2 * em
    return np.asarray(cv2.resize(master, size, interpolation=cv2.INTER_AREA), np.uint8)


def _spelt(font: Font, word: str) -> Ink:
    sorts = _sorts(font)
    parts = [piece for part in _PARTS.findall(word) for piece in ([part] if part in sorts else part)]
    if SCRIPTS[font.script].direction == "rtl" and word[0].isalpha():
        parts.reverse()
    return np.concatenate([sorts[part] for part in parts], axis=1)


@cache
def _term(word: str) -> Ink:
    size, signs = (_MASTER, "") if word[0] == TERM else (_MASTER * TERM_SCALE, "++=\N{MINUS SIGN}")
    canvas = draw_term(Random(word), size, BASELINE * _MASTER, tall=word[0] == TALL_TERM, signs=signs)
    return _trimmed(~canvas.pixels(_LONGEST_WORD * _MASTER, 2 * _MASTER, grey=True))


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
