"""Kinds of text in a column. Each takes the design, the column's width and the room that is left."""

from dataclasses import replace
from itertools import count

from dla_cli.typeset.style import Face
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Matter, pile, rule
from dla_cli.typeset.varied.setting import flush, passage, phrase, running_text


def paragraph(design: Design, width: float, room: float) -> Matter:
    """Body text, cut short at the foot of the column."""
    fit = int(room / design.body.line)
    lines = round(design.random.lognormvariate(1.7, 0.65) * (30 * design.em / width) ** 0.35) or 1
    lead = design.prose.heading(1) + "." if design.chance(design.emphasis * 4) else ""
    text = passage(design, design.body, width, min(lines, fit), lead=lead, ends=lines <= fit)
    return text.spaced(design.gap)


def heading(design: Design, width: float, room: float) -> Matter:
    """A section's heading, or one of a lower rank; none where no text could follow."""
    face, text = design.heading, design.prose.heading(design.random.choice((1, 1, 2, 2, 3)))
    if room < 3 * design.body.line + 2 * face.line + design.gap:
        return Matter()
    if design.chance(0.3):
        face = replace(face, size=design.em, bold=face.bold or not face.italic, capitals=False)
    if design.style.numbered_headings:
        text = ".".join(design.number(9) for _ in range(design.random.randint(1, 2))) + " " + text
    matter = phrase(design, text, face, width, "section-header", 2)
    if "columns" in design.style.rules and design.accent != design.body.colour:
        matter = pile([matter, rule(width, 1, face.colour).spaced(2)])
    return matter.spaced(design.gap + design.ems(0.6, 1.5), design.ems(0.15, 0.9))


def bullets(design: Design, width: float, room: float) -> Matter:
    """A list, of which some items may be nested."""
    random, face = design.random, flush(design.body)
    form = random.choice(("•", "•", "•", "▪", "▸", "-", "—", "{}.", "{}.", "({})", "{})"))
    inset, hang = design.ems(0, 2.5) * (width > 20 * design.em), design.ems(1, 1.8) + design.em * (len(form) > 1) * 0.7
    gap, longest, nests = face.line * random.choice((0, 0.2, 0.5)), random.choice((1, 2, 3, 5)), design.chance(0.25)

    def item(number: int) -> Matter:
        left = inset + hang * (nests and number > 1 and design.chance(0.5))
        marker = phrase(design, face.script.numeral(form.format(number)), face, hang)
        text = passage(design, face, width - left - hang, random.randint(1, longest))
        return (marker + text.at(hang)).at(left).labelled("list-item").spaced(gap)

    return pile(map(item, range(1, random.randint(3, 9))), room).spaced(max(design.gap, gap, design.em * 0.4))


def references(design: Design, width: float, room: float) -> Matter:
    """A bibliography or an index, to the foot of the column."""
    random = design.random
    face, numbered = flush(design.small if design.columns > 1 else design.body), design.style.numbered_headings
    hang, gap = face.size * (2.5 if numbered else 1.4), design.gap * 0.5
    quoting = replace(design, maths=0, emphasis=0.08)

    def entry(number: int) -> Matter:
        lines = random.randint(1, 3 if width > 35 * face.size else 4)
        if not numbered:
            return passage(quoting, face, width, lines, hang=hang).labelled("list-item").spaced(gap)
        marker = phrase(design, face.script.numeral(f"[{number}]"), replace(face, align="end"), hang - face.size / 2)
        return (marker + passage(quoting, face, width - hang, lines).at(hang)).labelled("list-item").spaced(gap)

    return pile(map(entry, count(random.randint(1, 40))), room).spaced(design.em)


def quotation(design: Design, width: float, room: float) -> Matter:
    """Set in from both sides, and smaller or italic."""
    face, inset = flush(design.random.choice((design.small, replace(design.body, italic=True)))), design.ems(1, 3)
    return (
        passage(design, face, width - 2 * inset, design.random.randint(2, 6)).at(inset).spaced(design.gap + design.em)
    )


def code(design: Design, width: float, room: float) -> Matter:
    """A listing, which DocLayNet counts as text."""
    random, face = design.random, flush(design.small, family="monospace", align="start")
    measures = [
        (face.size * 1.5 * random.randint(1, 3), random.uniform(0.15, 0.8)) for _ in range(random.randint(2, 12))
    ]
    return running_text(replace(design, maths=0), face, width, measures).spaced(design.gap + design.em * 0.7)


def short_lines(design: Design, face: Face, width: float, lines: int) -> Matter:
    """One block whose lines all break early: an address, or names."""
    measures = [(0.0, design.random.uniform(0.45, 0.99)) for _ in range(lines)]
    return running_text(replace(design, maths=0, emphasis=0), face, width, measures)


def title(design: Design, width: float, scale: float, label: str = "title") -> Matter:
    """Up to three lines, `scale` times as large as the body."""
    face = replace(design.heading, size=design.em * scale, leading=1.12 * design.body.script.leading)
    return phrase(design, design.prose.heading(design.random.randint(1, 4)), face, width, label, 3)


def footnotes(design: Design, width: float, room: float) -> Matter:
    """A few numbered notes in small type, most often under a rule."""
    random, face = design.random, replace(design.small, indent=design.random.choice((0, 1.2)))
    first, gap = random.randint(1, 30), face.size * random.choice((0, 0.3))
    notes = (
        passage(design, face, width, random.randint(1, 4), lead=face.script.numeral(number)).labelled("footnote")
        for number in range(first, first + random.randint(1, 4))
    )
    line = rule(width * random.choice((0.2, 0.4, 1))).spaced(0, face.size / 2) if design.chance(0.75) else Matter()
    return pile([line, pile((note.spaced(gap) for note in notes), room)])
