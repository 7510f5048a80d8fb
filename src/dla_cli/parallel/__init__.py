"""The one parallel map: in threads, in processes, or on a cluster."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from itertools import batched, chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from dla_cli.parallel.memory import keep_freed_memory
from dla_cli.parallel.window import sliding

if TYPE_CHECKING:
    from dla_cli.parallel.cluster import Cluster


PDF_LOCK = threading.RLock()
"""PyMuPDF is not thread-safe: code that may run in several threads holds this while it uses it."""

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def cores(jobs: int | None = None) -> int:
    """`jobs`, or else the cores that this process may use, container quotas included."""
    if jobs:
        return jobs
    import joblib

    return int(joblib.cpu_count())


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """For work that is parallel by page: OpenCV's own threads would only compete, and overrun `--jobs`."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def write_again(path: Path, content: bytes) -> None:
    """Write a task's file. A second run of the task never shortens it, and a killed one leaves no other file."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "wb") as file:
        file.write(content)
        file.truncate()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside the block, page-by-page work runs on the Dask cluster at `address`. None changes nothing."""
    if address is None:
        yield
        return
    from dla_cli.parallel.cluster import Cluster

    with Cluster.open(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    jobs: int | None = None,
    *,
    threads: bool = False,
    portable: bool = False,
) -> Generator[R]:
    """Yield `function(item)` in the order of `items`, which are read lazily and worked on a few ahead of the caller.

    Threads start at once and share memory: use them for work that releases the GIL. PyMuPDF needs processes,
    and then the function, items and results must pickle. `portable` says that the work both pickles and is safe in
    threads. Inside `on_cluster` all maps go to the cluster but those with only `threads`, and there an item may be
    worked on twice. Closing the generator stops the work.
    """
    if (cluster := _cluster.get()) and (portable or not threads):
        yield from cluster.map(function, items, thread_safe=portable)
        return
    remaining = iter(items)
    first = list(islice(remaining, cores(jobs)))
    workers, remaining = len(first), chain(first, remaining)
    del first
    if workers <= 1:
        yield from map(function, remaining)
        return
    from dla_cli.parallel.processes import in_processes

    keep_freed_memory()
    pool = ThreadPoolExecutor(workers)
    try:
        with nullcontext(function) if threads else in_processes(function, workers) as work:
            for task in sliding((pool.submit(work, item) for item in remaining), lambda: workers):
                yield task.result()
    finally:
        pool.shutdown(cancel_futures=True)  # and waits: Python aborts if it exits while a thread is inside OpenCV


def map_in_rounds[T, R](function: Callable[[T], R], items: Iterable[T], jobs: int | None = None) -> Iterator[R]:
    """A map in threads that rests while the caller works, for a caller that needs every core itself."""
    workers = cores(jobs)
    for batch in batched(items, 8 * workers if workers > 1 else 1, strict=False):
        yield from list(parallel_map(function, batch, workers, threads=True))
