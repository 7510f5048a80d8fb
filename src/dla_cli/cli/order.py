"""`dla order`."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from dla_cli.cli.options import DEFAULT_WORKSPACE, Force, Jobs, On, Quiet, StoreAs, WorkspaceOption
from dla_cli.cli.output import reporting, show, show_pages, show_table
from dla_cli.errors import UsageError
from dla_cli.page import Direction, Page
from dla_cli.reporter import Reporter

EXAMPLE = """
dla order page.json
dla predict paper.pdf | dla order --headers drop --format markdown
"""

_ERASE_LINE = "\r\x1b[K"


def command(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE|-]", readable=False, help="A page, a JSON list or JSON Lines. Default: stdin."),
    ] = None,
    method: Annotated[
        Literal["flow", "xycut", "sort"],
        typer.Option(help="flow follows columns and labels; xycut cuts at blank strips; sort goes line by line."),
    ] = "flow",
    direction: Annotated[
        Direction | None, typer.Option(show_default="the page's, else ltr", help="The writing direction.")
    ] = None,
    headers: Annotated[
        Literal["keep", "drop"],
        typer.Option(help="Headers, footers and page numbers: labelled ones, and those that repeat over pages."),
    ] = "keep",
    output: Annotated[
        Literal["json", "text", "markdown"], typer.Option("--format", help="Print the pages, or their blocks' text.")
    ] = "json",
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each page's order into this folder.")] = None,
    on: On = None,
    name: StoreAs = None,
    force: Force = False,
    jobs: Jobs = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Put each page's blocks in reading order."""
    if file is not None and on is not None:
        raise UsageError("both a file and --on were given", "Give one of them.")
    if file is None and on is None and sys.stdin.isatty():
        raise UsageError("there is nothing to order", "Give a file of pages, pipe pages in, or use --on DATASET.")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on matrices this small, more threads only spin
    from dla_cli.order.step import Options, order_source
    from dla_cli.order.text import as_markdown, as_text

    with reporting(quiet) as reporter:
        pages = order_source(file, on, Options(method, direction, headers), workspace, name, force=force)
        if draw is not None:
            from dla_cli.order.drawing import drawing

            pages = drawing(pages, draw, reporter, jobs)
        if output != "json":
            _show_text(pages, as_text if output == "text" else as_markdown, reporter)
        elif sys.stdout.isatty():
            _show_blocks(pages)
        else:
            show_pages(pages)
        if name is not None:
            reporter.note(f"Stored as dataset {name!r}.")


def _show_text(pages: Iterable[Page], render: Callable[[Page], str], reporter: Reporter) -> None:
    separator, textless = "", 0
    for page in pages:
        textless += bool(page.blocks) and not any(block.text for block in page.blocks)
        if text := render(page):
            if sys.stdout.isatty():  # the command before us in the pipe may have its progress bar on this line
                sys.stdout.write(_ERASE_LINE)
            show(separator + text.replace("\r\n", "\n"))
            sys.stdout.flush()
            separator = "\n"
    if textless:
        reporter.note(f"Pages with no text: {textless}. Only a PDF's text layer, or your OCR, gives blocks a `text`.")


def _show_blocks(pages: Iterable[Page]) -> None:
    rows = (
        (page.id, block.order, block.id, block.label, " ".join(f"{edge:g}" for edge in block.box), start or None)
        for page in pages
        for block in page.blocks
        for start in [" ".join((block.text or "").split())[:40]]
    )
    show_table(("page", "order", "block", "label", "box", "text"), rows)
