"""The built-in documents. A page depends only on its script, the seed, its document's index and its number."""

from dataclasses import dataclass
from random import Random

from dla_cli.images import Pixels
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.typeset.flow import Piece
from dla_cli.typeset.layout import lay_out
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.render import rasterise, to_pdf
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.style import Style, draw_style

DOCUMENT_PAGES = 6
DPI = 120
# Taken in turn, so that even a few documents have every number of columns.
_COLUMNS = (2, 1, 3, 2, 1, 2, 3)


@dataclass(frozen=True)
class Document:
    """One of an endless series of documents in a script, each with its own style."""

    script: str = "latin"
    index: int = 0
    seed: int = 0

    @property
    def name(self) -> str:
        """Unique to the script, the seed and the index."""
        return f"demo-{self.script}{f'-seed{self.seed}' if self.seed else ''}-{self.index + 1:02d}"

    @property
    def style(self) -> Style:
        """The look that its pages share."""
        return draw_style(self._random("style"), SCRIPTS[self.script], _COLUMNS[self.index % len(_COLUMNS)])

    def pieces(self, number: int) -> list[Piece]:
        """What page `number` (from 1) holds, in reading order."""
        journal = Prose(SCRIPTS[self.script], self._random("journal")).name("journals")
        return lay_out(self._random(number), self.style, journal, number)

    def page(self, number: int, dpi: float = DPI) -> tuple[Page, Pixels]:
        """Page `number` (from 1) with its labels."""
        style = self.style
        blocks, pixels = rasterise(self.pieces(number), style, dpi)
        page = Page(
            id=f"{self.name}-{number}",
            document=self.name,
            width=pixels.shape[1],
            height=pixels.shape[0],
            labels="given",
            direction=style.script.direction,
            blocks=blocks,
        )
        return page, pixels

    def pdf(self, pages: int = DOCUMENT_PAGES, dpi: float = DEFAULT_DPI) -> tuple[bytes, list[Page]]:
        """The first pages as a born-digital PDF, and their labels in pixels of that PDF rendered at `dpi`."""
        numbers = range(1, pages + 1)
        return to_pdf(map(self.pieces, numbers), self.style), [self.page(number, dpi)[0] for number in numbers]

    def _random(self, part: str | int) -> Random:
        return Random(f"{self.script} {self.seed} {self.index} {part}")
