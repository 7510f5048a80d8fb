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
from readme import readme_commands

from dla_cli.cli.main import build_app
from dla_cli.typeset.documents import Document

# Of two equal options the last counts. `--init random` keeps the test from downloading weights.
CUT_DOWN = """
dla() {
    case $1 in
        synth | augment) command dla "$@" -n 16 ;;
        train) command dla "$@" --minutes 0.25 --init random ;;
        *) command dla "$@" ;;
    esac
}
"""


def lines_of(program):
    lines = [line for line in readme_commands() if line.startswith(f"{program} ")]
    assert lines, f"the README shows no `{program}` command"
    return lines


def test_every_command_is_of_a_kind_that_a_test_runs():
    """`pip` is run by test_install.py, and `make demo` by test_program.py."""
    assert {line.split()[0] for line in readme_commands()} <= {"dla", "make", "pip"}


def test_the_make_targets_exist():
    for line in lines_of("make"):
        assert subprocess.run([*shlex.split(line), "--dry-run"], cwd=ROOT, capture_output=True).returncode == 0, line


def test_the_dla_commands_parse():
    commands = typer.main.get_command(build_app()).commands
    for line in lines_of("dla"):
        for name, arguments in re.findall(r"(?:^|[|&] )dla (\S+)([^|&>]*)", line):
            commands[name].make_context(name, shlex.split(arguments))


@pytest.mark.slow
def test_the_dla_commands_run_as_written(dla):
    dla("ingest", "demo:pages:30", "-w", "source")
    dla("export", "real", "--to", "coco", "-o", "labels", "-w", "source")
    Path("report.pdf").write_bytes(Document(index=99).pdf(pages=2)[0])
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in lines_of("dla"):
        result = subprocess.run(["bash", "-eo", "pipefail", "-c", CUT_DOWN + line], env=env, capture_output=True)
        assert result.returncode == 0, f"{line}\n{result.stderr.decode()}"
