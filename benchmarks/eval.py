"""CPU time of scoring detections, against pycocotools and faster-coco-eval on the same boxes in the same run.

Then that of comparing two models, against scoring each resample from scratch.

python benchmarks/eval.py
"""

import contextlib
import copy
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import faster_coco_eval
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from dla_cli.evaluate.differences import difference
from dla_cli.evaluate.results import Result
from dla_cli.metrics.bootstrap import RESAMPLES
from dla_cli.metrics.detection import score_detections
from dla_cli.page import Block, Page

CLASSES = 5
# Pages, and true blocks a page. Each block has three predictions.
CASES = {"validation": (24, 7), "large": (500, 12), "dense": (1, 1000)}
COMPARED_PAGES = (100, 1000, 10_000)
PEER_SCRIPT = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
scorer = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
scorer.params.maxDets, scorer.params.areaRng = [10**6], [[0, 1e10]]
scorer.evaluate()
scorer.accumulate()
"""

Pairs = list[tuple[Page, Page]]


def random_pairs(pages: int, blocks: int) -> Pairs:
    """True blocks on a grid, and predictions scattered around them."""
    random = np.random.default_rng(0)
    cells = np.array(divmod(np.arange(blocks), int(blocks**0.5))).T * 100.0
    pairs = []
    for index in range(pages):
        boxes, labels = (
            np.hstack([cells, cells + random.uniform(60, 95, cells.shape)]),
            random.integers(CLASSES, size=blocks),
        )
        true = [Block(label=str(label), bbox=box) for label, box in zip(labels, boxes.tolist(), strict=True)]
        predicted = [
            Block(label=block.label, bbox=(block.box + random.normal(0, 4, 4)).tolist(), score=random.random())
            for block in true * 3
        ]
        pairs.append((Page(id=index, blocks=true), Page(id=index, blocks=predicted)))
    return pairs


def as_coco(pages: list[Page]) -> dict[str, Any]:
    """A COCO data set."""
    annotations = []
    for page in pages:
        for block in page.blocks:
            left, top, right, bottom = block.box
            annotations.append(
                {"id": len(annotations) + 1, "image_id": page.id, "category_id": int(block.label or 0), "iscrowd": 0}
                | {"bbox": [left, top, right - left, bottom - top], "area": 1, "score": block.score}
            )
    images, categories = [{"id": page.id} for page in pages], [{"id": index} for index in range(CLASSES)]
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}


def peer_map(coco: Any, scorer_type: Any, datasets: list[dict[str, Any]]) -> float:
    """A peer's mAP50-95, with no cap and only the one area range that this needs."""
    with contextlib.redirect_stdout(io.StringIO()):
        indexed = [coco(), coco()]
        for index, dataset in zip(indexed, datasets, strict=True):
            index.dataset = dataset
            index.createIndex()
        scorer = scorer_type(*indexed, "bbox")
        scorer.params.maxDets, scorer.params.areaRng, scorer.params.areaRngLbl = [10**6], [[0, 1e10]], ["all"]
        scorer.evaluate()
        scorer.accumulate()
    return float(scorer.eval["precision"].mean())


def timed(function: Callable[[], float]) -> tuple[float, float]:
    """The least CPU milliseconds of three runs, and the result."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return 1000 * min(times), result


def process_time(*arguments: object) -> float:
    """CPU milliseconds of a Python process."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return 1000 * (usage.ru_utime + usage.ru_stime)


def command_times(pairs: Pairs, datasets: list[dict[str, Any]]) -> tuple[float, float]:
    """`dla eval` on page JSON, and a pycocotools script on COCO files."""
    with tempfile.TemporaryDirectory() as folder:
        truth, predicted, coco, results = (Path(folder, name) for name in ("t.jsonl", "p.jsonl", "t.json", "p.json"))
        for path, pages in zip((truth, predicted), zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(page.to_json() for page in pages))
        coco.write_text(json.dumps(datasets[0]))
        results.write_text(json.dumps(datasets[1]["annotations"]))
        ours = process_time("-m", "dla_cli", "eval", "--pred", predicted, "--truth", truth, "--json")
        return ours, process_time("-c", PEER_SCRIPT, coco, results)


def row(name: str, pairs: Pairs) -> str:
    """One case's line of the table."""
    datasets = [as_coco(list(pages)) for pages in zip(*pairs, strict=True)]
    ours, score = timed(lambda: score_detections(pairs).map50_95)
    outlines, _ = timed(lambda: score_detections(pairs, "polygon").map50_95)
    peers = [(COCO, COCOeval), (faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster)]
    results = [timed(partial(peer_map, *peer, copy.deepcopy(datasets))) for peer in peers]
    command, script = command_times(pairs, datasets)
    ratios = "".join(f"{cost / ours:>17.1f}x" for cost, _ in results)
    gap = max(abs(score - theirs) for _, theirs in results)
    return f"{name:12}{ours:8.1f}{ratios}{gap:12.0e}{outlines:12.1f}{command:12.0f}{script / command:19.1f}x"


def comparison_row(pages: int) -> str:
    """The time of the intervals, for pages of 12 true blocks. The models differ in the order of their scores."""
    pairs = random_pairs(pages, 12)
    reversed_pairs = [(true, page.but(blocks=[b.but(score=1 - b.score) for b in page.blocks])) for true, page in pairs]
    start = time.process_time()
    samples = [Result.of_blocks("", own).sample for own in (pairs, reversed_pairs)]
    scored = time.process_time()
    difference(*samples)
    scoring, comparing = scored - start, time.process_time() - scored
    return f"{pages:<12}{scoring:12.2f}{comparing:14.2f}{RESAMPLES * scoring / comparing:21.0f}x"


if __name__ == "__main__":
    print("A peer's column is its CPU time over that of dla.")
    peers = f"{'pycocotools':>18}{'faster-coco-eval':>18}"
    print(
        f"{'case':12}{'API ms':>8}{peers}{'mAP differs':>12}{'polygon ms':>12}{'CLI ms':>12}{'pycocotools script':>20}"
    )
    for name, size in CASES.items():
        print(row(name, random_pairs(*size)), flush=True)
    print(f"\n{'pages':12}{'scoring s':>12}{'intervals s':>14}{'scoring each resample':>22}")
    for count in COMPARED_PAGES:
        print(comparison_row(count), flush=True)
