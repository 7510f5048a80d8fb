"""What names of files and folders say: splits, and a page's name and document."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath

from dla_cli.formats.scans import SCAN_SUFFIXES, document_of
from dla_cli.page import Split

IMAGE_FOLDERS = frozenset({"images", "image", "img", "imgs", "jpegimages", "png", "jpg", "tif", "tiff", "data"})

_SPLIT = re.compile(r"(?i)(?:obj_)?(train|val|test)(?:ing|id|idation)?(?:[ _-]?(?:\d{4}|set|data|images))?")
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "test": "test"}
_ROBOFLOW = re.compile(r"(?i)([_-](jpe?g|png|tiff?|bmp|webp|pdf))*\.rf\.[0-9a-z]{20,}$")


def split_named(names: Iterable[str]) -> Split | None:
    """The split of the last name that is one: `train`, `valid`, `val2017`, `Testing` and so on."""
    found = [match[1].lower() for name in names if (match := _SPLIT.fullmatch(name))]
    return _SPLITS[found[-1]] if found else None


def split_below(root: Path, file: Path) -> Split | None:
    """The split that the folders between `root` and a file give."""
    depth = len(root.parts)
    return split_named(file.parts[depth:-1]) if file.parts[:depth] == root.parts else None


def folded(name: str) -> str:
    """The spelling in which file names are compared, as macOS and Windows do."""
    return unicodedata.normalize("NFC", name).casefold()


def bare(name: str) -> str:
    """A file's name without image extensions: `f13.tif.jpeg` gives `f13`, and `v1.2` stays."""
    stem, dot, suffix = name.rpartition(".")
    return bare(stem) if stem and dot + suffix.lower() in SCAN_SUFFIXES else name


def document_for(name: str, file: PurePath) -> str:
    """A page's name less its page number. Where nothing else is left, as in `book/012.png`, the folder's name."""
    name = _ROBOFLOW.sub("", name) or name
    folder = file.parent.name
    if re.fullmatch(r"\d{1,4}", name) and folder and folded(folder) not in IMAGE_FOLDERS and not split_named([folder]):
        return folder
    return document_of(name)
