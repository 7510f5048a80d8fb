"""Page streams: what `predict`, `xycut` and `order` read from files or a dataset, and store with `--name`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dla_cli.errors import DlaError
from dla_cli.files import digest
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.parallel import PDF_LOCK, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.workspace.drafts import DatasetDraft, already_built, refuse_if_needed
from dla_cli.workspace.manifest import Recipe, Selection
from dla_cli.workspace.store import Workspace

if TYPE_CHECKING:
    from dla_cli.images import Pixels

R = TypeVar("R")

# Threads render PDF pages one at a time. From about this many, processes earn back the time they take to start.
_PDF_PAGES_FOR_PROCESSES = 40


@dataclass(frozen=True)
class Source:
    """A page that a worker can load. `load` pickles."""

    load: Callable[[], tuple[Page, "Pixels"]]
    is_pdf: bool = False

    def read(self) -> tuple[Page, "Pixels"]:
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
            yield Source(partial(_load_stored, self.workspace.for_caller(page), self.workspace.image(page)))

    def __len__(self) -> int:
        splits = self.workspace.dataset(self.selection.dataset).splits
        return sum(part.pages for split, part in splits.items() if self.selection.split in (None, split))


def stored_sources(workspace: Workspace, selection: Selection) -> StoredSources:
    """The pages of a selection. One that is missing, empty or stale is refused."""
    return StoredSources(workspace, selection, workspace.inputs([selection]))


def _load_stored(page: Page, image: Path) -> tuple[Page, "Pixels"]:
    from dla_cli.images import read_image

    return page, read_image(image)


def map_sources(
    function: Callable[[Page, "Pixels"], R],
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
    work = partial(_apply, function)
    for result in parallel_map(work, chain(first, remaining), jobs, threads=threads, portable=portable):
        if isinstance(result, DlaError):
            reporter.skip(result)
        else:
            yield result


def _apply(function: Callable[[Page, "Pixels"], R], source: Source) -> R | DlaError:
    try:
        return function(*source.read())
    except DlaError as error:
        return error


def require_some(pages: Iterable[Page], reporter: Reporter) -> Iterator[Page]:
    """Pass pages on. If every input was skipped, that is a failure and not a partial result."""
    count = 0
    for count, page in enumerate(pages, 1):  # noqa: B007
        yield page
    if not count and reporter.skipped:
        raise DlaError("none of the inputs could be used", "Correct them as each message above says.")


def storing(
    pages: Iterable[Page], workspace: Workspace, name: str, recipe: Recipe, *, force: bool = False
) -> Iterator[Page]:
    """Pass pages on, and commit them as dataset `name` once the last has passed.

    With `recipe.inputs`, the pages are that selection's and share its images. Otherwise their pixels are copied
    in, from `image` or `origin` where those open, and they carry no split: only `split` hands those out.
    """
    existing = already_built(workspace, name, recipe, force=force)
    # Files can change under one recipe, so finished work is recognised by its result.
    earlier = [_content(page) for page in workspace.pages(Selection(name))] if existing and not force else None
    with DatasetDraft.open(workspace, name, recipe) as draft:
        taken: set[str] = set()
        contents = []
        for index, page in enumerate(pages):
            if recipe.inputs:
                image = page.image and Path(page.image).relative_to(workspace.root).as_posix()
                stored = page.but(image=image, derived_from=[str(page.id)])
            else:
                stored = _copied_in(page, index, draft, taken)
            draft.add(stored)
            contents.append(_content(stored))
            yield page
        if contents and contents != earlier:
            if earlier is not None:
                refuse_if_needed(workspace, name)
            draft.commit()
        elif earlier:
            draft.mend(workspace.pages(Selection(name)))


def _content(page: Page) -> str:
    """A hash of a stored page, less the folder of its image and the split that it may have been given since."""
    return digest(page.but(image=None, split=None).to_json())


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


def _copied_in(page: Page, index: int, draft: DatasetDraft, taken: set[str]) -> Page:
    from dla_cli.images import encode, fingerprint

    page_id = f"page-{index + 1:04d}" if page.id is None else str(page.id)
    while page_id in taken:
        page_id += f"-{index + 1}"
    taken.add(page_id)
    page = page.but(id=page_id, split=None, derived_from=None)
    source = source_of(page)
    if source is None:
        return page.but(image=None)
    found, pixels = source.read()
    if page.width and page.height and page.size != found.size:
        cause = "it is {}x{} px, but its page says {}x{}".format(*found.size, *page.size)
        file = found.origin.file if found.origin else None
        raise DlaError(cause, "Correct the page's width and height, or its image.", file)
    mark = fingerprint(pixels)
    (draft.images / f"{mark}.png").write_bytes(encode(pixels, ".png"))
    return page.but(image=draft.stored(f"{mark}.png"), fingerprint=mark, width=found.width, height=found.height)
