"""What a call tells its caller as it works, and how it ends: no input is skipped in silence."""

import logging
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from dla_cli import reporter as base
from dla_cli.api.arguments import each
from dla_cli.errors import DlaError, SkippedInputs, explaining
from dla_cli.formats.page_json import to_page
from dla_cli.page import Page
from dla_cli.parallel import on_cluster

Listener = base.Reporter | None

_log = logging.getLogger("dla")


class Reporter(base.Reporter):
    """Collects skipped inputs in `skipped`, and logs to `dla`: those and downloads as warnings, notes as info."""

    def note(self, message: str) -> None:
        _log.info(message)

    def announce(self, message: str) -> None:
        _log.warning(message)

    def skip(self, error: DlaError) -> None:
        super().skip(error)
        _log.warning("Skipped %s", error)


class Call(base.Reporter):
    """The reporter of one call. It passes all on to the caller's, whose `skipped` may hold other calls' too."""

    def __init__(self, reporter: Listener) -> None:
        super().__init__()
        self._raises, self._outer = reporter is None, reporter or Reporter()
        self.shows_progress = self._outer.shows_progress

    def note(self, message: str) -> None:
        self._outer.note(message)

    def announce(self, message: str) -> None:
        self._outer.announce(message)

    def skip(self, error: DlaError) -> None:
        super().skip(error)
        self._outer.skip(error)

    @contextmanager
    def progress(self, title: str, total: float | None) -> Iterator[Callable[[float], None]]:
        with self._outer.progress(title, total) as update:
            yield update

    def done[T](self, result: T) -> T:
        """The result. If inputs were skipped and the caller has no reporter to find them in, `SkippedInputs`."""
        if self.skipped and self._raises:
            raise SkippedInputs.of(self.skipped, result)
        return result

    def taking(self, pages: object) -> Iterator[Page]:
        """A caller's pages, each checked."""
        return (to_page(page, f"page {index}") for index, page in enumerate(self.items_of(pages)))

    def items_of(self, value: object) -> Iterator[Any]:
        """`each` item. If they are another call's pages, what that one skipped does not stop this one, as in a pipe."""
        try:
            yield from each(value)
        except SkippedInputs as earlier:  # that call has named them
            self.skipped += earlier.skipped
            self._outer.skipped += earlier.skipped

    def stream(
        self, pages: Iterable[Page], *, stored_as: str | None = None, cluster: str | None = None
    ) -> Iterator[Page]:
        """The pages, each made as it is asked for, and then `done`. Reading them is what stores `stored_as`."""

        def make() -> Generator[Page]:
            if unread:
                unread.detach()
            with explaining(), on_cluster(cluster):
                yield from pages
            if stored_as is not None:
                self.note(f"Stored as dataset {stored_as!r}.")
            self.done(None)

        stream = _in_its_own_context(make)
        warning = f"Dataset {stored_as!r} was not stored: nothing read the pages. Loop over them, or call list()."
        unread = None if stored_as is None else weakref.finalize(stream, self.announce, warning)
        return stream


def _in_its_own_context(make: Callable[[], Generator[Page]]) -> Iterator[Page]:
    """Between two pages the caller's code runs, and must not find itself on this stream's cluster."""
    context, pages = copy_context(), make()
    try:
        while (page := context.run(next, pages, None)) is not None:
            yield page
    finally:
        context.run(pages.close)
