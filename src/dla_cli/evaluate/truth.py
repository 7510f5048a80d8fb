"""Which pages can stand as the truth."""

from collections.abc import Iterable, Sequence

from dla_cli.classes import ClassMap
from dla_cli.errors import DlaError
from dla_cli.evaluate.labels import renamed
from dla_cli.evaluate.tasks import Task
from dla_cli.page import Page
from dla_cli.reporter import Reporter


def given(pages: Sequence[Page], task: Task, where: str, reporter: Reporter) -> dict[int, Page]:
    """The pages whose blocks or shape were given, by position. A page that does not say counts as one of them."""
    if task == "shape":
        kept = {index: page.but(shape_scores=None) for index, page in enumerate(pages) if page.given_shape}
        by_model, unlabelled = any(page.shape for page in pages), "without a shape"
        remedy = "Use pages with checked shapes: a folder for each class, or a CSV."
    else:
        kept = {index: page for index, page in enumerate(pages) if page.labels in (None, "given")}
        by_model, unlabelled = any(page.labels == "model" for page in pages), "unlabelled"
        remedy = 'Use pages with checked labels (`"labels": "given"`).'
        if not any(page.blocks for page in kept.values()) and any(page.given_shape for page in pages):
            cause = "it cannot be the truth for blocks: its pages have shapes, but no given blocks"
            raise DlaError(cause, "Score a shape model on it, or use pages with labelled blocks.", where)
    if not kept:
        cause = f"its pages are {'model-labelled' if by_model else unlabelled}" if pages else "it holds no pages"
        raise DlaError(f"it cannot be the truth: {cause}", remedy, where)
    if len(kept) < len(pages):
        reporter.note(f"Left out {len(pages) - len(kept)} of the pages of {where}: {unlabelled} or model-labelled.")
    return kept


def in_classes(pages: dict[int, Page], rename: ClassMap, task: Task, where: str, reporter: Reporter) -> dict[int, Page]:
    """The true pages after `--map`, less those whose shape it drops."""
    kept = {index: renamed(page, rename, task) for index, page in pages.items()}
    if task == "shape":
        kept = {index: page for index, page in kept.items() if page.shape}
    require_something(kept.values(), task, where)
    if len(kept) < len(pages):
        reporter.note(f"Left out {len(pages) - len(kept)} of the pages of {where}: --map drops their shape.")
    return kept


def require_something(pages: Iterable[Page], task: Task, where: str) -> None:
    """Refuse a truth with no shape or no block, for which no score is defined."""
    if not any(page.shape if task == "shape" else page.blocks for page in pages):
        cause = f"the truth has no {'shapes' if task == 'shape' else 'regions'} to score"
        raise DlaError(cause, "Use labelled pages, and check what --map drops.", where)
