"""The page-shape paper's classes, and what a reflection makes of each.

A class names the form of the text that wraps round an inner region:

    C       C-mirror  L       L-mirror  U       U-inverted  O
    # # #   # # #     # . .   . . #     # . #   # # #       # # #
    # . .   . . #     # . .   . . #     # . #   # . #       # . #
    # # #   # # #     # # #   # # #     # # #   # . #       # # #

`Y` is every other layout.
"""

from collections.abc import Iterable

from dla_cli.classes import normal

REST = "Y"
SHAPES = ("C", "C-mirror", "L", "L-mirror", "U", "U-inverted", "O", REST)

_BY_NAME = {normal(shape): shape for shape in SHAPES}
_LEFT_RIGHT = {"C": "C-mirror", "C-mirror": "C", "L": "L-mirror", "L-mirror": "L"}
_TOP_BOTTOM = {"U": "U-inverted", "U-inverted": "U", "L": REST, "L-mirror": REST}


def known_shape(name: str) -> str | None:
    """The paper's spelling of a class, so that `c_mirror` is `C-mirror`; None for a class of the user's own."""
    return _BY_NAME.get(normal(name))


def are_known(classes: Iterable[str]) -> bool:
    """Whether all are the paper's. Beside a class of the user's own, even `Y` may mean something else."""
    return all(map(known_shape, classes))


def reflected(shape: str, *, horizontal: bool = False, vertical: bool = False) -> str | None:
    """The class of a page once it is mirrored left to right, top to bottom, or both. None if that cannot be told.

    An L on its head is a Y, so a Y on its head may be an L.
    """
    if not (horizontal or vertical):
        return shape
    known = known_shape(shape)
    if known is None or (known == REST and vertical):
        return None
    if horizontal:
        known = _LEFT_RIGHT.get(known, known)
    return _TOP_BOTTOM.get(known, known) if vertical else known
