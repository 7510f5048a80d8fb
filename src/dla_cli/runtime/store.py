"""The part of the cache that holds compiled models. Entries are found by what they were made from."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from dla_cli.cache import cache_folder
from dla_cli.files import digest, write_atomically
from dla_cli.versions import version

MAX_BYTES = 1 << 30
_CHECKSUM = hashlib.sha256().digest_size
_ENTRY = "[0-9a-f]" * 16  # nothing else is deleted: `$DLA_CACHE` may be a folder that others use


@cache
def made_with(package: str, *libraries: str) -> str:
    """For a key: a hash of the source of this package and of `dla_cli.<package>`, and of the libraries' versions."""
    own = Path(__file__).parent
    sources = [file for folder in (own, own.parent / package) for file in sorted(folder.glob("*.py"))]
    versions = [version(name) for name in ("torch", *libraries)]
    return digest([[digest(file.read_bytes()) for file in sources], versions])


def cached(key: Any, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for this key of plain data, or gives now if that is missing or damaged.

    Commands that miss at the same moment each make it, and write it whole. Without a cache that can be written,
    it is made every time.
    """
    file = cache_folder("compiled") / digest(key)
    content = _read(file)
    if content is None:
        content = make()
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, hashlib.sha256(content).digest() + content)
            _trim(file.parent)
    return content


def _read(file: Path) -> bytes | None:
    try:
        with file.open("rb") as entry:
            checksum, content = entry.read(_CHECKSUM), entry.read()
    except OSError:
        return None
    with suppress(OSError):
        file.touch()  # for `_trim`
    return content if hashlib.sha256(content).digest() == checksum else None


def _trim(folder: Path) -> None:
    """Delete what was used longest ago, down to `MAX_BYTES`. Drafts that a kill left age like entries."""
    entries = []
    for file in (*folder.glob(_ENTRY), *folder.glob(f".{_ENTRY}.*")):
        with suppress(FileNotFoundError):  # another command has renamed or deleted it
            status = file.stat()
            entries.append((status.st_mtime_ns, status.st_size, file))
    total = 0
    for _, size, file in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES:
            file.unlink(missing_ok=True)
