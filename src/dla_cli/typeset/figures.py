"""Charts, diagrams and photo-like pictures. Each fills a box of `width` by `height` points."""

import math
from dataclasses import replace
from itertools import accumulate, pairwise
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.typeset.canvas import XY, Canvas, advance, corners
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.style import Face, Style, tint
from dla_cli.typeset.text import write

_TICK_FONT, _TICK_SIZE = "Helvetica", 7.0
_AXIS_LEFT, _AXIS_BELOW = 20.0, 12.0
_PHOTO_PIXELS_A_POINT = 0.8


def draw_figure(random: Random, style: Style, width: float, height: float) -> Canvas:
    """A figure of a random kind."""
    canvas = Canvas()
    kind = random.choice((_bars, _curves, _scatter, _pie, _flow_chart, _landscape, _landscape, _micrograph))
    kind(canvas, random, style, width, height)
    return canvas


def _label_face(style: Style) -> Face:
    return replace(style.note, family="sans-serif", size=7.5 * style.script.scale)


def _arc(x: float, y: float, radius: float, start: float = 0.0, end: float = 1.0, steps: int = 8) -> list[XY]:
    """Points on a circle; `start` and `end` are in turns."""
    angles = (math.tau * (start + (end - start) * step / steps) for step in range(steps + 1))
    return [(x + radius * math.sin(angle), y - radius * math.cos(angle)) for angle in angles]


def _axes(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> tuple[float, float]:
    """Draw numbered axes; give the width of the plot, and the y of its base."""
    ink, base, span = style.body.colour, height - _AXIS_BELOW, width - _AXIS_LEFT
    step, grid = random.choice((2, 5, 10, 25, 50)), random.random() < 0.6
    for tick in range(5):
        y, text = base - (base - 4) * tick / 4, str(tick * step)
        canvas.stroke([(_AXIS_LEFT - 2, y), (width if grid else _AXIS_LEFT, y)], tint(ink, 0.3), 0.5)
        canvas.glyphs(text, _AXIS_LEFT - 4 - advance(text, _TICK_FONT, _TICK_SIZE), y + 2, _TICK_FONT, _TICK_SIZE, ink)
        canvas.glyphs(str(tick + 1), _AXIS_LEFT + span * (tick + 0.45) / 5, height - 2, _TICK_FONT, _TICK_SIZE, ink)
    frame = [(_AXIS_LEFT, 0), (_AXIS_LEFT, base), (width, base)]
    boxed = random.random() < 0.5
    canvas.stroke([*frame, (width, 0)] if boxed else frame, ink, 0.8, closed=boxed)
    return span, base


def _bars(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    span, base = _axes(canvas, random, style, width, height)
    series = random.randint(1, 3)
    bar = span / 5 * 0.7 / series
    for group in range(5):
        for index in range(series):
            left = _AXIS_LEFT + span * (group + 0.15) / 5 + index * bar
            canvas.fill(corners(left, base * random.uniform(0.05, 0.8), left + bar, base), style.palette[index])


def _curves(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    span, base = _axes(canvas, random, style, width, height)
    for colour in style.palette[: random.randint(2, 4)]:
        walk = list(accumulate(random.gauss(0, 1) for _ in range(random.randint(10, 30))))
        low, extent, top = min(walk), max(walk) - min(walk), random.uniform(0.05, 0.45)
        points = [
            (_AXIS_LEFT + span * index / (len(walk) - 1), base * (top + 0.5 * (value - low) / extent))
            for index, value in enumerate(walk)
        ]
        canvas.stroke(points, colour, 1.4)


def _scatter(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    span, base = _axes(canvas, random, style, width, height)
    for colour in style.palette[: random.randint(1, 3)]:
        start, end = random.uniform(0.2, 0.8), random.uniform(0.2, 0.8)
        for _ in range(25):
            along = random.uniform(0.04, 0.96)
            y = base * (start + (end - start) * along + random.uniform(-0.15, 0.15))
            canvas.fill(_arc(_AXIS_LEFT + span * along, y, 2), colour)


def _pie(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    prose, face, legend = Prose(style.script, random), _label_face(style), 56
    radius = min(height, width - legend) / 2
    left = (width - legend) / 2 - radius
    edges = [0.0, *accumulate(random.uniform(1, 4) for _ in style.palette)]
    terms = prose.terms(len(style.palette))
    for index, (colour, (start, end)) in enumerate(zip(style.palette, pairwise(edges), strict=True)):
        centre = (left + radius, height / 2)
        canvas.fill([centre, *_arc(*centre, radius, start / edges[-1], end / edges[-1], 24)], colour)
        x, y = left + 2 * radius + 8, height / 2 + (index - 2) * face.line * 1.1
        canvas.fill(corners(x, y + face.line / 2 - 3, x + 6, y + face.line / 2 + 3), colour)
        write(canvas, terms[index], replace(face, align="end" if style.rtl else "start"), 38, x + 9, y)


def _flow_chart(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    prose, face, ink = Prose(style.script, random), replace(_label_face(style), align="center"), style.body.colour
    columns, rows, gap = max(2, min(5, int(width / 65))), max(2, min(4, int(height / 42))), 15
    box_width, box_height = (width + gap) / columns - gap, (height + gap) / rows - gap
    for row in range(rows):
        for column in range(columns):
            x, y = column * (box_width + gap), row * (box_height + gap)
            box = corners(x, y, x + box_width, y + box_height)
            canvas.fill(box, tint(random.choice(style.palette), 0.35))
            canvas.stroke(box, ink, 0.8, closed=True)
            write(canvas, prose.name("terms"), face, box_width, x, y + (box_height - face.line) / 2)
            if column and (not row or random.random() < 0.6):
                _arrow(canvas, style, (x - gap, y + box_height / 2), (x, y + box_height / 2))
            if row and (not column or random.random() < 0.6):
                _arrow(canvas, style, (x + box_width / 2, y - gap), (x + box_width / 2, y))


def _arrow(canvas: Canvas, style: Style, start: XY, tip: XY) -> None:
    dx, dy = ((end - begin) / math.dist(start, tip) for begin, end in zip(start, tip, strict=True))
    barbs = [(tip[0] - 5 * dx + side * dy, tip[1] - 5 * dy - side * dx) for side in (-2.5, 2.5)]
    canvas.stroke([start, tip], style.body.colour, 0.8)
    canvas.fill([tip, *barbs], style.body.colour)


def _noise(generator: np.random.Generator, rows: int, columns: int, coarsest: int) -> NDArray[np.float32]:
    """Cloudy noise of about -1 to 1, `[rows, columns]`."""
    total = np.zeros((rows, columns), np.float32)
    for octave in range(5):
        knots = generator.standard_normal((coarsest << octave,) * 2, np.float32)
        total += cv2.resize(knots, (columns, rows), interpolation=cv2.INTER_CUBIC) * (0.5 * 0.6**octave)
    return total


def _photo_grid(random: Random, width: float, height: float) -> tuple[np.random.Generator, int, int]:
    rows, columns = (round(side * _PHOTO_PIXELS_A_POINT) for side in (height, width))
    return np.random.default_rng(random.getrandbits(64)), rows, columns


def _show_photo(canvas: Canvas, style: Style, rgb: NDArray[np.floating], width: float, height: float) -> None:
    if len(set(style.palette[0])) == 1:  # a document printed in greys
        rgb = np.repeat(rgb[..., 1:2], 3, axis=2)
    # Highlights stay darker than any paper, so that the picture's edge shows all round.
    canvas.image(np.asarray(rgb.clip(0, 0.85) * 255, np.uint8), width, height)


def _landscape(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    generator, rows, columns = _photo_grid(random, width, height)
    depth = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    grain = _noise(generator, rows, columns, 4)
    sky = np.array(random.choice(((0.4, 0.6, 0.85), (0.8, 0.55, 0.4), (0.55, 0.6, 0.66))), np.float32)
    land = np.array(random.choice(((0.3, 0.48, 0.22), (0.6, 0.47, 0.28), (0.25, 0.38, 0.45))), np.float32)
    rgb = sky + (0.3 * depth + 0.1 * grain)[..., None]
    for ridge, skyline in enumerate(_noise(generator, 4, columns, 4)):
        below = depth > 0.35 + 0.16 * ridge + 0.13 * skyline
        rgb[below] = land * (1.2 - 0.22 * ridge + 0.2 * grain[below])[:, None]
    _show_photo(canvas, style, rgb, width, height)


def _micrograph(canvas: Canvas, random: Random, style: Style, width: float, height: float) -> None:
    generator, rows, columns = _photo_grid(random, width, height)
    cells = np.abs(_noise(generator, rows, columns, random.randint(3, 8)))[..., None]
    stain = np.array(random.choice(style.palette), np.float32)
    _show_photo(canvas, style, stain * (0.3 + cells) + 0.3 * cells, width, height)
