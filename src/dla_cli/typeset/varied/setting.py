"""Words into lines, and lines into one block."""

import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dla_cli.typeset.lines import Type, words_of
from dla_cli.typeset.sorts import BASELINE, BOLD, CYRILLIC, GREEK, ITALIC, TERM, Font
from dla_cli.typeset.style import Face
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Mark, Matter, Part

TERMS = 150
"""How many different terms of each height there are."""
_ALPHABETS = {
    "latin": {},
    "greek": str.maketrans(string.ascii_lowercase, GREEK),
    "cyrillic": str.maketrans(string.ascii_lowercase, CYRILLIC),
}
_SHIFTS = {"start": 0, "justify": 0, "center": 0.5, "end": 1}

Measure = tuple[float, float]
"""How far a line is indented, and the share of the rest that it fills."""


def set_words(design: Design, words: list[str], face: Face, width: float, measures: Sequence[Measure]) -> Matter:
    """A `text` block, with a line for each measure while the words last."""
    latin = face.script.name == "latin"
    font = Font("latin", face.family, face.bold, face.italic) if latin else Font(face.script.name, bold=face.bold)
    cut = Type(font, face.size, face.stretch, weight=design.weight, nib=design.nib)
    top = (face.line - face.size) / 2 + (0.76 - BASELINE) * face.size
    marks: list[Mark] = []
    for indent, share in measures:
        if not words:
            break
        room, justify = width - indent, face.align == "justify" and share == 1
        pictures = cut.take(words, room * share, fill=justify)
        line = cut.line(pictures, room, justify=justify and bool(words))
        left = indent + (room - line.shape[1]) * _SHIFTS[face.align]
        marks.append(Mark(line, left, top + len(marks) * face.line, face.colour))
    return Matter((Part("text", marks),), len(marks) * face.line) if marks else Matter()


def phrase(design: Design, text: str, face: Face, width: float, label: str = "text", lines: int = 1) -> Matter:
    """As much of `text` as fits in so many lines."""
    words = words_of(text.upper() if face.capitals else text.translate(_ALPHABETS[design.alphabet]))
    ragged = replace(face, align="start") if face.align == "justify" else face
    return set_words(design, words, ragged, width, [(0, 1)] * lines).labelled(label)


def running_text(design: Design, face: Face, width: float, measures: Sequence[Measure], lead: str = "") -> Matter:
    """Prose with the page's share of emphasis and mathematics. `lead` comes first, in bold."""
    random = design.random
    length = 1.25 * len(measures) * width / (face.size * face.stretch * face.script.pitch) + 60
    words = words_of(design.prose.passage(length).translate(_ALPHABETS[design.alphabet]))
    for _ in range(int(len(words) * design.maths + random.random() * (design.maths > 0))):
        words[random.randrange(len(words))] = f"{TERM}{random.randrange(TERMS)}"
    for _ in range(int(len(words) * design.emphasis)):
        start, mark = random.randrange(len(words)), random.choice((BOLD, ITALIC, ITALIC))
        words[start : start + 2] = [mark + word for word in words[start : start + 2]]
    return set_words(design, [*(BOLD + word for word in words_of(lead)), *words], face, width, measures)


def passage(
    design: Design, face: Face, width: float, lines: int, *, lead: str = "", hang: float = 0, ends: bool = True
) -> Matter:
    """A paragraph. Its later lines `hang`; unless it `ends`, the last one is full."""
    measures = [(hang if number else face.indent * face.size, 1.0) for number in range(max(lines, 1))]
    if ends:
        measures[-1] = measures[-1][0], design.random.uniform(0.15 if lines > 1 else 0.4, 0.98)
    return running_text(design, face, width, measures, lead)


def flush(face: Face, **changes: Any) -> Face:
    """The face without its indent."""
    return replace(face, indent=0.0, **changes)
