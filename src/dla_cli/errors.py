"""Errors that users can act on. Each carries the exit code of the public contract."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, Self

PARTIAL = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The `OSError.errno` of a full disk, a spent quota and a limit on file size."""

_HEADLESS = "Install the headless build: `pip uninstall -y opencv-python && pip install opencv-python-headless`."


class DlaError(Exception):
    """A failure with its cause and remedy, and the file (or `file:line`) that it concerns."""

    exit_code = 1
    result: Any = None
    """What the call would have returned, if its work was done before it failed."""

    def __init__(self, cause: str, remedy: str, file: str | PathLike[str] | None = None) -> None:
        super().__init__(cause, remedy, file)  # as `args`, so that it survives the trip back from a worker
        self.cause = cause
        self.remedy = remedy
        self.file = file

    def __str__(self) -> str:
        where = f"{self.file}: " if self.file is not None else ""
        return f"{where}{self.cause.rstrip('.')}. {self.remedy}"


class UsageError(DlaError):
    """Options that are malformed or contradict each other."""

    exit_code = 2


class NeedsForce(DlaError):
    """A step would make other work stale, and has done nothing yet. It can be called again with `force`."""


class GateError(DlaError):
    """A `--fail-under` gate was missed."""

    exit_code = 4


class SkippedInputs(DlaError):
    """The work is done, but without the inputs in `skipped`."""

    exit_code = PARTIAL
    skipped: list[DlaError]

    @classmethod
    def of(cls, skipped: list[DlaError], result: object) -> Self:
        """It names the first."""
        cause = f"done, but {len(skipped)} of the inputs could not be used. The first is {skipped[0]}"
        error = cls(cause, "To go on without them, pass a `reporter` and read its `skipped`.")
        error.skipped, error.result = skipped, result
        return error


@contextmanager
def explaining() -> Iterator[None]:
    """Raise the machine's failures, such as a full disk, as `DlaError`. A closed pipe stays what it is."""
    try:
        yield
    except BrokenPipeError:
        raise
    except ImportError as error:
        if not any(name in str(error) for name in ("libGL", "libglib", "libxcb")):
            raise
        cause = f"OpenCV needs a desktop library such as libGL that is missing here ({error})"
        raise DlaError(cause, _HEADLESS) from error
    except OSError as error:
        if error.errno in DISK_FULL:
            remedy = "Nothing was lost; free some space and run the command again."
            raise DlaError(f"the disk is full ({error.strerror})", remedy, error.filename) from error
        raise DlaError(error.strerror or str(error), "Check the path and its permissions.", error.filename) from error
    except MemoryError as error:
        raise DlaError("out of memory", "Lower --jobs, or work on fewer or smaller pages.") from error
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which may not be loaded
            raise
        raise DlaError("the GPU is out of memory", "Train with a lower --batch, or use --device cpu.") from error


def or_error[R](function: Callable[..., R], *arguments: Any) -> R | DlaError:
    """What the function returns, or the `DlaError` that it raises: in a map, one bad input then stops no other."""
    try:
        return function(*arguments)
    except DlaError as error:
        return error


def listed(names: Sequence[object], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more or "none"
