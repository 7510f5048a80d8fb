"""Writing a dataset whose finished pages outlast an interruption."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dla_cli.files import digest, write_atomically
from dla_cli.reporter import Reporter
from dla_cli.versions import versions
from dla_cli.workspace.drafts import DatasetDraft
from dla_cli.workspace.folders import delete, set_aside
from dla_cli.workspace.manifest import Recipe, check_name
from dla_cli.workspace.partials import KEPT_DAYS, Partial
from dla_cli.workspace.shelf import Shelf
from dla_cli.workspace.store import Workspace


@contextmanager
def resumable_draft(
    workspace: Workspace, name: str, recipe: Recipe, reporter: Reporter
) -> Iterator[tuple[DatasetDraft, Shelf]]:
    """A draft of a derived dataset, and the shelf for its pages. Pass each to `add_finished` in order, then `commit`.

    If the block fails or the process dies, the pages on the shelf are kept for the next run of the same recipe.
    """
    partial = Partial(workspace.root, check_name(name))
    workspace.tidy()
    with partial.owned("Wait for it to end, or choose another --name."):
        # A worker that outlived another recipe's run, or another version's, must find its folder gone.
        work = partial.folder / digest([recipe.key, versions()])
        images, notes = work / "images", work / "notes"
        try:
            is_resumed = _prepare(partial, images, notes, reporter)
            write_atomically(partial.folder / "recipe.json", recipe.model_dump_json(indent=1).encode())
            with DatasetDraft.open(workspace, name, recipe, images) as draft:
                yield draft, Shelf(images, notes, draft.folder, is_resumed)
        except BaseException:
            if count := partial.pages():
                reporter.note(f"{count} finished pages are kept for {KEPT_DAYS} days: the same command goes on.")
            else:
                _drop(partial)
            raise
        _drop(partial)


def _prepare(partial: Partial, images: Path, notes: Path, reporter: Reporter) -> bool:
    """Make the folders, and say whether an earlier run left pages in them."""
    count, is_resumed = partial.pages(), images.is_dir()
    if count and is_resumed:
        reporter.note(f"Going on from the {count} pages that an interrupted run finished.")
    elif count:
        reporter.note(f"Dropping the {count} pages of an interrupted run with other settings or versions.")
    if not is_resumed:
        _drop(partial)
    for folder in (images, notes):
        folder.mkdir(parents=True, exist_ok=True)
    return is_resumed


def _drop(partial: Partial) -> None:
    """Moved first, so that a late worker cannot write into it while it is deleted."""
    delete(set_aside(partial.root, partial.folder))
