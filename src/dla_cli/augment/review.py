"""The automatic review of a drawn geometry, and the labels of one that passes."""

import numpy as np
import shapely

from dla_cli.augment.original import one_piece
from dla_cli.augment.warp import TOLERANCE, Rejected, Warp
from dla_cli.page import Block
from dla_cli.polygons import Shapes

CAUSES = {
    "fold": ("folded over", "Lower the deformations' `amount` or `strength`, or `perspective`"),
    "crossing": ("crossed an outline", "Lower the deformations' `amount`"),
    "lost_block": (
        "lost too much of a block",
        "Lower `scale` or `rotation`, turn `frame` on, or lower `review.min_kept`",
    ),
    "small_print": ("shrank print past reading", "Raise --size or `scale`, or lower `perspective` or `frame.margin`"),
}
"""Why a page is redrawn: what it did, and what to change if it always does."""


def reviewed_blocks(warp: Warp, limits: dict[str, float]) -> list[Block]:
    """The page's blocks as polygons in the picture, clipped to it. Raises `Rejected`."""
    _check_print(warp, limits)
    outlines = _clipped(_uncrossed(warp), warp.size, limits["min_kept"])
    outlines = shapely.orient_polygons(shapely.simplify(outlines, TOLERANCE))
    blocks = []
    for block, outline in zip(warp.original.page.blocks, outlines, strict=True):
        points = shapely.get_coordinates(outline)[:-1].round(2).clip(0, warp.size) + 0.0  # never -0.0
        if not shapely.Polygon(points).is_valid:
            raise Rejected("crossing")
        points = np.roll(points, -points.sum(axis=1).argmin(), axis=0)
        hull = (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
        blocks.append(block.but(polygon=list(map(tuple, points.tolist())), bbox=hull))
    return blocks


def _check_print(warp: Warp, limits: dict[str, float]) -> None:
    original = warp.original
    scale, flat = warp.least_scale(original.content), max(warp.size) / max(original.size)
    if scale < flat * limits["min_scale"] and scale * original.print_height < limits["min_print"]:
        raise Rejected("small_print")


def _uncrossed(warp: Warp) -> Shapes:
    outlines = warp.outlines()
    # A hairline would cross itself at every draw, or vanish in rounding, through no fault of the warp.
    for index in np.flatnonzero(warp.original.fragile):
        outlines[index] = one_piece(shapely.make_valid(outlines[index]).buffer(TOLERANCE, join_style="bevel"))
    if not shapely.is_valid(outlines).all():
        raise Rejected("crossing")
    return outlines


def _clipped(outlines: Shapes, size: tuple[int, int], min_kept: float) -> Shapes:
    picture = shapely.box(0, 0, *size)
    for index in np.flatnonzero(~shapely.covers(picture, outlines)):
        kept = outlines[index] & picture
        if kept.geom_type != "Polygon" or kept.area < min_kept * outlines[index].area:
            raise Rejected("lost_block")
        outlines[index] = kept
    return outlines
