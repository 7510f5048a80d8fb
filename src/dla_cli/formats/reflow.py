"""The words of one block as readable text: rows, logical order, and lines joined into paragraphs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

Pair = tuple[float, float]
Glyph = tuple[str, tuple[float, float, float, float]]

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
CJK = re.compile("[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe10-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]")

_UNSPACED = re.compile(CJK.pattern + "|[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")  # also Thai to Khmer
_SHAPED = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")  # ligatures, joining forms, radicals
_UNPRINTED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_ITEM = re.compile(r"[•◦▪■●‣\uf000-\uf0ff]")
_MIRRORED = str.maketrans("()[]", ")(][")
_SPACE = 0.15  # the narrowest gap between words, in font sizes
_CELL_GAP = 2.0  # a gap that only tables and forms have


class Word(NamedTuple):
    """Glyphs with no space among them, in the PDF's order and coordinates.

    `along` is the unit vector from one glyph to the next in left-to-right script. `line` numbers the runs of text
    that the PDF draws in one go, and `spaced` says that the run has a space before this word.
    """

    text: str
    glyphs: list[Glyph]
    centre: Pair
    length: float
    size: float
    along: Pair
    line: int
    spaced: bool


class _Row(NamedTuple):
    text: str
    start: float  # along the reading direction
    end: float
    level: float  # across it
    size: float
    has_cells: bool


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are of a right-to-left script."""
    found = len(RIGHT_TO_LEFT.findall(text))
    return found > 0 and 2 * found > sum(map(str.isalpha, text))


def reflow(words: Sequence[Word]) -> str:
    """Wrapped lines are joined; a line that ends early, a list item and a table row keep their line break."""
    by_heading: defaultdict[tuple[int, int], list[Word]] = defaultdict(list)
    for word in words:
        by_heading[round(word.along[0]), round(word.along[1])].append(word)
    parts = []
    for group in sorted(by_heading.values(), key=len, reverse=True):  # sideways labels follow the main text
        along = Counter(word.along for word in group).most_common(1)[0][0]
        backwards = is_right_to_left("".join(word.text for word in group))
        text = _join([_read_row(row, along, backwards) for row in _rows(group, along)])
        parts.append(_face_brackets(text) if backwards else text)
    text = _SHAPED.sub(lambda match: unicodedata.normalize("NFKC", match[0]), "\n".join(parts))
    return unicodedata.normalize("NFC", _UNPRINTED.sub("", text)).strip()


def _position(point: Pair, along: Pair) -> float:
    return point[0] * along[0] + point[1] * along[1]


def _level(words: Sequence[Word], along: Pair) -> float:
    return median(word.centre[1] * along[0] - word.centre[0] * along[1] for word in words)


def _rows(words: Sequence[Word], along: Pair) -> list[list[Word]]:
    """Runs at one level form a row. A row's level is that of its longest run, so indices do not split it."""
    runs = [list(run) for _, run in groupby(words, key=lambda word: word.line)]
    rows: list[list[list[Word]]] = []
    level = size = longest = 0.0
    for run_level, run in sorted(((_level(run, along), run) for run in runs), key=lambda pair: pair[0]):
        run_size, length = median(word.size for word in run), sum(word.length for word in run)
        if not rows or run_level - level > 0.6 * min(max(size, run_size), 1.5 * min(size, run_size)):
            rows.append([])
            longest = -1.0
        rows[-1].append(run)
        if length > longest:
            level, size, longest = run_level, run_size, length
    return [[word for run in sorted(row, key=lambda r: _position(r[0].centre, along)) for word in run] for row in rows]


def _read_row(words: list[Word], along: Pair, backwards: bool) -> _Row:
    middles = [_position(word.centre, along) for word in words]
    spans = [(middle - word.length / 2, middle + word.length / 2) for middle, word in zip(middles, words, strict=True)]
    size = median(word.size for word in words)
    text = words[0].text
    for (before, word), (left, right) in zip(pairwise(words), pairwise(spans), strict=True):
        loose = 4 if CJK.match(text[-1]) and CJK.match(word.text) else 1  # justification spreads these letters
        apart = word.line != before.line or loose > 1
        spaced = abs(right[0] - left[1]) > loose * _SPACE * size if apart else word.spaced
        text += " " * spaced + word.text
    if RIGHT_TO_LEFT.search(text):
        text = _logical_order(_visual_order(words, along, size), backwards)
    has_cells = any(right[0] - left[1] > _CELL_GAP * size for left, right in pairwise(sorted(spans)))
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    start, end = (-end, -start) if backwards else (start, end)
    return _Row(text, start, end, _level(words, along), size, has_cells)


def glyph_span(box: tuple[float, float, float, float], along: Pair) -> Pair:
    """Where a box starts and ends along a direction."""
    middle = _position(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), along)
    half = (abs(along[0]) * (box[2] - box[0]) + abs(along[1]) * (box[3] - box[1])) / 2
    return middle - half, middle + half


def _visual_order(words: Sequence[Word], along: Pair, size: float) -> list[str]:
    """A row's glyphs and spaces from left to right. Only positions can be trusted: PDFs store them in any order."""
    glyphs = [(*glyph_span(box, along), letter) for word in words for letter, box in word.glyphs]
    thin = 0.02 * size
    hosts = sorted((glyph for glyph in glyphs if glyph[1] - glyph[0] > thin), key=lambda glyph: glyph[0] + glyph[1])
    if not hosts:
        return [letter for _, _, letter in glyphs]
    clusters = [letter for _, _, letter in hosts]
    for start, end, letter in glyphs:
        if end - start <= thin:  # a vowel mark on its letter, or the rest of a ligature at the glyph's right edge
            spot = start + thin if unicodedata.combining(letter[0]) else start - thin
            clusters[min(range(len(hosts)), key=lambda i: max(hosts[i][0] - spot, spot - hosts[i][1]))] += letter
    visual = clusters[:1]
    for (left, right), cluster in zip(pairwise(hosts), clusters[1:], strict=True):
        visual += [" ", cluster] if right[0] - left[1] > _SPACE * size else [cluster]
    return visual


_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "ES": ".", "CS": ".", "ET": "%"}
_NUMBER = r"9+(?:\.9+)*%?"


def _logical_order(visual: list[str], backwards: bool) -> str:
    """Undo bidirectional display: right-to-left stretches are turned round, the numbers and Latin in them not."""
    kinds = "".join(" " if c == " " else _KINDS.get(unicodedata.bidirectional(c[0]), "-") for c in visual)
    logical = list(visual)
    stretches = [(0, len(kinds))] if backwards else [match.span() for match in re.finditer("R(?:[^L]*R)?", kinds)]
    for start, end in stretches:
        for kept in re.compile(f"(?:9+)?L(?:[^R]*L)?(?:[ .]?{_NUMBER})?|{_NUMBER}").finditer(kinds, start, end):
            logical[kept.start() : kept.end()] = logical[kept.start() : kept.end()][::-1]
        logical[start:end] = logical[start:end][::-1]
    return "".join(logical)


def _face_brackets(text: str) -> str:
    """Some programs store the bracket that is drawn in right-to-left text, others the one that was typed."""
    inside_out = len(re.findall(r"(?<!\S)[)\]]\w|\w[(\[](?!\w)", text))
    right_way = len(re.findall(r"(?<!\S)[(\[]\w|\w[)\]](?!\w)", text))
    return text.translate(_MIRRORED) if inside_out > right_way else text


def _join(rows: list[_Row]) -> str:
    margin = max(row.end for row in rows)
    pitch = median([below.level - above.level for above, below in pairwise(rows)] or [0])
    text = rows[0].text
    for above, row in pairwise(rows):
        if _breaks(above, row, margin, pitch):
            text += "\n"
        elif re.search(r"\w[-\u2010\xad]$", above.text):
            # A compound keeps its hyphen where that shows: "state-of-" + "the-art", "non-" + "English".
            stem = above.text.rsplit(" ", 1)[-1][:-1]
            compound = "-" in stem or stem[-1].isdigit() or not row.text[0].islower()
            text = text if compound else text[:-1]
        elif not (_UNSPACED.match(text[-1]) and _UNSPACED.match(row.text)):
            text += " "
        text += row.text
    return text


def _breaks(above: _Row, row: _Row, margin: float, pitch: float) -> bool:
    """Whether the writer ended the line, and not the margin: the next word would have fitted with room to spare."""
    letters = 1 if _UNSPACED.match(row.text) else len(row.text.split(" ", 1)[0])
    next_word = (row.end - row.start) * letters / len(row.text)
    ends_early = margin - above.end > next_word + 2 * above.size
    far_below = row.level - above.level > 1.5 * pitch
    return ends_early or far_below or above.has_cells or row.has_cells or bool(_ITEM.match(row.text))
