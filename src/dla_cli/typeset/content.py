"""What a page says: titles, sections, lists, figures and notes, each set in the document's style."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from random import Random

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.figures import draw_figure
from dla_cli.typeset.flow import Element, Paragraph, Piece, Stack, text_stack
from dla_cli.typeset.formulas import draw_formula
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.style import Face, Style
from dla_cli.typeset.tables import draw_table
from dla_cli.typeset.text import line_count, printed, write

_DISPLAYS = ("list-item", "picture", "table", "formula")


class Content:
    """The matter of one page. Figures, tables and sections are numbered within it, as `page.count`."""

    def __init__(self, random: Random, style: Style, page_number: int) -> None:
        self._random = random
        self._style = style
        self._page_number = page_number
        self._prose = Prose(style.script, random)
        self._counts: Counter[str] = Counter()

    def sections(self, width: float) -> Iterator[Element]:
        """Endless body matter for columns `width` wide.

        Each page leads with another kind of display, so that a few pages in a row hold all kinds.
        """
        random = self._random
        lead = _DISPLAYS[self._page_number % len(_DISPLAYS)]
        others = [kind for kind in random.sample(_DISPLAYS, len(_DISPLAYS)) if kind != lead]
        for index, kind in enumerate(cycle([lead, *others])):
            if index or random.random() < 0.6:
                if random.random() < 0.6:
                    yield self._heading(width)
                yield self.paragraph(width)
            if kind == "list-item":
                yield from self._list(width)
            elif kind == "formula":
                yield self._formula(width)
                if random.random() < 0.5:
                    yield self.paragraph(width)
                    yield self._formula(width)
            else:
                yield self.figure(width) if kind == "picture" else self.table(width)
            if not index or random.random() < 0.3:
                yield self._heading(width)
                yield self.paragraph(width)

    def paragraph(self, width: float) -> Paragraph:
        """Body text of a few lines."""
        style = self._style
        lines = self._random.triangular(2, 7 + 2 * style.columns, 3)
        return Paragraph(self._passage(lines, style.body, width), style.body, style.gap)

    def title(self, width: float) -> Stack:
        """An article's title of at most two lines, perhaps with a summary under it."""
        style, random = self._style, self._random
        text = self._prose.heading(random.randint(2, 3))
        while line_count(text, style.title, width) > 2:
            text = self._prose.heading(random.randint(1, 2))
        stack = text_stack("title", text, style.title, width)
        if "title" in style.rules:
            stack = stack.above(rule(style, width, 1.5), style.body.size * 0.6)
        if style.columns > 1 and random.random() < 0.4:
            face = replace(style.body, size=style.body.size * 1.08, indent=0.0)
            summary = text_stack("text", self._passage(random.uniform(2, 4), face, width), face, width)
            stack = stack.above(summary, style.body.size * 1.2)
        return stack

    def figure(self, width: float) -> Stack:
        """A picture above its caption."""
        style, random = self._style, self._random
        inner = width * (random.uniform(0.65, 1.0) if width > 260 else 1.0)
        height = min(inner * random.uniform(0.5, 0.85), style.size[1] * random.uniform(0.15, 0.22))
        picture = Piece("picture", draw_figure(random, style, inner, height), x=(width - inner) / 2)
        return self._set_off(Stack([picture], height).above(self._caption("figure", width), style.body.size * 0.75))

    def table(self, width: float) -> Stack:
        """A table below its caption."""
        style = self._style
        inner = width * (self._random.uniform(0.8, 1.0) if width > 260 else 1.0)
        canvas, height, text = draw_table(self._random, style, inner, style.size[1] * 0.2)
        table = Stack([Piece("table", canvas, text, x=(width - inner) / 2)], height)
        return self._set_off(self._caption("table", width).above(table, style.body.size * 0.65))

    def footnotes(self, width: float) -> Stack:
        """One or two notes under a short rule."""
        style, face = self._style, self._style.note
        stack = rule(style, width * 0.35)
        stack = replace(stack, pieces=stack.at(width * 0.65 if style.rtl else 0, 0))
        for number in range(1, self._random.randint(1, 2) + 1):
            text = self._passage(self._random.uniform(1.3, 2.8), face, width)
            note = self._marked("footnote", style.script.numeral(number), text, face, width, 0, 1.1 * face.size)
            stack = stack.above(note, face.size * 0.65)
        return stack

    def _heading(self, width: float) -> Stack:
        style = self._style
        text = self._prose.heading(self._random.randint(1, 2 if width > 200 or not style.script.gap else 1))
        if style.numbered_headings:
            text = f"{self._number('section')} {text}"
        stack = text_stack("section-header", text, style.heading, width)
        space = (style.gap + style.body.size * 0.7, style.body.size * 0.6)
        return replace(stack, space=space, followed_by=style.gap + 3 * style.body.line)

    def _list(self, width: float) -> Iterator[Stack]:
        style, random = self._style, self._random
        face, numbered = replace(style.body, indent=0.0), random.random() < 0.35
        count, hang, between = random.randint(3, 5), face.size * 1.6, face.size * 0.55
        for number in range(1, count + 1):
            marker = style.script.numeral(f"{number}.") if numbered else style.bullet
            text = self._passage(random.uniform(0.8, 2.4), face, width - style.list_indent - hang)
            item = self._marked("list-item", marker, text, face, width, style.list_indent, hang)
            yield replace(item, space=(between, between))

    def _marked(self, label: str, marker: str, text: str, face: Face, width: float, inset: float, hang: float) -> Stack:
        """Text that hangs beside a marker, which stands `inset` from the side where lines start."""
        canvas, rtl = Canvas(), self._style.rtl
        write(canvas, marker, replace(face, align="start"), hang, width - inset - hang if rtl else inset)
        height = write(canvas, text, face, width - inset - hang, 0 if rtl else inset + hang)
        return Stack([Piece(label, canvas, printed(f"{marker} {text}", face))], height)

    def _formula(self, width: float) -> Stack:
        style = self._style
        self._counts["formula"] += 1
        number = f"({self._page_number}.{self._counts['formula']})" if style.numbered_formulas else None
        canvas, height, text = draw_formula(self._random, style.body, width, number)
        return Stack([Piece("formula", canvas, text)], height, (style.gap, style.gap))

    def _caption(self, kind: str, width: float) -> Stack:
        face = self._style.caption
        text = self._passage(self._random.uniform(0.6, 2.2), face, width)
        return text_stack("caption", text, face, width, lead=f"{self._prose.pick(kind)} {self._number(kind)}")

    def _set_off(self, stack: Stack) -> Stack:
        space = self._style.gap + self._style.body.size * 0.7
        return replace(stack, space=(space, space))

    def _number(self, kind: str) -> str:
        self._counts[kind] += 1
        return self._style.script.numeral(f"{self._page_number}.{self._counts[kind]}")

    def _passage(self, lines: float, face: Face, width: float) -> str:
        return self._prose.passage(lines * width / (face.size * face.script.pitch))


def rule(style: Style, width: float, weight: float = 0.6) -> Stack:
    """A level line, which is decoration."""
    canvas = Canvas()
    canvas.stroke([(0, weight / 2), (width, weight / 2)], style.heading.colour, weight)
    return Stack([Piece(None, canvas)], weight)
