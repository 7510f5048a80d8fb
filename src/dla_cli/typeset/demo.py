"""`demo:pages[:SCRIPT][:COUNT]`, the source that `dla ingest` takes in place of a path."""

import re
from collections.abc import Iterator

from dla_cli.errors import DlaError
from dla_cli.images import Pixels
from dla_cli.page import Page
from dla_cli.parallel import parallel_map
from dla_cli.typeset.documents import DOCUMENT_PAGES, Document
from dla_cli.typeset.scripts import SCRIPTS

DEFAULT_PAGES = 150
MAX_PAGES = 100_000
_MIXED = "mixed"
_NAMES = (*SCRIPTS, _MIXED)
_SPEC = re.compile(f"demo:pages(?::({'|'.join(_NAMES)}))?(?::([0-9]{{1,20}}))?")


def is_demo(text: str) -> bool:
    """Whether a source is meant as built-in pages, even if it is misspelt."""
    return text.startswith("demo:")


def demo_page_count(spec: str) -> int:
    """How many pages `demo_pages` will give."""
    return _parse(spec)[1]


def demo_pages(spec: str, seed: int = 0, jobs: int | None = None) -> Iterator[tuple[Page, Pixels]]:
    """Labelled pages, document by document. A bad `spec` is refused at once; a smaller count gives a prefix."""
    scripts, count = _parse(spec)
    places = (divmod(index, DOCUMENT_PAGES) for index in range(count))
    tasks = ((Document(scripts[index % len(scripts)], index, seed), page + 1) for index, page in places)
    return parallel_map(_typeset, tasks, jobs)


def _typeset(task: tuple[Document, int]) -> tuple[Page, Pixels]:
    document, number = task
    return document.page(number)


def _parse(spec: str) -> tuple[list[str], int]:
    """The scripts that documents take in turn, and the number of pages."""
    match = _SPEC.fullmatch(spec)
    if match is None:
        valid = ", ".join(["demo:pages", *(f"demo:pages:{name}" for name in _NAMES)])
        remedy = f"Use one of {valid}; a page count may follow, as in demo:pages:khmer:30."
        raise DlaError("there are no such built-in pages", remedy, spec)
    script, count = match[1] or "latin", int(match[2] or DEFAULT_PAGES)
    if not 1 <= count <= MAX_PAGES:
        raise DlaError("the page count is out of range", f"Ask for 1 to {MAX_PAGES} pages.", spec)
    return list(SCRIPTS) if script == _MIXED else [script], count
