"""Which pages can stand as the truth."""

from collections.abc import Sequence

from dla_cli.errors import DlaError
from dla_cli.page import Page
from dla_cli.reporter import Reporter


def given(pages: Sequence[Page], where: str, reporter: Reporter) -> list[int]:
    """The positions of the pages whose labels were given. A page that does not say counts as one of them."""
    kept = [index for index, page in enumerate(pages) if page.labels in (None, "given")]
    if not kept:
        cause = "it holds no pages"
        if pages:
            cause = "its pages are " + ("model-labelled" if any(p.labels == "model" for p in pages) else "unlabelled")
        raise DlaError(
            f"it cannot be the truth: {cause}", 'Use pages with checked labels (`"labels": "given"`).', where
        )
    if len(kept) < len(pages):
        reporter.note(f"Left out {len(pages) - len(kept)} of the pages of {where}: unlabelled or model-labelled.")
    return kept


def require_regions(pages: Sequence[Page], where: str) -> None:
    """Refuse a truth with no block, for which no mAP is defined."""
    if not any(page.blocks for page in pages):
        raise DlaError("the truth has no regions to score", "Use labelled pages, and check what --map drops.", where)
