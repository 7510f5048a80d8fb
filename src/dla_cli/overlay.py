"""Pages with their blocks outlined, alone or on a contact sheet."""

import colorsys
import math
import zlib
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from dla_cli.classes import DOCLAYNET
from dla_cli.images import Pixels, fit, to_colour
from dla_cli.page import Page

SHEET_PAGES = 12
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(label: str, classes: Sequence[str] = DOCLAYNET) -> tuple[int, int, int]:
    """Blue, green, red. Neighbours in `classes` get hues far apart; other labels get one from their name."""
    index = classes.index(label) if label in classes else zlib.crc32(label.encode()) % 997
    red, green, blue = colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.9, 0.8)
    return round(blue * 255), round(green * 255), round(red * 255)


def overlay(page: Page, pixels: Pixels, long_side: int = 1200, classes: Sequence[str] = DOCLAYNET) -> Pixels:
    """The page at `long_side`, each block outlined and tagged with its label and score."""
    picture = to_colour(fit(pixels, long_side)).copy()
    scale = picture.shape[1] / (page.width or pixels.shape[1])
    text_size = max(0.33, long_side / 2600)
    for block in page.blocks:
        colour = colour_of(block.label or "", classes)
        points = np.rint(np.array(block.outline) * scale).clip(-1e6, 1e6).astype(np.int32)
        cv2.polylines(picture, [points], True, colour, 1 + long_side // 1000, cv2.LINE_AA)
        tag = " ".join(filter(None, [block.label, None if block.score is None else f"{block.score:.2f}"]))
        x, y = (int(value) for value in points[points.sum(axis=1).argmin()])
        cv2.putText(picture, tag, (x, max(y - 2, 10)), _FONT, text_size, colour, 1, cv2.LINE_AA)
    return picture


def contact_sheet(pages: Iterable[tuple[Page, Pixels]], classes: Sequence[str] = DOCLAYNET, tile: int = 640) -> Pixels:
    """Overlays of at least one page, four to a row, on grey."""
    pictures = [overlay(page, pixels, tile, classes) for page, pixels in pages]
    height, width = (max(picture.shape[axis] for picture in pictures) + 8 for axis in (0, 1))
    columns = min(4, len(pictures))
    sheet = np.full((math.ceil(len(pictures) / columns) * height + 8, columns * width + 8, 3), 96, np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height + 8, index % columns * width + 8
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet
