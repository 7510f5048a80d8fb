"""Reading users' text files, and writing files so that a crash leaves the old one."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError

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
        depth = 0
        for event in yaml.parse(text, loader):  # the loader in C would overflow the stack and end the process
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise ValueError(f"it is nested past the limit of {MAX_NESTING} levels")
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise DlaError(f"it is not valid YAML ({cause})", "Correct the file.", path) from None


def unreadable(path: Path, error: OSError) -> DlaError:
    """The error for a file that would not open."""
    return DlaError(f"it cannot be read ({error.strerror or error})", "Check the path and its permissions.", path)


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside `path`, flush to the disk, and rename."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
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
