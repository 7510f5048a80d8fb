"""Time every command, through the command line and the Python API, beside its fastest peer or its floor.

    python benchmarks/speed                  the table of all commands
    python benchmarks/speed predict eval     only their rows
    python benchmarks/speed scale            100,000 synthetic pages against their limits; needs about 25 GB of disk
    python benchmarks/speed cluster          what a page costs on a Dask cluster on this machine

The clock is the wall's, so leave the machine idle. With `-j 1` it is processor time.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import blocks
import cluster
import models
import new_pages
import real_pages
import scale
import upkeep
from harness import COLUMNS, METHOD, heading, rows
from inputs import Inputs

from dla_cli.parallel import cores

_CASES = {
    "ingest": real_pages.ingest, "split": real_pages.split, "synth": new_pages.synth, "augment": new_pages.augment,
    "xycut": blocks.xycut, "train": models.train, "predict": models.predict, "eval": blocks.evaluate,
    "order": blocks.order, "export": real_pages.export, "export-mineru": models.export_mineru,
    "suggest": models.suggest, "status": upkeep.status, "report": upkeep.report, "remove": upkeep.remove,
}  # fmt: skip
_TABLES = {"scale": scale.table, "cluster": cluster.table}


def _arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser("speed", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", metavar="COMMAND", help="by default all commands")
    add("--quick", action="store_true", help="tiny inputs, which show that it runs and measure nothing")
    add("--work", type=path, default=str(Path(__file__).parents[2] / "build/speed"), help="where inputs are kept")
    add("--prepare", action="store_true", help="only build the inputs")
    add("--workspace", type=path, help="take pages from its dataset `real`, which is only read")
    add("--pdf", type=path, help="take PDF pages from this file")
    add("--model", type=path, default=str(files("dla_cli.detect") / "starter.pt"), help="the detector's file")
    add("--device", default="cpu", help="where the detectors of both sides run, such as cuda:0")
    add("-j", "--jobs", type=int, default=cores(), help="cores, for both sides")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*_CASES, *_TABLES}:
        parser.error(f"there is no {', '.join(sorted(unknown))}: choose from {', '.join([*_CASES, *_TABLES])}")
    return arguments


def _print_lines(name: str, inputs: Inputs, scratch: Path, only_prepare: bool) -> None:
    if name in _TABLES:
        lines = () if only_prepare else _TABLES[name](inputs, scratch)
    else:
        cases = list(_CASES[name](inputs))
        lines = () if only_prepare else rows(cases, scratch, inputs.jobs, inputs.quick)
    for line in lines:
        print(line, flush=True)


def _succeeds(name: str, inputs: Inputs, only_prepare: bool) -> bool:
    """Each has a process of its own, so that what one loads or sets does not reach the next."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=inputs.folder) as scratch:
        arguments = name, inputs, Path(scratch), only_prepare
        process = multiprocessing.get_context("fork").Process(target=_print_lines, args=arguments)
        process.start()
        try:
            process.join()
        except KeyboardInterrupt:  # it has reached the process too, whose files can only be deleted once it has ended
            process.join()
            raise
    if only_prepare or not sys.stdout.isatty():
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return process.exitcode == 0


def main() -> None:
    given = _arguments()
    inputs = Inputs(given.work, given.jobs, given.quick, given.model, given.workspace, given.pdf, given.device)
    settings = given.work / "ultralytics-settings"
    settings.mkdir(parents=True, exist_ok=True)
    os.environ.pop("DLA_WORKSPACE", None)
    os.environ["YOLO_CONFIG_DIR"] = str(settings)
    names = given.names or list(_CASES)
    commands, failed = [name for name in names if name in _CASES], []
    if commands and not given.prepare:
        clock = "Processor time on one core" if given.jobs == 1 else f"Wall-clock time on {given.jobs} cores"
        print(f"{clock}. {METHOD}\n\n{heading(COLUMNS)}", flush=True)
    for name in (*commands, *(name for name in names if name in _TABLES)):
        if name in _TABLES:
            print(flush=True)
        if not _succeeds(name, inputs, given.prepare):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
