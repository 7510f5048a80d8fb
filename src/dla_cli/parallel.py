"""The one parallel map."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import joblib

T = TypeVar("T")
R = TypeVar("R")

PDF_LOCK = threading.RLock()
"""PyMuPDF is not thread-safe: code that may run in several threads holds this while it uses it."""


def cores(jobs: int | None = None) -> int:
    """`jobs`, or else the cores that this process may use, container quotas included."""
    return jobs or int(joblib.cpu_count())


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


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], jobs: int | None = None, *, threads: bool = False
) -> Iterator[R]:
    """Yield `function(item)` in the order of `items`, which are read lazily.

    Threads start at once and share memory: use them for work that releases the GIL. PyMuPDF needs processes,
    and then the function, items and results must pickle.
    """
    workers = cores(jobs)
    if workers == 1:
        yield from map(function, items)
        return
    # joblib runs ahead without limit when the consumer is slow, so it gets the items in bounded rounds.
    remaining = iter(items)
    rounds = iter(lambda: list(islice(remaining, 8 * workers)), [])
    if threads:
        # Not joblib's threads: Ctrl-C abandons those, and Python aborts if it exits while one is inside OpenCV.
        with ThreadPoolExecutor(workers) as executor:
            for batch in rounds:
                yield from list(executor.map(function, batch))
        return
    task = joblib.delayed(partial(_in_folder, Path.cwd(), function))
    with joblib.Parallel(workers, prefer="processes") as pool:
        for batch in rounds:
            yield from [function(batch[0])] if len(batch) == 1 else pool(map(task, batch))


def _in_folder(folder: Path, function: Callable[[T], R], item: T) -> R:
    """Worker processes outlive a call, and so would resolve relative paths against an earlier caller's folder."""
    os.chdir(folder)
    return function(item)
