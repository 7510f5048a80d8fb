"""One core, two cores, and a loopback cluster of two one-thread workers, on the same pages.

Each figure is for one more page: a run's time less that of a short run. The CPU time of the
command and of the scheduler does not spread over workers, so the larger of the two limits any cluster.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from harness import heading, line
from inputs import BEST_FIT, Inputs
from timing import Bench

from dla_cli import api

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from loopback import Loopback

Work = Callable[[int, int | None], object]  # of so many pages, with so many jobs
_NAMES = (f"made{number}" for number in count())


def _steps(inputs: Inputs, scratch: Path) -> dict[str, tuple[int, Work]]:
    """By title: the pages to measure on, and the work."""
    files, most = inputs.images(inputs.many), inputs.many * 9 // 10

    def making(step: Callable, **options: str) -> Work:
        return lambda n, jobs: step(n=n, name=next(_NAMES), jobs=jobs, workspace=scratch / "dla-work", **options)

    def streaming(step: Callable, **options: object) -> Work:
        return lambda n, jobs: deque((page.to_json() for page in step(files[:n], jobs=jobs, **options)), 0)

    def ingest(n: int, jobs: int | None) -> object:
        (folder := scratch / next(_NAMES)).mkdir()
        for file in files[:n]:
            (folder / file.name).symlink_to(file)
        return api.ingest(folder, jobs=jobs, workspace=scratch / next(_NAMES))

    return {
        "`ingest`, a folder": (most, ingest),
        "`synth`": (inputs.size(1500, 20), making(api.synth)),
        "`synth`, best-fit": (inputs.size(2500, 250), making(api.synth, **BEST_FIT)),
        "`augment`": (inputs.size(240, 15), making(api.augment)),
        "`xycut`": (most, streaming(api.xycut)),
        "`predict`": (most, streaming(api.predict, model=inputs.detector, device="cpu")),
    }


def _clocks(dask: Loopback | None) -> np.ndarray:
    """Seconds: on the wall, and on a cluster the CPU's in this process, the scheduler and all workers."""
    if dask is None:
        return np.array([time.perf_counter()])
    times = {child.pid: sum(child.cpu_times()[:2]) for child in psutil.Process().children()}
    return np.array([time.perf_counter(), time.process_time(), times.pop(dask.scheduler.pid), sum(times.values())])


def _per_page(pages: int, work: Work, jobs: int | None, dask: Loopback | None = None) -> np.ndarray:
    """`_clocks` in milliseconds a page."""
    spent = []
    for size in (pages // 10, pages // 10, pages + pages // 10):  # the first warms up
        before = _clocks(dask)
        work(size, jobs)
        spent.append(_clocks(dask) - before)
    return 1000 * (spent[2] - spent[1]) / pages


def table(inputs: Inputs, scratch: Path) -> Iterator[str]:
    """In milliseconds a page."""
    Bench(scratch, 1, inputs.workspace(18)).reset()
    steps = _steps(inputs, scratch)
    local = {title: [*_per_page(*step, 1), *_per_page(*step, 2)] for title, step in steps.items()}
    yield heading(("ms a page", "One core", "Two cores", "Two workers", "CPU: command", "Scheduler", "Workers"))
    with Loopback(scratch) as dask:
        dask.keep_workers(2, threads=1)
        with api.on_cluster(dask.address):
            for title, step in steps.items():
                yield line([title, *(f"{value:.2f}" for value in (*local[title], *_per_page(*step, None, dask)))])
