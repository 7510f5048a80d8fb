"""Running heads, feet and page numbers."""

from dataclasses import replace

import numpy as np

from dla_cli.typeset.style import Align, Face
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Matter, overlaid, rule, single
from dla_cli.typeset.varied.setting import flush, phrase

# What stands at the start, in the middle and at the end of the line: `t` is a title, `n` a number, `s` a short word.
Lines = tuple[str, ...]
MODERN_HEADS: Lines = ("", "", "", "t--", "--t", "-t-", "t-n", "n-t", "t-t", "nt-", "-tn", "--n")
MODERN_FEET: Lines = ("", "-n-", "-n-", "-n-", "--n", "n--", "t-n", "n-t", "-t-", "tnt")
BOOK_HEADS: Lines = ("nt-", "-tn", "nt-", "-tn", "nt-", "-tn", "nts", "stn", "-n-", "-t-", "")
BOOK_FEET: Lines = ("", "", "", "", "", "--n", "s-n", "-n-", "--s")
_PLACES: tuple[Align, ...] = ("start", "center", "end")


def furnished(design: Design, body: Matter, heads: Lines = MODERN_HEADS, feet: Lines = MODERN_FEET) -> Matter:
    """The whole page: `body` inside the margins, between a head and a foot. Each thing in these is its own block."""
    random, (left, top, _, bottom), (width, height) = design.random, design.margins, design.area
    face = flush(random.choice((design.small, design.body)), italic=design.chance(0.25), capitals=design.chance(0.45))
    face = replace(face, bold=design.chance(0.15), stretch=face.stretch * random.uniform(1, 1.2), leading=1.2)
    head, foot = (
        _line(design, random.choice(heads), face, "page-header"),
        _line(design, random.choice(feet), face, "page-footer"),
    )
    if head.parts and design.chance(0.25):
        head += rule(width, 1, design.accent).at(0, face.line + 3)
    if foot.parts and feet is MODERN_FEET and design.chance(0.15):
        foot += rule(width, 1, design.accent).at(0, -4)
    above, below = (
        0.7 * design.em + max(0, side - 3 * design.em) * random.random() ** 2 * 0.7 for side in (top, bottom)
    )
    return (head.at(0, -above - head.height) + body + foot.at(0, height + below)).at(left, top)


def side_stamp(design: Design) -> Matter:
    """An archive's line that runs up the margin, placed on the page."""
    face = flush(design.body, size=design.ems(1.2, 1.8), align="start", colour=(0.45, 0.45, 0.45))
    if design.margins[0] < 3 * face.size:
        return Matter()
    line = phrase(design, design.prose.heading(3), face, design.height * 0.5).parts[0].marks[0]
    stamp = single(np.rot90(line.pixels).copy(), "page-header", face.colour)
    return stamp.at(face.size / 2, (design.height - stamp.height) / 2)


def _line(design: Design, plan: str, face: Face, label: str) -> Matter:
    width, prose = design.area[0], design.prose
    room = width * (0.3 if plan.count("t") > 1 else 0.55)

    def thing(kind: str, align: Align) -> Matter:
        number = design.number(design.random.choice((9, 99, 600)))
        number = design.random.choice((number,) * 6 + (f"- {number} -", prose.pick("page").format(number)))
        text = {"n": number, "s": prose.name("terms"), "t": prose.heading(design.random.randint(1, 3))}[kind]
        inner = room if kind == "t" else 0.18 * width
        return phrase(design, text, replace(face, align=align), inner, label).at(
            _PLACES.index(align) * (width - inner) / 2
        )

    return overlaid(thing(kind, align) for kind, align in zip(plan, _PLACES, strict=False) if kind != "-")
