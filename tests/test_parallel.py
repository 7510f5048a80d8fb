"""The one parallel map, on this machine."""

import os
import signal
import subprocess
import sys
import threading
import time
from itertools import count, islice
from pathlib import Path

import pytest
from waiting import has_ended, wait_for

from dla_cli.errors import DlaError
from dla_cli.parallel import map_in_rounds, parallel_map

EITHER = pytest.mark.parametrize("threads", [True, False])

BUSY = """
import os, time
from pathlib import Path
from dla_cli.parallel import parallel_map

def work(_):
    Path(f"{os.getpid()}.pid").touch()
    time.sleep(60)

try:
    list(parallel_map(work, range(9), 2))
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@EITHER
def test_order_is_kept_and_items_are_read_only_a_few_ahead(threads):
    def slower_at_first(number):
        time.sleep(0.02 * (number < 1))
        return -number

    items = count()
    results = parallel_map(slower_at_first, items, 2, threads=threads)
    assert list(islice(results, 20)) == list(range(0, -20, -1))
    time.sleep(0.05)
    assert next(items) <= 20 + 8
    results.close()


def test_no_barrier_holds_a_worker_back():
    started = [threading.Event() for _ in range(41)]
    started[-1].set()

    def meet_the_next(number):
        started[number].set()
        return started[number + 1].wait(5)

    assert all(parallel_map(meet_the_next, range(40), 2, threads=True))


def test_a_map_in_rounds_rests_while_the_caller_works():
    done = []
    results = map_in_rounds(done.append, count(), 2)
    for _ in range(16):
        next(results)
        assert len(done) == 16


@EITHER
def test_an_error_arrives_as_itself_after_the_results_before_it(threads):
    def refuse_three(number):
        if number == 3:
            raise DlaError("it is three", "Count on.", "file")
        return number

    results = parallel_map(refuse_three, range(9), 2, threads=threads)
    assert list(islice(results, 3)) == [0, 1, 2]
    with pytest.raises(DlaError, match="file: it is three"):
        next(results)


def test_worker_processes_follow_the_callers_folder(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("note").write_text(name)
        assert list(parallel_map(Path.read_text, [Path("note")] * 4, jobs=2)) == [name] * 4


def test_what_a_worker_prints_does_not_spoil_its_results():
    assert list(parallel_map(lambda text: os.write(1, text), [b"noise"] * 4, 2)) == [5] * 4


def test_a_dead_worker_process_is_an_error_and_the_next_map_works():
    with pytest.raises(DlaError, match=r"a worker process died \(signal 9\).*--jobs"):
        list(parallel_map(lambda number: number == 5 and os.kill(os.getpid(), signal.SIGKILL), range(9), 2))
    assert list(parallel_map(abs, [-1, -2], 2)) == [1, 2]


@pytest.mark.parametrize(("send", "number", "code"), [(os.kill, signal.SIGKILL, -9), (os.killpg, signal.SIGINT, 130)])
def test_busy_workers_end_quietly_with_their_parent(send, number, code):
    with subprocess.Popen([sys.executable, "-c", BUSY], stderr=subprocess.PIPE, start_new_session=True) as parent:
        wait_for(lambda: len(list(Path().glob("*.pid"))) == 2)
        send(parent.pid, number)
        assert parent.communicate(timeout=20)[1] == b"" and parent.returncode == code
    wait_for(lambda: all(has_ended(int(file.stem)) for file in Path().glob("*.pid")))
