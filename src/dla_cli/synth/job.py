"""What every engine is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dla_cli.images import Pixels, encode
from dla_cli.page import Block, Page, Split
from dla_cli.reporter import Reporter
from dla_cli.synth.sources import SourcePage
from dla_cli.workspace.shelf import NewPage, Shelf


@dataclass(frozen=True)
class Job:
    """An engine puts `count` pages on the `shelf`, from `sources` that each have a block, and yields them in order.

    `name` and `split` are those of the new dataset. `scratch` is deleted afterwards.
    """

    sources: Sequence[SourcePage]
    count: int
    seed: int
    name: str
    split: Split
    shelf: Shelf
    scratch: Path
    reporter: Reporter
    jobs: int | None = None

    def page(self, index: int, pixels: Pixels, blocks: list[Block], used: Iterable[SourcePage], area: float) -> NewPage:
        """Page `index`, of which `area` square pixels lie under labels. Its `facts` are that share of it."""
        height, width = pixels.shape[:2]
        page = Page(
            id=f"{self.name}-{index:06d}",
            width=width,
            height=height,
            split=self.split,
            labels="given",
            derived_from=sorted({page.id for page in used}),
            blocks=blocks,
        )
        return NewPage(page, ".jpg", encode(pixels), area / (width * height))
