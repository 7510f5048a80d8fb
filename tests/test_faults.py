"""Interruptions, kills, full disks and rivals. `kills.py` is the kill test itself."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from builders import drawn_page
from damage import ROOT, add_model, files, ingested, label_pages
from label_files import put
from waiting import wait_for

from dla_cli.errors import DlaError
from dla_cli.versions import versions
from dla_cli.workspace import Workspace
from dla_cli.workspace.partials import KEPT_DAYS, Partial
from dla_cli.workspace.shelf import NewPage, Shelf

STEPS = {
    "bestfit": ("synth", "-n", 40, "--size", 96, "--name", "made"),
    "balance": ("synth", "--engine", "balance", "-n", 40, "--size", 96, "--name", "made"),
    "augment": ("augment", "--preset", "scan", "-n", 40, "--size", 160, "--name", "made"),
}
BESTFIT = (*STEPS["bestfit"], "-j", 1)
FULL = OSError(errno.ENOSPC, "No space left on device")


@contextmanager
def watching(fail_at=None, failure=KeyboardInterrupt):
    """The indices of the pages that are made, up to one that fails."""
    made, original = [], Shelf._put

    def put_or_fail(shelf, index, new):
        if index == fail_at:
            raise failure
        made.append(index)
        return original(shelf, index, new)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Shelf, "_put", put_or_fail)
        yield made


@pytest.fixture
def interrupted(dla):
    """The files of a workspace before a `synth` that stopped after 35 pages."""
    ingested(dla)
    before = files()
    with watching(35):
        assert "35 finished pages are kept" in dla(*BESTFIT, code=130).stderr
    return before


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_only_unfinished_and_torn_pages_are_made_again(dla, step):
    ingested(dla)
    dla(*step, "-j", 1, "-w", shutil.copytree(ROOT, "unbroken"))
    with watching(35):
        dla(*step, "-j", 1, code=130)
    (work,) = ROOT.glob(".staging/made.partial/*/")
    for torn in (min(work.glob("images/000003.*")), work / "notes/1"):
        torn.write_bytes(torn.read_bytes()[:-20])
    min(work.glob("images/000007.*")).unlink()
    with watching() as made:
        assert "Going on from" in dla(*step, "-j", 2).stderr
    assert sorted(made) == [3, 7, *range(34, 40)]
    assert files() == files("unbroken")


def test_status_offers_to_go_on_and_remove_drops_the_pages(dla, interrupted):
    state = json.loads(dla("status", "--verify", "--json").stdout)
    assert state["partials"] == [{"name": "made", "pages": 35}] and state["next"].endswith("--name made")
    assert "the unfinished dataset made" in dla("remove", "real", code=1).stderr
    dla("remove", "made")
    assert files() == interrupted


def test_pages_that_another_version_made_are_not_mixed_in(dla, interrupted, monkeypatch):
    monkeypatch.setitem(versions(), "dla", "0.1.0+another commit")
    with watching() as made:
        assert "Dropping the 35 pages" in dla(*BESTFIT).stderr
    assert made == list(range(40))


def test_other_settings_start_afresh(dla, interrupted):
    with watching() as made:
        assert "Dropping the 35 pages" in dla(*BESTFIT, "--seed", 1).stderr
    assert made == list(range(40)) and not list(ROOT.glob(".staging/*"))


def test_kept_pages_outlast_other_commits_but_not_a_week(dla, interrupted):
    dla("order", "--on", "real", "--name", "ordered")
    assert Partial(ROOT, "made").pages() == 35
    os.utime(min(ROOT.glob(".staging/*/*/images")), (0, time.time() - KEPT_DAYS * 86400 - 9))
    dla("remove", "ordered")
    assert files() == interrupted


def test_kept_pages_go_once_their_source_has_changed(dla, interrupted):
    dla("split", "--reassign", "--seed", 1)
    assert not list(ROOT.glob(".staging/*"))


def test_a_full_disk_is_named_and_loses_no_page(dla):
    ingested(dla)
    before = files()
    with watching(0, FULL):
        assert "dla-work: the disk is full" in dla(*BESTFIT, code=1).stderr
    assert files() == before
    with watching(35, FULL):
        dla(*BESTFIT, code=1)
    with watching() as made:
        dla(*BESTFIT)
    assert made == list(range(35, 40))


def test_a_derived_dataset_can_be_removed_from_a_full_disk(dla, monkeypatch):
    ingested(dla)
    before = files()
    dla(*BESTFIT)
    sheet, whole = min(ROOT.glob("datasets/made/*/sheet.jpg")), files()

    def flush_if_there_is_room(descriptor):
        if sheet.exists():
            raise OSError(*FULL.args)

    monkeypatch.setattr(os, "fsync", flush_if_there_is_room)
    assert "the disk is full" in dla("remove", "real", "--force", code=1).stderr and files() == whole
    dla("remove", "made")
    assert files() == before


def test_a_dead_worker_is_named_and_loses_no_page(dla, dla_process):
    ingested(dla)
    before = Workspace().manifest
    process = dla_process("augment", "--preset", "scan", "-n", 9999, "--size", 160, "-j", 2)
    wait_for(lambda: Partial(ROOT, "scan").pages() > 3)
    max(psutil.Process(process.pid).children(), key=lambda child: child.cpu_times().user).kill()
    message = process.communicate()[1]
    assert process.returncode == 1 and "worker" in message and "finished pages are kept" in message
    assert Workspace().manifest == before and "scan" in Workspace().partials()


def test_a_lost_manifest_does_not_cost_the_datasets(dla):
    opened = ingested(dla)
    (ROOT / "manifest.yaml").unlink()
    before = files()
    for line in (("status", "--verify"), ("ingest", "labels", "--name", "other")):
        assert "manifest.yaml: it is missing" in dla(*line, code=1).stderr
    with pytest.raises(DlaError, match="it is missing"), opened.edit():
        pass
    assert files() == before


@pytest.mark.parametrize("name", ["real", "other"])
def test_a_manifest_from_an_older_backup_does_not_cost_the_newer_pages(dla, name):
    ingested(dla)
    backup = (ROOT / "manifest.yaml").read_bytes()
    label_pages("more", [7])
    dla("ingest", "more", "--name", name, "-j", 1)
    newest = ROOT / Workspace().dataset(name).pages
    (ROOT / "manifest.yaml").write_bytes(backup)
    before = files()
    for line in (("ingest", "labels", "--name", "third"), ("remove", "real")):
        assert f"{newest}: the manifest does not name" in dla(*line, code=1).stderr
    with pytest.raises(DlaError, match="older than the datasets"), Workspace().edit():
        pass
    assert files() == before
    newest.rename("moved.jsonl")
    dla("remove", "real")


def test_a_sweep_spares_the_users_copies_and_other_trainers_runs(dla):
    dataset = ingested(dla).dataset("real")
    add_model("detect")
    own = [dataset.pages.replace(".jsonl", " copy.jsonl"), f"{dataset.folders[0]}.bak/0.png", "runs/detect/a/best.pt"]
    own = [put(ROOT / path, "mine") for path in own]
    dla("remove", "detect")
    assert all(path.exists() for path in own)


def test_a_sweep_knows_a_name_whose_accents_the_file_system_took_apart(dla):
    label_pages("labels", [0])
    dla("ingest", "labels", "--name", "donn\xe9es", "-j", 1)
    (ROOT / "datasets/donn\xe9es").rename(ROOT / "datasets/donne\u0301es")
    before = files()
    Workspace().tidy()
    assert files() == before


def test_a_second_run_of_one_step_is_turned_away(dla, interrupted, monkeypatch):
    monkeypatch.setattr("dla_cli.workspace.partials._WAIT_SECONDS", 0)
    with Partial(ROOT, "made").owned(""):
        for line in (BESTFIT, ("remove", "made")):
            assert "another command is making dataset 'made'" in dla(*line, code=1).stderr
    assert Partial(ROOT, "made").pages() == 35


def test_a_task_may_run_twice_at_once():
    folders = [put(f"{name}/.keep", "").parent for name in ("images", "notes")]

    def make(index):
        return NewPage(drawn_page(index)[0], ".jpg", bytes([index]) * 99_999, index)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: Shelf(*folders, "there", False).fill(range(40), make), range(3))
    assert others == [first, first] and len(files("images")) == 41
    assert Shelf(*folders, "there", True).fill(range(40), pytest.fail) == first


def kill(*arguments):
    result = subprocess.run([sys.executable, Path(__file__).with_name("kills.py"), *arguments], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()[-3000:]
    assert result.stdout.startswith(f"{arguments[0]} kills survived".encode())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_few_kills():
    kill("13", "--quick")


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_200_kills():
    kill("200")
