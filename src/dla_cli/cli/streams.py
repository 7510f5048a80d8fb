"""What the commands that find blocks share: pages from files or `--on`, printed, and stored with `--name`."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dla_cli.errors import UsageError

if TYPE_CHECKING:
    from dla_cli.page import Page
    from dla_cli.reporter import Reporter
    from dla_cli.workspace.streams import Source

Files = Annotated[
    list[Path] | None,
    # A file that cannot be read is skipped and named later, not refused here with all the others.
    typer.Argument(metavar="FILE...", readable=False, show_default=False, help="Images, PDFs, or folders of them."),
]


def check_sources(files: list[Path] | None, on: str | None) -> None:
    """Pages come from files or from a dataset, not both."""
    if bool(files) == (on is not None):
        cause = "both files and --on were given" if files else "there is nothing to read"
        raise UsageError(cause, "Name images or PDFs, or else a dataset with --on DATASET[:SPLIT].")


def stream_pages(
    step: str,
    find: Callable[[Iterable["Source"], "Reporter"], Iterable["Page"]],
    options: dict[str, Any],
    *,
    files: list[Path] | None,
    on: str | None,
    name: str | None,
    force: bool,
    dpi: int,
    workspace: Path,
    quiet: bool,
    cluster: str | None = None,
) -> None:
    """Print the pages that `find` makes of the sources. `options` are the command's own, for the recipe."""
    from dla_cli.cli.output import reporting, show_pages
    from dla_cli.parallel import on_cluster
    from dla_cli.reporter import Reporter
    from dla_cli.workspace import Recipe, Selection, Workspace, command_line
    from dla_cli.workspace.streams import file_sources, require_some, stored_sources, storing

    check_sources(files, on)
    with reporting(quiet) as reporter, on_cluster(cluster):
        sources: Iterable[Source]
        total = None
        if on is None:
            sources, inputs = file_sources(files or [], reporter, dpi), {}
            options = options | {"dpi": dpi}
            if sys.stderr.isatty() and not quiet:  # the bar's time left needs a count; a pipeline starts sooner without
                total = sum(1 for _ in file_sources(files or [], Reporter(), dpi))
        else:
            sources = stored = stored_sources(Workspace(workspace), Selection.parse(on))
            inputs, total = stored.inputs, len(stored)
        pages = require_some(find(sources, reporter), reporter)
        if name is not None:
            command = command_line(step, files or [], on=on, **options, name=name)
            recipe = Recipe(step=step, command=command, parameters=options, inputs=inputs)
            pages = storing(pages, Workspace(workspace, create=True), name, recipe, force=force)
        show_pages(reporter.track(pages, "Pages", total))
        if name is not None:
            reporter.note(f"Stored as dataset {name!r}.")
