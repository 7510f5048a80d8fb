"""The package as users get it: from a wheel or a git URL, with nothing of the checkout in reach."""

import os
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from readme import headless_swap, main_job


@pytest.fixture
def wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture
def in_clean_environment(tmp_path):
    """Run a shell command in a new virtual environment. It takes gigabytes, so it is deleted at once."""
    folder = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST", "NUMBA"))}
    env |= {"PATH": f"{folder / 'bin'}{os.pathsep}{env['PATH']}", "DLA_CACHE": str(tmp_path / "cache")}
    env["PIP_COMPILE"] = "false"  # byte-compiling is most of an install, and few of the modules get imported

    def run(script, *arguments, code=0):
        command = ["bash", "-ec", script, "bash", *map(str, arguments)]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert code in (None, result.returncode), result.stdout + result.stderr
        return result

    yield run
    shutil.rmtree(folder)


def test_the_wheel_holds_every_file_of_the_package(wheel):
    source = ROOT / "src"
    files = (file for file in source.glob("dla_cli/**/*") if file.is_file() and "__pycache__" not in file.parts)
    expected = {file.relative_to(source).as_posix() for file in files}
    data = ("py.typed", "detect/starter.pt", "report/templates/report.html", "typeset/words.toml")
    assert {f"dla_cli/{name}" for name in data} <= expected
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_install_runs_the_main_job(in_clean_environment, request, source):
    """The job is the README's, with the budgets of `readme.py`. The git URL gives the last commit, run headless."""
    run = in_clean_environment
    run('pip install "$1"', request.getfixturevalue(source))
    if source == "git_url" or run("python -c 'import cv2'", code=None).returncode:  # no libGL here
        run(headless_swap())
    assert run("python -c 'import dla_cli; print(dla_cli.__file__)'").stdout.startswith(str(Path.cwd()))
    assert "mAP50" in run(main_job()).stdout
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = "{}:{}".format(*unused.getsockname())
        assert "[cluster]" in run('dla xycut report.pdf --cluster "$1"', address, code=1).stderr
