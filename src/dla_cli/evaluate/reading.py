"""The files of `--truth` and `--pred`: page JSON, any label format, or a COCO result list."""

import json
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.files import read_text
from dla_cli.formats.page_json import read_pages, to_page
from dla_cli.page import Page
from dla_cli.reporter import Reporter


def read_truth(path: Path, reporter: Reporter) -> list[Page]:
    """The pages of a label file or folder; `-` is page JSON on standard input."""
    if str(path) == "-" or path.is_fifo() or path.suffix.lower() == ".jsonl":
        return list(read_pages(path))
    from dla_cli.formats import read_labels

    return read_labels(path, reporter)


def read_predictions(path: Path, truth: Path | None, reporter: Reporter) -> list[Page]:
    """As `read_truth`, or a COCO result list, whose numbers get their meaning from the COCO file `truth`."""
    content = _json_of(path, "[")
    if not (content and isinstance(content[0], dict) and {"image_id", "category_id"} <= content[0].keys()):
        return read_truth(path, reporter)
    coco = _json_of(truth, "{") if truth else None
    try:
        images = {image["id"]: image for image in coco["images"]}  # type: ignore[index]
        classes = {category["id"]: str(category["name"]) for category in coco["categories"]}  # type: ignore[index]
    except (KeyError, TypeError):
        cause = "it is a COCO result list, which names images and classes only by number"
        raise DlaError(cause, "Give the COCO file that has those numbers as --truth.", path) from None
    return _coco_results(content, images, classes, path)


def _json_of(path: Path, opening: str) -> Any:
    """A JSON file's content if it starts with `opening`, else None. What is broken is left for its reader to name."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return None
    text = read_text(path).lstrip()
    try:
        return json.loads(text) if text.startswith(opening) else None
    except (ValueError, RecursionError):
        return None


def _coco_results(results: list[Any], images: dict[Any, Any], classes: dict[Any, str], path: Path) -> list[Page]:
    blocks: dict[Any, list[Any]] = {image: [] for image in images}
    for index, result in enumerate(results):
        try:
            left, top, width, height = result["bbox"]
            block = {"bbox": [left, top, left + width, top + height], "score": result.get("score")}
            for key, known in (("image_id", images), ("category_id", classes)):
                if result[key] not in known:
                    cause = f"result {index} has the {key} {result[key]!r}, which the truth does not list"
                    raise DlaError(cause, "Give the COCO file that the results were made for as --truth.", path)
        except (KeyError, TypeError, ValueError):
            remedy = "Give each an `image_id`, a `category_id` and a `bbox` of left, top, width and height."
            raise DlaError(f"result {index} is not a COCO result", remedy, path) from None
        blocks[result["image_id"]].append(block | {"label": classes[result["category_id"]]})
    return [
        to_page({"image": image.get("file_name"), "blocks": blocks[key]}, f"{path}, image {key}")
        for key, image in images.items()
    ]
