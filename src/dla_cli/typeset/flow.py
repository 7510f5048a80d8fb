"""Pouring content into frames. Points, origin top left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from dla_cli.typeset.canvas import Canvas
from dla_cli.typeset.style import Face
from dla_cli.typeset.text import line_count, printed, split, write

_FEWEST_LINES = 2


@dataclass(frozen=True)
class Piece:
    """A drawing with its origin at `x`, `y`. Without a label it is decoration."""

    label: str | None
    canvas: Canvas
    text: str | None = None
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True)
class Stack:
    """Pieces that stay together, in reading order.

    `space` is kept clear above and below, shared with the neighbours; `followed_by` is room that must remain below.
    """

    pieces: Sequence[Piece]
    height: float
    space: tuple[float, float] = (0.0, 0.0)
    followed_by: float = 0.0

    def at(self, x: float, y: float) -> list[Piece]:
        """The pieces, with the stack's top left corner moved to `x`, `y`."""
        return [replace(piece, x=piece.x + x, y=piece.y + y) for piece in self.pieces]

    def above(self, other: Stack, gap: float) -> Stack:
        """One stack of the two."""
        top = self.height + gap
        return Stack([*self.pieces, *other.at(0, top)], top + other.height, (self.space[0], other.space[1]))


@dataclass(frozen=True)
class Paragraph:
    """Text that may continue in the next frame, with `gap` above and below it."""

    text: str
    face: Face
    gap: float


@dataclass(frozen=True)
class Frame:
    """A rectangle to fill."""

    left: float
    top: float
    width: float
    bottom: float


Element = Paragraph | Stack


def text_stack(label: str, text: str, face: Face, width: float, lead: str = "") -> Stack:
    """One block of text; `lead` comes first, in bold."""
    canvas = Canvas()
    height = write(canvas, text, face, width, lead=lead)
    return Stack([Piece(label, canvas, printed(f"{lead} {text}", face))], height)


class Flow:
    """Pours endless `elements` into equally wide frames.

    A stack that does not fit waits for the next frame, and paragraphs from `filler` take its place.
    """

    def __init__(self, elements: Iterator[Element], filler: Callable[[], Paragraph]) -> None:
        self._elements = elements
        self._filler = filler
        self._waiting: list[Element] = []

    def fill(self, frame: Frame) -> list[Piece]:
        """The pieces that fill the next frame, in reading order."""
        pieces: list[Piece] = []
        deferred: list[Element] = []
        y, clear = frame.top, 0.0
        while True:
            element = self._filler() if deferred else self._next()
            wanted = element.gap if isinstance(element, Paragraph) else element.space[0]
            top = y + max(clear, wanted) if pieces else y
            if isinstance(element, Paragraph):
                stack, rest = _set_paragraph(element, frame.width, frame.bottom - top)
                if stack is None:
                    self._waiting[:0] = deferred or [element]
                    return pieces
                if rest is not None:
                    self._waiting[:0] = [rest, *deferred]
                    return pieces + stack.at(frame.left, top)
            elif top + element.height + element.followed_by > frame.bottom:
                deferred.append(element)
                continue
            else:
                stack = element
            pieces += stack.at(frame.left, top)
            y, clear = top + stack.height, stack.space[1]

    def restart(self) -> None:
        """Forget waiting text, so that the next frame does not open in the middle of a sentence."""
        self._waiting = [element for element in self._waiting if isinstance(element, Stack)]

    def _next(self) -> Element:
        return self._waiting.pop(0) if self._waiting else next(self._elements)


def _set_paragraph(paragraph: Paragraph, width: float, room: float) -> tuple[Stack | None, Paragraph | None]:
    """As much as fits in `room`, and the rest. No single line is left alone on either side of a break."""
    text, face = paragraph.text, paragraph.face
    needed, lines = line_count(text, face, width), int(room / face.line)
    head, rest = text, None
    if needed > lines:
        lines = min(lines, needed - _FEWEST_LINES)
        if lines < _FEWEST_LINES:
            return None, None
        head, tail = split(text, face, width, lines)
        rest = Paragraph(tail, replace(face, indent=0.0), paragraph.gap)
    canvas = Canvas()
    # The whole text is set and cut short, so that the last line before a break is justified like the others.
    height = write(canvas, text, face, width, lines=lines)
    return Stack([Piece("text", canvas, printed(head, face))], height, (paragraph.gap, paragraph.gap)), rest
