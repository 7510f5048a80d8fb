"""Figures, tables and formulas in a column. Each takes the design, the column's width and the room that is left."""

from dataclasses import replace

from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.sorts import SMALL_TERM, TALL_TERM, TERM_SCALE
from dla_cli.typeset.style import Face
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Matter, frame, overlaid, pile, single
from dla_cli.typeset.varied.pictures import chart, drawing, photograph
from dla_cli.typeset.varied.setting import TERMS, flush, passage, phrase, set_words
from dla_cli.typeset.varied.tables import grid

_SMALLEST = 50


def figure(design: Design, width: float, room: float) -> Matter:
    """One or several panels, most often with a caption."""
    random, caption = design.random, _caption(design, "figure", width)
    inner = width * min(1, random.uniform(0.5 if width > 400 else 0.8, 1.15))
    height = min(inner * random.uniform(0.35, 1), room - caption.height - design.em)
    if min(inner, height) < _SMALLEST:
        return Matter()
    across, down = (random.choice((1, 1, 1, 2, 2, 3)[: max(1, int(side / 75))]) for side in (inner, height))
    gap, kind = design.ems(0.3, 1.5), random.choices((chart, drawing, photograph), (6, 2, 2))[0]
    step_x, step_y = (inner + gap) / across, (height + gap) / down
    panels = overlaid(
        single(kind(design, int(step_x - gap), int(step_y - gap))).at(x * step_x, y * step_y)
        for y in range(down)
        for x in range(across)
    )
    if design.chance(0.1):
        panels += frame(inner, height)
    return _set_off(design, [panels.labelled("picture").at((width - inner) / 2), caption])


def photo(design: Design, width: float, room: float) -> Matter:
    """As wide as its column, perhaps with a line or two under it."""
    lines = design.random.randint(1, 3)
    caption = passage(design, flush(design.small, italic=design.chance(0.5), align="start"), width, lines)
    height = min(width * design.random.uniform(0.45, 1.25), room - caption.height - design.em)
    if min(width, height) < _SMALLEST:
        return Matter()
    picture = single(photograph(design, int(width), int(height)), "picture")
    return _set_off(design, [picture, caption.labelled("caption") if design.chance(0.6) else Matter()])


def logo(design: Design, side: float) -> Matter:
    """A small picture."""
    kind = design.random.choice((drawing, photograph))
    return single(kind(design, int(side * design.random.uniform(1, 2)), int(side)), "picture")


def table(design: Design, width: float, room: float) -> Matter:
    """With its caption above or below."""
    caption = _caption(design, "table", width)
    inner = width * min(1, design.random.uniform(0.5 if width > 400 else 0.8, 1.3))
    cells = grid(design, inner, room - caption.height - design.em).at((width - inner) / 2)
    return _set_off(design, [caption, cells] if design.chance(0.7) else [cells, caption]) if cells.parts else Matter()


def formula(design: Design, width: float, room: float) -> Matter:
    """A display of one or more lines with its number, and perhaps the few words that lead to the next."""
    random, tall = design.random, design.chance(0.6)
    size = design.em / TERM_SCALE
    centred = design.style.header_align != "end"
    face = Face(SCRIPTS["latin"], "Times", size, 1.5 if tall else 0.8, design.body.colour)
    lines = random.choice((1, 1, 1, 1, 2, 2, 3, 4))
    face = replace(face, align="center" if centred and lines == 1 else "start")
    terms = [TALL_TERM if tall and design.chance(0.55) else SMALL_TERM for _ in range(16 * lines)]
    words = [f"{term}{random.randrange(TERMS)}" for term in terms]
    inset = 0 if face.align == "center" else width * random.uniform(0.05, 0.2)
    measures = [(inset + 2 * size * (line > 0), random.uniform(0.25, 0.74)) for line in range(lines)]
    display = set_words(replace(design, nib=(1, 1)), words, face, width, measures)
    if design.chance(0.85 if design.style.numbered_formulas else 0.25):
        side = flush(design.body, align="start" if centred and lines == 1 and design.chance(0.1) else "end")
        display += phrase(design, f"({design.number(60)})", side, width).at(0, (display.height - side.line) / 2)
    link = passage(design, flush(design.body), width, random.randint(1, 3)) if design.chance(0.6) else Matter()
    gap = design.ems(0.35, 1) + design.gap / 2
    return pile([display.labelled("formula").spaced(gap), link.spaced(gap, design.gap)], room)


def _caption(design: Design, kind: str, width: float) -> Matter:
    random = design.random
    if design.chance(0.15):
        return Matter()
    lines = random.choice((1, 1, 1, 2, 2, 3, 5))
    face = flush(random.choice((design.small, design.small, design.body)), italic=design.chance(0.2))
    face = replace(face, align=design.style.caption.align) if lines == 1 else face
    return passage(design, face, width, lines, lead=f"{design.prose.pick(kind)} {design.number(20)}.").labelled(
        "caption"
    )


def _set_off(design: Design, matters: list[Matter]) -> Matter:
    gap = design.ems(0.4, 1)
    return pile(matter.spaced(gap) for matter in matters).spaced(design.gap + design.ems(0.7, 1.8))
