"""The files of `--truth` and `--pred`: page JSON, any label format, or a COCO result list."""

import codecs
import json
from pathlib import Path, PurePosixPath
from typing import Any

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.files import read_text
from dla_cli.formats import read_labels
from dla_cli.formats.page_json import read_pages, to_page
from dla_cli.page import Page
from dla_cli.reporter import Reporter


def read_truth(path: Path, reporter: Reporter) -> list[Page]:
    """The pages of a label file or folder; `-` is page JSON on standard input."""
    return _read(path, _first_value(path), reporter)


def read_predictions(path: Path, truth: Path | None, reporter: Reporter) -> list[Page]:
    """As `read_truth`, or a COCO result list, whose numbers get their meaning from the COCO file `truth`."""
    content = _first_value(path)
    if not (isinstance(content, list) and _starts_with_keys(content, "image_id", "category_id")):
        return _read(path, content, reporter)
    coco = _first_value(truth) if truth else None
    try:
        images = {image["id"]: image for image in coco["images"]}  # type: ignore[index]
        classes = {category["id"]: str(category["name"]) for category in coco["categories"]}  # type: ignore[index]
    except KeyError, TypeError:
        cause = "it is a COCO result list, which names images and classes only by number"
        raise DlaError(cause, "Give the COCO file that has those numbers as --truth.", path) from None
    return _coco_results(content, images, classes, path)


def with_document(page: Page) -> Page:
    """A page that names no document, with the one that `ingest` would take from its file's name."""
    file = (page.origin and page.origin.file) or page.image
    if page.document or not file:
        return page
    from dla_cli.formats.folders import bare, document_for  # it loads OpenCV

    path = PurePosixPath(file.replace("\\", "/"))
    document = path.stem if page.origin and page.origin.page else document_for(bare(path.name), path)
    is_class_folder = normal(document) == normal(page.shape or "")
    return page if is_class_folder else page.but(document=document)


def _read(path: Path, content: Any, reporter: Reporter) -> list[Page]:
    """Page JSON is read strictly and as it is, whatever the file is called: a skipped page would change the score."""
    is_stream = str(path) == "-" or not (path.is_file() or path.is_dir())
    if is_stream or path.suffix.lower() == ".jsonl" or content == [] or _starts_with_keys(content, "blocks"):
        return list(read_pages(path))
    return read_labels(path, reporter)


def _first_value(path: Path) -> Any:
    """A file's first JSON value, or None. A broken one gives `[]`, so that `read_pages` names the fault."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if not file.read(256).removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"[", b"{")):
            return None
    try:
        return json.JSONDecoder().raw_decode(read_text(path).lstrip())[0]
    except ValueError, RecursionError:
        return []


def _starts_with_keys(content: Any, *keys: str) -> bool:
    """Whether an object, or a list's first, has the keys."""
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and all(key in first for key in keys)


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
        except KeyError, TypeError, ValueError:
            remedy = "Give each an `image_id`, a `category_id` and a `bbox` of left, top, width and height."
            raise DlaError(f"result {index} is not a COCO result", remedy, path) from None
        blocks[result["image_id"]].append(block | {"label": classes[result["category_id"]]})
    return [
        to_page({"image": image.get("file_name"), "blocks": blocks[key]}, f"{path}, image {key}")
        for key, image in images.items()
    ]
