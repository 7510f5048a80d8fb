"""The README's commands, taken from its text."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from conftest import ROOT
from readme import headless_swap, lines_of, main_job, readme_commands

from dla_cli.cli.main import build_app


def test_every_command_is_of_a_kind_that_a_test_runs():
    """test_install.py installs the project and swaps OpenCV, and test_program.py runs the script of `make demo`."""
    assert {line.split()[0] for line in readme_commands()} <= {"dla", "make", "pip"}
    for line in lines_of("pip"):
        assert line in headless_swap() or re.fullmatch(r"pip install (\.|git\+\S+|\S+\.whl)", line), line


def test_the_make_targets_exist():
    for line in lines_of("make"):
        assert subprocess.run([*shlex.split(line), "--dry-run"], cwd=ROOT, capture_output=True).returncode == 0, line


def test_the_dla_commands_parse():
    commands = typer.main.get_command(build_app()).commands
    for line in lines_of("dla"):
        for name, arguments in re.findall(r"(?:^|[|&] )dla (\S+)([^|&>]*)", line):
            commands[name].make_context(name, shlex.split(arguments))


@pytest.mark.slow
def test_the_dla_commands_run_as_written():
    """But for their budgets: `synth` and `augment` make 8 pages, and `train` sees 16."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-c", main_job()], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "mAP50" in result.stdout
