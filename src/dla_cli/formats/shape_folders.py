"""Page shapes from a folder per class, as image classification data sets are laid out."""

from collections.abc import Collection
from pathlib import Path

from dla_cli.files import as_utf8
from dla_cli.formats.entry import Findings
from dla_cli.formats.finder import children_of
from dla_cli.formats.folders import IMAGE_FOLDERS, folded, split_named
from dla_cli.formats.shape_table import ShapeLabel
from dla_cli.formats.source import Source

_NO_CLASS = frozenset({"unlabelled", "unlabeled", "unsorted"})


def read(source: Source, findings: Findings, *, own_names: bool, hint: bool) -> list[ShapeLabel]:
    """A label for each image in a class folder. `hint` counts the folders that `own_names` would take.

    Folders of the paper's classes, and of the dataset's, are known by their names. Any others may as well be books,
    so they are classes only with `own_names`.
    """
    root = source.root.parent if _is_class_folder(source) else source.root
    below = _folders_below(root, source)
    for level in (0, -1):  # CLASS/book/001.png, or book/CLASS/001.png
        names = dict.fromkeys(folders[level] for folders in below.values())
        if _mostly_shapes(names, source):
            break
    else:
        level, names = 0, dict.fromkeys(folders[0] for folders in below.values())
        if not own_names:
            if hint and len(names) > 1:
                cause = "folders not taken as page shapes (if they are classes, add --format shapes)"
                findings.add(cause, as_utf8(next(iter(names))), len(names))
            return []
    labels = []
    for image, folders in below.items():
        folder = as_utf8(folders[level])
        if own_names or source.is_shape(folder):
            book = as_utf8(folders[-2]) if level and len(folders) > 1 else None
            labels.append(ShapeLabel(root, str(image), folder.strip() or None, folder=folder, document=book))
        else:
            findings.add("files left with no shape, in a folder of no known class (--format shapes takes it)", image)
    return labels


def _mostly_shapes(folders: Collection[str], source: Source) -> bool:
    return 2 * sum(map(source.is_shape, folders)) > len(folders)


def _is_class_folder(source: Source) -> bool:
    """As with `dla ingest sorted/*`. The folders beside it tell a class `C` from the `C` of an alphabet."""
    if not source.images or not source.is_shape(source.root.name):
        return False
    beside = [path.name for path in children_of(source.root.parent) if path.is_dir()]
    beside = [name for name in beside if folded(name) not in _NO_CLASS]
    return len(beside) > 1 and _mostly_shapes(beside, source)


def _folders_below(root: Path, source: Source) -> dict[Path, list[str]]:
    """For each image that has some, the folders that could be its class: not splits, nor one that wraps all."""
    below = {
        image: [name for name in image.relative_to(root).parts[:-1] if not _is_structure(name)]
        for image in source.images
        if image.is_relative_to(root)
    }
    below = {image: folders for image, folders in below.items() if _NO_CLASS.isdisjoint(map(folded, folders))}
    while True:
        below = {image: folders for image, folders in below.items() if folders}
        tops = {folders[0] for folders in below.values()}
        if len(tops) != 1 or source.is_shape(*tops) or all(len(folders) == 1 for folders in below.values()):
            return below
        below = {image: folders[1:] for image, folders in below.items()}


def _is_structure(folder: str) -> bool:
    return bool(split_named([folder])) or folded(folder) in IMAGE_FOLDERS - {"image"}
