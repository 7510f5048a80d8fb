"""What corrections have replaced on a page, so that a file which still holds it cannot undo them."""

from dla_cli.files import digest
from dla_cli.page import Page


def blocks_key(page: Page) -> str:
    """A hash of the blocks that is the same after a trip through page JSON."""
    return digest(
        [
            [b.label, b.order, b.text, b.model_extra or None, [round(float(v), 2) for at in b.outline for v in at]]
            for b in page.blocks
        ]
    )


def shape_key(page: Page) -> str:
    """A hash of the given shape, or of its lack."""
    return digest(page.given_shape)


def replaced_on(page: Page) -> list[str]:
    """The keys of the labels that the page has lost to corrections, oldest first."""
    return (page.origin and page.origin.replaced) or []


def replaced_by(old: Page, new: Page) -> list[str] | None:
    """`replaced_on(old)`, and then the keys of the given labels that `new` changes."""
    keys = list(replaced_on(old))
    if old.labels == "given" and new.blocks is not old.blocks and blocks_key(new) != blocks_key(old):
        keys.append(blocks_key(old))
    was_said = old.given_shape or (old.origin and old.origin.shapes)  # a withdrawn shape keeps its file
    if was_said and old.given_shape != new.given_shape:
        keys.append(shape_key(old))
    return keys or None
