"""Pictures of pages with their reading order."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from dla_cli.errors import DlaError
from dla_cli.files import write_atomically
from dla_cli.geometry import boxes_of
from dla_cli.images import Pixels, encode
from dla_cli.overlay import overlay
from dla_cli.page import Page
from dla_cli.parallel import one_opencv_thread, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.workspace.folders import draft_beside
from dla_cli.workspace.streams import source_of

_LONG_SIDE = 1400
_INK = (190, 90, 20)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_order(page: Page, pixels: Pixels | None = None) -> Pixels:
    """The page, or a white sheet, with its blocks outlined, numbered in their order and joined by arrows."""
    if pixels is None:
        extent = boxes_of(page.blocks)[:, 2:].max(axis=0, initial=1) * 1.05
        width, height = page.width or float(extent[0]), page.height or float(extent[1])
        shape = [max(1, round(side * _LONG_SIDE / max(width, height))) for side in (height, width)]
        page, pixels = page.but(width=width), np.full(shape, 255, np.uint8)
    picture = overlay(page, pixels, _LONG_SIDE)
    scale = picture.shape[1] / (page.width or pixels.shape[1])
    boxes = boxes_of(page.blocks) * scale
    centres = [(int(x), int(y)) for x, y in ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, _LONG_SIDE)]
    for start, end in pairwise(centres):
        tip = min(0.5, 26 / max(1.0, float(np.hypot(end[0] - start[0], end[1] - start[1]))))
        cv2.arrowedLine(picture, start, end, _INK, 2, cv2.LINE_AA, tipLength=tip)
    for number, (x, y) in enumerate(centres):
        (text_width, text_height), _ = cv2.getTextSize(str(number), _FONT, 0.5, 1)
        cv2.circle(picture, (x, y), max(11, text_width // 2 + 3), _INK, -1, cv2.LINE_AA)
        corner = (x - text_width // 2, y + text_height // 2)
        cv2.putText(picture, str(number), corner, _FONT, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return picture


def drawing(pages: Iterable[Page], folder: Path, reporter: Reporter, jobs: int | None = None) -> Iterator[Page]:
    """Pass pages on, and write each one's picture as `<number>-<id>.order.png`."""
    if folder.exists() and not folder.is_dir():
        raise DlaError("it is a file, not a folder", "Give --draw a folder for the pictures.", folder)
    pictures = parallel_map(partial(_picture, reporter), pages, jobs, threads=True)
    with one_opencv_thread(), ExitStack() as stack:
        for number, (page, picture) in enumerate(pictures, 1):
            name = re.sub(r"[^\w.-]+", "_", "page" if page.id is None else str(page.id))[:50]
            file = folder / f"{number:04d}-{name}.order.png"
            if number == 1:  # one folder of drafts for all: making one lists the pictures so far
                drafts = stack.enter_context(draft_beside(file))
            write_atomically(file, picture, drafts / "picture")
            yield page


def _picture(reporter: Reporter, page: Page) -> tuple[Page, bytes]:
    return page, encode(draw_order(page, _pixels(page, reporter)), ".png")


def _pixels(page: Page, reporter: Reporter) -> Pixels | None:
    if source := source_of(page):
        try:
            return source.read()[1]
        except DlaError as error:
            reporter.skip(error)
    elif missing := page.image or (page.origin and page.origin.file):
        reporter.note(f"{missing} is not here, so its order is drawn on white.")
    return None
