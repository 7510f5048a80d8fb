"""Tables of figures or of prose, lists of contents and forms."""

from dataclasses import replace
from itertools import accumulate, pairwise

from dla_cli.typeset.style import WHITE, Face, tint
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Matter, frame, overlaid, pile, rule, shade
from dla_cli.typeset.varied.setting import flush, passage, phrase

_NUMBERS = ("{0}", "{0}.{1}", "0.{0}{1}", "{0}%", "{1},{0}0", "({0})")


def grid(design: Design, width: float, room: float) -> Matter:
    """A table at most `room` high."""
    random = design.random
    face = flush(random.choice((design.small, design.body)), align="start", leading=1.15 * design.body.script.leading)
    wordy, kind = design.chance(0.25), random.choice((design.style.table, "ruled", "grid", "bare"))
    columns = random.randint(2, max(2, min(4 if wordy else 10, int(width / face.size / (9 if wordy else 4.5)))))
    shares = [random.uniform(0.5, 1) if wordy else random.uniform(1, 3), *[1.0] * (columns - 1)]
    edges = [width * edge / sum(shares) for edge in accumulate(shares, initial=0)]
    forms, pad = [random.choice(_NUMBERS) for _ in shares], face.size * random.uniform(0.05, 0.5)
    figures = replace(face, align=random.choice(("center", "center", "end", "start")))
    head = replace(face if wordy else figures, bold=design.chance(0.6))
    head = replace(head, colour=WHITE) if kind == "banner" else head

    def cell(row: int, column: int, room: float) -> Matter:
        if not row or not column:
            return phrase(
                design, design.prose.name("topics" if row else "terms"), face if not column and row else head, room
            )
        if wordy:
            return passage(design, face, room, random.randint(1, 3))
        number = forms[column].format(random.randrange(10, 50), random.randint(1, 4))
        return phrase(design, face.script.numeral(number), figures, room) if design.chance(0.95) else Matter()

    def line(row: int) -> Matter:
        cells = overlaid(
            cell(row, n, end - start - 8).at(start + 4, pad) for n, (start, end) in enumerate(pairwise(edges))
        )
        return _dressed(design, kind, row, edges, cells.height + pad) + cells

    rows = pile(map(line, range(3 + int(random.expovariate(1 / 9)))), room - 1)
    if rows.height < 2.5 * face.line:
        return Matter()
    return pile([rows, Matter() if kind == "bare" else rule(width)]).labelled("table")


def _dressed(design: Design, kind: str, row: int, edges: list[float], height: float) -> Matter:
    """A row's shading and rules."""
    width, colour, dress = edges[-1], design.style.palette[0], Matter(height=height)
    if kind in ("striped", "banner") and row % 2 == 0:
        dress += shade(width, height, tint(colour, 0.2 if row else 1 if kind == "banner" else 0.4))
    if kind in ("grid", "rows") or (kind == "ruled" and row < 2):
        dress += rule(width)
    if kind == "grid":
        dress += overlaid(rule(1, height + 1).at(min(edge, width - 1)) for edge in edges)
    return replace(dress, height=height)


def contents(design: Design, width: float, room: float) -> Matter:
    """Headings and page numbers, which DocLayNet counts as a table."""
    face, dotted = flush(design.body, align="start"), design.chance(0.6)

    def entry(_: int) -> Matter:
        inset = design.em * design.random.choice((0, 1.5, 1.5))
        text = design.prose.heading(design.random.randint(1, 3)) + " ." * 150 * dotted
        words = phrase(design, text, replace(face, bold=not inset), width - inset - 3 * design.em).at(inset)
        return (words + phrase(design, design.number(300), replace(face, align="end"), width)).spaced(design.gap / 2, 0)

    return pile(map(entry, range(design.random.randint(6, 40))), room).labelled("table").spaced(design.em)


def fields(design: Design, width: float, room: float) -> Matter:
    """Rows of a form: each prompt is text, and the line or box to write in is decoration."""
    face, boxed = flush(design.body, align="start"), design.chance(0.5)

    def row(_: int) -> Matter:
        across = design.random.randint(1, max(1, min(3, int(width / face.size / 16))))
        return overlaid(_field(design, face, width / across, boxed).at(n * width / across) for n in range(across))

    gap = design.ems(0.5, 1.3)
    return pile((row(n).spaced(gap) for n in range(design.random.randint(2, 7))), room)


def _field(design: Design, face: Face, width: float, boxed: bool) -> Matter:
    if design.chance(0.2):
        return phrase(design, "□ " + design.prose.heading(2), face, width - design.em, "list-item")
    start = min(width / 2, 10 * face.size)
    blank = width - start - design.em
    space = frame(blank, face.line * 1.2) if boxed else rule(blank).at(0, face.line)
    return phrase(design, design.prose.heading(1) + ":", face, start - 4) + space.at(start)
