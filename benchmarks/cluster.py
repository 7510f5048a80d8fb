"""One core, two cores, and a loopback cluster of two one-thread workers, on the same pages.

Usage: python benchmarks/cluster.py [SCALE]    SCALE multiplies the page counts. The wall times need an idle machine.

Each figure is for one more page: a run's time less that of a short run. The CPU time of the
command and of the scheduler does not spread over workers, so the larger of the two limits any cluster.
"""

import sys
import tempfile
import time
from collections import deque
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import psutil

from dla_cli.augment.step import augment
from dla_cli.ingest.step import ingest
from dla_cli.parallel import on_cluster
from dla_cli.reporter import Reporter
from dla_cli.split.step import split
from dla_cli.synth.step import synthesise
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.streams import stored_sources
from dla_cli.xycut import cut_pages

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import Loopback

PAGES = {"synth": 4000, "augment": 240, "xycut": 160}
NAMES = (f"made{number}" for number in count())


def work(step, workspace, pages, jobs):
    if step == "xycut":
        sources = islice(cycle(stored_sources(workspace, Selection("real"))), pages)
        deque((page.to_json() for page in cut_pages(sources, Reporter(), jobs=jobs)), 0)
    else:
        {"synth": synthesise, "augment": augment}[step](workspace, count=pages, name=next(NAMES), jobs=jobs)


def clocks(dask):
    """Seconds: on the wall, and of CPU in this process, the scheduler and all workers."""
    times = {child.pid: sum(child.cpu_times()[:2]) for child in psutil.Process().children()}
    scheduler = times.pop(dask.scheduler.pid) if dask else 0
    ended = psutil.Process().cpu_times()[2:4]
    return np.array([time.perf_counter(), time.process_time(), scheduler, sum(times.values()) + sum(ended)])


def per_page(step, workspace, pages, jobs, dask=None):
    """`clocks` in milliseconds a page."""
    spent = []
    for size in (pages // 10, pages // 10, pages + pages // 10):  # the first warms up
        before = clocks(dask)
        work(step, workspace, size, jobs)
        spent.append(clocks(dask) - before)
    return 1000 * (spent[2] - spent[1]) / pages


def main():
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    with tempfile.TemporaryDirectory() as folder:
        ingest(["demo:pages:18"], root := Path(folder, "work"), jobs=1)
        split(root)
        workspace = Workspace(root)
        sizes = {step: round(scale * pages) for step, pages in PAGES.items()}
        rows = {(s, f"-j {jobs}"): per_page(s, workspace, n, jobs) for s, n in sizes.items() for jobs in (1, 2)}
        with Loopback(Path(folder)) as dask:
            dask.keep_workers(2, threads=1)
            with on_cluster(dask.address):
                rows |= {(s, "cluster"): per_page(s, workspace, n, None, dask) for s, n in sizes.items()}
    print(f"{'ms a page':18}{'wall':>8}{'speed-up':>10}{'CPU: command':>14}{'scheduler':>11}{'workers':>9}")
    for (step, way), (wall, command, scheduler, workers) in sorted(rows.items()):
        gain = rows[step, "-j 1"][0] / wall
        print(f"{step:9}{way:9}{wall:8.2f}{gain:10.2f}{command:14.2f}{scheduler:11.2f}{workers:9.2f}")


if __name__ == "__main__":
    main()
