"""What every preset of `dla augment` shares: the pages that it copies, and the name and form of its result."""

from collections.abc import Callable
from dataclasses import dataclass

from dla_cli.augment.settings import MAX_PAGES, MAX_SIZE, MIN_SIZE
from dla_cli.errors import DlaError, UsageError
from dla_cli.page import HELD_OUT, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Dataset, Selection, Workspace


@dataclass(frozen=True)
class Augmented:
    """`is_new` is False if the same step had been done already."""

    name: str
    dataset: Dataset
    is_new: bool


def check_amounts(count: int | None, size: int) -> None:
    """Refuse a number of pages, or a size, past the limits."""
    if count is not None and not 1 <= count <= MAX_PAGES:
        raise UsageError(f"-n cannot be {count}", f"Ask for 1 to {MAX_PAGES} pages.")
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise UsageError(f"--size cannot be {size}", f"Ask for {MIN_SIZE} to {MAX_SIZE} pixels.")


def default_name(preset: str, selection: Selection) -> str:
    """`scene`, or from a held-out split `scene-test`."""
    return f"{preset}-{selection.split}" if selection.split in HELD_OUT else preset


def source_pages(
    workspace: Workspace, source: str, is_labelled: Callable[[Page], bool], reporter: Reporter
) -> tuple[Selection, dict[str, str], list[Page]]:
    """The selection that `source` means, a recipe's `inputs` for it, and its pages to copy.

    Only given labels are trained or scored on, so where some pages have them the others must not use up `-n`.
    """
    selection = _selection(workspace, source)
    inputs = workspace.inputs([selection])
    pages = _with_images(workspace, selection, reporter)
    given = [page for page in pages if is_labelled(page)]
    if 0 < len(given) < len(pages):
        reporter.note(f"Left out {len(pages) - len(given)} of the pages of {selection}: unlabelled or model-labelled.")
    return selection, inputs, given or pages


def _selection(workspace: Workspace, source: str) -> Selection:
    """A bare name means the training pages, unless the dataset is all of one held-out split, as `synth-test` is."""
    splits = list(workspace.dataset(Selection.parse(source).dataset).splits)
    return Selection.parse(source, next((split for split in HELD_OUT if splits == [split]), "train"))


def _with_images(workspace: Workspace, selection: Selection, reporter: Reporter) -> list[Page]:
    pages, remedy = list(workspace.pages(selection)), "Ingest the image or PDF."
    if not any(page.image for page in pages):
        raise DlaError(f"the pages of {selection} were stored without images", remedy, workspace.root)
    for page in pages:
        if not page.image:
            reporter.skip(DlaError(f"page {page.id!r} was stored without an image", remedy, workspace.root))
    return [page for page in pages if page.image]
