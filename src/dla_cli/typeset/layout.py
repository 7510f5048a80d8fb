"""A page's plan: running lines, titles, wide figures, columns and footnotes. Points, origin top left."""

from dataclasses import replace
from random import Random

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.content import Content, rule
from dla_cli.typeset.flow import Flow, Frame, Piece, text_stack
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.style import Style

_TWO_ARTICLES_LINES = 44


def lay_out(random: Random, style: Style, journal: str, number: int) -> list[Piece]:
    """The pieces of page `number` (from 1) of a document called `journal`, in reading order."""
    side, top, bottom = style.margins
    area = Frame(side, top, style.size[0] - 2 * side, style.size[1] - bottom)
    content = Content(random, style, number)
    notes: list[Piece] = []
    body = area
    if number % 3 == 2 or random.random() < 0.45:
        stack = content.footnotes(area.width)
        notes = stack.at(area.left, area.bottom - stack.height)
        body = replace(area, bottom=area.bottom - stack.height - style.body.size * 1.2)
    matter = _articles(random, style, content, body, opens=number == 1 or random.random() < 0.55)
    return [*_header(random, style, area), *matter, *notes, *_footer(random, style, area, journal, number)]


def _articles(random: Random, style: Style, content: Content, area: Frame, opens: bool) -> list[Piece]:
    """The body. A title stands at its top if it `opens` an article, and another may start part of the way down."""
    width = _column_width(style, area)
    flow = Flow(content.sections(width), lambda: content.paragraph(width))
    height, space = area.bottom - area.top, style.body.size * 1.6
    pieces: list[Piece] = []
    if opens:
        title = content.title(area.width)
        pieces += title.at(area.left, area.top)
        area = replace(area, top=area.top + title.height + space)
    if random.random() < (0.25 * (height > _TWO_ARTICLES_LINES * style.body.line) if opens else 0.45):
        upper = replace(area, bottom=area.top + (area.bottom - area.top) * random.uniform(0.42, 0.55))
        title = content.title(area.width)
        pieces += _columns(style, flow, upper) + title.at(area.left, upper.bottom + 1.3 * space)
        area = replace(area, top=upper.bottom + 2.3 * space + title.height)
        flow.restart()
    elif style.columns > 1 and random.random() < (0.2 if opens else 0.6):
        wide = random.choice((content.figure, content.table))(area.width)
        if opens or random.random() < 0.4:
            pieces += _columns(style, flow, replace(area, bottom=area.bottom - wide.height - space))
            return pieces + wide.at(area.left, area.bottom - wide.height)
        pieces += wide.at(area.left, area.top)
        area = replace(area, top=area.top + wide.height + space)
    return pieces + _columns(style, flow, area)


def _column_width(style: Style, area: Frame) -> float:
    return (area.width + style.gutter) / style.columns - style.gutter


def _columns(style: Style, flow: Flow, area: Frame) -> list[Piece]:
    width = _column_width(style, area)
    frames = [replace(area, left=area.left + n * (width + style.gutter), width=width) for n in range(style.columns)]
    pieces = [piece for frame in (frames[::-1] if style.rtl else frames) for piece in flow.fill(frame)]
    if "columns" in style.rules:
        for frame in frames[1:]:
            canvas = Canvas()
            canvas.stroke([(0, 0), (0, area.bottom - area.top)], style.running.colour, 0.5)
            pieces.append(Piece(None, canvas, x=frame.left - style.gutter / 2, y=area.top))
    return pieces


def _header(random: Random, style: Style, area: Frame) -> list[Piece]:
    text = Prose(style.script, random).heading(2)
    stack = text_stack("page-header", text, replace(style.running, align=style.header_align), area.width)
    if "header" in style.rules:
        stack = stack.above(rule(style, area.width), style.running.size * 0.45)
    return stack.at(area.left, area.top * 0.55 - style.running.line)


def _footer(random: Random, style: Style, area: Frame, journal: str, number: int) -> list[Piece]:
    numeral = style.script.numeral(number)
    page = Prose(style.script, random).pick("page").format(numeral)
    text = style.folio.format(journal=journal, page=page, number=numeral)
    stack = text_stack("page-footer", text, replace(style.running, align=style.footer_align), area.width)
    if "footer" in style.rules:
        stack = rule(style, area.width).above(stack, style.running.size * 0.5)
    return stack.at(area.left, area.bottom + style.margins[2] * 0.4)
