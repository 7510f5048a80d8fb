"""The map on a Dask cluster whose workers share the caller's file system."""

import asyncio
import logging
import math
import re
import threading
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from copy import copy
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from dla_cli.errors import DlaError, UsageError
from dla_cli.parallel import remote
from dla_cli.parallel.outcomes import unpack
from dla_cli.parallel.remote import SAME_INSTALL, Parcel, Shared
from dla_cli.parallel.window import sliding
from dla_cli.versions import versions

CONNECT_SECONDS = 5.0
RETURN_SECONDS = 10.0
"""How long a map waits with no worker: Dask restarts a dead one in a few seconds."""
_ANSWER_SECONDS = 30.0
_TASK_SECONDS, _TASK_BYTES, _TASK_ITEMS = 1.0, 2**21, 32
_ADDRESS = re.compile(r"((tcp|tls)://)?(?!0\.0\.0\.0:|\[::\])(\w[\w.-]*|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})")


class Cluster:
    """A connection to a scheduler. Dask's client lives in a thread of ours, so that every wait has a limit."""

    def __init__(self, address: str, loop: asyncio.AbstractEventLoop) -> None:
        self._address, self._loop = address, loop
        self._client: Any = None
        self._threads: dict[str, int] = {}
        self._counted = -math.inf
        self._given: Counter[str] = Counter()

    @classmethod
    @contextmanager
    def open(cls, address: str) -> Iterator[Cluster]:
        """Connect, and refuse a cluster with no worker, or with one that would give other bytes."""
        if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match["port"]) < 2**16:
            remedy = "Give the HOST:PORT that `dask scheduler` printed, such as tcp://10.0.0.1:8786."
            raise UsageError(f"{address!r} is not the address of a scheduler", remedy)
        with _silent_dask(), _event_loop() as loop:
            cluster = cls(address, loop)
            try:
                cluster._connect()
                cluster._check_workers()
                yield cluster
            finally:
                cluster._close()

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], *, thread_safe: bool) -> Iterator[R]:
        """`function(item)` in order. Unless `thread_safe`, each worker process runs one at a time."""
        shared = Shared(uuid.uuid4().hex, Parcel.of(function), str(Path.cwd()), versions(), thread_safe)
        # As a task, and not scattered: the scheduler can then make it again when its holders die.
        sent = self._result(self._start(self._submit(copy, shared)))
        remaining, size = iter(items), 1
        under_way: set[Future[bytes]] = set()

        def started() -> Iterator[Future[bytes]]:
            while batch := list(islice(remaining, size)):
                under_way.add(task := self._start(self._run(sent, Parcel.of(batch))))
                yield task

        try:
            for task in sliding(started(), self._count_threads):
                outcomes, seconds = unpack(self._result(task))
                under_way.remove(task)
                size = _batch_size(outcomes, seconds)
                yield from map(unpack, outcomes)
        finally:
            with suppress(RuntimeError):  # the connection has been closed first
                for task in under_way:
                    task.cancel()

    def _start[R](self, coroutine: Coroutine[Any, Any, R]) -> Future[R]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def _open_client(self) -> None:
        import dask.config
        from distributed import Client

        # A preload could name a web address, and a direct line goes to addresses that the user did not give.
        with dask.config.set({"distributed.client.preload": [], "distributed.client.preload-argv": []}):
            self._client = Client(
                self._address, asynchronous=True, set_as_default=False, direct_to_workers=False, timeout=CONNECT_SECONDS
            )
        await self._client

    async def _submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return self._client.submit(function, *arguments, key=f"dla-{uuid.uuid4().hex}", **options)

    async def _run(self, shared: Any, batch: Parcel) -> bytes:
        """The result is fetched as soon as it is there, and the cluster then forgets the task."""
        # Left to itself, Dask piles tasks on the one worker that has `shared`. It may still move them.
        threads = self._threads
        worker = min(threads, key=lambda name: self._given[name] / threads[name], default=self._address)
        task = await self._submit(remote.run, shared, batch, workers=[worker], allow_other_workers=True)
        self._given[worker] += 1
        try:
            return bytes(await task)
        finally:
            self._given[worker] -= 1
            task.release()

    def _close(self) -> None:
        """Without a long wait: the scheduler also cleans up after a client that just vanishes."""
        if self._client is None:
            return
        try:
            if self._client.status == "running":
                with suppress(DlaError):
                    self._ask("close", seconds=2)
        finally:
            self._client.status = "closed"  # or its finaliser tries again, on a loop that has ended

    def _ask(self, method: str, *arguments: Any, seconds: float = _ANSWER_SECONDS, **options: Any) -> Any:
        async def ask() -> Any:
            return await getattr(self._client, method)(*arguments, **options)

        try:
            return self._start(ask()).result(seconds)
        except Exception:
            raise self._lost() from None

    def _lost(self) -> DlaError:
        cause = "the cluster has stopped answering"
        return DlaError(cause, "Check the scheduler and the network, and run the command again.", self._address)

    def _connect(self) -> None:
        try:
            self._start(self._open_client()).result(CONNECT_SECONDS)
        except Exception as error:
            why = f" ({error})" if str(error) and not isinstance(error, OSError) else ""
            remedy = "Start `dask scheduler`, and give the address that it prints."
            raise DlaError(f"no Dask scheduler answers there{why}", remedy, self._address) from None

    def _count_threads(self) -> int:
        """Of all workers, which come and go; at most a second old."""
        if time.monotonic() - self._counted > 1:
            self._threads, self._counted = self._ask("nthreads"), time.monotonic()
        return sum(self._threads.values())

    def _check_workers(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        while not self._count_threads():
            if time.monotonic() > deadline:
                raise DlaError("the cluster has no workers", "Start some with `dask worker`.", self._address)
            time.sleep(0.1)
        for worker, theirs in sorted(self._ask("run", versions, on_error="return").items()):
            if isinstance(theirs, dict):
                remote.check_versions(worker, theirs, versions())
            elif not isinstance(theirs, OSError):  # that one has just died, which the others make up for
                raise DlaError(f"worker {worker} cannot load this version of dla ({theirs})", SAME_INSTALL)

    def _result[R](self, task: Future[R]) -> R:
        """A task's own exceptions come packed, so any that is raised here is the cluster's."""
        from distributed import KilledWorker

        seen = time.monotonic()
        while not wait([task], 0.5).done and not task.cancelled():
            if self._count_threads():
                seen = time.monotonic()
            elif time.monotonic() - seen > RETURN_SECONDS:
                remedy = "See their logs, start them again, and run the command again."
                raise DlaError("the cluster has lost all its workers", remedy, self._address)
        try:
            return task.result()
        except CancelledError, OSError:
            raise self._lost() from None
        except KilledWorker:
            remedy = "See their logs. If memory ran out, raise --memory-limit or lower --nthreads of `dask worker`."
            raise DlaError("one worker after another died on the same pages", remedy, self._address) from None
        except Exception as error:
            cause = f"the cluster could not take a task ({' '.join(str(error).split())[:200]})"
            raise DlaError(cause, SAME_INSTALL, self._address) from None


def _batch_size(outcomes: list[bytes], seconds: float) -> int:
    """How many items to send next, from a finished task. Dask spends milliseconds on each, so items travel together."""
    growth = min(4, _TASK_SECONDS / (seconds + 1e-6), _TASK_BYTES / sum(map(len, outcomes)))
    return max(1, min(int(growth * len(outcomes)), _TASK_ITEMS))


@contextmanager
def _silent_dask() -> Iterator[None]:
    """Import Dask, and hold back its logs and warnings: each failure gets one message of ours."""
    disabled = logging.root.manager.disable
    logging.disable()
    try:
        import distributed  # noqa: F401  (it sets up its loggers)
    except ImportError:
        remedy = "Install dla with its `cluster` extra: `pip install '.[cluster]'` in its folder."
        raise DlaError("--cluster needs Dask, which is not installed", remedy) from None
    finally:
        logging.disable(disabled)
    names = [name for name in logging.root.manager.loggerDict if name.split(".")[0] in ("distributed", "tornado")]
    levels = {logger: logger.level for logger in map(logging.getLogger, [*names, "asyncio"])}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextmanager
def _event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """A loop in another thread. What still runs on it at the end is cancelled."""
    ready: SimpleQueue[asyncio.AbstractEventLoop] = SimpleQueue()
    stop = asyncio.Event()

    async def serve() -> None:
        ready.put(asyncio.get_running_loop())
        await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    loop = ready.get()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(2)
