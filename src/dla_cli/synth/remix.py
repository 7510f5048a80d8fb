"""The engines that refill real layouts: with other real blocks (`remix`), typeset ones (`typeset`), or both (`mix`)."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import BinaryIO

import cv2
import numpy as np

from dla_cli.images import Pixels, to_colour
from dla_cli.page import Block
from dla_cli.synth.job import Job
from dla_cli.synth.layouts import Remixer
from dla_cli.synth.pieces import Piece
from dla_cli.synth.settings import Remix
from dla_cli.synth.sources import Ints, SourcePage, block_of
from dla_cli.synth.stock import MOST_TYPESET, Stock
from dla_cli.workspace.shelf import Finished, NewPage

_LEAST_SOURCES, _MOST_SOURCES = 250, 2000
_WORTH_PROCESSES = 500  # pages: more of these is Python than of a best-fit page
_SPECKS = 25  # the mean number on a page that has some
_INK_WEIGHT = 0.35  # the deviation of the logarithm of a page's gamma


def make_pages(job: Job, settings: Remix) -> Generator[Finished]:
    """New pages, in the order of their index."""
    typeset_pages = min(MOST_TYPESET, 8 + job.count // 10) if settings.typeset else 0
    stock = Stock.gather(job, _affordable(job), typeset_pages)
    remixer = Remixer(stock.layouts(), stock.pool.classes)
    job = replace(job, worth_processes=_WORTH_PROCESSES)
    yield from job.paste(partial(_page, stock, remixer, settings), stock.crops.path)


def _affordable(job: Job) -> Sequence[SourcePage]:
    """All sources, or a sample in which rare classes come first: cutting a page up costs more than making one."""
    most = min(max(_LEAST_SOURCES, job.count // 4), _MOST_SOURCES)
    random, seen = np.random.default_rng(job.seed), dict[str, int]()
    turns = np.zeros(len(job.sources))
    for index in random.permutation(len(job.sources)):
        for label in (labels := set(job.sources[index].labels)):
            seen[label] = seen.get(label, 0) + 1
        turns[index] = min(seen[label] for label in labels)
    return [job.sources[index] for index in np.sort(np.argsort(turns, kind="stable")[:most])]


def _page(stock: Stock, remixer: Remixer, settings: Remix, job: Job, file: BinaryIO, index: int) -> NewPage:
    random = np.random.default_rng([job.seed, index])
    first, layout = remixer.draw(random)
    typeset = random.random() < settings.typeset
    # Where all neighbours differ in type, that alone would tell them apart: some pages keep most of their own.
    swapped = 1.0 if typeset else random.uniform(0.1, 1.3)
    low = np.rint(layout.rects[:, :2]).clip(0, layout.size - 1).astype(np.int64)
    rooms = (np.rint(layout.rects[:, 2:]).clip(max=layout.size) - low).clip(min=1).astype(np.int64)
    placed: list[tuple[Piece, Ints]] = []
    used = {first}
    for own, corner, room in zip(layout.crops.tolist(), low, rooms, strict=True):
        crop, scale = own, layout.scale * float(np.exp(random.normal(0, 0.05)))
        if random.random() < swapped:
            crop, scale = stock.stand_in(own, room, scale, typeset, random)
        piece = stock.piece(file, crop, own).fitted(stock.lines[crop], room, scale, random)
        placed.append((piece, corner + (room - piece.size) // 2))
        used |= set(stock.pool.source[[own, crop]].tolist())
    canvas, blocks = _pasted(placed, layout.size)
    _soil(canvas, random)
    inked = np.asarray(cv2.LUT(canvas, _ink_table(round(random.normal(0, _INK_WEIGHT), 1))), np.uint8)
    sources = [stock.pool.sources[number] for number in used if number < stock.real]
    area = sum(piece.area() for piece, _ in placed)
    return job.page(index, stock.crops.papers[first].print(inked), blocks, sources, area)


def _pasted(placed: Sequence[tuple[Piece, Ints]], size: Ints) -> tuple[Pixels, list[Block]]:
    colour = any(piece.pixels.ndim == 3 for piece, _ in placed)
    canvas = np.full((size[1], size[0], 3) if colour else (size[1], size[0]), 255, np.uint8)
    blocks: list[Block] = []
    for place, (piece, corner) in enumerate(placed):
        (left, top), (right, bottom) = corner, corner + piece.size
        window = canvas[top:bottom, left:right]
        np.minimum(window, to_colour(piece.pixels) if colour else piece.pixels, out=window)  # labels may touch
        for label, outline in zip(piece.labels, piece.outlines, strict=True):
            blocks.append(block_of(outline + corner, label, len(blocks), crop=place))
    return canvas, blocks


def _soil(canvas: Pixels, random: np.random.Generator) -> None:
    """Specks, which real scans have outside their blocks, and which must not be taken for small ones."""
    height, width = canvas.shape[:2]
    for _ in range(int(random.exponential(_SPECKS)) if random.random() < 0.5 else 0):
        x, y, across, down, angle, shade = random.random(6).tolist()
        radii = [round(0.003 * max(height, width) * share**2) for share in (across, down)]
        cv2.ellipse(canvas, (int(x * width), int(y * height)), radii, 180 * angle, 0, 360, (140 * shade,) * 3, -1)


@lru_cache
def _ink_table(log_gamma: float) -> Pixels:
    """Darker or lighter edges make strokes bolder or thinner."""
    return np.asarray(np.rint(255 * (np.arange(256) / 255) ** np.exp(log_gamma)), np.uint8)
