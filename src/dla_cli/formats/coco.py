"""COCO: boxes, polygons, run-length masks, and the rotation that CVAT keeps beside a box."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry, Findings, Points, number, pairs, rectangle, size_of, text_of
from dla_cli.formats.folders import split_named
from dla_cli.formats.masks import coco_runs, rings_of_runs
from dla_cli.formats.outlines import joined
from dla_cli.formats.writing import Export, Item, number_classes
from dla_cli.page import SPLITS, Block

HOLDS = frozenset({"outlines", "order", "text", "scores"})


def read(file: Path, content: Any, findings: Findings) -> Iterator[Entry]:
    """One entry for each image. Ids are matched as text, whatever they start from."""
    if not isinstance(content, dict):
        cause = "it is a list of COCO results, which names no images or classes"
        raise DlaError(cause, "Put it as `annotations` into a copy of the COCO file that it belongs to.", file)
    names = _by_id(content.get("categories") or [], "name", "categories")
    images = _by_id(content["images"], None, "images")
    annotations = defaultdict(list)
    for annotation in content.get("annotations") or []:
        annotations[_key(annotation["image_id"])].append(annotation)
    findings.add(
        "annotations of images that are not listed dropped",
        file,
        sum(len(annotations[key]) for key in annotations.keys() - images.keys()),
    )
    used = {_key(annotation.get("category_id")) for group in annotations.values() for annotation in group}
    parents = {str(category.get("supercategory")) for category in content.get("categories") or []}
    classes = {}
    for key, name in names.items():
        if key not in used and name in parents:
            findings.add("unused parent categories dropped", name)
        elif re.fullmatch(r"\d{1,9}", key):
            classes[text_of(name).strip()] = int(key)
    split = split_named(re.split(r"[\s._-]+", file.stem))
    for key, image in images.items():
        entry = Entry(file, text_of(image["file_name"]), split=split, classes=classes, mark=image.get("dla"))
        with entry.reading(f"an annotation of {entry.image}"):
            entry.size = size_of(image.get("width"), image.get("height"))
            entry.document = text_of(image["doc_name"]) if image.get("doc_name") else None  # as DocLayNet has it
            for annotation in annotations.get(key, []):
                _add(entry, annotation, names, findings)
            if not annotations:  # a list of images, not a claim that all are empty
                entry.labels = "none"
            elif entry.shapes and all("score" in shape.keys for shape in entry.shapes):
                entry.labels = "model"
        yield entry


def _key(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_id(records: Any, field: str | None, kind: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for record in records:
        value = record[field] if field else record
        if found.setdefault(_key(record["id"]), value) != value:
            raise ValueError(f"two {kind} share the id {record['id']}")
    return found


def _add(entry: Entry, annotation: Any, names: dict[str, Any], findings: Findings) -> None:
    category = _key(annotation["category_id"])
    if category not in names:
        raise ValueError(f"there is no category with the id {category}")
    attributes = annotation.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}
    rotation = number(attributes.get("rotation") or 0)
    rings = _rings(annotation.get("segmentation"))
    if len(rings) > 1:
        findings.add("regions of several parts joined into one outline", entry.file)
    if rings:
        points = rings[0] if len(rings) == 1 else joined(rings)
    elif annotation.get("bbox"):
        box = [number(value) for value in annotation["bbox"]]
        if len(box) != 4:
            raise ValueError(f"a bbox has {len(box)} numbers, not 4")
        points = rectangle(box[0], box[1], box[2], box[3], rotation)
    else:
        findings.add("annotations with no box or outline skipped", entry.file)
        return
    if annotation.get("iscrowd"):
        findings.add("crowd regions read as plain ones", entry.file)
    text, order = annotation.get("text"), annotation.get("order")
    entry.add(
        names[category],
        points,
        score=None if annotation.get("score") is None else number(annotation["score"]),
        order=order if type(order) is int else None,
        text=text_of(text) if isinstance(text, str) else None,
    )


def _rings(segmentation: Any) -> list[Points]:
    if not segmentation:
        return []
    if isinstance(segmentation, dict):
        counts, (height, width) = segmentation["counts"], segmentation["size"]
        runs = coco_runs(counts) if isinstance(counts, str) else [int(run) for run in counts]
        # COCO's runs go down the columns.
        return [[(x, y) for y, x in ring] for ring in rings_of_runs(runs, int(width), int(height))]
    rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [pairs(ring) for ring in rings if len(ring) >= 6]


def write(export: Export) -> None:
    """`SPLIT/_annotations.coco.json` beside each split's images."""
    ids = number_classes(export.classes, export.ids, first=1)
    for split in (*SPLITS, None):
        items = [item for item in export.items if item.page.split == split]
        if not items:
            continue
        folder = Path(split or "images")
        images, annotations = [], []
        for image_id, item in enumerate(items, 1):
            images.append(_image(item, image_id, export.put_image(item, folder).name))
            annotations += [_annotation(block, image_id, ids) for block in item.page.blocks]
        content = {
            "info": {},
            "licenses": [],
            "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items()],
            "images": images,
            "annotations": [{"id": index, **annotation} for index, annotation in enumerate(annotations, 1)],
        }
        export.put_labels(items, folder / "_annotations.coco.json", json.dumps(content).encode())


def _image(item: Item, image_id: int, file_name: str) -> dict[str, Any]:
    width, height = item.page.size
    known = {"doc_name": item.page.document, "dla": item.inline_mark}
    return {"id": image_id, "file_name": file_name, "width": width, "height": height, **known}


def _annotation(block: Block, image_id: int, ids: dict[str, int]) -> dict[str, Any]:
    left, top, right, bottom = block.box
    outline = block.outline
    area = abs(sum(x * v - u * y for (x, y), (u, v) in zip(outline, outline[1:] + outline[:1], strict=True))) / 2
    optional = {"order": block.order, "score": block.score, "text": block.text}
    return {
        "image_id": image_id,
        "category_id": ids[str(block.label)],
        "bbox": [left, top, round(right - left, 4), round(bottom - top, 4)],
        "area": round(area, 2),
        "segmentation": [[value for point in block.polygon for value in point]] if block.polygon else [],
        "iscrowd": 0,
        **{key: value for key, value in optional.items() if value is not None},
    }
