"""What every engine is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dla_cli.images import Pixels, encode
from dla_cli.page import Block, Page, Split
from dla_cli.parallel import parallel_map
from dla_cli.reporter import Reporter
from dla_cli.synth.sources import SourcePage
from dla_cli.workspace.shelf import Finished, NewPage, Shelf

_PAGES_A_TASK = 32


@dataclass(frozen=True)
class Job:
    """An engine puts `count` pages on the `shelf`, from `sources` that each have a block, and yields them in order.

    `name`, `split` and `classes` are those of the new dataset. `scratch` is deleted afterwards.
    """

    sources: Sequence[SourcePage]
    count: int
    seed: int
    name: str
    split: Split
    classes: list[str]
    shelf: Shelf
    scratch: Path
    reporter: Reporter
    jobs: int | None = None
    worth_processes: int = 3000
    """Threads take turns at the part of a page that is Python. From this many pages, processes earn their start."""

    def run[T](self, make: Callable[[Job, T], list[Finished]], tasks: Iterable[T]) -> Iterator[Finished]:
        """The pages of all tasks, made in parallel. `make` must pickle; the job that it gets reports to nobody."""
        work = partial(make, replace(self, reporter=Reporter()))
        for pages in parallel_map(work, tasks, self.jobs, threads=self.count < self.worth_processes, portable=True):
            yield from pages

    def paste(self, make: Callable[[Job, BinaryIO, int], NewPage], crops: Path) -> Iterator[Finished]:
        """`run`, for an engine that makes each page from its index and the opened file of `crops`."""
        starts = range(0, self.count, _PAGES_A_TASK)
        tasks = (range(start, min(start + _PAGES_A_TASK, self.count)) for start in starts)
        return self.run(partial(_paste_some, make, crops), tasks)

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


def _paste_some(make: Callable[[Job, BinaryIO, int], NewPage], crops: Path, job: Job, indices: range) -> list[Finished]:
    with crops.open("rb") as file:
        return job.shelf.fill(indices, partial(make, job, file))
