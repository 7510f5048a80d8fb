"""Whole pages of papers, reports, letters, forms and slides."""

from dataclasses import replace

from dla_cli.typeset.style import WHITE, Align
from dla_cli.typeset.varied.columns import Mix, column, columns, in_white, panel, wrapped
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.displays import figure, formula, logo, photo, table
from dla_cli.typeset.varied.furniture import furnished, side_stamp
from dla_cli.typeset.varied.matter import Matter, overlaid, pile, rule, shade
from dla_cli.typeset.varied.setting import flush, passage, phrase
from dla_cli.typeset.varied.tables import contents, fields
from dla_cli.typeset.varied.texts import bullets, code, heading, paragraph, quotation, references, short_lines, title


def paper(design: Design) -> Matter:
    """A first page, a page of references, or one from the middle."""
    mix: Mix = {paragraph: 10, heading: 2.2, formula: 1 + 150 * design.maths, figure: 1, table: 1.2, bullets: 0.6}
    width, height = design.area
    top = Matter()
    if design.chance(0.22):
        top, mix = _front_matter(design, width), {paragraph: 6, heading: 1.5, formula: 20 * design.maths}
    elif design.chance(0.13):
        mix = {references: 3, heading: 1, paragraph: 1}
    elif design.chance(0.4):
        top = design.random.choice((figure, figure, table))(design, width, height * design.random.uniform(0.3, 0.8))
    return _article(design, top, mix, notes=0.2) + (side_stamp(design) if design.chance(0.07) else Matter())


def report(design: Design) -> Matter:
    """A page of a report or a manual; now and then its contents."""
    random, (width, height) = design.random, design.area
    extras = {bullets: 4, table: 3, figure: 2, photo: 1, panel: 1, wrapped: 1, code: 1, quotation: 1}
    mix: Mix = {paragraph: 7, heading: 3.5, **{element: weight * random.random() for element, weight in extras.items()}}
    top = Matter()
    if design.chance(0.07):
        top = pile([heading(design, width, height), contents(design, width, height * 0.85)])
    elif design.chance(0.25):
        top = title(design, width, random.uniform(1.8, 3))
    elif design.chance(0.2):
        top = table(design, width, height * 0.9)
    return _article(design, top, mix, notes=0.15)


def letter(design: Design) -> Matter:
    """Letterhead, addresses, text and a signature."""
    width, height = design.area
    face, gap, half = flush(design.body, align="start"), design.ems(1, 2.5), width * 0.4
    sender = short_lines(design, replace(design.small, align="end"), half, design.random.randint(2, 5)).at(width - half)
    opening = [
        (logo(design, design.ems(3, 6)) if design.chance(0.6) else Matter()) + sender,
        short_lines(design, face, half, design.random.randint(3, 5)),
        short_lines(design, face, half * 0.6, 1).at(design.random.choice((0, width - half * 0.6))),
        phrase(design, design.prose.heading(3), replace(face, bold=True), width, "section-header"),
        short_lines(design, face, half * 0.7, 1),
    ]
    text = column(design, width, height * design.random.uniform(0.2, 0.5), {paragraph: 8, bullets: 1})
    closing = [short_lines(design, face, half * 0.7, lines) for lines in (1, 2)]
    return furnished(design, pile((matter.spaced(gap) for matter in [*opening, text, *closing]), height), heads=("",))


def form(design: Design) -> Matter:
    """Fields, tables and instructions."""
    top = title(design, design.area[0], design.random.uniform(1.4, 2.2)) if design.chance(0.7) else Matter()
    return _article(design, top, {fields: 5, heading: 3, table: 1.5, paragraph: 1.5, bullets: 0.7}, notes=0.1)


def slide(design: Design) -> Matter:
    """A heading, perhaps on a band of colour, over a list, a figure or both."""
    random, (width, height), (left, top, _, _) = design.random, design.area, design.margins
    banded, rise = design.chance(0.35), top * 0.6
    face = replace(design.heading, size=design.ems(1.3, 1.9), colour=WHITE if banded else design.accent)
    head = phrase(design, design.prose.heading(random.randint(1, 3)), face, width, "section-header").at(0, -rise)
    start = head.height + design.ems(1, 2)
    band = shade(design.width, top + head.height + design.em / 2, design.style.palette[0]).at(-left, -top)
    sides = random.choice(
        ((bullets,), (bullets,), (figure,), (table,), (bullets, figure), (photo, bullets), (panel, panel))
    )
    step = (width + design.gutter) / len(sides)
    body = overlaid(
        pile([side(design, step - design.gutter, height - start)], height - start).at(number * step, start)
        for number, side in enumerate(sides)
    )
    return furnished(design, (band if banded else Matter()) + head + body, heads=("",))


def cover(design: Design) -> Matter:
    """A title page: a few lines far apart, perhaps a picture, perhaps in white on colour."""
    random, (width, height) = design.random, design.area
    dark = design.accent != design.body.colour and design.chance(0.4)
    ground = shade(design.width, design.height, design.style.palette[0]) if dark else Matter()
    align: Align = random.choice(("center", "center", "start"))
    design = in_white(design) if dark else design
    design = replace(design, heading=replace(design.heading, align=align))
    matters = [
        short_lines(
            design, flush(design.body, align=align, size=design.ems(0.9, 1.5)), width * 0.6, random.randint(1, 3)
        )
        for _ in range(random.randint(1, 4))
    ]
    matters = [matter.at(width * 0.2 * (align == "center")) for matter in matters]
    matters.insert(random.choice((0, 0, 1)), title(design, width, random.uniform(1.9, 3.8)))
    if not dark and design.chance(0.4):
        matters.insert(random.randint(0, len(matters)), photo(design, width * 0.6, height * 0.35).at(width * 0.2))
    body = pile((matter.spaced(height * random.uniform(0.02, 0.14)) for matter in matters), height)
    return ground + body.at(design.margins[0], design.margins[1] + (height - body.height) * random.uniform(0.1, 0.6))


def _article(design: Design, top: Matter, mix: Mix, notes: float) -> Matter:
    """Columns under what spans them. Now and then the text ends early."""
    width, height = design.area
    start = top.height + design.ems(1.2, 2.5) if top.parts else 0
    room = (height - start) * (design.random.uniform(0.2, 0.9) if design.chance(0.12) else 1)
    return furnished(design, top + columns(design, width, room, mix, notes=notes).at(0, start))


def _front_matter(design: Design, width: float) -> Matter:
    """Title, authors and abstract."""
    random, gap = design.random, design.ems(0.8, 2)
    align: Align = random.choice(("center", "center", "center", "start"))
    design = replace(design, heading=replace(design.heading, align=align), maths=design.maths / 3)
    face, across = flush(design.body, align=align), random.choice((1, 1, 1, 2, 3))
    lines = random.randint(1, 2) if across == 1 else random.randint(2, 4)
    authors = overlaid(
        short_lines(design, face, width / across - gap, lines).at(n * width / across) for n in range(across)
    )
    places = short_lines(
        design, flush(design.small, align=align, italic=design.chance(0.6)), width, random.randint(1, 4)
    )
    inset = width * random.uniform(0, 0.14) * (align == "center")
    name = phrase(design, design.prose.name("terms"), replace(face, bold=True), width, "section-header")
    summary = passage(design, random.choice((design.small, design.body)), width - 2 * inset, random.randint(4, 11))
    abstract = pile([name if design.chance(0.6) else Matter(), summary.at(inset).spaced(design.em / 2)])
    matters = [title(design, width, random.uniform(1.3, 2.3)), authors, places if across == 1 else Matter(), abstract]
    matters += [rule(width)] if design.chance(0.15) else []
    return pile((matter.spaced(gap) for matter in matters), design.area[1] * 0.8).at(0, design.ems(0, 4))
