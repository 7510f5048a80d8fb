"""`synth` at the size of an archive, against its limits: cost, memory, growth and use of a second core."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import floors
import psutil
from harness import Call, duration, heading, line
from inputs import BEST_FIT, Inputs, images_of
from timing import Bench, cpu_seconds

_SAMPLING_SECONDS = 0.1


class _Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def table(inputs: Inputs, scratch: Path) -> Iterator[str]:
    """Ends in failure if a limit is missed at full size."""
    yield heading(("Check", "Measured", "Limit", "Met"))
    missed = False
    for *cells, met in _checks(inputs, Bench(scratch, 1, inputs.workspace(inputs.many))):
        missed |= not met
        yield line([*cells, "yes" if met else "**no**"])
    if missed and not inputs.quick:
        sys.exit("A limit was missed.")


def _checks(inputs: Inputs, bench: Bench) -> Iterator[tuple[str, str, str, bool]]:
    workspace, pages = bench.folder / "dla-work", inputs.size(10_000, 100)

    def synth(count: int, jobs: int, **options: str) -> _Cost:
        bench.reset()
        return _cost(Call("synth", n=count, workspace=workspace, **options), jobs)

    def one_more_page(count: int, **options: str) -> tuple[float, _Cost]:
        """Its CPU seconds, and the cost of `count` pages on one core."""
        synth(1, 1, **options)  # fills the cache of compiled code
        few, many = synth(count // 10, 1, **options), synth(count, 1, **options)
        return (many.cpu - few.cpu) / (count - count // 10), many

    mixed, _ = one_more_page(inputs.size(600, 60))
    yield "One more page of a bare `synth`, CPU", duration(mixed), "25 ms", mixed <= 0.025
    page, one_core = one_more_page(pages, **BEST_FIT)
    images = images_of(workspace, "synth")
    needed = 11 * sum(image.stat().st_size for image in images)
    floor = _encoding_seconds(images[:100])
    figures = f"{page / floor:.2f} times: {duration(page)} and {duration(floor)}"
    yield "One more best-fit page over its JPEG encoding, CPU", figures, "3 times", page / floor <= 3

    two_cores = synth(pages, 2, **BEST_FIT)
    gain = one_core.wall / two_cores.wall
    figures = f"{gain:.2f} times: {duration(one_core.wall)} and {duration(two_cores.wall)}"
    figures += f". Two separate commands gain {_gain_apart(bench, pages // 2):.2f}"
    yield f"Speed on two cores over one, {pages:,} pages", figures, "1.7 times or more", gain >= 1.7

    if shutil.disk_usage(bench.folder).free < needed:
        sys.exit(f"{10 * pages:,} pages need {needed / 1e9:.0f} GB. Name a folder on a larger disk with --work.")
    large = synth(10 * pages, 2, **BEST_FIT)
    growth = large.wall / two_cores.wall
    figures = f"{growth:.1f} times: {duration(large.wall)}"
    yield f"Time of {10 * pages:,} pages over that of {pages:,}", figures, "8 to 12 times", 8 <= growth <= 12
    figures = f"{large.megabytes:.0f} MB; {two_cores.megabytes:.0f} MB for {pages:,}"
    yield "Their peak memory, all processes", figures, "1500 MB", large.megabytes < 1500
    status = _cost(Call("status", workspace=workspace), 2).wall
    yield "`status` on that workspace", duration(status), "1 s", status < 1


def _gain_apart(bench: Bench, pages: int) -> float:
    """What the machine's second core is worth to this work. Two virtual cores may share one real one."""

    def synth(name: str) -> float:
        return _cost(Call("synth", n=pages, name=name, workspace=bench.folder / "dla-work", **BEST_FIT), 1).wall

    bench.reset()
    with ThreadPoolExecutor(2) as pool:
        return 2 * synth("alone") / max(pool.map(synth, ["one", "other"]))


def _encoding_seconds(images: list[Path]) -> float:
    """Of one page."""
    work = floors.encoding(images, 5 * len(images), ".jpg", jobs=1)
    start = cpu_seconds()
    pages = work()
    return (cpu_seconds() - start) / pages


def _cost(call: Call, jobs: int) -> _Cost:
    """Memory is the largest sum of the processes' resident sizes, so what they share counts more than once."""
    wall, cpu, peak = time.perf_counter(), cpu_seconds() - time.process_time(), 0
    process = subprocess.Popen(call.command_line(jobs), stdout=subprocess.DEVNULL)
    root = psutil.Process(process.pid)
    while process.returncode is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SAMPLING_SECONDS)
    if process.returncode:
        sys.exit(f"{' '.join(process.args)} failed")
    return _Cost(time.perf_counter() - wall, cpu_seconds() - time.process_time() - cpu, peak / 1e6)
