"""LabelMe, and the tools that write its files: one JSON file a page."""

import base64
import json
from collections.abc import Iterator
from functools import partial
from math import dist
from pathlib import Path
from typing import Any

from dla_cli.formats.entry import Entry, Findings, Points, ellipse, malformed, number, size_of, text_of
from dla_cli.formats.marks import UNHASHED
from dla_cli.formats.masks import rings_of_mask
from dla_cli.formats.outlines import joined
from dla_cli.formats.parsing import read_json
from dla_cli.formats.writing import Export
from dla_cli.images import read_image, to_grey
from dla_cli.page import Block

HOLDS = frozenset({"outlines", "order", "text"})

_POLYGONS = ("polygon", "rotation", "oriented_rectangle", "quadrilateral")


def read(file: Path, content: Any, findings: Findings) -> Iterator[Entry]:
    """The file's one entry."""
    image = text_of(content["imagePath"]) if content.get("imagePath") else None
    entry = Entry(file, image, (file.stem,), mark=content.get("dla"))
    if content.get("imageData"):
        entry.embedded = partial(_embedded, file)
    with entry.reading("a shape"):
        entry.size = size_of(content.get("imageWidth"), content.get("imageHeight"))
        for shape in content["shapes"]:
            kind = text_of(shape.get("shape_type") or "polygon")
            points = _points(shape, kind, file)
            if points is None:
                findings.add(f"{kind} shapes skipped, as they are not regions", file)
                continue
            order, text = shape.get("order"), text_of(shape.get("description") or "")
            entry.add(shape["label"], points, order=order if type(order) is int else None, text=text or None)
    yield entry


def _embedded(file: Path) -> bytes:
    with malformed(file, "its imageData"):
        return base64.b64decode(read_json(file)["imageData"])


def _points(shape: Any, kind: str, file: Path) -> Points | None:
    points = [(number(x), number(y)) for x, y in shape["points"]]
    if kind in _POLYGONS:
        return points if len(points) > 2 else []
    if kind == "rectangle":  # two corners or four, in the order in which they were dragged
        xs, ys = zip(*points, strict=True)
        return [(min(xs), min(ys)), (max(xs), max(ys))]
    if kind == "circle":
        radius = dist(points[0], points[1])
        return ellipse(*points[0], radius, radius)
    if kind == "mask":
        mask = to_grey(read_image(file, content=base64.b64decode(shape["mask"])))
        return joined(rings_of_mask(mask, *points[0]))
    return None


def write(export: Export) -> None:
    """Each image with its JSON beside it, all in one folder. An unlabelled page has only its image."""
    for item in export.items:
        page, image = item.page, export.put_image(item, Path())
        if page.labels == "none":
            continue
        content = {
            "version": "5.5.0",
            # LabelMe saves only what has changed. Ticking this is a way to accept a draft as it is.
            "flags": {"checked": False} if page.labels == "model" else {},
            "shapes": [_shape(block) for block in page.blocks],
            "imagePath": image.name,
            "imageData": None,
            "imageHeight": page.size[1],
            "imageWidth": page.size[0],
            "dla": item.inline_mark | {"written": UNHASHED},
        }
        export.put_labels([item], image.with_suffix(".json"), json.dumps(content, indent=2).encode())
    export.put_labels([], Path("labels.txt"), "".join(f"{name}\n" for name in export.classes).encode())


def _shape(block: Block) -> dict[str, Any]:
    left, top, right, bottom = block.box
    return {
        "label": block.label,
        "points": block.polygon or [(left, top), (right, bottom)],
        "group_id": None,
        "description": block.text or "",
        "shape_type": "polygon" if block.polygon else "rectangle",
        "flags": {},
        **({} if block.order is None else {"order": block.order}),
    }
