"""Label Studio's JSON and JSON-MIN. Coordinates are percentages, which become pixels before anything is turned."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dla_cli.formats.entry import Entry, Findings, Points, ellipse, number, rectangle, size_of, text_of
from dla_cli.page import Labels

_IMAGE = re.compile(r"(?i)\.(png|jpe?g|tiff?|bmp|webp|gif|jp2)($|[?&#])")


def recognises(content: Any) -> bool:
    """Whether a JSON value is a task or a list of them."""
    tasks = [task for task in (content if isinstance(content, list) else [content]) if isinstance(task, dict)]
    return any(
        (isinstance(task.get("data"), dict) and task.keys() & {"annotations", "completions", "predictions"})
        or {"annotation_id", "annotator"} <= task.keys()
        or _minimal_results(task)
        for task in tasks
    )


def read(file: Path, content: Any, findings: Findings) -> Iterator[Entry]:
    """One entry for each image of each task."""
    for index, task in enumerate(content if isinstance(content, list) else [content], 1):
        results, labels = _results(task, file, findings)
        images = _images(task.get("data", task), results)
        for item, image in enumerate(images):
            entry = Entry(file, image, labels=labels)
            with entry.reading(f"task {task.get('id', index)}"):
                _add_regions(entry, [result for result in results if (result.get("item_index") or 0) == item], findings)
            yield entry


def _minimal_results(task: dict[str, Any]) -> list[dict[str, Any]]:
    """JSON-MIN lists bare values under the names of the controls."""
    values = [value for field in task.values() if isinstance(field, list) for value in field]
    values = [value for value in values if isinstance(value, dict) and "original_width" in value]
    # A control that only draws is listed beside the one that labels its shapes.
    labelled = [value for value in values if any(key.endswith("labels") for key in value)]
    return [{**value, "value": value} for value in labelled or values]


def _results(task: dict[str, Any], file: Path, findings: Findings) -> tuple[list[Any], Labels]:
    if "data" not in task:
        results = _minimal_results(task)
        return results, "given" if results or task.get("annotation_id") else "none"
    done = [one for one in task.get("annotations") or task.get("completions") or [] if not one.get("was_cancelled")]
    if len(done) > 1:
        findings.add("tasks with several annotations, of which the ground truth or else the first is read", file)
    if done:
        return max(done, key=lambda one: bool(one.get("ground_truth")))["result"], "given"
    predictions = [one for one in task.get("predictions") or [] if isinstance(one, dict)]  # or only their ids
    return (predictions[-1]["result"], "model") if predictions else ([], "none")


def _images(data: dict[str, Any], results: list[Any]) -> list[str]:
    """The task's image, or its list of pages. Of an address only the file's name is used: nothing is fetched."""
    fields = [data[key] for key in (*(result.get("to_name") for result in results[:1]), "image") if key in data]
    fields += [value for value in data.values() if _is_image(value[0] if isinstance(value, list) and value else value)]
    if not fields:
        raise KeyError("image")
    addresses = [text_of(address) for address in (fields[0] if isinstance(fields[0], list) else [fields[0]])]
    return [unquote(address.partition("?d=")[2] or address.partition("?")[0]) for address in addresses]


def _is_image(value: Any) -> bool:
    return isinstance(value, str) and bool(_IMAGE.search(value))


def _add_regions(entry: Entry, results: list[Any], findings: Findings) -> None:
    """One region's shape, class and text may be separate results that share an id."""
    regions: dict[str, dict[str, Any]] = defaultdict(dict)
    for index, result in enumerate(results):
        if "original_width" in result:
            entry.size = size_of(result["original_width"], result["original_height"])
        region = regions[str(result.get("id", index))]
        region.update({"type": result.get("type", "other"), "control": result.get("from_name"), **region})
        region.update(result.get("value") or {})
    entry.fractions = entry.size is None
    for region in regions.values():
        points = _points(region, entry)
        if points is None:
            findings.add(f"{text_of(region['type'])} results skipped, as they are not boxes or polygons", entry.file)
            continue
        names = [name for key, value in region.items() if key.endswith("labels") for name in value]
        if len(names) != 1:
            findings.add(
                "regions with several classes given the first"
                if names
                else "regions with no class named after their control",
                entry.file,
            )
        text = region.get("text") or []
        text = "\n".join(map(text_of, text)) if isinstance(text, list) else text_of(text)
        entry.add(names[0] if names else region["control"] or "region", points, text=text or None)


def _points(value: dict[str, Any], entry: Entry) -> Points | None:
    across, down = (side / 100 for side in entry.size or (1, 1))
    if "points" in value:
        points = [(number(x) * across, number(y) * down) for x, y in value["points"]]
        return points if len(points) > 2 else []
    if not value.keys() & {"height", "radiusX"}:
        return None
    x, y, degrees = number(value["x"]) * across, number(value["y"]) * down, number(value.get("rotation") or 0)
    if degrees and entry.size is None:
        raise ValueError("a turned region has no original_width and original_height")
    if "radiusX" in value:
        return ellipse(x, y, number(value["radiusX"]) * across, number(value["radiusY"]) * down, degrees)
    return rectangle(x, y, number(value["width"]) * across, number(value["height"]) * down, degrees, pivot=0)
