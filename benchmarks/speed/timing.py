"""How anything here is timed. As a script it times one peer, so it loads only the standard library."""

import json
import os
import pickle
import resource
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Work = Callable[[], object]

_ENOUGH_SECONDS = 1.0
_WARMING_SECONDS = 12.0  # beside a longer run, what a peer loads on first use is small


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


@dataclass(frozen=True)
class Bench:
    """Where work runs: `folder`, which before each run is emptied and given a copy of `workspace`."""

    folder: Path
    jobs: int
    workspace: Path | None = None
    most_runs: int = 1

    def now(self) -> float:
        """Seconds on the wall clock. On one core it is processor time, which a busy machine disturbs less."""
        return cpu_seconds() if self.jobs == 1 else time.perf_counter()

    def reset(self) -> None:
        """Hard links are a safe copy, as `dla` replaces files and never rewrites them."""
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if self.workspace:
            shutil.copytree(self.workspace, self.folder / "dla-work", copy_function=os.link)

    def once(self, work: Work) -> tuple[float, object]:
        """Its seconds, and its result."""
        self.reset()
        start = self.now()
        result = work()
        return self.now() - start, result

    def repeated(self, run: Callable[[], tuple], done: tuple = ()) -> list[tuple]:
        """The runs in `done`, and as many more as short work needs. Each is a tuple that starts with its seconds."""
        runs = list(done)
        while len(runs) < self.most_runs and sum(seconds for seconds, *_ in runs) < _ENOUGH_SECONDS:
            runs.append(run())
        return runs


def _time_peer(bench: Bench, prepare: Callable[[], Work]) -> dict[str, object]:
    """A script would end after the first run, so `surplus` is the time of all that follows it."""
    work = prepare()
    start = bench.now()
    result = work()
    first = bench.now()
    runs = [(first - start, result)]
    if bench.most_runs > 1 and first - start < _WARMING_SECONDS:
        runs = bench.repeated(lambda: bench.once(work), (*runs, bench.once(work)))
    return {"seconds": min(seconds for seconds, _ in runs), "surplus": bench.now() - first, "result": result}


if __name__ == "__main__":
    print(f"\n{json.dumps(_time_peer(*pickle.load(sys.stdin.buffer)))}")
