"""CVAT for images 1.1."""

from collections.abc import Iterator
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry, Findings, Points, ellipse, number, pairs, rectangle, size_of
from dla_cli.formats.folders import split_named
from dla_cli.formats.masks import rings_of_runs
from dla_cli.formats.outlines import joined
from dla_cli.formats.parsing import Element, tag_of


def read(file: Path, root: Element, findings: Findings) -> Iterator[Entry]:
    """One entry for each `image`."""
    if root.find("track") is not None:
        raise DlaError("it is in CVAT's format for video", "Export it as `CVAT for images`.", file)
    for image in root.iterfind("image"):
        entry = Entry(file, image.attrib["name"], split=split_named([image.get("subset", "")]))
        with entry.reading(f"a shape of {entry.image}"):
            entry.size = size_of(image.get("width"), image.get("height"))
            for shape in image:
                if (points := _points(shape)) is None:
                    findings.add(f"{tag_of(shape)} shapes skipped, as they are not regions", file)
                else:
                    entry.add(shape.get("label"), points)
        yield entry


def _points(shape: Element) -> Points | None:
    def values(*keys: str) -> list[float]:
        return [number(shape.attrib[key]) for key in keys]

    degrees = number(shape.get("rotation") or 0)
    match tag_of(shape):
        case "box":
            left, top, right, bottom = values("xtl", "ytl", "xbr", "ybr")
            return rectangle(left, top, right - left, bottom - top, degrees)
        case "polygon":
            points = pairs(shape.attrib["points"].replace(";", " ").replace(",", " ").split())
            return points if len(points) > 2 else []
        case "ellipse":
            x, y, radius_x, radius_y = values("cx", "cy", "rx", "ry")
            return ellipse(x, y, radius_x, radius_y, degrees)
        case "mask":
            left, top, width, height = values("left", "top", "width", "height")
            rings = rings_of_runs([int(run) for run in shape.attrib["rle"].split(",")], int(height), int(width))
            return [(left + x, top + y) for x, y in joined(rings)]
    return None
