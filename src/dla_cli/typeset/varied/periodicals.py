"""Whole pages of newspapers and magazines."""

from dataclasses import replace

from dla_cli.typeset.varied.columns import Mix, columns, panel, wrapped
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.displays import figure, photo, table
from dla_cli.typeset.varied.furniture import furnished
from dla_cli.typeset.varied.matter import Matter, pile, rule
from dla_cli.typeset.varied.setting import flush, passage, phrase
from dla_cli.typeset.varied.texts import bullets, heading, paragraph, title

_NEWS: Mix = {paragraph: 14, heading: 2, photo: 0.4, panel: 0.4, table: 0.2}


def newspaper(design: Design) -> Matter:
    """Stories that tile the page, perhaps under a masthead."""
    width, height = design.area
    head = Matter()
    if design.chance(0.4):
        face = replace(design.heading, size=design.ems(4, 7), align="center", bold=True)
        head = pile([phrase(design, design.prose.name("journals"), face, width, "title"), rule(width, 3).spaced(4)])
    start = head.height + design.em * bool(head.parts)
    step = (width + design.gutter) / design.columns
    return furnished(design, head + _stories(design, step, height - start, design.chance(0.6)).at(0, start))


def _stories(design: Design, step: float, room: float, ruled: bool) -> Matter:
    """Cut the design's columns, `step` apart, into stories."""
    random, across = design.random, design.columns
    width = across * step - design.gutter
    if room > 45 * design.em and across > 1 and design.chance(0.55):
        cut = room * random.uniform(0.35, 0.65)
        upper, line = _stories(design, step, cut - design.em, ruled), rule(width).at(0, cut - design.em / 2)
        return upper + line + _stories(design, step, room - cut, ruled).at(0, cut)
    if across > 2 and design.chance(0.65):
        first = random.randint(1, across - 1)
        left, right = (_stories(replace(design, columns=n), step, room, ruled) for n in (first, across - first))
        return left + (rule(1, room).at(-design.gutter / 2) + right).at(first * step)
    head = title(design, width, random.uniform(1.2, 1.5 + 0.6 * across), "section-header").spaced(design.em / 2)
    top = pile([head, photo(design, width, room * 0.4) if design.chance(0.25) else Matter()], room * 0.75)
    start = top.height + design.em * 0.7
    return top + columns(design, width, room - start, _NEWS, ruled=ruled).at(0, start)


def magazine(design: Design) -> Matter:
    """A large picture or an opening, columns with boxes and wrapped pictures, and perhaps a box at the foot."""
    random, (width, height) = design.random, design.area
    opening = [photo(design, width, height * 0.45)] if design.chance(0.5) else []
    if design.chance(0.5):
        face = flush(design.body, size=design.ems(1.15, 1.5), align=design.heading.align)
        opening += [title(design, width, random.uniform(2.4, 5)), passage(design, face, width, random.randint(1, 3))]
    top = pile((matter.spaced(design.em) for matter in opening), height * 0.8)
    foot = (
        random.choice((panel, photo, figure))(design, width, height * 0.3)
        if top.height < height * 0.4 and design.chance(0.4)
        else Matter()
    )
    start = top.height + 1.5 * design.em * bool(top.parts)
    room = height - start - foot.height - 1.5 * design.em * bool(foot.parts)
    mix: Mix = {paragraph: 10, heading: 2, photo: 1.2, panel: 1, wrapped: 1.5, bullets: 0.5, figure: 0.3}
    return furnished(design, top + columns(design, width, room, mix).at(0, start) + foot.at(0, height - foot.height))
