"""The export's own folder: the layout files, and links to the rest of the user's models."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.files import digest, write_atomically
from dla_cli.mineru.installation import CONFIG_NAMES
from dla_cli.mineru.swapping import BACKUP, CARD
from dla_cli.mineru.versions import GENERATIONS, Generation
from dla_cli.workspace.folders import draft_beside

MODELS = "models"
README = "README.md"
SUMMARY = "dla-export.json"
"""Also the mark of a folder that an export may write to again."""

_LAYOUT_FILES = [f"{MODELS}/{each.folder}/{name}" for each in GENERATIONS.values() for name in each.files]
_EDITABLE = (README, *CONFIG_NAMES.values())
_NOT_LINKED = (BACKUP, CARD, f".{BACKUP}", ".locks", ".cache", "._____temp")


def require_free(folder: Path, their_models: Path | None) -> None:
    """Refuse a folder that is neither new, empty nor an earlier export, or that lies among the user's models."""
    if (folder / SUMMARY).is_file():
        return
    remedy = "Name a new or empty folder with -o."
    if their_models is not None and folder.resolve().is_relative_to(their_models.resolve()):
        raise DlaError("it lies in MinerU's own model folder", f"{remedy} To change that one, use --install.", folder)
    if folder.is_dir() and any(folder.iterdir()):
        raise DlaError("it holds other files, and is not an earlier export", remedy, folder)
    if os.path.lexists(folder) and not folder.is_dir():
        raise DlaError("it is a file, not a folder", remedy, folder)


def _edited_in(folder: Path) -> set[str]:
    """The card and the settings files in an earlier export that are not as it wrote them, and so are the user's."""
    hashes = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        hashes = dict(json.loads((folder / SUMMARY).read_bytes())["hashes"])
    present = (name for name in _EDITABLE if (folder / name).is_file())
    return {name for name in present if digest((folder / name).read_bytes()) != hashes.get(name)}


def links_to(models: Path, generation: Generation) -> dict[str, Path]:
    """A link for each file of a model folder but the layout model's, by its path in the export.

    Folders are not linked whole: whatever MinerU downloads later would then be written into the user's.
    """
    layout = {f"{generation.folder}/{name}" for name in generation.files}
    names = (path.relative_to(models).as_posix() for path in _files_under(models, frozenset()))
    return {f"{MODELS}/{name}": (models / name).resolve() for name in names if name not in layout}


def _files_under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if path.name in _NOT_LINKED:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in above:
            yield from _files_under(path, above)


def write_folder(folder: Path, files: dict[str, bytes], links: dict[str, Path], summary: dict[str, Any]) -> list[str]:
    """Write files and links, by relative path. Over an earlier export, files that others added or edited stay.

    Returns the names of those of `files` that were written as `NAME.new` for that reason.
    """
    hashes = {name: digest(files[name]) for name in _EDITABLE if name in files}
    files = files | {SUMMARY: json.dumps(summary | {"hashes": hashes}, indent=2).encode()}
    if not (folder / SUMMARY).is_file():
        _write_new(folder, files, links)
        return []
    edited = {name for name in _edited_in(folder) if (folder / name).read_bytes() != files.get(name)}
    _fill(folder, {f"{name}.new" if name in edited else name: content for name, content in files.items()}, links)
    for name in {*_LAYOUT_FILES, *CONFIG_NAMES.values()} - files.keys() - edited:
        if not _leads_out(folder, name):
            (folder / name).unlink(missing_ok=True)
    return sorted(edited & files.keys())


def _write_new(folder: Path, files: dict[str, bytes], links: dict[str, Path]) -> None:
    folder = folder.resolve()
    with draft_beside(folder) as draft:
        _fill(draft, files, links)
        if folder.is_dir():  # empty, and perhaps a shell's working folder, so it stays
            for entry in sorted(draft.iterdir(), key=lambda path: path.name != SUMMARY):
                shutil.move(entry, folder)
        else:
            draft.rename(folder)


def _fill(folder: Path, files: dict[str, bytes], links: dict[str, Path]) -> None:
    for name, content in files.items():
        path = _place(folder, name)
        write_atomically(path, content)
    for name, target in links.items():
        if not _leads_out(folder, name):
            path = _place(folder, name)
            if path.is_symlink():
                path.unlink()
            if not path.exists():
                path.symlink_to(target)


def _leads_out(folder: Path, name: str) -> bool:
    return not (folder / name).parent.resolve().is_relative_to(folder.resolve())


def _place(folder: Path, name: str) -> Path:
    if _leads_out(folder, name):
        raise DlaError("a link on this path leads out of the export", "Remove the link.", folder / name)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name
