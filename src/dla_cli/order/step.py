"""`dla order` as functions: ordering a stream of pages, and taking it from or putting it in a workspace."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from dla_cli import defaults
from dla_cli.formats.page_json import read_pages
from dla_cli.order.furniture import without_furniture
from dla_cli.order.pages import Method, order_page
from dla_cli.page import Direction, Page


@dataclass(frozen=True)
class Options:
    """The options that decide the result, named as on the command line."""

    method: Method = defaults.ORDER_METHOD
    direction: Direction | None = None
    headers: Literal["keep", "drop"] = defaults.HEADERS


def order_pages(pages: Iterable[Page], options: Options) -> Iterator[Page]:
    """Order each page as it arrives. Dropping headers looks a few pages ahead."""
    if options.headers == "drop":
        pages = without_furniture(pages)
    return (order_page(page, options.method, options.direction) for page in pages)


def order_source(
    source: Path | Iterable[Page],
    on: str | None,
    options: Options,
    root: Path,
    name: str | None = None,
    *,
    force: bool = False,
) -> Iterator[Page]:
    """Order selection `on` of the workspace at `root`, or else a file or pages; store the result as `name`."""
    file, pages = (source, read_pages(source)) if isinstance(source, Path) else ("-", source)
    if on is None and name is None:
        return order_pages(pages, options)
    # Only here, so that a plain pipe starts without YAML and file locks.
    from dla_cli.workspace import Recipe, Selection, Workspace, command_line
    from dla_cli.workspace.storing import storing

    workspace = Workspace(root, create=on is None)
    if on is None:
        inputs = {}
    else:
        selection = Selection.parse(on)
        inputs, pages = workspace.inputs([selection]), map(workspace.for_caller, workspace.pages(selection))
    pages = order_pages(pages, options)
    if name is None:
        return pages
    command = command_line("order", [] if on else [file], on=on, **asdict(options), name=name)
    recipe = Recipe(step="order", command=command, parameters=asdict(options), inputs=inputs)
    return storing(pages, workspace, name, recipe, force=force)
