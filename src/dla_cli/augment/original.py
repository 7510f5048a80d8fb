"""A source page, with what all its copies share worked out once."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
import shapely

from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_grey
from dla_cli.page import Page
from dla_cli.polygons import pieces_of, shapes_of


class Original:
    """`outlines` are the blocks' polygons in the page's pixels: valid, on the page and with some area."""

    def __init__(self, page: Page, pixels: Pixels) -> None:
        self.page = page
        self.size = (pixels.shape[1], pixels.shape[0])
        self._levels = [pixels]
        self.edge = shapely.Polygon([(0, 0), (self.size[0], 0), self.size, (0, self.size[1])])
        self.outlines = shapes_of(block.outline for block in page.blocks)
        plain = (shapely.get_num_coordinates(self.outlines) == 5) & shapely.covers(self.edge, self.outlines)
        for index in np.flatnonzero(~plain):
            self.outlines[index] = self._on_page(self.outlines[index], page.blocks[index].outline)

    def _on_page(self, shape: Any, outline: list[tuple[float, float]]) -> Any:
        on_page = shape if self.edge.covers(shape) else shape & self.edge
        if on_page.area == 0:  # a rule or a dot: give it a pixel's width
            line = shapely.MultiPoint(np.clip(outline, 0, self.size)).convex_hull
            on_page = line.buffer(0.5, cap_style="square", join_style="mitre") & self.edge
        return one_piece(on_page)

    def level(self, halvings: int) -> Pixels:
        """The pixels low-passed and halved so many times. Pixel `i` lies on the page's pixel `i * 2 ** halvings`."""
        while len(self._levels) <= halvings:
            self._levels.append(np.asarray(cv2.pyrDown(self._levels[-1]), dtype=np.uint8))
        return self._levels[halvings]

    @cached_property
    def fragile(self) -> Any:
        """Which outlines all but touch themselves, so that the least bend may cross them."""
        return shapely.minimum_clearance(self.outlines) < max(self.size) / 1000

    @cached_property
    def content(self) -> Floats:
        """The box around the blocks and the middle of the page, which keeps a close-up of a sparse page sane."""
        middle = shapely.box(*np.multiply(self.size, 0.15), *np.multiply(self.size, 0.85))
        return np.asarray(shapely.total_bounds([middle, *self.outlines]))

    @cached_property
    def paper(self) -> tuple[float, ...]:
        """The paper's colour: the median of each channel."""
        stride = 1 + max(self.size) // 64
        sample = np.atleast_3d(self._levels[0][::stride, ::stride])
        return tuple(np.median(sample, axis=(0, 1)).tolist())

    @cached_property
    def print_height(self) -> float:
        """The median height of the page's marks of ink, in its pixels; 0 for a blank page."""
        halvings = (max(self.size) // 2048).bit_length()
        ink = cv2.threshold(to_grey(self.level(halvings)), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
        heights = cv2.connectedComponentsWithStats(ink)[2][1:, cv2.CC_STAT_HEIGHT]
        heights = heights[heights > 2]  # not dust
        return float(np.median(heights)) * 2**halvings if len(heights) else 0


def one_piece(shape: Any) -> Any:
    """A polygon without holes for any shape with area: its main part, or the hull if it has several."""
    largest = max(pieces_of(shape), key=lambda part: part.area)
    return shapely.Polygon(largest.exterior) if largest.area > 0.99 * shape.area else shape.convex_hull
