"""One core, two cores, and a loopback cluster of two one-thread workers, on the same pages.

Each figure is for one more page: a run's time less that of a short run. The CPU time of the
command and of the scheduler does not spread over workers, so the larger of the two limits any cluster.
"""

import sys
import time
from collections import deque
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import psutil
from harness import heading, line
from inputs import BEST_FIT, Inputs, images_of
from timing import Bench

from dla_cli import api

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from loopback import Loopback

_PAGES = {"synth": 4000, "augment": 240, "xycut": 160}
_NAMES = (f"made{number}" for number in count())


def _work(step: str, workspace: Path, pages: int, jobs: int | None) -> None:
    if step == "xycut":
        deque((page.to_json() for page in api.xycut(islice(cycle(images_of(workspace)), pages), jobs=jobs)), 0)
    else:
        options = BEST_FIT if step == "synth" else {}
        getattr(api, step)(n=pages, name=next(_NAMES), jobs=jobs, workspace=workspace, **options)


def _clocks(dask: Loopback | None) -> np.ndarray:
    """Seconds: on the wall, and of CPU in this process, the scheduler and all workers."""
    times = {child.pid: sum(child.cpu_times()[:2]) for child in psutil.Process().children()}
    scheduler = times.pop(dask.scheduler.pid) if dask else 0
    ended = psutil.Process().cpu_times()[2:4]
    return np.array([time.perf_counter(), time.process_time(), scheduler, sum(times.values()) + sum(ended)])


def _per_page(step: str, workspace: Path, pages: int, jobs: int | None, dask: Loopback | None = None) -> np.ndarray:
    """`_clocks` in milliseconds a page."""
    spent = []
    for size in (pages // 10, pages // 10, pages + pages // 10):  # the first warms up
        before = _clocks(dask)
        _work(step, workspace, size, jobs)
        spent.append(_clocks(dask) - before)
    return 1000 * (spent[2] - spent[1]) / pages


def table(inputs: Inputs, scratch: Path) -> Iterator[str]:
    """In milliseconds a page."""
    Bench(scratch, 1, inputs.workspace(18)).reset()
    workspace, sizes = scratch / "dla-work", {step: inputs.size(n, n // 16) for step, n in _PAGES.items()}
    rows = {(s, f"-j {jobs}"): _per_page(s, workspace, n, jobs) for s, n in sizes.items() for jobs in (1, 2)}
    with Loopback(scratch) as dask:
        dask.keep_workers(2, threads=1)
        with api.on_cluster(dask.address):
            rows |= {(s, "cluster"): _per_page(s, workspace, n, None, dask) for s, n in sizes.items()}
    yield heading(("ms a page", "On", "Wall", "Speed-up", "CPU: command", "CPU: scheduler", "CPU: workers"))
    for (step, way), (wall, *cpu) in sorted(rows.items()):
        yield line([f"`{step}`", way, *(f"{value:.2f}" for value in (wall, rows[step, "-j 1"][0] / wall, *cpu))])
