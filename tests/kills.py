"""Kill commands while they write, and check what is left: `python tests/kills.py KILLS [--quick]`, in an empty folder.

Each command runs in a fork of this process, which has imported everything. An unbroken run counts its changes to the
file system. A victim dies at one of those, drawn at random, or within two milliseconds after it.
"""

import argparse
import importlib
import os
import random
import shutil
import signal
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}  # threads do not fork

import cv2
from damage import ROOT, add_model, files, label_pages
from label_files import put

from dla_cli.cli.main import build_app
from dla_cli.verify import verify
from dla_cli.workspace import Workspace

FIRST = "ingest labels -j 1"
QUICK = [
    FIRST,
    "ingest more -j 2",
    "split --reassign --seed 3",
    "synth -n 40 --size 128 --seed 1 --force -j 2",
    "synth --engine balance -n 12 --size 128 --name even -j 1",
    "augment -n 8 --size 160 -j 2",
    "augment --preset separators -j 1",
    "xycut more --name cut -j 1",
    "order --on real:train --name ordered",
    "export real --to yolo -o out",
    "remove synth --force",
    "remove real --force",
    "remove tiny",
]
HEAVY = [
    "eval -j 1",
    "predict --on real:test --name found -j 1",
    "report -o out/report.html",
    "export-mineru -o out",
    "train --init tiny --pretrain none --val none --pages 4 --batch 2 --name new -j 1",
    "train --task shape --model test_convnext --init random --imgsz 64 --val none --pages 4 --name new -j 1",
]
HEAVY_MODULES = ["dla_cli.detect.planning", "dla_cli.detect.detector", "dla_cli.shape.classifier", "torch._dynamo"]
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.truncate"}


def run_here(line):
    words = line.split()
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            build_app(words[:1])([*words, "--quiet"])
    except SystemExit as end:
        return end.code


def run_forked(line, die_at=None, delay=0.0):
    """The exit code, negative for a signal, and the number of changes that were made below this folder."""
    count, (reader, writer) = 0, os.pipe()

    def watch(event, arguments):
        nonlocal count
        writes = event == "open" and isinstance(arguments[0], str | Path) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in CHANGES) and Path.cwd() in Path(os.fsdecode(arguments[0])).absolute().parents:
            count += 1
            if count == die_at and delay:
                signal.setitimer(signal.ITIMER_REAL, delay)  # unhandled, so as sudden as SIGKILL, also inside a write
            elif count == die_at:
                os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        code = 70
        try:
            sys.addaudithook(watch)
            code = run_here(line)
            os.write(writer, str(count).encode())
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(writer)
    with os.fdopen(reader) as pipe:
        return code, int(pipe.read() or 0) if code >= 0 else None


def prepare(lines):
    """The workspace that every command starts from. Light commands run here once, so that forks find them warm."""
    cv2.setNumThreads(0)
    label_pages("labels", range(8))
    label_pages("more", range(8, 11))
    put(
        "shapes.csv", "image,shape\n" + "".join(f"labels/{c}book.png,{'OY'[i % 2]}\n" for i, c in enumerate("abcdefgh"))
    )
    for line in (FIRST, "ingest shapes.csv -j 1", "split", "synth -n 6 --size 128 -j 1"):
        assert run_here(line) == 0, line
    add_model(data=["real:train", "synth:train"])
    shutil.copytree(ROOT, "start")
    for line in QUICK:
        reset(line)
        assert run_here(line.replace("-j 2", "-j 1")) == 0, line
    if set(lines) - set(QUICK):
        for module in HEAVY_MODULES:
            importlib.import_module(module)
        reset(HEAVY[0])
        assert run_forked(HEAVY[0])[0] == 0
        shutil.copytree(ROOT, "start", dirs_exist_ok=True)  # with an evaluation, for `remove` and `report`
        assert run_forked("eval --no-refine -j 1")[0] == 0


def reset(line):
    for folder in (ROOT, "out"):
        shutil.rmtree(folder, ignore_errors=True)
    if line != FIRST:
        shutil.copytree("start", ROOT)


def manifest():
    return Workspace(create=True).manifest


def check_whole():
    problems = verify(Workspace(create=True)).problems
    assert not problems, problems


def finish_training(line):
    workspace = Workspace()
    if "new" not in workspace.manifest.models:
        assert run_forked(f"{line} --resume" if workspace.unfinished_runs() else line)[0] == 0
    Workspace().tidy()
    assert "new" in manifest().models and not any(name.startswith(("runs", ".", "models/.")) for name in files())


def kill_once(line, unbroken, luck):
    """False if the command ended before its death."""
    changes, after, expected = unbroken
    reset(line)
    before = manifest()
    # Half of the deaths come among the last changes, which are the commit and the cleaning up.
    die_at = luck.randint(luck.choice([1, max(1, changes - 25)]), changes)
    if run_forked(line, die_at, luck.choice([0, luck.uniform(1e-5, 2e-3)]))[0] >= 0:
        return False
    check_whole()
    if line.startswith("train"):
        finish_training(line)
    else:
        was_done = manifest() == after
        assert was_done or manifest() == before
        assert run_forked(line)[0] == (1 if was_done and line.startswith("remove") else 0)
        if was_done and line.startswith("split"):  # it now has nothing to write, so the next command cleans up
            Workspace().tidy()
        assert (files(), files("out")) == expected, set(files().items()) ^ set(expected[0].items())
    check_whole()
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int)
    parser.add_argument("--quick", action="store_true", help="leave out the commands that load a network")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lines, luck = QUICK if options.quick else QUICK + HEAVY, random.Random(options.seed)
    prepare(lines)
    unbroken, killed = {}, Counter()
    while killed.total() < options.kills:
        line = lines[killed.total() % len(lines)]
        print(f"{killed.total() + 1}: dla {line}", file=sys.stderr, flush=True)
        if line not in unbroken:
            reset(line)
            code, changes = run_forked(line)
            assert code == 0 and changes
            unbroken[line] = changes, manifest(), (files(), files("out"))
        killed[line.split()[0]] += kill_once(line, unbroken[line], luck)
    print(f"{killed.total()} kills survived: {dict(killed)}")


if __name__ == "__main__":
    main()
