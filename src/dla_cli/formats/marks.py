"""How an export is known again: each page's identity, in the label file where it has room and in a list beside it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from dla_cli.errors import DlaError
from dla_cli.files import digest
from dla_cli.formats.folders import bare, folded
from dla_cli.formats.parsing import read_lines
from dla_cli.page import Direction, Labels, Page, Split

MARKS_FILE = "pages.dla"
UNHASHED = "?" * 16
"""Stands for `written` inside a label file while that file is hashed."""

_DEPTH = 3  # images/train/x.png


class Mark(BaseModel):
    """`folder` and `name`, less an extension, are the exported image's. `written` hashes the exported label file.

    `version` and `boxes` are the `version_of` and `boxes_hash` of the page when it was exported, and `revision`
    counts its corrections until then. `roots` are the real pages behind a derived page.
    """

    model_config = ConfigDict(defer_build=True)

    id: str
    fingerprint: str
    name: str
    folder: str = "."
    document: str | None = None
    split: Split | None = None
    direction: Direction | None = None
    labels: Labels | None = None
    written: str | None = None
    version: str | None = None
    boxes: str | None = None
    revision: int | None = None
    roots: list[str] | None = None


def version_of(page: Page) -> str:
    """A hash of all that a page's blocks say."""
    return digest(page.model_dump_json(include={"blocks"}).encode())


def boxes_hash(page: Page) -> str:
    """A hash of what every format keeps of a page's blocks: their classes, and their boxes in whole pixels."""
    return digest(sorted((str(block.label), *map(round, block.box)) for block in page.blocks))


class Marks:
    """The marks of the exports that files lie in."""

    def __init__(self) -> None:
        self._lists: dict[Path, dict[str, Mark]] = {}
        self._digests: dict[Path, str] = {}

    def of(self, image: Path, inline: Any = None) -> Mark | None:
        """The mark of an image, from the list of its export or else from its label file."""
        name = folded(bare(image.name))
        for folder in image.parents[:_DEPTH]:
            if mark := self._list(folder).get(name):
                # In another place than it was written to, only the same pixels make it the same page.
                return mark if folder / mark.folder == image.parent else mark.model_copy(update={"name": ""})
        try:
            return None if inline is None else Mark.model_validate(inline)
        except ValidationError:
            return None

    def untouched(self, mark: Mark, label_file: Path) -> bool:
        """Whether nobody has saved the label file since it was exported."""
        if mark.written and label_file not in self._digests:
            self._digests[label_file] = digest(
                label_file.read_bytes().replace(mark.written.encode(), UNHASHED.encode())
            )
        return bool(mark.written) and self._digests[label_file] == mark.written

    def _list(self, folder: Path) -> dict[str, Mark]:
        if folder not in self._lists:
            file = folder / MARKS_FILE
            try:
                marks = [Mark.model_validate_json(x) for x in read_lines(file) if x.strip()] if file.is_file() else []
            except ValidationError:
                raise DlaError("the list of exported pages is damaged", "Restore or delete it.", file) from None
            self._lists[folder] = {folded(mark.name): mark for mark in marks}
        return self._lists[folder]
