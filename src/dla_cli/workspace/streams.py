"""Page streams: pages with their pixels, from files or a dataset, and the parallel map over them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from dla_cli.errors import DlaError, or_error
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.parallel import PDF_LOCK, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.workspace.manifest import Selection
from dla_cli.workspace.store import Workspace

if TYPE_CHECKING:
    from dla_cli.images import Pixels


# Threads render PDF pages one at a time. From about this many, processes earn back the time they take to start.
_PDF_PAGES_FOR_PROCESSES = 40


@dataclass(frozen=True)
class Source:
    """A page that a worker can load. `load` pickles."""

    load: Callable[[], tuple[Page, Pixels]]
    is_pdf: bool = False

    @classmethod
    def stored(cls, page: Page, image: Path | None = None) -> Source:
        """A page as it is, with the pixels of `image`, or else of its own `image`, which must open from here."""
        return cls(partial(_load_stored, page, image or Path(str(page.image))))

    def read(self) -> tuple[Page, Pixels]:
        """`load`, safe from any thread."""
        with PDF_LOCK if self.is_pdf else nullcontext():
            return self.load()


def file_sources(paths: Iterable[Path], reporter: Reporter, dpi: float = DEFAULT_DPI) -> Iterator[Source]:
    """The pages of images, PDFs and folders of them."""
    from dla_cli.formats.scans import find_scans

    scans = find_scans(paths, reporter)
    while True:
        with PDF_LOCK:  # it opens the next PDF while threads render the pages of the last
            scan = next(scans, None)
        if scan is None:
            return
        yield Source(partial(scan.load, dpi), scan.is_pdf)


@dataclass(frozen=True)
class StoredSources:
    """A selection's pages, with `image` as the caller opens it. `inputs` are those of a recipe that reads them."""

    workspace: Workspace
    selection: Selection
    inputs: dict[str, str]

    def __iter__(self) -> Iterator[Source]:
        for page in self.workspace.pages(self.selection):
            yield Source.stored(self.workspace.for_caller(page), self.workspace.image(page))

    def __len__(self) -> int:
        splits = self.workspace.dataset(self.selection.dataset).splits
        return sum(part.pages for split, part in splits.items() if self.selection.split in (None, split))


def stored_sources(workspace: Workspace, selection: Selection) -> StoredSources:
    """The pages of a selection. One that is missing, empty or stale is refused."""
    return StoredSources(workspace, selection, workspace.inputs([selection]))


def _load_stored(page: Page, image: Path) -> tuple[Page, Pixels]:
    from dla_cli.images import read_image

    return page, read_image(image)


def map_sources[R](
    function: Callable[[Page, Pixels], R],
    sources: Iterable[Source],
    reporter: Reporter,
    jobs: int | None = None,
    *,
    threads: bool = False,
    portable: bool = False,
) -> Iterator[R]:
    """Load each source and yield `function(page, pixels)`, in order. A page that raises `DlaError` is skipped.

    `function` runs in several threads at once, or for long PDFs in processes, so it must also pickle.
    With `threads` it never leaves this process, unless it is also `portable` and the caller is `on_cluster`.
    """
    portable = portable or not threads
    remaining = iter(sources)
    first = list(islice(remaining, 2 * _PDF_PAGES_FOR_PROCESSES))
    threads = threads or sum(source.is_pdf for source in first) < _PDF_PAGES_FOR_PROCESSES
    work = partial(or_error, _apply, function)
    yield from reporter.usable(parallel_map(work, chain(first, remaining), jobs, threads=threads, portable=portable))


def _apply[R](function: Callable[[Page, Pixels], R], source: Source) -> R:
    return function(*source.read())


def require_some(pages: Iterable[Page], reporter: Reporter) -> Iterator[Page]:
    """Pass pages on. If every input was skipped, that is a failure and not a partial result."""
    count = 0
    for count, page in enumerate(pages, 1):  # noqa: B007
        yield page
    if not count and reporter.skipped:
        raise DlaError("none of the inputs could be used", "Correct them as each message above says.")


def source_of(page: Page) -> Source | None:
    """Where a streamed page's pixels are: its `image`, or else its `origin`, if that file is there."""
    from dla_cli.formats.scans import Scan

    origin = page.origin
    if page.image and Path(page.image).is_file():
        scan = Scan(Path(page.image))
    elif origin and origin.file and Path(origin.file).is_file():
        scan = Scan(Path(origin.file), origin.page)
    else:
        return None
    return Source(partial(scan.load, (origin and origin.dpi) or DEFAULT_DPI), scan.is_pdf)
