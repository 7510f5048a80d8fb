"""What a terminal shows and a pipe does not."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from builders import drawn_page

from dla_cli.images import encode

pty = pytest.importorskip("pty")


@pytest.fixture
def on_terminal(dla_process):
    """What a command writes to `stream` when that is a terminal."""

    def run(stream, *arguments):
        screen, terminal = pty.openpty()
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: terminal}
        shown = b""
        with dla_process(*arguments, env={"TERM": "xterm"}, **streams) as process, os.fdopen(screen, "rb", 0) as file:
            os.close(terminal)
            with suppress(OSError):  # Linux's way to say that the command has ended
                while chunk := file.read(4096):
                    shown += chunk
        assert process.returncode == 0
        return shown.decode()

    return run


def test_the_bar_of_a_page_stream_knows_its_end(on_terminal):
    Path("page.png").write_bytes(encode(drawn_page(0)[1], ".png"))
    assert "100%" in on_terminal("stderr", "xycut", "page.png", "page.png")
    assert on_terminal("stderr", "xycut", "page.png", "--quiet") == ""


def test_text_does_not_run_on_from_another_commands_bar(on_terminal, dla):
    Path("page.json").write_text(json.dumps({"blocks": [{"bbox": [0, 0, 9, 9], "text": "Words"}]}))
    assert on_terminal("stdout", "order", "page.json", "--format", "text") == "\r\x1b[KWords\r\n"
    assert dla("order", "page.json", "--format", "text").stdout == "Words\n"
