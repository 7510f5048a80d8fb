"""Errors that users can act on. Each carries the exit code of the public contract."""

import errno
from os import PathLike

PARTIAL = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The `OSError.errno` of a full disk, a spent quota and a limit on file size."""


class DlaError(Exception):
    """A failure with its cause and remedy, and the file (or `file:line`) that it concerns."""

    exit_code = 1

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
