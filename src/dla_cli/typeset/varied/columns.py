"""Filling columns with a mix of elements."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from dla_cli.typeset.style import WHITE, tint
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.displays import photo
from dla_cli.typeset.varied.matter import Matter, frame, overlaid, pile, rule, shade
from dla_cli.typeset.varied.setting import flush
from dla_cli.typeset.varied.texts import bullets, footnotes, heading, paragraph

Element = Callable[[Design, float, float], Matter]
"""Takes the design, the width and the room. It may give nothing, or more than fits."""
Mix = Mapping[Element, float]
"""Elements and their weights."""

PROSE: Mix = {paragraph: 1}


def column(design: Design, width: float, room: float, mix: Mix) -> Matter:
    """Elements down to the foot. A paragraph stands in for one that does not fit."""
    whole = Matter()
    while (left := room - whole.height - max(whole.below, design.gap * bool(whole.parts))) >= design.body.line:
        element = design.random.choices(list(mix), list(mix.values()))[0]
        # A column most often opens in the middle of a paragraph.
        goes_on = not whole.parts and design.chance(0.6)
        setting = replace(design, body=flush(design.body)) if goes_on else design
        longer = pile([whole, element(setting, width, left)], room)
        if len(longer.parts) == len(whole.parts):
            longer = pile([whole, paragraph(design, width, left + 0.01)], room + 0.1)
        if len(longer.parts) == len(whole.parts):
            break
        whole = longer
    return whole


def columns(design: Design, width: float, room: float, mix: Mix, *, notes: float = 0, ruled: bool = False) -> Matter:
    """The design's columns side by side; `notes` is the chance of footnotes in each."""
    step = (width + design.gutter) / design.columns
    inner = step - design.gutter

    def one(number: int) -> Matter:
        foot = footnotes(design, inner, room / 3) if design.chance(notes) and room > 15 * design.em else Matter()
        text = column(design, inner, room - foot.height - design.em * bool(foot.parts), mix)
        line = rule(1, text.height).at(-design.gutter / 2) if ruled and number and text.parts else Matter()
        return (text + foot.at(0, (room - foot.height) * bool(foot.parts)) + line).at(number * step)

    return overlaid(map(one, range(design.columns)))


def panel(design: Design, width: float, room: float) -> Matter:
    """A heading and some text in a frame, on a tint, or in white on a dark ground."""
    pad, kind = design.ems(0.6, 1.3), design.random.choice(("frame", "tint", "tint", "dark"))
    room = min(room, design.ems(8, 22)) - 2 * pad
    if kind == "dark":
        design = in_white(design)
    inside = headed(design, width - 2 * pad, room, {paragraph: 3, bullets: 1})
    if not inside.parts:
        return inside
    height, colour = inside.height + 2 * pad, design.style.palette[0]
    ground = (
        frame(width, height) if kind == "frame" else shade(width, height, tint(colour, 0.18 if kind == "tint" else 1))
    )
    return (ground + inside.at(pad, pad)).spaced(design.gap + design.em)


def wrapped(design: Design, width: float, room: float) -> Matter:
    """A picture at one side of the column, and text beside it."""
    if width < 24 * design.em:
        return Matter()
    inner, gap = width * design.random.uniform(0.3, 0.55), design.ems(0.8, 1.5)
    picture = photo(design, inner, room)
    text = column(design, width - inner - gap, picture.height + design.em / 2, PROSE)
    both = picture + text.at(inner + gap) if design.chance(0.5) else text + picture.at(width - inner)
    return both.spaced(design.gap + design.em / 2)


def headed(design: Design, width: float, room: float, mix: Mix) -> Matter:
    """A column that opens with a heading, if there is room for one."""
    head = heading(design, width, room)
    return pile([head, column(design, width, room - head.height - head.below - design.gap, mix).spaced(0)])


def in_white(design: Design) -> Design:
    """For a dark ground."""
    body, head, small = (replace(face, colour=WHITE) for face in (design.body, design.heading, design.small))
    return replace(design, body=body, heading=head, small=small)
