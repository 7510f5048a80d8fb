"""Matter as pixels, with the place of every mark."""

from typing import Any

import cv2
import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import Pixels, to_colour, to_grey
from dla_cli.typeset.varied.design import Design
from dla_cli.typeset.varied.matter import Mark, Matter, bgr, plain

_FAINTEST = 24
"""Lighter marks are not held in a box."""


def printed(matter: Matter, design: Design) -> tuple[Pixels, list[tuple[str, Floats]]]:
    """The page in BGR, and for each block its label and the `[n, 4]` boxes of its marks' ink."""
    press = _Press(design)
    blocks = []
    for part in matter.parts:
        boxes = [box for mark in part.marks if (box := press.put(mark, part.x, part.y))]
        if part.label and boxes:
            blocks.append((part.label, np.array(boxes, np.float64)))
    return press.pixels(), blocks


class _Press:
    """Ink, its colour and the paper are kept apart and blended once, which is far cheaper than mark by mark."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._ink = np.zeros((design.height, design.width), np.uint8)
        self._colours = plain(design.width, design.height, design.body.colour)
        self._paper = plain(design.width, design.height, design.paper)

    def put(self, mark: Mark, x: float, y: float) -> tuple[int, int, int, int] | None:
        """Print what lies on the page of a mark, and give its box."""
        design, pixels = self._design, mark.pixels
        left, top = round(x + mark.x), round(y + mark.y)
        if design.rtl:
            left = design.width - left - pixels.shape[1]
        pixels = pixels[max(-top, 0) : max(design.height - top, 0), max(-left, 0) : max(design.width - left, 0)]
        if not pixels.size:
            return None
        dark = pixels if pixels.ndim == 2 else ~to_grey(pixels)
        dx, dy, width, height = cv2.boundingRect(cv2.threshold(dark, _FAINTEST, 255, cv2.THRESH_BINARY)[1])
        left, top = max(left, 0), max(top, 0)
        box = left + dx, top + dy, left + dx + width, top + dy + height
        place: Any = (self._ink if pixels.ndim == 2 else self._paper)[top:, left:][: len(pixels), : pixels.shape[1]]
        if pixels.ndim == 3:
            cv2.multiply(place, pixels, dst=place, scale=1 / 255)
        else:
            np.maximum(place, pixels, out=place)
            if mark.colour != design.body.colour:
                cv2.rectangle(self._colours, (left + dx, top + dy, width, height), bgr(mark.colour), -1)
        return box if width else None

    def pixels(self) -> Pixels:
        """The page so far."""
        cover = to_colour(self._ink)
        ink, paper = cv2.multiply(self._colours, cover, scale=1 / 255), cv2.multiply(self._paper, ~cover, scale=1 / 255)
        return np.asarray(cv2.add(ink, paper), np.uint8)
