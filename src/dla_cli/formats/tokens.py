"""DocBank's tokens merged into blocks. Boxes are left, top, right, bottom in thousandths of the page.

The token labels are noisy: "Figure 3." before a caption is a paragraph, and so is most of a table's or formula's
rules. So tokens become lines, a line takes the label of most of its width, and lines become blocks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

Box = tuple[float, float, float, float]

_RULE, _FIGURE = "##LTLine##", "##LTFigure##"
_LARGE_SYMBOLS = re.compile("CMEX|Extension|[tp]xex|MTEX")
_SYMBOLS = re.compile("CMB?SY|Symbol|[tp]xsy|MTSY")
_WORD_GAP = 1.7  # in line heights, which in thousandths of a page's width are about 1.3 em
_LINE_GAP = {"table": 2.0, "equation": 0.8, "title": 1.0, "author": 1.0, "list": 1.0, "reference": 1.2}
_REACH = 40  # the widest gap down the page that a block can have
_MAX_LINES = 3000


@dataclass(frozen=True, slots=True)
class Token:
    """A word, a rule or an embedded picture."""

    text: str
    box: Box
    font: str
    label: str


@dataclass(slots=True)
class _Piece:
    """A line, or a block of lines. `widths` is how much of it each label has."""

    box: Box
    widths: Counter[str] = field(default_factory=Counter)
    lines: list[Box] = field(default_factory=list)

    @property
    def label(self) -> str:
        # "paragraph" is also what the labelling left over, so any other label needs only a third.
        total = self.widths.total()
        others = [label for label, width in self.widths.most_common() if label != "paragraph"]
        share = 0.6 if others[:1] == ["equation"] else 1 / 3
        return others[0] if others and self.widths[others[0]] >= share * total else "paragraph"

    def take(self, other: _Piece) -> None:
        self.box = _hull(self.box, other.box)
        self.widths.update(other.widths)
        self.lines += other.lines


def merge_tokens(tokens: Sequence[Token]) -> tuple[list[tuple[str, Box]], int]:
    """Labelled boxes from the top down, and how many tokens lie in none."""
    words = [t for t in tokens if t.text not in (_RULE, _FIGURE) and t.box[3] > t.box[1] and t.box[2] >= t.box[0]]
    size = median([word.box[3] - word.box[1] for word in words] or [12])
    words = [_trimmed(word, size) for word in words]
    figures = _figures([token.box for token in tokens if token.text == _FIGURE], size)
    lines = _lines([word for word in words if not any(_share(word.box, figure) > 0.5 for figure in figures)], size)
    if len(lines) > _MAX_LINES:
        raise ValueError(f"the page is past the limit of {_MAX_LINES:,} lines")
    rules = [token for token in tokens if token.text == _RULE]
    blocks = _blocks(lines, [rule for rule in rules if rule.label == "table"], size)
    found = [("figure", figure) for figure in figures] + [(block.label, block.box) for block in blocks]
    found = [(label, box) for label, box in found if box[2] - box[0] >= 3 and box[3] - box[1] >= 3]
    unused = sum(not any(_touch(token.box, box, 1, 1) for _, box in found) for token in tokens)
    return sorted(found, key=lambda block: (block[1][1], block[1][0])), unused


def _trimmed(word: Token, size: float) -> Token:
    """A token's box is as tall as its font, and fonts of mathematical symbols reach far above their ink."""
    left, top, right, bottom = word.box
    height = bottom - top
    if _LARGE_SYMBOLS.search(word.font) and height > 2 * size:
        top, bottom = bottom - 0.15 * height, bottom + (0.3 if word.label == "equation" else 0.1) * height  # they hang
    elif _SYMBOLS.search(word.font) and height > size:
        top = bottom - 0.6 * height
    return Token(word.text, (left, top, right, bottom), word.font, word.label)


def _hull(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _gaps(a: Box, b: Box) -> tuple[float, float]:
    """Across and down; negative where they overlap."""
    return max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])


def _touch(a: Box, b: Box, across: float, down: float) -> bool:
    gaps = _gaps(a, b)
    return gaps[0] <= across and gaps[1] <= down


def _share(a: Box, b: Box) -> float:
    """How much of `a` lies in `b`."""
    across, down = _gaps(a, b)
    return (across - 1) * (down - 1) / ((a[2] - a[0] + 1) * (a[3] - a[1] + 1)) if across <= 0 and down <= 0 else 0


def _figures(boxes: list[Box], size: float) -> list[Box]:
    """Pictures that overlap are one figure. Those as small as a letter are symbols in the text."""
    figures: list[Box] = []
    for box in boxes:
        box = max(box[0], 0), max(box[1], 0), min(box[2], 1000), min(box[3], 1000)
        if min(box[2] - box[0], box[3] - box[1]) < 2 * size:
            continue
        while near := [other for other in figures if _touch(box, other, -3, -3)]:
            figures = [other for other in figures if other not in near]
            for other in near:
                box = _hull(box, other)
        figures.append(box)
    return figures


def _lines(words: Iterable[Token], size: float) -> list[_Piece]:
    """Runs of words that follow each other on the page as they do in the file."""
    lines: list[_Piece] = []
    for word in words:
        left, top, right, bottom = word.box
        piece = _Piece(word.box, Counter({word.label: max(1, round(right - left))}))
        across, down = _gaps(lines[-1].box, word.box) if lines else (1e9, 1e9)
        if down <= -0.5 * min(bottom - top, size) and across <= _WORD_GAP * size and left >= lines[-1].box[0]:
            lines[-1].take(piece)
        else:
            lines.append(piece)
    return lines


def _blocks(lines: list[_Piece], rules: list[Token], size: float) -> list[_Piece]:
    lines = _joined(lines, lambda a, b: _on_one_line(a, b, size))
    for line in lines:
        line.lines = [line.box]
    tables = [_Piece(rule.box, Counter(table=1)) for rule in rules[:_MAX_LINES]]
    gaps = _line_gaps(lines, size)
    blocks = _joined(lines + tables, lambda a, b: _stacked(a, b, gaps, size))
    blocks = _absorbed(blocks, size)
    return [part for block in blocks for part in (_paragraphs(block, size) if block.label == "paragraph" else [block])]


def _joined(pieces: list[_Piece], belong: Callable[[_Piece, _Piece], bool]) -> list[_Piece]:
    """Join every two pieces that belong together as they are now, and so all that are linked through them."""
    pieces = sorted(pieces, key=lambda piece: piece.box[1])
    group = list(range(len(pieces)))

    def root(index: int) -> int:
        while group[index] != index:
            group[index] = group[group[index]]
            index = group[index]
        return index

    for index, upper in enumerate(pieces):
        for other in range(index + 1, len(pieces)):
            if pieces[other].box[1] > upper.box[3] + _REACH:
                break
            if root(index) != root(other) and belong(upper, pieces[other]):
                group[root(other)] = root(index)
    for index, piece in enumerate(pieces):
        if root(index) != index:
            pieces[root(index)].take(piece)
    return [piece for index, piece in enumerate(pieces) if root(index) == index]


def _on_one_line(a: _Piece, b: _Piece, size: float) -> bool:
    """Parts of a line that the file lists apart, as around a formula in the text or after a section's number."""
    across, down = _gaps(a.box, b.box)
    narrow = min(a.box[2] - a.box[0], b.box[2] - b.box[0]) < 4 * size and "section" in (a.label, b.label)
    return down <= -0.6 * min(a.box[3] - a.box[1], b.box[3] - b.box[1]) and across <= size * (2.5 if narrow else 0.9)


def _line_gaps(lines: list[_Piece], size: float) -> dict[str, float]:
    """For each label the widest gap between lines of one block, which is wider on a double-spaced page."""
    long = [(line.label, line.box) for line in lines if line.box[2] - line.box[0] > 15 * size]
    seen: dict[str, list[float]] = defaultdict(list)
    for index, (label, box) in enumerate(long):
        below = (_gaps(box, other) for same, other in long[index + 1 : index + 5] if same == label)
        seen[label] += [down for across, down in below if across < 0 and -size < down < 1.6 * size][:1]
    gaps = {label: share * size for label, share in _LINE_GAP.items()}
    for label, own in seen.items():
        if len(own) > 1 or (own and label != "paragraph"):
            gaps[label] = max(gaps.get(label, 0), max(median(own), 0) + 0.4 * size)
    return gaps


def _stacked(a: _Piece, b: _Piece, gaps: dict[str, float], size: float) -> bool:
    label = a.label
    across = {"table": 8, "equation": 2.5}.get(label, 0) * size
    return _touch(a.box, b.box, across, gaps.get(label, 0.7 * size)) and label == b.label


def _absorbed(blocks: list[_Piece], size: float) -> list[_Piece]:
    """A piece that lies mostly in a larger block is part of it, and so is a scrap that touches a formula."""
    kept: list[_Piece] = []
    for block in sorted(blocks, key=lambda b: -(b.box[2] - b.box[0]) * (b.box[3] - b.box[1])):
        scrap = block.box[2] - block.box[0] < 5 * size and block.label in ("paragraph", "equation")
        for host in reversed(kept):
            beside = scrap and host.label == "equation" and _touch(block.box, host.box, 2.5 * size, 0)
            within = scrap and host.label == block.label and _touch(block.box, host.box, 1.5 * size, -1)
            if beside or within or _share(block.box, host.box) > 0.6:
                host.box = _hull(host.box, block.box)
                host.lines += block.lines
                break
        else:
            kept.append(block)
    return kept if len(kept) == len(blocks) else _absorbed(kept, size)


def _paragraphs(block: _Piece, size: float) -> list[_Piece]:
    """Running text, cut above each indented line that a flush line follows."""
    rows: list[Box] = []
    for line in sorted(block.lines, key=lambda line: line[1] + line[3]):
        if rows and _gaps(rows[-1], line)[1] <= -0.5 * min(size, line[3] - line[1]):
            rows[-1] = _hull(rows[-1], line)
        else:
            rows.append(line)
    parts: list[_Piece] = []
    for index, row in enumerate(rows):
        indents = [row[0] - other[0] for other in rows[max(index - 1, 0) : index] + rows[index + 1 : index + 2]]
        full = row[2] >= block.box[2] - size
        if not parts or (full and all(0.8 * size < indent < 5 * size for indent in indents)):
            parts.append(_Piece(row, Counter(paragraph=1)))
        else:
            parts[-1].box = _hull(parts[-1].box, row)
    return parts
