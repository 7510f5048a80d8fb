"""Fixtures that all tests share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from builders import small_workspace
from hypothesis import settings
from typer.testing import CliRunner

from dla_cli.cli.main import build_app
from dla_cli.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any test module imports ONNX Runtime

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DLA_WORKSPACE", raising=False)
    monkeypatch.delenv("DLA_DEBUG", raising=False)


@pytest.fixture(scope="session")
def shared():
    """The folder of real pages beside the checkout."""
    data = ROOT.parent / "shared" / "data"
    if not data.is_dir():
        pytest.skip("needs the real pages in ../shared/data, which are not part of the project")
    return data


@pytest.fixture(scope="session")
def dla():
    """Run a command in this process and check its exit code: `dla("split", "--json", code=0).stdout`."""

    def run(command, *arguments, code=0, stdin=None):
        result = CliRunner().invoke(build_app([command]), [command, *map(str, arguments)], input=stdin)
        assert result.exit_code == code, f"exit {result.exit_code}\n{result.stdout}\n{result.stderr}"
        assert "internal error" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def dla_process():
    """Start the real program; keyword arguments go to `subprocess.Popen`."""

    def start(*arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, "-m", "dla_cli", *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | (env or {}), **options)

    return start


@pytest.fixture(scope="session")
def _trained(tmp_path_factory, dla):
    root = tmp_path_factory.mktemp("trained") / "dla-work"
    small_workspace(root, train=24, val=6, test=6)
    dla("train", "-w", root, "--init", "random", "--imgsz", 160, "--pages", 1000, "--name", "drawn", "-j", 1)
    return root


@pytest.fixture
def trained(_trained, tmp_path):
    """A `small_workspace` at `./dla-work` with a model `drawn` that finds its blocks. It is trained once a run."""
    return Workspace(shutil.copytree(_trained, tmp_path / "dla-work"))
