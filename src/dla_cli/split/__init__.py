"""Train, val and test splits. `step.split` does the work of `dla split`."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from dla_cli.page import Page

By = Literal["document", "page"]
Ratios = tuple[float, float, float]
"""Train, val and test."""


def is_labelled(page: Page) -> bool:
    """Whether a page has given blocks or a given shape."""
    return page.labels == "given" or page.given_shape is not None
