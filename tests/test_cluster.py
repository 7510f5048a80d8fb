"""`--cluster`, with a real scheduler and two workers of two threads each, all on the loopback."""

import json
import os
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

import pymupdf
import pytest
from builders import drawn_page, small_workspace
from loopback import HOST, Loopback, end, watched
from waiting import wait_for

from dla_cli.augment.step import augment
from dla_cli.errors import DlaError
from dla_cli.images import encode
from dla_cli.parallel import cluster, on_cluster, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.synth.step import synthesise
from dla_cli.versions import versions
from dla_cli.workspace import Workspace

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def _loopback(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture
def dask(_loopback):
    _loopback.keep_workers(2)
    return _loopback


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(cluster, "RETURN_SECONDS", 0.5)


def files_in(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".lock")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_scans(pdf_pages=3):
    """Images, a PDF and a file that is neither, in the folder `scans`."""
    Path("scans").mkdir()
    for index in range(3):
        Path(f"scans/{index}.png").write_bytes(encode(drawn_page(index)[1], ".png"))
    Path("scans/1-broken.png").write_bytes(Path("scans/0.png").read_bytes()[:200])
    with pymupdf.open() as document:
        for number in range(pdf_pages):
            document.new_page(width=200, height=200).insert_text((20, 50), f"The words of page {number}")
        document.save("scans/text.pdf")


@pytest.fixture
def sent_out(monkeypatch):
    """The results that came from the cluster, so that work which quietly stays here fails its test."""
    results, original = [], cluster.Cluster.map

    def recording(*arguments, **options):
        for result in original(*arguments, **options):
            results.append(result)
            yield result

    monkeypatch.setattr(cluster.Cluster, "map", recording)
    return results


@pytest.fixture
def both_ways(dla, dask, sent_out):
    """Run a command here and, from the same start, on the cluster, and compare all that it prints and writes."""

    def run(*arguments, code=0):
        if Path("dla-work").exists():
            shutil.copytree("dla-work", "start")
        here = dla(*arguments, "-j", 1, code=code)
        for old, new in (("dla-work", "here"), ("start", "dla-work")):
            if Path(old).exists():
                Path(old).rename(new)
        there = dla(*arguments, "--cluster", dask.address, code=code)
        assert sent_out and (there.stdout, there.stderr) == (here.stdout, here.stderr)
        assert files_in("dla-work") == files_in("here")
        return there

    return run


@pytest.mark.parametrize("step", [["synth", "--engine", "balance"], ["augment"]], ids=" ".join)
def test_derived_datasets_have_the_bytes_of_a_local_run(both_ways, step):
    small_workspace()
    both_ways(*step, "-n", 12, "--size", 256)


@pytest.mark.parametrize("pdf_pages", [3, pytest.param(200, marks=slow)])
@pytest.mark.parametrize("command", ["ingest", "xycut"])
def test_images_and_pdfs_give_the_output_of_a_local_run(both_ways, sent_out, command, pdf_pages):
    write_scans(pdf_pages)
    assert "scans/1-broken.png" in both_ways(command, "scans", code=3).stderr
    assert sum(len(result) if isinstance(result, list) else 1 for result in sent_out) == 4 + pdf_pages


@slow
def test_built_in_pages_are_those_of_a_local_run(both_ways):
    both_ways("ingest", "demo:pages:8")


@slow
@pytest.mark.parametrize("command", [["predict", "--model"], ["ingest", "--prelabel"]], ids=" ".join)
def test_a_detector_gives_the_output_of_a_local_run(both_ways, dla, command):
    from tiny_detector import tinted_page, tiny_detector

    write_scans()
    Path("scans/known.png").write_bytes(encode(tinted_page(0)[1], ".png"))
    Path("tiny.pt").write_bytes(tiny_detector().to_bytes())
    printed = both_ways(*command, "tiny.pt", "scans", code=3).stdout
    pages = printed if command[0] == "predict" else dla("export", "real").stdout
    assert any(json.loads(line)["blocks"] for line in pages.splitlines())


@slow
def test_a_shape_model_gives_the_output_of_a_local_run(both_ways):
    from tiny_classifier import tiny_classifier

    write_scans()
    Path("tiny.safetensors").write_bytes(tiny_classifier().to_bytes())
    assert "shape_scores" in both_ways("predict", "--model", "tiny.safetensors", "scans", code=3).stdout


class Killer(Reporter):
    """Kills a worker when the tenth page has arrived."""

    def __init__(self, dask):
        super().__init__()
        self.dask = dask

    @contextmanager
    def progress(self, title, total):
        yield lambda done: done == 10 and title != "Cutting blocks" and self.dask.keep_workers(1)


@pytest.mark.parametrize(
    ("step", "pages", "size"),
    [
        (synthesise, 600, 96),
        pytest.param(synthesise, 3000, 512, marks=slow),
        pytest.param(augment, 400, 256, marks=slow),
    ],
)
def test_a_worker_killed_midway_changes_no_byte(dask, sent_out, step, pages, size):
    step(small_workspace("here"), count=pages, size=size, jobs=1)
    small_workspace("there")
    with on_cluster(dask.address):
        step(Workspace("there"), count=pages, size=size, reporter=Killer(dask))
    assert sent_out and len(dask.workers) == 1
    assert files_in("here") == files_in("there")


def test_the_map_keeps_order_reads_a_bounded_way_ahead_and_sends_its_function_once(dask):
    class Heavy:
        def __reduce__(self):
            return (lambda: Path(f"{os.getpid()}-{time.monotonic_ns()}.opened").touch()), ()

    def work(number, heavy=Heavy()):  # noqa: B008
        time.sleep(0.002)
        return number, os.getpid()

    items = count()
    with on_cluster(dask.address):
        numbers, pids = zip(*islice(parallel_map(work, items), 400), strict=True)
        assert list(parallel_map(lambda _: os.getpid(), range(3), threads=True)) == [os.getpid()] * 3
    assert numbers == tuple(range(400)) and next(items) <= 400 + 16 * 32
    assert set(pids) == {worker.pid for worker in dask.workers} and len(list(Path().glob("*.opened"))) == 2


def test_work_that_needs_a_process_has_its_worker_to_itself(dask):
    def alone(_):
        mark = Path(str(os.getpid()))
        mark.touch(exist_ok=False)
        time.sleep(0.02)
        mark.unlink()

    with on_cluster(dask.address):
        assert len(list(parallel_map(alone, range(16)))) == 16


def test_commands_in_different_folders_do_not_see_each_others_files(dask):
    def read(_):
        time.sleep(0.01)
        return Path("note").read_text()

    maps = []
    with on_cluster(dask.address):
        for name in ("first", "second"):
            Path(name).mkdir()
            os.chdir(name)
            Path("note").write_text(name)
            maps.append(parallel_map(read, range(40), portable=True))
            next(maps[-1])
            os.chdir("..")
        assert set(zip(*maps, strict=True)) == {("first", "second")}


def test_a_tasks_own_error_arrives_as_itself(dask):
    with on_cluster(dask.address), pytest.raises(FileNotFoundError, match="absent"):
        list(parallel_map(Path.read_text, [Path("absent")]))


def test_the_client_is_silent_listens_nowhere_and_dials_only_the_given_address(dask, dla_process, tmp_path):
    write_scans()
    other = f"tcp://{HOST}:{dask.address.rpartition(':')[2]}"
    env = watched(tmp_path, tmp_path / "sockets") | {"DASK_SCHEDULER_ADDRESS": other}
    env |= {"DASK_DISTRIBUTED__CLIENT__DIRECT_TO_WORKERS": "True", "DASK_LOGGING__DISTRIBUTED": "debug"}
    local = dla_process("xycut", "scans/0.png", env=env).communicate()
    assert not Path("sockets").exists()
    assert dla_process("xycut", "scans/0.png", "--cluster", dask.address, env=env).communicate() == (local[0], "")
    assert set(Path("sockets").read_text().splitlines()) == {f"socket.connect {HOST} {other.rpartition(':')[2]}"}


@slow
def test_ctrl_c_is_clean_and_the_rerun_has_the_bytes_of_a_local_run(dask, dla, dla_process):
    options = ["synth", "-n", 2000, "--size", 256, "--quiet", "-w"]
    for name in ("here", "there"):
        small_workspace(name)
    process = dla_process(*options, "there", "--cluster", dask.address)
    wait_for(lambda: any(Path("there").rglob("*.jpg")))
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=20)[1] and process.returncode == 130
    dla(*options, "there", "--cluster", dask.address)
    dla(*options, "here", "-j", 1)
    assert files_in("here") == files_in("there")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_workers_cannot_see_is_an_error_and_not_a_bad_input(dask, dla):
    write_scans()
    Path("mine.png").symlink_to(f"/proc/self/task/{os.getpid()}/cwd/scans/0.png")  # opens in this process only
    dla("xycut", "mine.png")
    message = dla("xycut", "scans/0.png", "mine.png", "--cluster", dask.address, code=1).stderr
    assert f"mine.png: worker tcp://{HOST}" in message and "cannot see it" in message


@pytest.mark.parametrize("name", ["dla", "numpy"])
def test_other_versions_are_refused_at_once_and_in_workers_that_join_later(dask, monkeypatch, name):
    refused = pytest.raises(DlaError, match=rf"other versions .*\({name} \S+, not 0.0\)")
    with on_cluster(dask.address):
        monkeypatch.setitem(versions(), name, "0.0")
        with refused:
            list(parallel_map(abs, [1]))
    with refused, on_cluster(dask.address):
        pass


@pytest.mark.parametrize("address", ["", "8786", ":8786", "0.0.0.0:8786", "inproc://a:1", f"{HOST}:70000", HOST])
def test_what_is_no_address_is_wrong_usage(dla, monkeypatch, address):
    monkeypatch.setattr(cluster, "_event_loop", None)  # nothing can connect, whatever the check lets through
    assert "not the address" in dla("synth", "--cluster", address, code=2).stderr


@pytest.mark.parametrize("listens", [False, pytest.param(True, marks=slow)])
def test_nothing_at_the_address(dla, impatient, listens):
    with socket.socket() as port:
        port.bind((HOST, 0))
        if listens:
            port.listen()
        address, threads = f"{HOST}:{port.getsockname()[1]}", set(threading.enumerate())
        message = dla("xycut", "page.png", "--cluster", address, code=1).stderr
    assert message.startswith(f"Error: {address}: no Dask scheduler answers") and message.count("\n") == 1
    assert not [thread for thread in set(threading.enumerate()) - threads if thread.daemon]


def test_without_dask_the_extra_is_named(dla, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in dla("synth", "--cluster", f"{HOST}:1", code=1).stderr


@slow
def test_a_lost_scheduler_is_an_error(tmp_path):
    with Loopback(tmp_path) as dask:
        dask.keep_workers(1)
        with pytest.raises(DlaError, match="stopped answering"), on_cluster(dask.address):
            for _ in parallel_map(abs, count()):
                end(dask.scheduler)


def test_losing_all_workers_is_an_error_and_so_is_having_none(dask, dla, impatient):
    with pytest.raises(DlaError, match="lost all its workers"), on_cluster(dask.address):
        for _ in parallel_map(abs, count()):
            dask.keep_workers(0)
    assert "has no workers" in dla("xycut", "page.png", "--cluster", dask.address, code=1).stderr
