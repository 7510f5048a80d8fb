"""Which real pages stand behind a page, and the guards against held-out pages in training and masks in prediction.

A real page is known by the fingerprint of its pixels, so the guard holds across datasets, renames and workspaces.
"""

from collections.abc import Callable, Iterable, Iterator

from dla_cli.errors import DlaError
from dla_cli.page import HELD_OUT, Page
from dla_cli.workspace.manifest import Selection, sources_of
from dla_cli.workspace.store import Workspace


def with_roots(workspace: Workspace, selection: Selection) -> Iterator[tuple[Page, frozenset[str]]]:
    """Each page of a fresh selection, with the fingerprints of the real pages that it is or was made from."""
    behind: dict[str, frozenset[str]] = {}
    for source in workspace.dataset(selection.dataset).recipe.inputs:
        for page, roots in with_roots(workspace, Selection.parse(source)):
            behind[str(page.id)] = behind.get(str(page.id), frozenset()) | roots
    for page in workspace.pages(selection):
        if behind and page.derived_from:
            yield page, frozenset().union(*(behind[source] for source in page.derived_from))
        else:
            yield page, frozenset(filter(None, [page.fingerprint, *(page.roots or ())]))


def held_out(workspace: Workspace) -> dict[str, str]:
    """The fingerprint of every real `val` and `test` page, with words that name the page."""
    found: dict[str, str] = {}
    for name, dataset in workspace.manifest.datasets.items():
        if not dataset.recipe.inputs and any(split in dataset.splits for split in HELD_OUT):
            for page in workspace.pages(Selection(name)):
                if page.split in HELD_OUT and page.fingerprint:
                    found.setdefault(page.fingerprint, f"page {page.id!r} of {name}:{page.split}")
    return found


def refuse_held_out(held: dict[str, str], roots: Iterable[str], what: str, remedy: str) -> None:
    """Raise if `what`, which is about to be trained on, is made from a page in `held`."""
    if leaked := sorted(held.keys() & roots):
        raise DlaError(f"{what} is made from {held[leaked[0]]}, which is held out", remedy)


def training_pages(
    workspace: Workspace,
    selection: Selection,
    is_labelled: Callable[[Page], bool] = lambda page: page.labels == "given",
) -> Iterator[tuple[Page, frozenset[str]]]:
    """The `train` pages of a selection that are labelled, with their roots, checked against leaks."""
    if selection.split in HELD_OUT:
        raise DlaError(f"{selection} is held out and cannot be trained on", f"Use {selection.dataset}:train.")
    selection = Selection(selection.dataset, "train")
    workspace.inputs([selection])
    held = held_out(workspace)
    for page, roots in with_roots(workspace, selection):
        if is_labelled(page):
            remedy = "Pages with the same pixels must share a split: run `dla split --reassign` on one of the datasets."
            refuse_held_out(held, roots, f"page {page.id!r} of {selection}", remedy)
            yield page, roots


def refuse_masks(workspace: Workspace, selection: Selection) -> None:
    """Refuse masks, and pages made from them: a shape model would mask them again, and a detector finds no text."""
    for name in (selection.dataset, *sorted(workspace.manifest.ancestors(workspace.dataset(selection.dataset).recipe))):
        recipe = workspace.dataset(name).recipe
        if recipe.makes_masks:
            cause = f"the pages of {selection} are masked already, and this takes raw pages"
            raise DlaError(cause, f"Name {sources_of(recipe)[0]}, which the masks were made from.")
