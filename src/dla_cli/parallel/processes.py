"""Worker processes on this machine.

Each has its own pair of pipes, so either side sees the other's death as the end of a pipe, at any moment. The pools of
`multiprocessing` and joblib share one queue: they hang if a worker dies while writing, and outlive a killed parent.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

import cloudpickle

from dla_cli.errors import DlaError
from dla_cli.parallel.memory import keep_freed_memory
from dla_cli.parallel.outcomes import pack, unpack

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}  # the processes are the parallelism
_LINGER_SECONDS = 10  # for the next map of the same command, which saves their start


class _Worker:
    """Runs one task at a time. It is sent a function once, with the first item for it."""

    def __init__(self) -> None:
        self._function: bytes | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent alone, which then ends the workers
        )
        self._requests, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def run(self, function: bytes, item: Any) -> Any:
        request = None if function is self._function else function, cloudpickle.dumps(item)
        self._function = function
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            outcome = pickle.load(self._replies)
        except OSError, EOFError, pickle.UnpicklingError:
            self.process.kill()
            code = self.process.wait()
            cause = f"a worker process died ({f'signal {-code}' if code < 0 else f'exit code {code}'})"
            raise DlaError(cause, "If memory ran out, lower --jobs. Then run the command again.") from None
        return unpack(outcome)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


_idle: list[_Worker] = []


def _take_idle() -> Iterator[_Worker]:
    with suppress(IndexError):
        while True:
            yield _idle.pop()


@atexit.register
def _end_idle() -> None:
    for worker in _take_idle():
        worker.end()


@contextmanager
def in_processes[T, R](function: Callable[[T], R], count: int) -> Iterator[Callable[[T], R]]:
    """A stand-in for `function` that up to `count` threads can call at once. An exception ends the processes."""
    sent = cloudpickle.dumps((Path.cwd(), function))
    workers: list[_Worker] = []
    free: SimpleQueue[_Worker] = SimpleQueue()

    def run(item: T) -> R:
        worker = free.get()
        try:
            return cast(R, worker.run(sent, item))
        finally:
            free.put(worker)

    try:
        for _ in range(count):
            workers.append(next((idle for idle in _take_idle() if idle.process.poll() is None), None) or _Worker())
            free.put(workers[-1])
        yield run
    except BaseException:
        for worker in workers:
            worker.end()
        raise
    _idle.extend(workers)
    timer = threading.Timer(_LINGER_SECONDS, _end_idle)
    timer.daemon = True
    timer.start()


def serve() -> None:
    """A worker's life: answer requests until the parent's pipe closes."""
    keep_freed_memory()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the replies
    requests: SimpleQueue[tuple[bytes | None, bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    sent, function = b"", None

    def work() -> Any:
        nonlocal function
        if function is None:
            folder, function = pickle.loads(sent)
            os.chdir(folder)  # a worker outlives a map, and the caller may have moved since
        return function(pickle.loads(item))

    try:
        while True:
            new, item = requests.get()
            if new is not None:
                sent, function = new, None
            pickle.dump(pack(work), replies)
            replies.flush()
    finally:
        os._exit(1)


def _listen(requests: SimpleQueue[tuple[bytes | None, bytes]]) -> None:
    """In a thread of its own, so that the parent's death ends even a long task."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
