"""What is asked on a terminal, and never off one."""

import os
import subprocess
from contextlib import suppress

import pytest
from damage import ROOT, files, ingested, label_pages
from label_files import labelme, put

from dla_cli.workspace import Workspace

pty = pytest.importorskip("pty")

DESTRUCTIVE = {
    "remove": (("remove", "ordered"), "--yes", "This removes dataset ordered."),
    "reassign": (("split", "--reassign", "--seed", 1), "-y", "6 pages of real lose their split. That can make scan"),
    "replace": (("ingest", "other.json", "--replace"), "--yes", "corrections included"),
    "force": (("augment", "--preset", "scan", "-n", 1, "--size", 192), "--force", "would make ordered stale"),
}


@pytest.fixture
def at_stake(dla):
    ingested(dla)
    dla("augment", "--preset", "scan", "-n", 1, "--size", 160)
    dla("order", "--on", "scan", "--name", "ordered")
    put("other.json", labelme("labels/abook.png", [("table", (5, 5, 99, 99))], (240, 320)))
    return files()


@pytest.fixture
def typing(dla_process):
    """Run the program on a terminal on which `keys` are typed; its exit code and the screen."""

    def run(keys, *arguments):
        screen, terminal = pty.openpty()
        streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), terminal), b""
        with dla_process(*arguments, env={"TERM": "dumb"}, **streams) as process, os.fdopen(screen, "r+b", 0) as file:
            os.close(terminal)
            file.write(keys.encode())
            with suppress(OSError):  # Linux's way to say that the command has ended
                while chunk := file.read(4096):
                    shown += chunk
        return process.returncode, shown.decode()

    return run


@pytest.mark.parametrize("consent", ["answer", "flag"])
@pytest.mark.parametrize(("line", "flag", "warning"), DESTRUCTIVE.values(), ids=DESTRUCTIVE)
def test_work_is_destroyed_only_with_consent(dla, at_stake, monkeypatch, line, flag, warning, consent):
    monkeypatch.setattr("dla_cli.cli.questions.can_ask", lambda: True)
    for answer in ("n\n", "\n", ""):
        refused = dla(*line, stdin=answer, code=1)
        assert warning in refused.stderr and "[y/N]" in refused.stderr and files() == at_stake
    done = dla(*line, stdin="Y\n") if consent == "answer" else dla(*line, flag, stdin="n\n")
    assert ("[y/N]" in done.stderr) == (consent == "answer") and files() != at_stake


@pytest.mark.parametrize("case", DESTRUCTIVE)
def test_off_a_terminal_nothing_is_asked(dla, at_stake, case):
    result = dla(*DESTRUCTIVE[case][0], stdin="y\n" if case == "force" else "n\n", code=int(case == "force"))
    assert "[y/N]" not in result.stderr and (files() == at_stake) == (case == "force")


def test_nothing_is_asked_where_nothing_can_be_lost(dla, monkeypatch):
    monkeypatch.setattr("dla_cli.cli.questions.can_ask", lambda: True)
    label_pages("labels", range(4))
    assert "[y/N]" not in dla("ingest", "labels", "--replace").stderr + dla("split", "--reassign").stderr


def test_a_bare_dla_leads_from_nothing_to_the_next_step(typing):
    label_pages("my labels", range(4))
    code, screen = typing("\n")
    assert code == 0 and "no workspace" in screen and not ROOT.exists()
    assert typing("my labels\n")[0] == 0
    code, screen = typing("\n")
    assert code == 0 and "Next: dla split" in screen and "train" not in Workspace().dataset("real").splits
    assert typing("y\n")[0] == 0 and "train" in Workspace().dataset("real").splits
    code, screen = typing("\x04", "remove", "real")
    assert code == 1 and "nothing was changed" in screen and Workspace().manifest.datasets


def test_a_bare_dla_in_a_pipe_prints_help(dla_process):
    assert "Usage: dla" in "".join(dla_process(stdin=subprocess.DEVNULL).communicate())
