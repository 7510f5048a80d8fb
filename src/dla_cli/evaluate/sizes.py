"""Bringing a true and a predicted page to the same coordinates."""

from dla_cli.errors import DlaError
from dla_cli.page import Page

_Size = tuple[float, float]

_FRACTIONS = (1, 1)  # the size of a page from a format such as YOLO, when no image gives a better one
_SLACK = 2  # pixels by which tools that count from 1, or round, misstate a size
_SAME_SHAPE = 0.01
_REMEDY = "Give both pages the `width` and `height` that their boxes refer to, on the upright image."


def at_one_size(truth: Page, predicted: Page, name: str, where: str) -> tuple[Page, Page] | None:
    """The two pages with one of them rescaled; None if neither needs it. `name` and `where` are for errors.

    Refuses pages of different shapes, and a page with no size whose blocks cannot be in the other's pixels.
    """
    true_size, size = _size(truth), _size(predicted)
    if true_size is None or size is None:
        _check_reach(truth, predicted, name, where)
        return None
    if true_size == size:
        return None
    if true_size == _FRACTIONS:
        return _rescaled(truth, true_size, size), predicted
    if size != _FRACTIONS:
        if max(abs(true_size[0] - size[0]), abs(true_size[1] - size[1])) <= _SLACK:
            return None
        if abs(true_size[0] * size[1] / (true_size[1] * size[0]) - 1) > _SAME_SHAPE:
            sizes = "{:g}x{:g}, but {:g}x{:g} in the truth".format(*size, *true_size)
            raise DlaError(f"page {name} is {sizes}, which is another shape", _REMEDY, where)
    return truth, _rescaled(predicted, size, true_size)


def _size(page: Page) -> _Size | None:
    return (page.width, page.height) if page.width and page.height else None


def _check_reach(truth: Page, predicted: Page, name: str, where: str) -> None:
    reaches = [max((max(block.box) for block in page.blocks), default=0) for page in (truth, predicted)]
    if 0 < min(reaches) <= 1 and max(reaches) > 20:
        raise DlaError(f"page {name} has boxes in pixels on one side, and from 0 to 1 on the other", _REMEDY, where)
    for page, own, other in zip((truth, predicted), reaches, reversed(reaches), strict=True):
        if (size := _size(page)) and other > 1.2 * max(*size, own):
            cause = f"page {name} has a size on one side only, {size[0]:g}x{size[1]:g}, and boxes far outside it"
            raise DlaError(cause, _REMEDY, where)


def _rescaled(page: Page, size: _Size, to: _Size) -> Page:
    across, down = to[0] / size[0], to[1] / size[1]
    return page.but(width=to[0], height=to[1], blocks=[block.stretched(across, down) for block in page.blocks])
