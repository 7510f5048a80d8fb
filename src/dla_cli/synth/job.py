"""What every engine is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dla_cli.images import Pixels, encode
from dla_cli.page import Block
from dla_cli.reporter import Reporter
from dla_cli.synth.sources import SourcePage


@dataclass(frozen=True, slots=True)
class Made:
    """A page whose image is written. `cover` is the share of it that lies under labels."""

    file_name: str
    width: int
    height: int
    blocks: list[Block]
    derived_from: list[str]
    cover: float


@dataclass(frozen=True)
class Job:
    """An engine yields `count` pages from `sources`, which each have a block. `scratch` is deleted afterwards."""

    sources: Sequence[SourcePage]
    count: int
    seed: int
    images: Path
    scratch: Path
    reporter: Reporter
    jobs: int | None = None

    def save(self, index: int, pixels: Pixels, blocks: list[Block], used: Iterable[SourcePage], area: float) -> Made:
        """Write the image of page `index`, of which `area` square pixels lie under labels."""
        file_name = f"{index:06d}.jpg"
        (self.images / file_name).write_bytes(encode(pixels))
        height, width = pixels.shape[:2]
        return Made(file_name, width, height, blocks, sorted({page.id for page in used}), area / (width * height))
