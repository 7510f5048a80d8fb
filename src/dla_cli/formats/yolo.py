"""YOLO: a text file a page, with boxes, oriented boxes and polygons in fractions of the page."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from dla_cli.formats.entry import Entry, Findings, number, pairs, rectangle
from dla_cli.formats.folders import split_named
from dla_cli.formats.parsing import read_lines
from dla_cli.formats.writing import Export, number_classes
from dla_cli.formats.yolo_config import NAME_LISTS, YoloConfig, YoloConfigs
from dla_cli.page import Block, Page

HOLDS: frozenset[str] = frozenset()

_NUMBERS = re.compile(r"\d+(\.0*(e\+\d+)?)?(,?\s+[-+]?[\d.,]+(e[-+]?\d+)?){4}", re.I)
_FAR_OFF = 2  # pages; a coordinate past this is in pixels, not just a little off the edge


def is_labels(file: Path, first_line: str, configs: YoloConfigs) -> bool:
    """By its first line, or its place: a broken or empty file among labels is a label file all the same."""
    if file.name.lower() in NAME_LISTS or file.name.lower().startswith(("readme", "license")):
        return False
    if _NUMBERS.match(first_line):
        return True
    if split_named([file.stem]):  # a list of images
        return False
    return "labels" in file.parts[-3:-1] or (configs.has_image(file) and configs.above(file) is not None)


def read(file: Path, configs: YoloConfigs, findings: Findings) -> Iterator[Entry]:
    """The file's one entry. Lines that end in a confidence are a model's."""
    config = configs.above(file)
    entry = Entry(file, stems=(file.stem,), fractions=True)
    if config:
        entry.classes, entry.split = config.ids, config.split_of(file)
    else:
        findings.add("YOLO files with no data.yaml or classes.txt, whose classes are named by number", file)
    for index, line in enumerate(read_lines(file), 1):
        if line.strip() and entry.error is None:
            with entry.reading(f"line {index}"):
                _add(entry, [number(value) for value in line.split()], config)
    if entry.shapes and all("score" in shape.keys for shape in entry.shapes):
        entry.labels = "model"
    yield entry


def _add(entry: Entry, values: list[float], config: YoloConfig | None) -> None:
    if len(values) < 5:
        raise ValueError("it needs a class and at least four numbers")
    class_id, values = values[0], values[1:5] if config and config.has_keypoints else values[1:]
    if not class_id.is_integer() or class_id < 0 or (config and class_id not in config.names):
        raise ValueError(f"there is no class {class_id:g}" + (f" in {config.file.name}" if config else ""))
    score = values.pop() if len(values) % 2 else None
    if max(map(abs, values)) > _FAR_OFF or not 0 <= (score or 0) <= 1:
        raise ValueError("its numbers must be fractions of the page, from 0 to 1")
    if len(values) == 4:
        x, y, width, height = values
        points = rectangle(x - width / 2, y - height / 2, width, height)
    else:
        points = pairs(values)
    entry.add(config.names[int(class_id)] if config else int(class_id), points, score=score)


def write(export: Export, *, oriented: bool = False) -> None:
    """`images/SPLIT`, `labels/SPLIT` and `data.yaml`. Pages with no split go to `unsplit`."""
    ids = number_classes(export.classes, export.ids, first=0)
    if list(ids.values()) != list(range(len(ids))):  # YOLO's numbers have no gaps
        ids = number_classes(export.classes, {}, first=0)
    for item in export.items:
        part = item.page.split or "unsplit"
        export.put_image(item, Path("images", part))
        blocks = sorted(item.page.blocks, key=lambda block: (block.order is None, block.order))
        rows = [(ids[str(b.label)], _corners(b, item.page) if oriented else _centred(b, item.page)) for b in blocks]
        text = "".join(f"{number} {' '.join(f'{value:.6f}' for value in values)}\n" for number, values in rows)
        export.put_labels([item], Path("labels", part, f"{item.mark.name}.txt"), text.encode())
    parts = {item.page.split or "unsplit" for item in export.items}
    # Ultralytics insists on train and val, and without `path` it looks beside the YAML.
    fallback = next(part for part in ("train", "val", "test", "unsplit") if part in parts)
    places = {split: f"images/{split if split in parts else fallback}" for split in ("train", "val")}
    places |= {"test": "images/test"} if "test" in parts else {}
    description = places | {"names": {number: name for name, number in ids.items()}}
    export.put_labels([], Path("data.yaml"), yaml.safe_dump(description, sort_keys=False, allow_unicode=True).encode())


def _centred(block: Block, page: Page) -> list[float]:
    width, height = page.size
    left, top, right, bottom = block.box
    left, top, right, bottom = (
        max(left, 0) / width,
        max(top, 0) / height,
        min(right / width, 1),
        min(bottom / height, 1),
    )
    return [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]


def _corners(block: Block, page: Page) -> list[float]:
    """Clockwise from the top left, and on the page: Ultralytics drops a page with a corner off it."""
    from dla_cli.polygons import clip_corners, oriented_box

    corners: list[float] = (clip_corners(oriented_box(block.outline), *page.size) / page.size).ravel().tolist()
    return corners
