"""BGR pictures on white: the charts of `demo:pages`, and photographs and drawings of nothing."""

from typing import Any

import cv2
import numpy as np

from dla_cli.augment.textures import clouds
from dla_cli.images import Pixels, to_colour, to_grey
from dla_cli.typeset.figures import draw_figure
from dla_cli.typeset.varied.design import Design


def chart(design: Design, width: int, height: int) -> Pixels:
    """A chart or diagram, or now and then a landscape or micrograph."""
    zoom = min(max(design.em / 9, width / 260), width / 130, height / 80)
    canvas = draw_figure(design.random, design.style, (width - 2) / zoom, (height - 2) / zoom)
    return np.asarray(cv2.cvtColor(canvas.pixels(width, height, zoom), cv2.COLOR_RGB2BGR), np.uint8)


def photograph(design: Design, width: int, height: int) -> Pixels:
    """Soft and sharp things before a backdrop; grey on a page without colour."""
    random = np.random.default_rng(design.random.getrandbits(64))
    size = width // 2 + 2, height // 2 + 2
    mood = random.uniform(50, 200) + random.normal(0, 22, 3)

    def colours(*shape: int) -> Any:
        return (mood + random.normal(0, 50, (*shape, 1)) + random.normal(0, 18, (*shape, 3))).clip(0, 220)

    scene: Any = cv2.resize(colours(4, 3).astype(np.uint8), size)
    for number, colour in enumerate(colours(int(random.integers(6, 40))).tolist()):
        centre, reach = random.uniform(0, size), random.uniform(0.05, 1, 2) * max(size) / (2 + number / 3)
        if number % 2:
            cv2.ellipse(scene, (centre.tolist(), reach.tolist(), random.uniform(0, 180)), colour, -1)
        else:
            cv2.fillPoly(scene, [(centre + reach * random.uniform(-1, 1, (5, 2))).astype(np.int32)], colour)
        if number == 4:
            scene = cv2.blur(scene, (7, 7))
    grain = clouds(random, size, size[0] // 2, size[1] // 2) * clouds(random, size, 3, 3) * random.uniform(2, 16)
    scene = cv2.add(scene, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if design.accent == design.body.colour:
        scene = to_colour(to_grey(scene))
    return np.asarray(cv2.resize(np.minimum(scene, 225), (width, height)), np.uint8)


def drawing(design: Design, width: int, height: int) -> Pixels:
    """Line art: outlines, curves and hatching."""
    random = np.random.default_rng(design.random.getrandbits(64))
    sheet, size = np.full((height, width), 255, np.uint8), np.array([width, height])
    for _ in range(random.integers(4, 16)):
        reach = size * random.uniform(0.08, 0.48, 2)
        centre, sides = random.uniform(reach, size - reach), random.choice((3, 4, 4, 24, 24))
        turns = (np.arange(sides) + 0.5) * 2 * np.pi / sides
        outline = (centre + reach * np.stack([np.cos(turns), np.sin(turns)], 1)).astype(np.int32)
        if random.random() < 0.3:
            cv2.fillPoly(sheet, [outline], int(random.integers(120, 256)))
        hatching = list(outline[: sides // 2 * 2].reshape(2, -1, 2).swapaxes(0, 1)) if random.random() < 0.3 else []
        cv2.polylines(sheet, [outline, *map(np.ascontiguousarray, hatching)], True, 30, 1, cv2.LINE_AA)
    return to_colour(sheet)
