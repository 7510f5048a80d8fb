"""Printing. Results go to stdout, all else to stderr. Users' text is never read as markup."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from dla_cli.errors import PARTIAL, DlaError
from dla_cli.page import Page
from dla_cli.reporter import Reporter

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Text with terminal control codes spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: object) -> None:
    """A line on stderr."""
    print(printable(message), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    """A line of a summary on stdout."""
    print(printable(text))


def here(command: str, root: Path) -> str:
    """A command line to show, with `-w` if it would otherwise open another workspace than `root`."""
    from dla_cli.workspace import Workspace

    return Workspace(root, create=True).here(command)


def show_json(summary: dict[str, Any]) -> None:
    """A summary as one JSON object."""
    print(json.dumps(summary))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table with numbers on the right, floats to three places and None as a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        return Text("-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(value))

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(cell(title), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:  # Rich would turn a closed pipe into exit code 1
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def show_pages(pages: Iterable[Page]) -> None:
    """JSON Lines, each flushed as it is ready; on a terminal, a table."""
    if not sys.stdout.isatty():
        for page in pages:
            print(page.to_json(), flush=True)
        return
    rows, shapes = [], []
    for page in pages:
        counts = Counter(block.label or "unlabelled" for block in page.blocks)
        size = f"{page.width}x{page.height}" if page.width and page.height else None
        rows.append((page.id, size, len(page.blocks), ", ".join(f"{n} {label}" for label, n in counts.most_common())))
        shapes.append((page.shape, (page.shape_scores or {}).get(page.shape or "")))
    if any(probability is not None for _, probability in shapes):
        show_table(("page", "size", "shape", "probability"), (a[:2] + b for a, b in zip(rows, shapes, strict=True)))
    else:
        show_table(("page", "size", "blocks", "classes"), rows)


class _Printer(Reporter):
    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.quiet, self.shows_progress = quiet, not quiet and sys.stderr.isatty()

    def note(self, message: str) -> None:
        if not self.quiet:
            say(message)

    def announce(self, message: str) -> None:
        say(message)

    def skip(self, error: DlaError) -> None:
        super().skip(error)
        say(f"Skipped {error}")

    @contextmanager
    def progress(self, title: str, total: float | None) -> Iterator[Callable[[float], None]]:
        if not self.shows_progress:
            yield lambda done: None
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(text_format_no_percentage="{task.completed:.0f}"),
            progress.TimeRemainingColumn(),
        )
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
        ) as bar:
            task = bar.add_task(printable(title), total=total)
            yield lambda done: bar.update(task, completed=done)


@contextmanager
def reporting(quiet: bool) -> Iterator[Reporter]:
    """A command's reporter. If it was told of skipped inputs, the command ends with exit code 3."""
    reporter = _Printer(quiet)
    yield reporter
    if reporter.skipped:
        raise typer.Exit(PARTIAL)
