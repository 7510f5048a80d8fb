"""Lines of text pasted together from pictures of words: many times faster than shaping each. Lengths are in pixels."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from dla_cli.typeset.scripts import SCRIPTS, ZERO_WIDTH_SPACE
from dla_cli.typeset.sorts import BASELINE, EMS, Font, Ink, word_ink

_WORDS = re.compile(f"[\u4e00-\u9fff][\N{FULLWIDTH COMMA}。]?|[^ {ZERO_WIDTH_SPACE}\u4e00-\u9fff]+")
_LOOK_AHEAD = 12


def words_of(text: str) -> list[str]:
    """The parts between which a line may break."""
    return _WORDS.findall(text)


@dataclass(frozen=True)
class Type:
    """A font at a size, recut: `stretch` widens it, `slant` leans it, and a `weight` above 1 darkens it.

    `nib` is the rows and columns of a pen that thickens the strokes one way.
    """

    font: Font
    size: float
    stretch: float = 1.0
    slant: float = 0.0
    weight: float = 1.0
    nib: tuple[int, int] = (1, 1)

    @cached_property
    def rtl(self) -> bool:
        """Whether lines start at the right."""
        return SCRIPTS[self.font.script].direction == "rtl"

    @cached_property
    def _em(self) -> int:
        return next((em for em in EMS if em >= self.size), EMS[-1])

    @cached_property
    def _zoom(self) -> float:
        return self.size * self.stretch / self._em

    @cached_property
    def _space(self) -> int:
        return round(0.24 * self._em) if SCRIPTS[self.font.script].gap == " " else 0

    def take(self, words: list[str], width: float, *, fill: bool = False) -> list[Ink]:
        """Remove a line's worth from the front of `words`, and give their pictures; at least one.

        With `fill`, a later word that fits is brought forward, which does the work of hyphenation.
        """
        room, font, em, space = width / self._zoom + self._space, self.font, self._em, self._space
        taken: list[Ink] = []
        index = 0
        while index < len(words) and index <= (_LOOK_AHEAD if fill and room > 1.5 * em else 0):
            picture = word_ink(font, words[index], em)
            if picture.shape[1] + space <= room:
                taken.append(picture)
                room -= picture.shape[1] + space
                del words[index]
            else:
                index += 1
        return taken or [word_ink(font, words.pop(0), em)]

    def line(self, pictures: list[Ink], width: float, *, justify: bool = False) -> Ink:
        """One line, two ems high and at most `width` wide."""
        pictures = pictures[::-1] if self.rtl else pictures
        gaps, inked = len(pictures) - 1, sum(picture.shape[1] for picture in pictures)
        justify = justify and gaps > 0
        # Letters widen a little before the spaces gape.
        space = min((width / self._zoom - inked) / gaps, 0.5 * self._em) if justify else self._space
        if justify:
            space = max(space, (width / self._zoom / 1.25 - inked) / gaps)
        parts, blank = [pictures[0]], np.zeros((2 * self._em, int(space) + 1), np.uint8)
        for (start, end), picture in zip(pairwise(int(n * space) for n in range(gaps + 1)), pictures[1:], strict=True):
            parts += (blank[:, : end - start], picture)
        line: Any = np.concatenate(parts, axis=1)
        size = max(1, round(width if justify else min(width, line.shape[1] * self._zoom))), round(2 * self.size)
        return self._recut(line, size)

    def stamp(self, sheet: Ink, line: Ink, left: float, baseline: float) -> None:
        """Print a line on a sheet, as far as it lies on it."""
        x, y = round(left), round(baseline - BASELINE * self.size)
        line = line[max(-y, 0) :, max(-x, 0) :]
        place = sheet[max(y, 0) :, max(x, 0) :][: line.shape[0], : line.shape[1]]
        np.maximum(place, line[: place.shape[0], : place.shape[1]], out=place)

    def _recut(self, line: Any, size: tuple[int, int]) -> Ink:
        if self.nib != (1, 1):
            line = cv2.addWeighted(line, 0.4, cv2.dilate(line, np.ones(self.nib, np.uint8)), 0.6, 0)
        line = cv2.resize(line, size)
        if self.slant:
            line = cv2.warpAffine(line, np.array([[1, -self.slant, self.slant * self.size], [0, 1, 0]]), size)
        return np.asarray(line if self.weight == 1 else cv2.LUT(line, _darkening(round(self.weight, 1))), np.uint8)


@cache
def _darkening(weight: float) -> Ink:
    return np.rint(np.linspace(0, 1, 256) ** (1 / weight) * 255).astype(np.uint8)
