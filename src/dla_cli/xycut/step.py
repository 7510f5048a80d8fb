"""The `xycut` step: pages in, pages with their blocks out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from dla_cli.formats.pdf_text import with_text
from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_grey
from dla_cli.page import Block, Direction, Page
from dla_cli.reporter import Reporter
from dla_cli.xycut.segment import Layout, segment, segment_classic
from dla_cli.xycut.tree import Node, Region

if TYPE_CHECKING:
    from dla_cli.workspace.streams import Source


@dataclass(frozen=True)
class Settings:
    """`min_gap` is the narrowest gutter in pixels; `direction` overrides the page's; `tree` adds the X-Y tree."""

    min_gap: float | None = None
    direction: Direction | None = None
    classic: bool = False
    tree: bool = False


DEFAULTS = Settings()


def cut_pages(
    sources: Iterable[Source], reporter: Reporter, settings: Settings = DEFAULTS, jobs: int | None = None
) -> Iterator[Page]:
    """`cut_page` for each source, in order. One that cannot be read is reported and skipped."""
    from dla_cli.workspace.streams import map_sources

    return map_sources(partial(cut_page, settings=settings), sources, reporter, jobs)


def cut_page(page: Page, pixels: Pixels, settings: Settings = DEFAULTS) -> Page:
    """The page with the blocks found on its pixels, in reading order, and their text if it is a PDF's."""
    height, width = pixels.shape[:2]
    direction = settings.direction or page.direction
    page = with_text(page.but(blocks=[], width=width, height=height, direction=direction, labels="model"))
    layout = _layout(to_grey(pixels), page.direction, settings)
    regions = [leaf.region for leaf in layout.tree.leaves()] if layout.tree else []
    ids = {region: f"b{place}" for place, region in enumerate(regions)}
    blocks = [Block(id=ids[r], order=place, **_place(layout, r, page.size)) for place, r in enumerate(regions)]
    page = page.but(blocks=blocks)
    if page.model_extra:
        page.model_extra.pop("tree", None)  # an earlier run's, whose blocks are gone
    if settings.tree:
        page = page.but(tree=layout.tree and _describe(layout.tree, layout, ids, page.size))
    return with_text(page)


def _layout(grey: Pixels, direction: Direction | None, settings: Settings) -> Layout:
    """The layout, with each node's children in reading order."""
    if direction == "vertical":  # a quarter turn to the left makes its lines run across, first line on top
        turned = np.asarray(cv2.rotate(grey, cv2.ROTATE_90_COUNTERCLOCKWISE), np.uint8)
        layout = _layout(turned, "ltr", settings)
        unturn = np.array([[0, -1, grey.shape[1]], [1, 0, 0]])
        return replace(layout, to_image=unturn @ np.vstack([layout.to_image, [0, 0, 1]]))
    layout = (segment_classic if settings.classic else segment)(grey, settings.min_gap)
    return replace(layout, tree=_from_the_right(layout.tree)) if layout.tree and direction == "rtl" else layout


def _from_the_right(node: Node) -> Node:
    children = [_from_the_right(child) for child in node.children]
    return replace(node, children=children[::-1] if node.into == "columns" else children)


def _place(layout: Layout, region: Region, size: tuple[int, int]) -> dict[str, Any]:
    """A region's `bbox` on the image and, on a skewed page, its `polygon`, clockwise from the top left."""
    corners: Floats = np.rint(layout.corners(region)).clip(0, size)
    place: dict[str, Any] = {"bbox": [int(value) for value in (*corners.min(axis=0), *corners.max(axis=0))]}
    if layout.skew:
        place["polygon"] = np.roll(corners, -corners.sum(axis=1).argmin(), axis=0).astype(int).tolist()
    return place


def _describe(node: Node, layout: Layout, ids: dict[Region, str], size: tuple[int, int]) -> dict[str, Any]:
    bbox = _place(layout, node.region, size)["bbox"]
    if node.into is None:
        return {"bbox": bbox, "block": ids[node.region]}
    across = (node.into == "columns") == (abs(layout.to_image[0, 0]) > abs(layout.to_image[0, 1]))
    children = [_describe(child, layout, ids, size) for child in node.children]
    return {"bbox": bbox, "cut": "columns" if across else "rows", "children": children}
