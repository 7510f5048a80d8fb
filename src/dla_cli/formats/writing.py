"""What every writer takes: pages with file names that are safe and unique, and a folder to fill."""

import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dla_cli.files import digest
from dla_cli.formats.folders import bare, folded
from dla_cli.formats.marks import MARKS_FILE, UNHASHED, Mark, boxes_hash, version_of
from dla_cli.images import encode, read_image
from dla_cli.page import Page

_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*%\ufffe\uffff]|^[.\s-]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d|classes)(\.|$))', re.I
)
_NAME_BYTES = 180
_WRITTEN = b'"written": "%s"'


@dataclass
class Item:
    """A page whose `image` opens from here, and the mark by which `ingest` will know it."""

    page: Page
    mark: Mark

    @property
    def inline_mark(self) -> dict[str, Any]:
        """The mark for a label file, so that the page is known even if the file is moved."""
        return self.mark.model_dump(exclude={"folder", "split", "direction", "written"}, exclude_none=True)


@dataclass
class Export:
    """`ids` are the numbers that the dataset's label files gave its classes."""

    folder: Path
    items: list[Item]
    classes: Sequence[str]
    ids: Mapping[str, int]
    progress: Callable[[float], None]
    _images: int = 0

    def put_image(self, item: Item, folder: Path) -> Path:
        """Copy the page's image into a subfolder, as PNG unless it is JPEG, and return its relative path."""
        source = Path(str(item.page.image))
        path = folder / f"{item.mark.name}{'.jpg' if source.suffix == '.jpg' else '.png'}"
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        if source.suffix == path.suffix:
            shutil.copyfile(source, self.folder / path)  # never a link: tools rewrite images in place
        else:
            (self.folder / path).write_bytes(encode(read_image(source), ".png"))
        item.mark.folder = folder.as_posix()
        self._images += 1
        self.progress(self._images)
        return path

    def put_labels(self, items: Iterable[Item], path: Path, content: bytes) -> None:
        """Write the label file of some items, or with none any other file."""
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        written = digest(content)
        (self.folder / path).write_bytes(content.replace(_WRITTEN % UNHASHED.encode(), _WRITTEN % written.encode()))
        for item in items:
            item.mark.written = written

    def put_marks(self) -> None:
        """Write the list of the exported pages."""
        lines = [item.mark.model_dump_json(exclude_none=True) + "\n" for item in self.items]
        self.put_labels([], Path(MARKS_FILE), "".join(lines).encode())


def items_of(pages: Iterable[Page]) -> list[Item]:
    """Name each page after its id, in a way that every file system takes and tells apart."""
    items, taken = [], set()
    for page in pages:
        wish = _UNSAFE.sub("_", bare(str(page.id)).encode()[:_NAME_BYTES].decode(errors="ignore")) or "page"
        name = wish if folded(wish) not in taken else f"{wish}~{digest(str(page.id))[:8]}"
        taken.add(folded(name))
        known = page.model_dump(include={"document", "split", "direction", "labels", "roots"})
        known |= {"version": version_of(page), "boxes": boxes_hash(page)}
        known["revision"] = len((page.origin and page.origin.replaced) or ()) or None
        items.append(Item(page, Mark(id=str(page.id), fingerprint=page.fingerprint or "", name=name, **known)))
    return items


def number_classes(classes: Sequence[str], ids: Mapping[str, int], first: int) -> dict[str, int]:
    """The ids that the classes came with, if each has its own; else numbers from `first`, in the classes' order."""
    if set(classes) <= ids.keys() and len(set(ids.values())) == len(ids):
        return dict(sorted(ids.items(), key=lambda item: item[1]))
    return {name: number for number, name in enumerate(classes, first)}
