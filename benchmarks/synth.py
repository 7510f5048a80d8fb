"""Cost of a best-fit page against encoding it as JPEG, and peak memory.

    python benchmarks/synth.py [WORKSPACE]

With a workspace, its `real:train` is the source; it is copied, not changed. Otherwise `demo:pages` is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from dla_cli.images import encode, read_image
from dla_cli.workspace import Selection, Workspace

FEW, MORE, MANY = 200, 2200, 10_000


def dla(root: Path, *arguments: object) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak megabytes of a command with its worker processes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "dla_cli", *map(str, arguments), "-w", str(root), "--quiet"]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak / 2**20


def encoding_seconds(root: Path, name: str) -> float:
    """The floor: CPU time to encode one of a dataset's pages, a grey page as grey."""
    workspace = Workspace(root)
    pages = [read_image(workspace.image(page)) for page in islice(workspace.pages(Selection(name)), 100)]
    start = time.process_time()
    for pixels in pages * 3:
        encode(pixels)
    return (time.process_time() - start) / (3 * len(pages))


def measure(root: Path) -> None:
    def synth(count: int, *options: object) -> tuple[float, float, float]:
        """Each run has its own name, so that none pays for deleting another's pages."""
        return dla(root, "synth", "--split", "median", "--sample", "shuffle", "-n", count, "--name", count, *options)

    synth(1)  # fills the cache of compiled code
    few, more = (synth(count, "-j", 1)[0] for count in (FEW, MORE))
    page, floor = (more - few) / (MORE - FEW), encoding_seconds(root, str(MORE))
    print(f"{'One more page, CPU':<32}{page * 1e3:8.2f} ms")
    print(f"{'Its JPEG encoding alone':<32}{floor * 1e3:8.2f} ms")
    print(f"{'Ratio (at most 4)':<32}{page / floor:8.2f}")
    print(f"{'10 pages, wall':<32}{synth(10)[1]:8.2f} s")
    _, wall, megabytes = synth(MANY)
    print(f"{f'{MANY} pages, wall':<32}{wall:8.2f} s")
    print(f"{'Their peak memory (under 1500)':<32}{megabytes:8.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "work")
        if len(sys.argv) > 1:
            shutil.copytree(sys.argv[1], root)
        else:
            dla(root, "ingest", "demo:pages")
            dla(root, "split")
        measure(root)


if __name__ == "__main__":
    main()
