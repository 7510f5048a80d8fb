"""A case of the table, measured four ways: `dla` and its peer, each as a process and inside a warm one."""

import inspect
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import timing
from timing import Bench, Work

from dla_cli import api

COLUMNS = ("Command", "Input", "CLI", "API", "API, a page", "Beside", "Script", "In Python", "CLI ratio", "API ratio")
METHOD = (
    "CLI and Script are whole processes. API and In Python are calls in a process that has made such a call before. "
    "A ratio is `dla`'s time over the other's, so below 1 `dla` is faster. Short work has the best of up to five runs."
)


class Call:
    """One use of a command, written once for the command line and the Python API."""

    def __init__(self, command: str, *arguments: object, **options: object) -> None:
        self.command, self.arguments, self.options = command, arguments, options
        self.function = getattr(api, "evaluate" if command == "eval" else command.replace("-", "_"))

    def from_python(self, jobs: int) -> Any:
        """What the API returns; a stream of pages as a list."""
        result = self.function(*self.arguments, **self._options(jobs))
        if self.command == "eval":
            result.differences  # noqa: B018  (worked out on first use, and the command prints them)
        return list(result) if isinstance(result, Iterator) else result

    def command_line(self, jobs: int) -> list[str]:
        """The same call, as a process's arguments."""
        words = [sys.executable, "-m", "dla_cli", self.command, *self.arguments, "--quiet"]
        for key, value in self._options(jobs).items():
            for each in value if isinstance(value, list) else [value]:
                words += ["-n" if key == "n" else f"--{key.replace('_', '-')}", each]
        return list(map(str, words))

    def _options(self, jobs: int) -> dict[str, object]:
        return self.options | ({"jobs": jobs} if "jobs" in inspect.signature(self.function).parameters else {})


@dataclass(frozen=True)
class Peer:
    """A tool or a floor. `prepare` loads it and returns its work; it must pickle, and the work's result be JSON.

    A peer that is too slow for the whole input does a `share` of it, and its time is scaled.
    """

    name: str
    prepare: Callable[[], Work]
    python: Path | str = sys.executable
    share: float = 1.0


@dataclass(frozen=True)
class Case:
    """A row for each of `peers`. Work that changes a workspace names it in `changes`, and finds a copy at `dla-work`.

    `check` takes the results of the API and of a peer, and says whether the work was really done.
    With `empty_cache` only processes are compared, as a warm one has what it compiled in memory.
    """

    input: str
    call: Call
    peers: list[Peer]
    check: Callable[[Any, Any], bool]
    pages: int | None = None
    changes: Path | None = None
    empty_cache: bool = False


def line(cells: Iterable[object]) -> str:
    """Of a Markdown table."""
    return f"| {' | '.join(map(str, cells))} |"


def heading(columns: tuple[str, ...]) -> str:
    """The first two lines of a Markdown table."""
    return f"{line(columns)}\n{'|---' * len(columns)}|"


def duration(seconds: float) -> str:
    """To two digits or more."""
    value, unit = (seconds, "s") if seconds >= 1 else (1000 * seconds, "ms")
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f} {unit}"


def run(command: list[Any], given: bytes = b"") -> bytes:
    """A process's output. If it fails, so does the benchmark."""
    process = subprocess.run(command, input=given, capture_output=True)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{process.stderr.decode()}")
    return process.stdout


def rows(cases: Iterable[Case], scratch: Path, jobs: int, quick: bool) -> Iterator[str]:
    """One command's lines, each as it is measured. The first case warms up the process and the caches."""
    os.chdir(scratch)
    timed_peers: dict[bytes, tuple[float, float, Any]] = {}
    for index, case in enumerate(cases):
        bench = Bench(scratch, jobs, case.changes, most_runs=1 if quick else 5)
        cli, called, ours = _time_dla(case, bench, warm_up=index == 0)
        for peer in case.peers:
            task = pickle.dumps((bench, peer.prepare))
            if task not in timed_peers:
                timed_peers[task] = _time_peer(peer, bench, task)
            script, inside, theirs = timed_peers[task]
            if not case.check(ours, theirs):
                sys.exit(f"{case.call.command}, {case.input}: the results beside {peer.name} fail the case's check")
            yield _row(case, peer, cli, called, script - inside + inside / peer.share, inside / peer.share)


def _row(case: Case, peer: Peer, cli: float, called: float, script: float, inside: float) -> str:
    warm = [duration(called), duration(called / case.pages) if case.pages else "", duration(inside)]
    ours, a_page, theirs, ratio = [""] * 4 if case.empty_cache else [*warm, _ratio(called / inside)]
    own = [f"`{case.call.command}`", case.input, duration(cli), ours, a_page]
    return line([*own, peer.name, duration(script), theirs, _ratio(cli / script), ratio])


def _time_dla(case: Case, bench: Bench, warm_up: bool) -> tuple[float, float, Any]:
    """The seconds of the command and of the call, and the call's result."""
    cache = ["env", f"DLA_CACHE={bench.folder / 'cache'}"] if case.empty_cache else []
    call, process = partial(case.call.from_python, bench.jobs), partial(run, cache + case.call.command_line(bench.jobs))
    if warm_up:
        bench.once(call)
    calls, processes = (bench.repeated(partial(bench.once, work)) for work in (call, process))
    return min(seconds for seconds, _ in processes), min(seconds for seconds, _ in calls), calls[0][1]


def _time_peer(peer: Peer, bench: Bench, task: bytes) -> tuple[float, float, Any]:
    def launch() -> tuple[float, dict[str, Any]]:
        seconds, output = bench.once(partial(run, [peer.python, timing.__file__], task))
        return seconds, json.loads(output.splitlines()[-1])

    runs = bench.repeated(launch)
    script = min(seconds - told["surplus"] for seconds, told in runs)
    inside = min(told["seconds"] for _, told in runs)
    return script, inside, runs[0][1]["result"]


def _ratio(value: float) -> str:
    return f"{value:.{0 if value >= 10 else 1 if value >= 2 else 2 if value >= 0.1 else 3}f}"
