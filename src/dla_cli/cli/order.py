"""`dla order`."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import Force, Jobs, On, Quiet, StoreAs, WorkspaceOption
from dla_cli.cli.output import say, show, show_pages, show_table
from dla_cli.page import Direction, Page

EXAMPLE = """
dla order page.json
dla predict paper.pdf | dla order --headers drop --format markdown
"""

_ERASE_LINE = "\r\x1b[K"


def command(
    pages: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE|-]", readable=False, help="A page, a JSON list or JSON Lines. Default: stdin."),
    ] = None,
    method: Annotated[
        choices.OrderMethod,
        typer.Option(help="flow follows columns and labels; xycut cuts at blank strips; sort goes line by line."),
    ] = defaults.ORDER_METHOD,
    direction: Annotated[
        Direction | None, typer.Option(show_default="the page's, else ltr", help="The writing direction.")
    ] = None,
    headers: Annotated[
        choices.Headers,
        typer.Option(help="Headers, footers and page numbers: labelled ones, and those that repeat over pages."),
    ] = defaults.HEADERS,
    format: Annotated[
        Literal["json", "text", "markdown"], typer.Option("--format", help="Print the pages, or their blocks' text.")
    ] = "json",
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each page's order into this folder.")] = None,
    on: On = None,
    name: StoreAs = None,
    force: Force = False,
    jobs: Jobs = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Put each page's blocks in reading order."""
    if pages is None and on is None and not sys.stdin.isatty():
        pages = Path("-")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on matrices this small, more threads only spin
    parameters = {key: value for key, value in locals().items() if key != "format"}
    call(api.order, parameters, lambda ordered: _show(ordered, format, quiet))


def _show(pages: Iterable[Page], format: str, quiet: bool) -> None:
    if format != "json":
        _show_text(pages, api.as_text if format == "text" else api.as_markdown, quiet)
    elif sys.stdout.isatty():
        _show_blocks(pages)
    else:
        show_pages(pages)


def _show_text(pages: Iterable[Page], render: Callable[[Page], str], quiet: bool) -> None:
    separator, textless = "", 0
    for page in pages:
        textless += bool(page.blocks) and not any(block.text for block in page.blocks)
        if text := render(page):
            if sys.stdout.isatty():  # the command before us in the pipe may have its progress bar on this line
                sys.stdout.write(_ERASE_LINE)
            show(separator + text.replace("\r\n", "\n"))
            sys.stdout.flush()
            separator = "\n"
    if textless and not quiet:
        say(f"Pages with no text: {textless}. Only a PDF's text layer, or your OCR, gives blocks a `text`.")


def _show_blocks(pages: Iterable[Page]) -> None:
    rows = (
        (page.id, block.order, block.id, block.label, " ".join(f"{edge:g}" for edge in block.box), start or None)
        for page in pages
        for block in page.blocks
        for start in [" ".join((block.text or "").split())[:40]]
    )
    show_table(("page", "order", "block", "label", "box", "text"), rows)
