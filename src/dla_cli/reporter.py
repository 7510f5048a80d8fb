"""How library code tells its caller about progress, remarks and inputs that it could not use."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from dla_cli.errors import DlaError


class Reporter:
    """Collects skipped inputs and prints nothing. The command line subclasses it to print."""

    shows_progress = False
    """Whether somebody watches `progress`, so that it is worth counting the work beforehand."""

    def __init__(self) -> None:
        self.skipped: list[DlaError] = []

    def note(self, message: str) -> None:
        """Something that the user should know, as plain text."""

    def announce(self, message: str) -> None:
        """A note that even `--quiet` does not hide, such as a download."""
        self.note(message)

    def skip(self, error: DlaError) -> None:
        """An input that could not be used while the rest goes on. The command then exits with 3."""
        self.skipped.append(error)

    def usable[T](self, results: Iterable[T | DlaError]) -> Iterator[T]:
        """The results of a map over `or_error`, with the errors skipped."""
        for result in results:
            if isinstance(result, DlaError):
                self.skip(result)
            else:
                yield result

    @contextmanager
    def progress(self, title: str, total: float | None) -> Iterator[Callable[[float], None]]:
        """Long work. Call the yielded function with the amount done so far."""
        yield lambda done: None

    def track[T](self, items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
        """Yield `items`, counting each as one unit of progress."""
        with self.progress(title, total) as update:
            for done, item in enumerate(items, 1):
                yield item
                update(done)
