"""Cases of `xycut`, `order` and `eval`."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import floors
import numpy as np
import peers
from harness import Call, Case, Peer
from inputs import SEED, Inputs, labels_of, write_pages
from made_up import as_coco, predicted, scattered

from dla_cli.api import Comparison
from dla_cli.page import Page


def xycut(inputs: Inputs) -> Iterator[Case]:
    for pages in (1, inputs.many // 2):
        files = inputs.images(pages, ".png")
        floor = Peer("Decoding", partial(floors.decoding, files, inputs.jobs))
        title = f"{pages} PNG page{'s' * (pages > 1)}"
        yield Case(title, Call("xycut", files[0].parent), [floor], _all_ordered, pages)


def order(inputs: Inputs) -> Iterator[Case]:
    def case(title: str, pages: int, file: Path) -> Case:
        floor = Peer("Sorting by the top edge", partial(floors.sorting, file))
        return Case(title, Call("order", file), [floor], _all_ordered, pages)

    def write_crowd(folder: Path) -> None:
        write_pages([scattered(np.random.default_rng(SEED), blocks, (5000, 5000))], folder / "page.jsonl")

    yield case("1 page", 1, labels_of(inputs.ingested(inputs.coco(1))))
    yield case(f"{inputs.many} pages", inputs.many, labels_of(inputs.workspace(inputs.many)))
    blocks = inputs.size(5000, 500)
    yield case(f"1 page of {blocks:,} scattered blocks", 1, inputs.kept(f"crowd-{blocks}", write_crowd) / "page.jsonl")


def evaluate(inputs: Inputs) -> Iterator[Case]:
    many = inputs.size(500, 40)
    for pages, blocks, models in ((24, 7, 1), (many, 12, 1), (many, 12, 2), (1, inputs.size(1000, 100), 1)):
        folder = inputs.kept(f"scored-{pages}-{blocks}", partial(_write_scored, pages, blocks))
        call = Call("eval", pred=[folder / f"{n}.jsonl" for n in range(models)], truth=folder / "truth.jsonl")
        files = folder / "truth.json", [folder / f"{n}.json" for n in range(models)]
        names = ["faster-coco-eval", "pycocotools"] if (pages, models) == (many, 1) else ["faster-coco-eval"]
        others = [Peer(name, partial(peers.coco_scorer, name, *files)) for name in names]
        title = f"{pages} page{'s' * (pages > 1)} of {blocks:,} blocks"
        title += "; two models, and only `dla` gives intervals" * (models > 1)
        yield Case(title, call, others, _same_map, pages)


def _write_scored(pages: int, blocks: int, folder: Path) -> None:
    """Labels and two models' predictions, three for each block, as page JSON and as COCO."""
    random = np.random.default_rng(SEED)
    truth = [scattered(random, blocks).but(id=index) for index in range(pages)]
    write_pages(truth, folder / "truth.jsonl")
    (folder / "truth.json").write_text(json.dumps(as_coco(truth)))
    for model in range(2):
        found = [predicted(page, random, copies=3) for page in truth]
        write_pages(found, folder / f"{model}.jsonl")
        (folder / f"{model}.json").write_text(json.dumps(as_coco(found)["annotations"]))


def _all_ordered(ours: list[Page], pages: int) -> bool:
    return len(ours) == pages and {block.order is None for page in ours for block in page.blocks} == {False}


def _same_map(ours: Comparison, theirs: list[float]) -> bool:
    return np.allclose([result.scores.map50_95 for result in ours.results], theirs, rtol=0, atol=1e-6)
