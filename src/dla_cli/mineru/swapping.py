"""Swapping the layout files inside MinerU's own model folder, and back.

Each file changes by one rename. The graph goes in before its YAML and comes out after it, and it takes MinerU's own
YAML too, so MinerU finds a working model at every moment.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

from pydantic import BaseModel, ValidationError

from dla_cli.errors import DlaError
from dla_cli.files import write_atomically

BACKUP = "dla-backup"
CARD = "dla-model-card.md"
_RECORD = "record.json"


class _Record(BaseModel):
    """The identity of each original, by name, and of every file that an install has put in the place of one."""

    originals: dict[str, str]
    installed: list[str] = []


def require_originals(folder: Path, names: tuple[str, ...]) -> None:
    """Refuse a folder in which an install would have nothing to replace, or would lose a file."""
    for name in names:
        if not (folder / name).is_file():
            remedy = "Let MinerU download its models first, or export without --install."
            raise DlaError("MinerU's own layout model is not here", remedy, folder / name)
    if (folder / BACKUP).exists():
        _read_record(folder, names)


def install(folder: Path, files: dict[str, bytes], card: bytes) -> None:
    """Replace the files. The backup is made once, so it holds MinerU's own files after any number of installs."""
    names, is_first = tuple(files), not (folder / BACKUP).exists()
    require_originals(folder, names)
    if is_first:
        _back_up(folder, names)
    try:
        record = _read_record(folder, names)
        record.installed += [hashlib.sha256(content).hexdigest() for content in files.values()]
        write_atomically(folder / BACKUP / _RECORD, record.model_dump_json().encode())
        for name, content in (files | {CARD: card}).items():
            write_atomically(folder / name, content)
    except BaseException:
        if is_first:
            restore(folder, names)
        raise


def restore(folder: Path, names: tuple[str, ...]) -> None:
    """Put the originals back, and leave nothing else. Running it again finishes one that was interrupted."""
    if not (folder / BACKUP).exists():
        raise DlaError("there is nothing to restore: no export is installed here", "Check --mineru-version.", folder)
    record = _read_record(folder, names)
    swapped = [name for name in reversed(names) if _identity(folder / name) != record.originals[name]]
    for name in swapped:
        if _identity(folder / BACKUP / name) != record.originals[name]:
            remedy = f"Let MinerU download its models again, then delete {folder / BACKUP}."
            raise DlaError("the backup is missing or damaged", remedy, folder / BACKUP / name)
    for name in swapped:
        (folder / BACKUP / name).replace(folder / name)
    (folder / CARD).unlink(missing_ok=True)
    shutil.rmtree((folder / BACKUP).rename(_draft(folder)))


def _draft(folder: Path) -> Path:
    draft = folder / f".{BACKUP}"
    shutil.rmtree(draft, ignore_errors=True)
    return draft


def _back_up(folder: Path, names: tuple[str, ...]) -> None:
    draft = _draft(folder)
    draft.mkdir()
    try:
        for name in names:
            shutil.copy2(folder / name, draft / name, follow_symlinks=False)
            if not (draft / name).is_symlink():
                with (draft / name).open("rb") as copy:
                    os.fsync(copy.fileno())
        originals = {name: _identity(draft / name) for name in names}
        write_atomically(draft / _RECORD, json.dumps({"originals": originals}).encode())
        draft.rename(folder / BACKUP)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _read_record(folder: Path, names: tuple[str, ...]) -> _Record:
    """Refuses if a file is neither the original nor ours: to go on would lose it."""
    try:
        record = _Record.model_validate_json((folder / BACKUP / _RECORD).read_bytes())
        known = {name: (None, record.originals[name], *record.installed) for name in names}
    except FileNotFoundError, ValidationError, KeyError:
        remedy = "Move the files that you want from it into the folder above, then delete it."
        raise DlaError("the backup has no valid record", remedy, folder / BACKUP) from None
    for name in names:
        if _identity(folder / name) not in known[name]:
            remedy = f"Delete it to let `--restore` put the backup there, or delete {folder / BACKUP} to keep it."
            raise DlaError("something else has replaced this file since the install", remedy, folder / name)
    return record


def _identity(path: Path) -> str | None:
    """A link, as in Hugging Face's cache, is kept as a link."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.exists():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
