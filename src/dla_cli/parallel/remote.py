"""What a Dask worker does with a task: check that it would give the caller's bytes, and run it as the caller would."""

import io
import os
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cloudpickle

from dla_cli.errors import DlaError
from dla_cli.parallel import PDF_LOCK
from dla_cli.parallel.outcomes import pack
from dla_cli.versions import versions

SAME_INSTALL = "Give the scheduler and every worker the same install as this machine, and restart them."


def check_versions(worker: str, theirs: dict[str, str], ours: dict[str, str]) -> None:
    """Refuse a worker that differs."""
    names = [name for name in ours if theirs.get(name) != ours[name]]
    if names:
        differences = "; ".join(f"{name} {theirs.get(name, 'missing')}, not {ours[name]}" for name in names)
        raise DlaError(f"worker {worker} has other versions than this machine ({differences})", SAME_INSTALL)


class _PathPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.paths: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            self.paths.add(str(value))
        return super().reducer_override(value)


@dataclass(frozen=True)
class Parcel:
    """A pickled value, and those of its paths that exist for the sender. The scheduler passes it on unopened."""

    content: bytes
    paths: list[str]

    @classmethod
    def of(cls, value: Any) -> Parcel:
        """Relative paths stay relative, because they end up in results."""
        pickler = _PathPickler(file := io.BytesIO())
        pickler.dump(value)
        return cls(file.getvalue(), sorted(filter(os.path.exists, pickler.paths)))

    def open(self) -> Any:
        """The value. Without the check, a file that only this worker lacks would be skipped as a bad input."""
        for path in self.paths:
            if not Path(path).exists():
                raise _unseen(path)
        return pickle.loads(self.content)


def _unseen(path: str) -> DlaError:
    remedy = "Keep the inputs and the workspace on a file system that every worker mounts at the same path."
    return DlaError(f"worker {_this_worker()} cannot see it", remedy, path)


def _this_worker() -> str:
    from distributed import get_worker

    return str(get_worker().address)


@dataclass(frozen=True)
class Shared:
    """What all tasks of one map share. `name` tells it from every other map."""

    name: str
    function: Parcel = field(compare=False)
    folder: str = field(compare=False)
    versions: dict[str, str] = field(compare=False)
    thread_safe: bool = field(compare=False)


_opening = threading.Lock()


@lru_cache(maxsize=4)  # apart from Dask's own store, which drops its copies whenever a worker is idle
def _function_of(shared: Shared) -> Any:
    import cv2

    cv2.setNumThreads(1)  # for good: tasks that restore the count would do so under each other's feet
    return shared.function.open()


class _Folders:
    """A process has one working folder, so the tasks of commands that run in different folders take turns."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._current = self._home = ""
        self._inside = 0

    @contextmanager
    def enter(self, folder: str) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._inside or self._current == folder)
            if not self._inside:
                self._home = str(Path.cwd())
                try:
                    os.chdir(folder)
                except OSError:
                    raise _unseen(folder) from None
            self._current, self._inside = folder, self._inside + 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()
                if not self._inside:
                    os.chdir(self._home)


_folders = _Folders()


def run(shared: Shared, batch: Parcel) -> bytes:
    """The packed outcome of a task: the packed outcome of each of its items, and the seconds that they took."""

    def work() -> tuple[list[bytes], float]:
        check_versions(_this_worker(), versions(), shared.versions)  # it may have joined since the first check
        with _folders.enter(shared.folder), nullcontext() if shared.thread_safe else PDF_LOCK:
            with _opening:
                function = _function_of(shared)
            items, started = batch.open(), time.perf_counter()
            return [pack(partial(function, item)) for item in items], time.perf_counter() - started

    return pack(work)
