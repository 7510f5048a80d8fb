"""Reading users' text files, and writing files so that a crash leaves the old one."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dla_cli.errors import DISK_FULL, DlaError

MAX_NESTING = 100


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with or without a byte-order mark, with any line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DlaError(f"it is not UTF-8 text (byte {error.start})", "Save it as UTF-8.", path) from None
    except OSError as error:
        raise unreadable(path, error) from None


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """A YAML or JSON file's content, as plain data; with `as_text`, every scalar as it is spelled."""
    import yaml

    name = "BaseLoader" if as_text else "SafeLoader"
    loader, text = getattr(yaml, f"C{name}", getattr(yaml, name)), read_text(path)
    try:
        _check_structure(yaml.parse(text, loader))
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise DlaError(f"it is not valid YAML ({cause})", "Correct the file.", path) from None


def _check_structure(events: Iterable[Any]) -> None:
    """Refuse nesting that would overflow the C loader's stack, and a repeated key, whose first value it drops."""
    import yaml

    # For each open collection: a map's keys with their lines, or None for a list; and how many nodes it has so far.
    keys: list[dict[str, int] | None] = [None]
    counts = [0]
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], counts[-1]
        elif isinstance(event, yaml.NodeEvent):
            seen, counts[-1] = keys[-1], counts[-1] + 1
            if seen is not None and counts[-1] % 2 and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
                line = event.start_mark.line + 1 if event.start_mark else 0
                if event.value in seen:
                    raise ValueError(f"the key {event.value!r} of line {seen[event.value]} is repeated on line {line}")
                seen[event.value] = line
        if isinstance(event, yaml.CollectionStartEvent):
            if len(keys) > MAX_NESTING:
                raise ValueError(f"it is nested past the limit of {MAX_NESTING} levels")
            keys.append({} if isinstance(event, yaml.MappingStartEvent) else None)
            counts.append(0)


def as_utf8(name: str) -> str:
    """A file name that JSON and YAML can hold, even if its bytes are not UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", name)


def unreadable(path: Path, error: OSError) -> DlaError:
    """The error for a file that would not open."""
    return DlaError(f"it cannot be read ({error.strerror or error})", "Check the path and its permissions.", path)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name `path` in a failed write's error, which names no file of itself: the user must know which disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL and error.filename is None:
            error.filename = str(path)
        raise


def write_atomically(path: Path, content: bytes, draft: Path | None = None) -> None:
    """Write to `draft`, by default beside `path`, flush to the disk, and rename."""
    draft = draft or path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with writing_to(path), draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(content: Any) -> str:
    """A 16-digit hash of bytes, or of plain data whatever its key order."""
    if not isinstance(content, bytes | memoryview):
        content = json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:16]
