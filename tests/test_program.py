"""The program as a whole: start-up, help, completion, the examples, and what it leaves behind."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from builders import small_workspace
from conftest import ROOT

from dla_cli.cli.main import COMMANDS

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
SHORT_DEMO = {"SOURCE": "demo:pages:30", "SYNTHETIC": "20", "MINUTES": "0.25", "GATE": "0"}

# Loaded by every Python process of a chain. It records each use of the network, and stops it before it happens.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"):
        with open(os.environ["TRAFFIC_LOG"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("the network is watched")

sys.addaudithook(watch)
"""


def test_help_loads_nothing_heavy(dla_process):
    output, imports = dla_process("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    loaded = {line.rsplit("|", 1)[-1].strip() for line in imports.splitlines()}
    assert all(command in output for command in COMMANDS) and "typer" in loaded
    assert not loaded & {"torch", "cv2", "numba", "ultralytics", "pymupdf", "numpy"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_the_common_options(dla, command):
    text = dla(command, "--help").stdout
    assert f"dla {command}" in text.partition("Example:")[2]
    assert "--workspace" in text and "--quiet" in text


def test_completion_scripts_are_current():
    generator = runpy.run_path(ROOT / "completions/generate.py")
    for shell, name in generator["FILES"].items():
        assert (ROOT / "completions" / name).read_text() == generator["script"](shell), "run `make completions`"


@pytest.mark.parametrize(
    ("line", "offered"),
    [("dla tr", "train"), ("dla eval dr", "drawn"), ("dla predict --model d", "drawn"), ("dla split r", "real")],
)
def test_bash_completes_commands_and_names(trained, line, offered):
    words = f"COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}"
    script = f'source {ROOT}/completions/dla.bash; {words}; _dla_completion dla; echo "${{COMPREPLY[@]}}"'
    result = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": PATH}, capture_output=True, text=True)
    assert result.stdout.split() == [offered]


def test_training_ends_on_its_own_last_line(dla_process):
    """No library adds a complaint as the process exits."""
    small_workspace(train=2, val=0, test=0)
    process = dla_process("train", "--init", "random", "--imgsz", 64, "--pages", 4, "-j", 1, stderr=subprocess.STDOUT)
    assert process.communicate()[0].splitlines()[-1].startswith("Next: dla") and process.returncode == 0


def test_a_missing_libgl_names_the_headless_build(dla_process):
    small_workspace()
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    process = dla_process("synth", env={"PYTHONPATH": str(Path.cwd())})
    assert "opencv-python-headless" in process.communicate()[1] and process.returncode == 1


def test_the_demo_opens_no_connection_and_writes_only_the_workspace_and_the_cache(tmp_path):
    home, temporary, work, watcher = (tmp_path / name for name in ("home", "tmp", "work", "watcher"))
    for folder in (home, temporary, work, watcher):
        folder.mkdir()
    (watcher / "sitecustomize.py").write_text(WATCHER)
    log = tmp_path / "traffic.log"
    # Nothing inherited: Ultralytics behaves itself when it sees pytest's variables.
    env = {"PATH": PATH, "HOME": home, "TMPDIR": temporary, "PYTHONPATH": watcher, "TRAFFIC_LOG": log}
    env |= SHORT_DEMO | {"ULTRALYTICS_API_KEY": "set-by-the-user"}

    def run(*command):
        return subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)

    result = run("bash", ROOT / "examples/demo.sh")
    assert result.returncode == 0, result.stderr
    assert run("dla", "augment", "-n", "4", "-w", "demo-work").returncode == 0
    assert not log.exists(), log.read_text()
    assert [path.name for path in work.iterdir()] == ["demo-work"] and not list(temporary.iterdir())
    assert [path for path in home.rglob("*") if path.is_file() and home / ".cache/dla" not in path.parents] == []
    assert (work / "demo-work/predictions.jpg").stat().st_size > 10_000
    assert json.loads((work / "demo-work/ordered.jsonl").read_text().splitlines()[0])["labels"] == "model"

    run("python", "-c", "import socket; socket.getaddrinfo('localhost', 1)")
    assert log.exists(), "the watcher itself must work"


def test_the_python_example():
    command = [sys.executable, ROOT / "examples/main_job.py", "demo:pages:30", "--minutes", "0.2", "--synthetic", "20"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "mAP50-95" in result.stdout


@pytest.mark.slow
def test_the_demo_reaches_its_gate():
    result = subprocess.run(["bash", ROOT / "examples/demo.sh"], env=os.environ | {"PATH": PATH}, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
