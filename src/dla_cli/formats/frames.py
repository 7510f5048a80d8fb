"""From the frame that labels were drawn in to the pixels of the upright image."""

from typing import Literal

import numpy as np

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry, Findings, Shape, Size
from dla_cli.images import Pixels, fit, to_grey

Frame = Literal["upright", "stored"]

_SLACK = 2  # pixels by which tools that count from 1, or round, misstate a size
_CLEARLY = 1.5


def upright_shapes(entry: Entry, pixels: Pixels, turn: int, frame: Frame | None, findings: Findings) -> list[Shape]:
    """The entry's shapes on `pixels`, whose file has EXIF orientation `turn`. `frame` is the user's word, if given."""
    if not entry.shapes:
        return []
    size = pixels.shape[1], pixels.shape[0]
    stored = size[::-1] if turn > 4 else size
    declared = None if entry.fractions else entry.size
    if turn != 1 and declared and _alike(declared, stored) and not _alike(declared, size):
        # Some tools declare the stored size and still show the image upright, so the size alone settles nothing.
        options: dict[Frame, list[Shape]] = {
            "stored": _oriented(_scaled(entry, declared, stored, findings), stored, turn),
            "upright": _scaled(entry, declared[::-1], size, Findings()),
        }
        frame = frame or _evident_frame(options, pixels, entry)
        findings.add(f"turned photos that declare their stored size, with labels on the {frame} image", entry.file)
        return options[frame]
    if turn != 1 and frame == "stored":
        return _oriented(_scaled(entry, declared, stored, findings), stored, turn)
    if turn != 1 and frame is None and not (declared and not _alike(size, stored)):
        findings.add("turned photos whose labels are taken as drawn upright (if not, add --frame stored)", entry.file)
    return _scaled(entry, declared, size, findings)


def _alike(a: Size, b: Size) -> bool:
    """Whether one size is the other, scaled."""
    scale = b[0] / a[0]
    return abs(a[1] * scale - b[1]) <= max(0.01 * b[1], _SLACK * max(1, min(scale, 4)) * 2)


def _scaled(entry: Entry, declared: Size | None, size: Size, findings: Findings) -> list[Shape]:
    if entry.fractions:
        return stretched(entry.shapes, *size)
    if declared is None or declared == size:
        return entry.shapes
    if max(abs(declared[0] - size[0]), abs(declared[1] - size[1])) <= _SLACK:
        findings.add(f"pages whose declared size is off by up to {_SLACK} px, with labels left in place", entry.file)
        return entry.shapes
    if not _alike(declared, size):
        image = f" {entry.image}" if entry.image else ""
        cause = f"it declares a page of {declared[0]:g}x{declared[1]:g}, but its image{image} is {size[0]}x{size[1]} px"
        raise DlaError(cause, "Use the image that was labelled, or correct the size.", entry.file)
    findings.add("pages with labels scaled from the declared size to the image's", entry.file)
    return stretched(entry.shapes, size[0] / declared[0], size[1] / declared[1])


def stretched(shapes: list[Shape], across: float, down: float) -> list[Shape]:
    """Shapes with their coordinates multiplied."""
    return [Shape(shape.label, [(x * across, y * down) for x, y in shape.points], shape.keys) for shape in shapes]


def _oriented(shapes: list[Shape], stored: Size, turn: int) -> list[Shape]:
    def move(x: float, y: float) -> tuple[float, float]:
        x = stored[0] - x if turn in (2, 3, 7, 8) else x
        y = stored[1] - y if turn in (3, 4, 6, 7) else y
        return (y, x) if turn > 4 else (x, y)

    return [Shape(shape.label, [move(*point) for point in shape.points], shape.keys) for shape in shapes]


def _evident_frame(options: dict[Frame, list[Shape]], pixels: Pixels, entry: Entry) -> Frame:
    """The only frame in which the labels are on the page, or else the one in which they hold clearly more ink."""
    limit = np.array(pixels.shape[1::-1])
    points = {frame: [np.array(s.points) / limit for s in shapes if s.points] for frame, shapes in options.items()}
    fitting = [frame for frame in options if all(p.min() > -0.02 and p.max() < 1.02 for p in points[frame])]
    if len(fitting) == 1:
        return fitting[0]
    grey = to_grey(fit(pixels, 600))
    ink = np.abs(grey - np.median(grey)) > 40
    held = {}
    for frame, outlines in points.items():
        covered = np.zeros_like(ink)
        for outline in outlines:
            scaled = (outline.clip(0, 1) * ink.shape[::-1]).astype(int)
            (left, top), (right, bottom) = scaled.min(axis=0), scaled.max(axis=0)
            covered[top:bottom, left:right] = True
        held[frame] = int((ink & covered).sum())
    worse, better = sorted(held, key=lambda frame: held[frame])
    if held[better] > _CLEARLY * held[worse]:
        return better
    cause = f"{entry.image} is turned by its EXIF orientation, and its labels fit it both as stored and upright"
    raise DlaError(cause, "Say how the labelling tool showed it, with --frame upright or --frame stored.", entry.file)
