"""The sliding window that bounds every map, wherever its tasks run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

_TASKS_A_WORKER = 4  # enough that one slow task does not idle the others


def sliding[F](started: Iterable[F], workers: Callable[[], int]) -> Iterator[F]:
    """Tasks in their order, with a few for each worker kept under way. Reading `started` is what starts one."""
    window: deque[F] = deque()
    for task in started:
        window.append(task)
        while len(window) >= _TASKS_A_WORKER * max(1, workers()):
            yield window.popleft()
    while window:
        yield window.popleft()
