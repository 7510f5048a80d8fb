"""Displayed equations: fractions, roots, sums and integrals. Mathematics runs left to right in every script."""

from dataclasses import dataclass
from random import Random

from dla_cli.typeset.canvas import XY, Canvas, advance
from dla_cli.typeset.style import BLACK, Colour, Face

_ROMAN, _ITALIC, _SYMBOL = "Times-Roman", "Times-Italic", "Symbol"
_LETTERS = "abcfghkmnpqrstuvwxyzAEFLPRST\u03b1βδθλμπφω"
_SMALL = 0.7
_AXIS = -0.27


@dataclass(frozen=True)
class _Math:
    """Part of a formula, in ems from the left end of its baseline. A glyph run is text, font, size, x and y."""

    text: str
    width: float
    glyphs: tuple[tuple[str, str, float, float, float], ...] = ()
    strokes: tuple[tuple[XY, ...], ...] = ()

    def moved(self, dx: float, dy: float) -> _Math:
        glyphs = tuple((text, font, size, x + dx, y + dy) for text, font, size, x, y in self.glyphs)
        strokes = tuple(tuple((x + dx, y + dy) for x, y in stroke) for stroke in self.strokes)
        return _Math(self.text, self.width, glyphs, strokes)

    def __add__(self, other: _Math) -> _Math:
        return _overlay(self.text + other.text, self.width + other.width, self, other.moved(self.width, 0))


def draw_formula(random: Random, face: Face, width: float, number: str | None) -> tuple[Canvas, float, str]:
    """An equation centred in `width` with its number at the line's end, its height, and its text in linear form."""
    size = face.size * 1.08
    room = (width - (6 * size if number else size)) / size
    formula = _variable(random) + _run(" = ") + random.choice((_fraction, _series, _integral))(random)
    for _ in range(random.randint(1, 4)):
        term = random.choice((_fraction, _fraction, _series, _integral, _root, _function, _product))(random)
        longer = formula + _run(random.choice((" + ", " \N{MINUS SIGN} "))) + term
        formula = longer if longer.width <= room else formula
    baseline = 1.75 * size
    canvas = _drawn(formula, (width - formula.width * size) / 2, baseline, size, face.colour)
    if number:
        x = 0 if face.script.direction == "rtl" else width - advance(number, _ROMAN, face.size)
        canvas.glyphs(number, x, baseline, _ROMAN, face.size, face.colour)
    return canvas, 3 * size, f"{formula.text} {number}" if number else formula.text


def draw_term(random: Random, size: float, baseline: float, *, tall: bool, signs: str = "") -> Canvas:
    """A term, after one of `signs` if there are any, from an em right of the origin. A low one fits a line of text."""
    kinds = (_fraction, _fraction, _series, _integral, _root) if tall else (_variable, _product, _difference, _function)
    sign = _run(random.choice(signs) + " " if signs else "")
    return _drawn(sign + random.choice(kinds)(random), size, baseline, size, BLACK, size / 18)


def _drawn(formula: _Math, left: float, baseline: float, size: float, colour: Colour, pen: float = 0.6) -> Canvas:
    canvas = Canvas()
    for text, font, scale, x, y in formula.glyphs:
        canvas.glyphs(text, left + x * size, baseline + y * size, font, scale * size, colour)
    for stroke in formula.strokes:
        canvas.stroke([(left + x * size, baseline + y * size) for x, y in stroke], colour, pen)
    return canvas


def _run(text: str, font: str = _ROMAN, size: float = 1.0, y: float = 0.0) -> _Math:
    return _Math(text, advance(text, font, size), ((text, font, size, 0.0, y),))


def _overlay(text: str, width: float, *parts: _Math) -> _Math:
    glyphs = tuple(run for part in parts for run in part.glyphs)
    return _Math(text, width, glyphs, tuple(stroke for part in parts for stroke in part.strokes))


def _centred(text: str, *parts: _Math) -> _Math:
    width = max(part.width for part in parts) + 0.3
    return _overlay(text, width, *(part.moved((width - part.width) / 2, 0) for part in parts))


def _variable(random: Random) -> _Math:
    letter = _run(random.choice(_LETTERS), _ITALIC)
    if random.random() < 0.4:
        return letter
    sign, index, y = random.choice((("_", random.choice("ijkn"), 0.2), ("^", random.choice("23n"), -0.38)))
    return letter + _Math(sign, 0.05) + _run(index, _ITALIC, _SMALL, y)


def _product(random: Random) -> _Math:
    return _run(str(random.randint(2, 9))) + _variable(random) + _variable(random)


def _difference(random: Random) -> _Math:
    return _variable(random) + _run(random.choice((" + ", " \N{MINUS SIGN} "))) + _variable(random)


def _function(random: Random) -> _Math:
    return _run(random.choice(("log(", "exp(", "sin(", "max("))) + _difference(random) + _run(")")


def _fraction(random: Random) -> _Math:
    upper, lower = (random.choice((_product, _difference, _variable))(random) for _ in range(2))
    parts = _centred(f"({upper.text})/({lower.text})", upper.moved(0, -0.7), lower.moved(0, 0.78))
    return _Math(parts.text, parts.width, parts.glyphs, (((0, _AXIS), (parts.width, _AXIS)),))


def _root(random: Random) -> _Math:
    inner = _difference(random).moved(0.75, 0)
    sign = ((0, -0.3), (0.15, -0.4), (0.35, 0.3), (0.6, -1.0), (inner.width + 0.85, -1.0))
    return _Math(f"√({inner.text})", inner.width + 0.9, inner.glyphs, (sign,))


def _series(random: Random) -> _Math:
    sign, start, end = random.choice("∑∑∏"), random.choice("ijk") + "=1", random.choice("nmN")
    limits = _run(start, _ITALIC, _SMALL, 1.1), _run(end, _ITALIC, _SMALL, -1.2)
    return _centred(f"{sign}_({start})^{end} ", _run(sign, _SYMBOL, 1.7, 0.25), *limits) + _product(random)


def _integral(random: Random) -> _Math:
    end = random.choice("1TL")
    limits = _run("0", _ROMAN, _SMALL, 0.9).moved(0.5, 0), _run(end, _ITALIC, _SMALL, -0.9).moved(0.75, 0)
    sign = _overlay(f"∫_0^{end} ", 1.3, _run("∫", _SYMBOL, 2.2, 0.65), *limits)
    return sign + _variable(random) + _run(" d" + random.choice("xts"), _ITALIC)
