"""Finding the image that a label file means, as people really leave them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry
from dla_cli.formats.folders import IMAGE_FOLDERS, bare, folded, split_named
from dla_cli.formats.scans import SCAN_SUFFIXES, walk

Index = dict[str, list[Path]]
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts it before a file's name
_FEW = 8
_LABEL_FOLDERS = frozenset({"labels", "annotations"})


class ImageFinder:
    """Looks among a source's own images, then in the folders beside it. A `sealed` source, a zip, has no outside."""

    def __init__(self, root: Path, images: Iterable[Path], *, sealed: bool = False) -> None:
        self.root, self.sealed = root, sealed
        self._inside = _index(images)
        self._groups: dict[int, dict[tuple[Path, str | None], list[Path]]] = {}

    def find(self, entry: Entry) -> Path | None:
        """None if nothing fits; an error if two files fit equally well. An embedded image is the label file itself."""
        if entry.image and (exact := self._as_written(entry)):
            return exact
        if entry.embedded:  # surer than a file that only has a like name
            beside = [p for p in self._inside.get(folded(entry.file.stem), []) if p.parent == entry.file.parent]
            return beside[0] if len(beside) == 1 else entry.file
        folders = re.split(r"[\\/]+", entry.image or "")[:-1]
        for index in self._indexes():
            for name in names_of(entry):
                if candidates := index.get(folded(bare(name))):
                    return _best(self._narrowed(candidates, folders, entry), name, folders, entry)
        return None

    def names(self, *, beside: bool) -> set[str]:
        """The folded, bare names of the source's images, and with `beside` of those around it."""
        return {*self._inside, *(self._beside if beside else ())}

    def _indexes(self) -> Iterator[Index]:
        yield self._inside
        yield self._beside  # listed only when an image is not inside

    def _narrowed(self, candidates: list[Path], folders: list[str], entry: Entry) -> list[Path]:
        """Those worth ranking. With a `001.png` in each of many books, ranking all would take quadratic time."""
        if len(candidates) <= _FEW:
            pages = [image for image in candidates if image.parent not in entry.byproducts]
            return pages or candidates
        if id(candidates) not in self._groups:
            grouped = self._groups.setdefault(id(candidates), defaultdict(list))
            for image in candidates:
                for above, folder in product(image.parents, (folded(image.parent.name), None)):
                    grouped[above, folder].append(image)
        keys: list[tuple[Path, str | None]] = [
            (above, folded(folder)) for folder in folders[-1:] for above in entry.file.parents
        ]
        keys += product(entry.file.parents, (folded(entry.file.parent.name), None))
        return next(filter(None, map(self._groups[id(candidates)].get, keys)), candidates)

    def _as_written(self, entry: Entry) -> Path | None:
        written = (entry.image or "").replace("\\", "/")
        if Path(written).suffix.lower() not in SCAN_SUFFIXES or written.startswith("//"):  # a share is the network
            return None
        # Pages on stdout name their images from the caller's folder.
        for base in (entry.file.parent, *([Path.cwd()] if entry.page else [])):
            path = Path(os.path.normpath(base / written))
            if (not self.sealed or path.is_relative_to(self.root)) and os.path.isfile(path):  # noqa: PTH113
                return path
        return None

    @cached_property
    def _beside(self) -> Index:
        """The source's folder, its parent, the folders in either, and all of those that are named as for images."""
        if self.sealed:
            return {}
        bases = [self.root, self.root.parent]
        if folded(self.root.parent.name) in _LABEL_FOLDERS:  # labels/train goes with images/train
            bases.append(self.root.parent.parent)
        found = set()
        for child in (child for base in bases for child in children_of(base)):
            if folded(child.name) in IMAGE_FOLDERS and child.name != "data":
                found.update(walk(child))
            else:
                found.update([child, *children_of(child)])
        return _index(sorted(path for path in found if path.suffix.lower() in SCAN_SUFFIXES))


def names_of(entry: Entry) -> list[str]:
    """What the entry's image may be called, likeliest first."""
    written = re.split(r"[\\/]", entry.image or "")[-1]
    names = [written, unquote(written), *entry.stems]
    return [name for name in dict.fromkeys(names + [_UPLOAD_PREFIX.sub("", name) for name in names]) if name]


def children_of(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files."""
    try:
        return [child for child in folder.iterdir() if not child.name.startswith(".")]
    except OSError:  # a file, or a folder that is not ours to read
        return []


def _index(images: Iterable[Path]) -> Index:
    index = defaultdict(list)
    for image in images:
        index[folded(bare(image.name))].append(image)
    return index


def _best(candidates: list[Path], name: str, folders: list[str], entry: Entry) -> Path:
    if len(candidates) == 1:
        return candidates[0]

    def fit(image: Path) -> tuple[int, ...]:
        own = image.parts[:-1]
        return (
            _shared(own[::-1], folders[::-1]),
            nearness(entry.file, image),
            _shared(own[::-1], entry.file.parts[-2::-1]),
            entry.split is not None and split_named(own[-2:]) == entry.split,
            folded(image.name) == folded(name),
            image.name == name,
            (image.suffix.lower() == ".pdf") == (entry.number is not None),
        )

    first, second = sorted(candidates, key=fit, reverse=True)[:2]
    if fit(first) == fit(second):
        raise DlaError(f"its image could be {first} or {second}", "Move or rename the wrong one.", entry.file)
    return first


def nearness(label_file: Path, image: Path) -> int:
    """How many folders from the top two files share."""
    return _shared(label_file.parts[:-1], image.parts[:-1])


def _shared(a: Iterable[str], b: Iterable[str]) -> int:
    count = 0
    for left, right in zip(a, b, strict=False):
        if left != right and folded(left) != folded(right):
            break
        count += 1
    return count
