"""Time and size of the report on a workspace of many pages, against reading those pages once.

    python benchmarks/report.py [PAGES]

The workspace is made up, and built cheaply: every page's image is a link to one of a few grainy scans and photos, which
the report cannot tell, and predictions are the labels moved a little. It has 10,000 pages unless told otherwise.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.stored import record
from dla_cli.images import encode
from dla_cli.page import Block, Page
from dla_cli.workspace import DatasetDraft, Model, Recipe, Selection, Workspace

CLASSES = [f"class-{index}" for index in range(11)]
WIDTH, HEIGHT, BLOCKS = 1654, 2339, 20  # A4 at 200 dpi
PAGES_A_DATASET, MODELS_A_DATASET, SCORED_SETS = 500, 2, 2


def write_images(folder: Path) -> list[Path]:
    random = np.random.default_rng(0)
    scan = np.full((HEIGHT, WIDTH), 235, np.uint8)
    for top in range(120, HEIGHT - 100, 36):
        line = "".join(random.choice(list("etaoin shrdlu "), 95))
        cv2.putText(scan, line, (100, top), cv2.FONT_HERSHEY_SIMPLEX, 1.0, 30, 2, cv2.LINE_AA)
    scan += random.integers(0, 16, scan.shape, dtype=np.uint8)
    photo = cv2.multiply(cv2.cvtColor(scan, cv2.COLOR_GRAY2BGR), (0.8, 0.9, 1.0, 0))
    for name, pixels in (("scan.png", scan), ("photo.jpg", photo)):
        (folder / name).write_bytes(encode(pixels, Path(name).suffix))
    return [folder / "scan.png", folder / "photo.jpg"]


def made_up_blocks(random: np.random.Generator, turned: bool) -> list[Block]:
    corners = random.integers(0, (WIDTH - 600, HEIGHT - 300), (BLOCKS, 2))
    boxes = np.hstack([corners, corners + random.integers(20, (600, 300), (BLOCKS, 2))]).tolist()
    return [
        Block(label=CLASSES[label], polygon=[(a + 9, b), (c, b + 9), (c - 9, d), (a, d - 9)])
        if turned
        else Block(label=CLASSES[label], bbox=(a, b, c, d))
        for label, (a, b, c, d) in zip(random.integers(0, len(CLASSES), BLOCKS), boxes, strict=True)
    ]


def add_dataset(workspace: Workspace, number: int, pages: int, image: Path) -> None:
    random = np.random.default_rng(number)
    with DatasetDraft.open(workspace, f"set-{number}", Recipe(step="ingest", command="dla ingest")) as draft:
        for index in range(pages):
            name = f"{index}{image.suffix}"
            (draft.images / name).hardlink_to(image)
            page = Page(id=f"p{index}", document=f"d{index // 50}", width=WIDTH, height=HEIGHT, blocks=[])
            split, blocks = "train" if index % 5 else "test", made_up_blocks(random, turned=bool(number % 2))
            draft.add(page.but(image=draft.stored(name), split=split, labels="given", blocks=blocks))
        draft.commit()


def add_models(workspace: Workspace, count: int) -> None:
    curve = [[100 * step, 1 + 9 / step] for step in range(1, 51)]
    summary = {
        "stages": [{"name": name, "loss_by_pages_seen": curve} for name in ("pre-training", "fine-tuning")],
        "validation": {"map50_95_by_pages_seen": [[3000, 0.6], [4000, 0.7], [5000, 0.72]]},
    }
    recipe = Recipe(step="train", command="dla train", inputs=workspace.inputs([Selection("set-0", "train")]))
    model = Model(recipe=recipe, task="aabb", classes=CLASSES, file="models/none.pt", hash="", summary=summary)
    with workspace.edit() as manifest:
        manifest.models |= {f"model-{index}": model for index in range(count)}


def predicted(page: Page, random: np.random.Generator) -> Page:
    boxes = np.array([block.box for block in page.blocks]) + np.tile(random.normal(0, 12, (BLOCKS, 2)), 2)
    found = zip(page.blocks, boxes.round(1).tolist(), random.random(BLOCKS).tolist(), strict=True)
    return page.but(blocks=[Block(label=block.label, bbox=box, score=score) for block, box, score in found])


def add_scores(workspace: Workspace, on: Selection) -> None:
    random, truth = np.random.default_rng(0), [workspace.for_caller(page) for page in workspace.pages(on)]
    results = [
        Result.of_blocks(name, [(page, predicted(page, random)) for page in truth], seen_pages=0)
        for name in workspace.manifest.models
    ]
    parameters = {"geometry": "box", "map": {}, "min_score": 0.25, "refine": True, "pages": len(truth)}
    recipe = Recipe(step="eval", command="dla eval", parameters=parameters, inputs=workspace.inputs([on]))
    record(workspace, Comparison(str(on), "box", 0.25, results), [recipe] * len(results))


def build(folder: Path, pages: int) -> Workspace:
    workspace, images = Workspace(folder / "work", create=True), write_images(folder)
    datasets = max(SCORED_SETS, pages // PAGES_A_DATASET)
    for number in range(datasets):
        add_dataset(workspace, number, pages // datasets, images[number % 2])
    add_models(workspace, MODELS_A_DATASET * datasets)
    for number in range(SCORED_SETS):
        add_scores(workspace, Selection(f"set-{number}", "test"))
    return workspace


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        workspace = build(Path(name), int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
        manifest, output = workspace.manifest, Path(name, "report.html")
        start = time.process_time()
        pages = sum(1 for dataset in manifest.datasets for _ in workspace.pages(Selection(dataset)))
        floor, start = time.process_time() - start, time.perf_counter()
        command = [sys.executable, "-m", "dla_cli", "report", "-w", str(workspace.root), "-o", str(output)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed")
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        counts = f"{len(manifest.datasets)} datasets, {len(manifest.models)} models"
        print(f"{pages} pages, {counts}, {len(manifest.evaluations)} evaluations")
        print(f"{'Report, wall (under 30)':<32}{wall:8.1f} s")
        print(f"{'Report, CPU':<32}{cpu:8.1f} s")
        print(f"{'Reading the labels alone, CPU':<32}{floor:8.1f} s")
        print(f"{'File (under 20)':<32}{output.stat().st_size / 1e6:8.1f} MB")


if __name__ == "__main__":
    main()
