"""Cases of `status`, `report` and `remove`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import floors
from harness import Call, Case, Peer
from inputs import BEST_FIT, SAMPLES, Inputs, images_of, labels_of

from dla_cli import api
from dla_cli.workspace import Workspace

_MOST_REPORT_BYTES = 20e6


def status(inputs: Inputs) -> Iterator[Case]:
    for title, workspace in _workspaces(inputs):
        floor = Peer("Parsing the manifest", partial(floors.parsing, workspace / "manifest.yaml"))
        yield Case(title, Call("status", workspace=workspace), [floor], lambda ours, n: len(ours["datasets"]) == n)


def report(inputs: Inputs) -> Iterator[Case]:
    for title, workspace in _workspaces(inputs):
        counted = inputs.kept(f"report-{workspace.name}", partial(_count_pictures, workspace)) / "pictures"
        datasets = list(Workspace(workspace).manifest.datasets)
        images = chain.from_iterable(zip(*(images_of(workspace, name) for name in datasets), strict=True))
        shown = list(islice(images, int(counted.read_text())))
        work = partial(floors.surveying, [labels_of(workspace, name) for name in datasets], shown, inputs.jobs)
        floor = Peer(f"Reading the labels, and decoding the {len(shown)} pages shown", work)
        yield Case(title, Call("report", workspace=workspace), [floor], _whole_and_small)


def remove(inputs: Inputs) -> Iterator[Case]:
    floor = Peer("Deleting the folder", partial(floors.deleting, Path("dla-work/datasets/synth")))
    for pages in (SAMPLES, inputs.size(2000, 40)):
        workspace, call = inputs.synthesised(pages, **BEST_FIT), Call("remove", "synth")
        yield Case(f"{pages:,} pages", call, [floor], lambda ours, _: ours.kind == "dataset", pages, workspace)


def _workspaces(inputs: Inputs) -> Iterator[tuple[str, Path]]:
    yield "10 pages", inputs.workspace(10)
    archive = inputs.archive(pages := inputs.size(10_000, 100))
    manifest = Workspace(archive).manifest
    counts = (f"{len(getattr(manifest, kind))} {kind}" for kind in ("datasets", "models", "evaluations"))
    yield ", ".join([f"{pages:,} pages", *counts]), archive


def _count_pictures(workspace: Path, folder: Path) -> None:
    summary = api.report(workspace=workspace, output=folder / "report.html")
    (folder / "pictures").write_text(str(summary["images"]))


def _whole_and_small(summary: dict, pages: int) -> bool:
    return summary["pages"] == pages and summary["bytes"] < _MOST_REPORT_BYTES
