"""Pascal VOC, with the turned boxes and polygons that roLabelImg, CVAT and Roboflow add to it."""

import math
from collections.abc import Iterator
from pathlib import Path

from dla_cli.formats.entry import Entry, Findings, Points, number, pairs, rectangle, size_of
from dla_cli.formats.folders import bare, split_named
from dla_cli.formats.parsing import Element, read_lines
from dla_cli.page import Split


class ImageSets:
    """The splits that `ImageSets/Main`, beside a folder of annotations, gives."""

    def __init__(self) -> None:
        self._splits: dict[Path, dict[str, Split]] = {}

    def split_of(self, file: Path) -> Split | None:
        """None if no list names the file."""
        base = file.parent.parent
        if base not in self._splits:
            lists = [(split_named([path.stem]), path) for path in sorted(base.glob("ImageSets/Main/*.txt"))]
            self._splits[base] = {bare(x.strip()): split for split, path in lists if split for x in read_lines(path)}
        return self._splits[base].get(file.stem)


def read(file: Path, root: Element, sets: ImageSets, findings: Findings) -> Iterator[Entry]:
    """The file's one entry. Coordinates are taken as today's tools write them, counting from 0."""
    named = (root.findtext("filename") or "").strip()
    # The tools pair files by name and leave `filename` stale when both are renamed, so the file's own name leads.
    image = named if bare(named) == file.stem else None
    masks = tuple(
        file.parent.with_name(name) for name in ("SegmentationClass", "SegmentationObject") if file.parent.name
    )
    entry = Entry(file, image, (file.stem, named), split=sets.split_of(file), byproducts=masks)
    with entry.reading("an object"):
        entry.size = size_of((root.findtext("size/width") or "").strip(), (root.findtext("size/height") or "").strip())
        for region in root.iterfind("object"):
            entry.add(region.findtext("name"), _points(region))
            findings.add("parts of objects skipped", file, len(region.findall("part")))
    yield entry


def _points(region: Element) -> Points:
    corners = [value.text for value in region.iterfind("polygon//*") if value.tag[0] in "xy"]
    if len(corners) >= 6:
        return pairs(corners)
    if region.find("robndbox") is not None:
        x, y, width, height, angle = (
            number(region.findtext(f"robndbox/{key}")) for key in ("cx", "cy", "w", "h", "angle")
        )
        return rectangle(x - width / 2, y - height / 2, width, height, math.degrees(angle))
    left, top, right, bottom = (number(region.findtext(f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax"))
    degrees = number(region.findtext("attributes/attribute[name='rotation']/value") or 0)
    return rectangle(left, top, right - left, bottom - top, degrees)
