"""`demo:KIND[:COUNT]`, the sources that `dla ingest` takes in place of a path."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from dla_cli.errors import DlaError
from dla_cli.images import Pixels
from dla_cli.page import Page
from dla_cli.parallel import parallel_map
from dla_cli.typeset.documents import DOCUMENT_PAGES, Document
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.shaped.pages import shaped_page
from dla_cli.typeset.varied.pages import varied_page

MAX_PAGES = 100_000
_SPEC = re.compile("demo:([a-z:]+?)(?::([0-9]{1,20}))?")

_Maker = Callable[..., tuple[Page, Pixels]]
"""Takes a page's index, and `seed` by name."""


def _document_page(scripts: list[str], index: int, seed: int) -> tuple[Page, Pixels]:
    """Documents take the scripts in turn."""
    document, page = divmod(index, DOCUMENT_PAGES)
    return Document(scripts[document % len(scripts)], document, seed).page(page + 1)


_KINDS: dict[str, tuple[_Maker, int]] = {
    "pages": (partial(_document_page, ["latin"]), 150),
    **{f"pages:{script}": (partial(_document_page, [script]), 150) for script in SCRIPTS},
    "pages:mixed": (partial(_document_page, list(SCRIPTS)), 150),
    "shapes": (shaped_page, 155),
    "shapes:unseen": (partial(shaped_page, unseen=True), 400),
    "varied": (varied_page, 300),
}
"""What makes a page of each kind, and how many there are by default."""


def is_demo(text: str) -> bool:
    """Whether a source is meant as built-in pages, even if it is misspelt."""
    return text.startswith("demo:")


def demo_page_count(spec: str) -> int:
    """How many pages `demo_pages` will give."""
    return _parse(spec)[1]


def demo_pages(spec: str, seed: int = 0, jobs: int | None = None) -> Iterator[tuple[Page, Pixels]]:
    """Labelled pages, document by document. A bad `spec` is refused at once; a smaller count gives a prefix."""
    maker, count = _parse(spec)
    return parallel_map(partial(maker, seed=seed), range(count), jobs)


def _parse(spec: str) -> tuple[_Maker, int]:
    match = _SPEC.fullmatch(spec)
    if match is None or match[1] not in _KINDS:
        valid = ", ".join(f"demo:{kind}" for kind in _KINDS)
        remedy = f"Use one of {valid}; a page count may follow, as in demo:pages:khmer:30."
        raise DlaError("there are no such built-in pages", remedy, spec)
    maker, default = _KINDS[match[1]]
    count = int(match[2] or default)
    if not 1 <= count <= MAX_PAGES:
        raise DlaError("the page count is out of range", f"Ask for 1 to {MAX_PAGES} pages.", spec)
    return maker, count
