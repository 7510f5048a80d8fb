"""Owning a folder of drafts, and getting rid of files so that a kill never leaves half of a folder in place."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dla_cli.files import write_atomically

_DRAFT = ".dla-draft-"


@contextmanager
def holding(folder: Path, timeout: float = -1) -> Iterator[None]:
    """Own a folder, which need not exist. The lock beside it ends with the process. Raises `Timeout`."""
    lock = folder.with_name(f"{folder.name}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock, timeout=timeout):
        try:
            yield
        finally:
            delete(lock)


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """A hidden folder to fill. It is locked while its command lives, so the next one there deletes a killed one's."""
    for lock in target.parent.glob(f"{_DRAFT}{'[0-9a-f]' * 8}.lock"):
        with suppress(Timeout, OSError), holding(lock.with_suffix(""), timeout=0):
            delete(lock.with_suffix(""))
    draft = target.with_name(f"{_DRAFT}{uuid.uuid4().hex[:8]}")
    with holding(draft):
        try:
            draft.mkdir()
            yield draft
        finally:
            delete(draft)


def write_output(path: Path, content: bytes) -> None:
    """`write_atomically` for a user's folder, where no sweep would delete the draft that a kill leaves."""
    with draft_beside(path) as folder:
        write_atomically(path, content, folder / "output")


def set_aside(root: Path, path: Path) -> Path:
    """Take a file or folder out of its place at one stroke. A folder waits in `.staging`, at the path returned."""
    aside = root / ".staging" / uuid.uuid4().hex
    if path.is_dir() and not path.is_symlink():
        with suppress(OSError):  # it is on another disk, or there is no room even for a name
            aside.parent.mkdir(exist_ok=True)
            return path.rename(aside)
    delete(path)
    return aside


def delete(path: Path) -> None:
    """A file or a folder, as far as possible. Of a link, only the link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
