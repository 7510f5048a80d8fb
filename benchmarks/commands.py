"""Running `dla` from a study, as a user's script would."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_WITHOUT_JOBS = ("split", "status")


@dataclass(frozen=True)
class Commands:
    """Calling it runs a command on the workspace, and gives what `--json` printed."""

    workspace: Path
    jobs: int | None = None

    def __call__(self, *words: object) -> dict:
        jobs = ["-j", self.jobs] if self.jobs and words[0] not in _WITHOUT_JOBS else []
        command = [sys.executable, "-m", "dla_cli", *words, *jobs, "-w", self.workspace, "--json"]
        return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)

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
