"""Whole pages of old books: prose, verse and plays, with what editors put round them."""

from dataclasses import replace

from dla_cli.typeset.varied.columns import Element, Mix, column, columns
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.displays import figure, table
from dla_cli.typeset.varied.furniture import BOOK_FEET, BOOK_HEADS, furnished
from dla_cli.typeset.varied.matter import Matter, overlaid, pile, rule
from dla_cli.typeset.varied.setting import flush, passage, phrase, running_text
from dla_cli.typeset.varied.texts import heading, paragraph, quotation, references, short_lines, title


def book(design: Design) -> Matter:
    """A page of prose or of an index. It may open a chapter or end one."""
    width, height = design.area
    design = _inked(design)
    opening = _chapter(design, width) if design.chance(0.18) else Matter()
    mix: Mix = {_long_paragraph: 6, paragraph: 6, heading: 0.8, quotation: 0.7, _stanza: 0.6, figure: 0.3, table: 0.2}
    if design.chance(0.07):
        design, mix = replace(design, columns=2), {references: 1}
    start = opening.height + design.em * (design.columns > 1) * bool(opening.parts) + design.gap
    room = (height - start) * (design.random.uniform(0.15, 0.8) if design.chance(0.12) else 1)
    text = opening + columns(design, width, room, mix, notes=0.4, ruled=design.chance(0.3)).at(0, start)
    margin = _side_notes(design, start, text.height) if design.chance(0.3) else Matter()
    return furnished(design, text + margin, ("",) if opening.parts else BOOK_HEADS, BOOK_FEET)


def edition(design: Design) -> Matter:
    """A text with numbered lines; under it perhaps a critical apparatus, and notes in one or two columns."""
    random, (width, height) = design.random, design.area
    design = _inked(design)
    room = height * random.uniform(0.15, 0.65) if design.chance(0.75) else height
    original = replace(design, alphabet=random.choice(("latin", "greek")), emphasis=0)
    if design.chance(0.65):
        inset, speech = design.ems(1.8, 4), random.choice((_stanza, _named_speech, _headed_speech))
        text = _verse(original, width - inset - 2.5 * design.em, room, speech).at(inset)
        numbers = _line_numbers(design, text.height, random.choice((-design.em / 2, width - 2 * design.em)))
    else:
        text = column(original, width, room, {_long_paragraph: 1})
        numbers = _line_numbers(design, text.height, random.choice((-2.5 * design.em, width + design.em / 2)))
    gap = design.ems(0.7, 1.8)
    apparatus = passage(replace(design, emphasis=0.1), design.small, width, random.randint(1, 7)).labelled("footnote")
    line = rule(width).spaced(gap, gap / 2) if design.chance(0.25) else Matter()
    upper = pile(
        [text + numbers, pile([line, apparatus.spaced(gap / 2)]).spaced(gap) if design.chance(0.6) else Matter()],
        height + 1,
    )
    notes = _commentary(design, width, height - upper.height - gap).at(0, upper.height + gap)
    return furnished(design, upper + notes, BOOK_HEADS, BOOK_FEET)


def _inked(design: Design) -> Design:
    """Metal type spreads, and headings stand in the middle."""
    nib = design.random.choice(((1, 1), (1, 1), (1, 2), (2, 2)))
    face = replace(design.heading, family=design.body.family, align="center", size=design.ems(0.85, 1.2))
    return replace(design, nib=nib, weight=design.weight * 1.15, heading=replace(face, capitals=not face.bold))


def _long_paragraph(design: Design, width: float, room: float) -> Matter:
    lines, fit = design.random.randint(6, 32), int(room / design.body.line)
    return passage(design, design.body, width, min(lines, fit), ends=lines <= fit).spaced(design.gap)


def _chapter(design: Design, width: float) -> Matter:
    """A sunken heading, and a paragraph that opens with a drop capital."""
    random, face = design.random, flush(design.body)
    head = title(design, width, random.uniform(1.2, 2), "section-header")
    head = head.at(0, design.ems(0, 7))
    if design.columns > 1 or face.script.name != "latin":
        return replace(head, height=head.height + design.em)
    deep = random.randint(2, 3)
    size = ((deep - 1) * face.line + 0.7 * face.size) / 0.68
    capital = phrase(design, random.choice("ABCDEHNORST"), replace(face, size=size, leading=1), 0.75 * size)
    measures = [(0.8 * size * (line < deep), 1.0) for line in range(random.randint(4, 8))] + [(0, 0.6)]
    text = running_text(design, face, width, measures) + capital.at(
        0, (deep - 0.5) * face.line + 0.26 * face.size - 0.76 * size
    )
    return pile([head, text.labelled("text").spaced(design.ems(1, 3))])


def _stanza(design: Design, width: float, room: float) -> Matter:
    random, face = design.random, flush(design.body, align="start")
    lines, stepped = min(round(random.lognormvariate(1.8, 0.8)) or 1, int(room / face.line)), design.chance(0.3)
    measures = [(design.em * (1 + stepped * (line % 2)), random.uniform(0.7, 0.99)) for line in range(lines)]
    return running_text(design, face, min(width, 26 * design.em), measures).spaced(face.line * 0.7)


def _named_speech(design: Design, width: float, room: float) -> Matter:
    """The speaker's name hangs before the first line."""
    speech = _stanza(design, width - 2 * design.em, room)
    if not speech.parts or design.body.script.name != "latin":
        return speech
    name = phrase(design, design.prose.name("terms")[:2].upper() + ".", flush(design.body), 2.5 * design.em)
    return (speech.at(2 * design.em) + name).labelled("text").spaced(0)


def _headed_speech(design: Design, width: float, room: float) -> Matter:
    """The speaker's name stands above."""
    face = replace(design.heading, size=design.small.size, capitals=True)
    name = phrase(design, design.prose.name("terms"), face, min(width, 24 * design.em), "section-header")
    speech = _stanza(design, width, room - name.height - design.em).spaced(design.em / 4)
    return pile([name, speech]).spaced(design.em / 2) if speech.parts else speech


def _verse(design: Design, width: float, room: float, speech: Element) -> Matter:
    whole = Matter()
    for _ in range(int(room / design.body.line)):
        whole = pile([whole, speech(design, width, room - whole.height - design.body.line)])
        if room - whole.height < 3 * design.body.line:
            break
    return whole


def _line_numbers(design: Design, height: float, left: float) -> Matter:
    """Every fifth line's, each a block of text."""
    face, first = flush(design.small, leading=design.body.line / design.small.size), 5 * design.random.randint(1, 150)
    lines = range(design.random.randrange(5), int(height / design.body.line) if design.chance(0.8) else 0, 5)
    return overlaid(
        phrase(
            design,
            face.script.numeral(first + line // 5 * 5),
            replace(face, align="end" if left < 0 else "start"),
            2 * design.em,
        ).at(left, line * face.line)
        for line in lines
    )


def _side_notes(design: Design, top: float, bottom: float) -> Matter:
    """Short notes in the wider margin."""
    left, _, right, _ = design.margins
    width = min(max(left, right) - 1.5 * design.em, 8 * design.em)
    if width < 2.5 * design.em:
        return Matter()
    face = flush(design.small, size=design.small.size * 0.9, align="start", italic=design.chance(0.3))
    notes = (
        short_lines(design, face, width, design.random.randint(1, 6)).spaced(design.ems(1.5, 16)) for _ in range(6)
    )
    top += design.ems(0, 10)
    return pile(notes, bottom - top).at(
        -width - 0.7 * design.em if left > right else design.area[0] + 0.7 * design.em, top
    )


def _commentary(design: Design, width: float, room: float) -> Matter:
    """Notes that open with a line's number. They are long, or short and many."""
    face, longest = replace(design.small, indent=1.2), design.random.choice((6, 14, 60))
    notes = replace(
        design, body=face, columns=design.random.choice((1, 2, 2)), gutter=design.ems(0.7, 1.4), gap=0, emphasis=0.07
    )

    def note(notes: Design, width: float, room: float) -> Matter:
        lines, fit = notes.random.randint(2, longest), int(room / face.line)
        return passage(notes, face, width, min(lines, fit), lead=notes.number(400) + ".", ends=lines <= fit)

    text = columns(notes, width, room, {note: 1}, ruled=design.chance(0.15))
    return replace(text, parts=tuple(part._replace(label=part.label and "footnote") for part in text.parts))
