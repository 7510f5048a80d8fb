"""Running `dla` from a study, as a user's script would."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_WITHOUT_JOBS = ("split", "status")


@dataclass(frozen=True)
class Commands:
    """Calling it runs a command on the workspace, and gives what `--json` printed."""

    workspace: Path
    jobs: int | None = None

    def __call__(self, *words: object) -> dict:
        return json.loads(self.output(*words, "--json"))

    def output(self, *words: object) -> bytes:
        """What a command prints."""
        jobs = ["-j", self.jobs] if self.jobs and words[0] not in _WITHOUT_JOBS else []
        command = [sys.executable, "-m", "dla_cli", *words, *jobs, "-w", self.workspace]
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout

    def datasets(self) -> dict[str, dict]:
        """By name; none before the first `ingest`."""
        found = self("status")["datasets"] if (self.workspace / "manifest.yaml").exists() else []
        return {dataset["name"]: dataset for dataset in found}

    def train_once(self, name: str, *options: object) -> None:
        """Train the model unless it exists, resuming an interrupted run."""
        state = self("status")
        if name in state["unfinished_runs"]:
            self("train", "--resume", "--name", name)
        elif name not in [model["name"] for model in state["models"]]:
            self("train", *options, "--name", name)


def study_parser(description: str) -> argparse.ArgumentParser:
    """With the options of every study that trains several models."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--jobs", type=int, help="cores for each run")
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side")
    return parser


def print_table(header: list[str], row_of: Callable[..., list], runs: Iterable[tuple], at_once: int) -> list[list]:
    """Markdown, a row for each run as it ends. Returns the rows."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    rows = []
    with ThreadPoolExecutor(at_once) as pool:
        for row in pool.map(lambda run: row_of(*run), runs):
            cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |", flush=True)
            rows.append(row)
    return rows
