"""Page streams: what `predict`, `xycut` and `order` read from files or a dataset, and store with `--name`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dla_cli.errors import DlaError
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace.drafts import DatasetDraft, already_built
from dla_cli.workspace.manifest import Recipe, Selection
from dla_cli.workspace.store import Workspace

if TYPE_CHECKING:
    from dla_cli.formats.scans import Scan
    from dla_cli.images import Pixels

R = TypeVar("R")

# Threads render PDF pages one at a time. From about this many, processes earn back the time they take to start.
_PDF_PAGES_FOR_PROCESSES = 40


@dataclass(frozen=True)
class Source:
    """A page that a worker can load. `load` pickles; PDF pages must not be loaded from two threads at once."""

    load: Callable[[], tuple[Page, "Pixels"]]
    is_pdf: bool = False


def file_sources(paths: Iterable[Path], reporter: Reporter, dpi: float = DEFAULT_DPI) -> Iterator[Source]:
    """The pages of images, PDFs and folders of them."""
    from dla_cli.formats.scans import find_scans

    return (Source(partial(scan.load, dpi), scan.is_pdf) for scan in find_scans(paths, reporter))


def stored_sources(workspace: Workspace, selection: Selection) -> Iterator[Source]:
    """The pages of a fresh selection, with `image` as the caller opens it."""
    workspace.inputs([selection])
    for page in workspace.pages(selection):
        yield Source(partial(_load_stored, workspace.for_caller(page), workspace.image(page)))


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
) -> Iterator[R]:
    """Load each source and yield `function(page, pixels)`, in order. A page that raises `DlaError` is skipped.

    `function` runs in several threads at once, or for long PDFs in processes, so it must also pickle.
    With `threads` it never leaves this process.
    """
    from dla_cli.parallel import parallel_map

    remaining = iter(sources)
    first = list(islice(remaining, 2 * _PDF_PAGES_FOR_PROCESSES))
    threads = threads or sum(source.is_pdf for source in first) < _PDF_PAGES_FOR_PROCESSES
    for result in parallel_map(partial(_apply, function), chain(first, remaining), jobs, threads=threads):
        if isinstance(result, DlaError):
            reporter.skip(result)
        else:
            yield result


def _apply(function: Callable[[Page, "Pixels"], R], source: Source) -> R | DlaError:
    from dla_cli.parallel import PDF_LOCK

    try:
        with PDF_LOCK if source.is_pdf else nullcontext():
            page, pixels = source.load()
        return function(page, pixels)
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
    # Files can change under one recipe, so finished work is recognised by the result's hash, in `commit`.
    existing = already_built(workspace, name, recipe, force=force)
    if existing and not recipe.inputs and not force and workspace.manifest.dependents(name):
        raise DlaError(f"something was made from dataset {name!r}", "Add --force, or choose another --name.")
    with DatasetDraft.open(workspace, name, recipe) as draft:
        taken: set[str] = set()
        for index, page in enumerate(pages):
            if recipe.inputs:
                image = page.image and Path(page.image).relative_to(workspace.root).as_posix()
                draft.add(page.but(image=image, derived_from=[str(page.id)]))
            else:
                draft.add(_copied_in(page, index, draft, taken))
            yield page
        if taken or recipe.inputs:
            draft.commit()


def scan_of(page: Page) -> "Scan | None":
    """Where a streamed page's pixels are: its `image`, or else its `origin`, if that file is there."""
    from dla_cli.formats.scans import Scan

    if page.image and Path(page.image).is_file():
        return Scan(Path(page.image))
    if page.origin and page.origin.file and Path(page.origin.file).is_file():
        return Scan(Path(page.origin.file), page.origin.page)
    return None


def _copied_in(page: Page, index: int, draft: DatasetDraft, taken: set[str]) -> Page:
    from dla_cli.images import encode, fingerprint

    page_id = f"page-{index + 1:04d}" if page.id is None else str(page.id)
    while page_id in taken:
        page_id += f"-{index + 1}"
    taken.add(page_id)
    page = page.but(id=page_id, split=None, derived_from=None)
    origin, scan = page.origin, scan_of(page)
    if scan is None:
        return page.but(image=None)
    found, pixels = scan.load((origin and origin.dpi) or DEFAULT_DPI)
    if page.width and page.height and page.size != found.size:
        cause = "it is {}x{} px, but its page says {}x{}".format(*found.size, *page.size)
        raise DlaError(cause, "Correct the page's width and height, or its image.", scan.path)
    mark = fingerprint(pixels)
    (draft.images / f"{mark}.png").write_bytes(encode(pixels, ".png"))
    return page.but(image=draft.stored(f"{mark}.png"), fingerprint=mark, width=found.width, height=found.height)
