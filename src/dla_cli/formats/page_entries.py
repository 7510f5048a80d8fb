"""Our own page JSON, as entries."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry, Findings, text_of
from dla_cli.formats.folders import bare
from dla_cli.formats.page_json import to_page
from dla_cli.page import Page

_NO_CLASS = "block"


def read(file: Path, content: Any, findings: Findings) -> Iterator[Entry]:
    """One entry for each page. Its pixels are in its `image`, or else in its `origin`."""
    for index, value in enumerate(content if isinstance(content, list) else [content], 1):
        try:
            page = to_page(value, f"{file}, page {index}")
            Page.model_validate_json(page.to_json())  # what is nested too deep, or not UTF-8, could not be read back
        except DlaError as error:
            image = value.get("image") if isinstance(value, dict) else None
            yield Entry(file, image if isinstance(image, str) else None, error=error)
            continue
        entry = _entry(file, page)
        with entry.reading(f"page {index}"):
            if page.origin and page.origin.dpi is not None and page.origin.dpi < 1:
                raise ValueError(f"its dpi is {page.origin.dpi}")
            for block in page.blocks:
                if block.label is None:
                    findings.add(f"blocks with no label given the class `{_NO_CLASS}`", file)
                points = block.polygon or (block.box[:2], block.box[2:])
                entry.add(block.label or _NO_CLASS, points, **block.model_dump(exclude={"label", "bbox", "polygon"}))
        yield entry


def _entry(file: Path, page: Page) -> Entry:
    origin = None if page.image else page.origin
    name = None if page.id is None else text_of(page.id)
    scored = all(block.score is not None for block in page.blocks)
    return Entry(
        file,
        origin.file if origin else page.image,
        stems=() if page.image or origin else (name or file.stem,),
        number=origin.page if origin else None,
        size=(page.width, page.height) if page.width and page.height else None,
        labels=page.labels or ("none" if not page.blocks else "model" if scored else "given"),
        document=page.document,
        split=page.split,
        direction=page.direction,
        mark={
            "id": name,
            "fingerprint": page.fingerprint,
            "name": bare(Path(page.image or "").name),
            "revision": len((page.origin and page.origin.replaced) or ()),
        },
        page=page,
    )
