"""Labels, predictions and a large workspace, drawn at random where making real ones would take hours."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.stored import record
from dla_cli.images import read_image
from dla_cli.page import Block, Page
from dla_cli.workspace import DatasetDraft, Model, Recipe, Selection, Workspace

_CLASSES = ["text", "title", "table", "picture", "caption"]
_BLOCKS, _PAGES_A_DATASET, _MODELS_A_DATASET, _SCORED_SETS = 20, 500, 2, 2


def scattered(random: np.random.Generator, blocks: int, size: tuple[int, int] = (1240, 1754)) -> Page:
    """A labelled page whose blocks lie anywhere, and may overlap."""
    corners = random.integers(0, np.subtract(size, (400, 200)), (blocks, 2))
    boxes = np.hstack([corners, corners + random.integers(40, (400, 200), (blocks, 2))]).tolist()
    made = [Block(label=_CLASSES[index % len(_CLASSES)], bbox=box) for index, box in enumerate(boxes)]
    return Page(width=size[0], height=size[1], labels="given", blocks=made)


def predicted(page: Page, random: np.random.Generator, copies: int = 1) -> Page:
    """The page with each block found `copies` times, a little off."""
    true = page.blocks * copies
    boxes = np.array([block.box for block in true]) + random.uniform(-12, 12, (len(true), 4))
    found = zip(true, boxes.tolist(), random.random(len(true)).tolist(), strict=True)
    return page.but(blocks=[Block(label=block.label, bbox=box, score=score) for block, box, score in found])


def as_coco(pages: list[Page]) -> dict[str, Any]:
    """A COCO data set. Of predictions, its annotations are a file of results."""
    names = sorted({block.label for page in pages for block in page.blocks})
    images, annotations = [], []
    for index, page in enumerate(pages):
        images.append({"id": index, "file_name": page.image, "width": page.width, "height": page.height})
        for block in page.blocks:
            left, top, right, bottom = block.box
            annotations.append(
                {"id": len(annotations) + 1, "image_id": index, "category_id": names.index(block.label) + 1}
                | {"bbox": [left, top, right - left, bottom - top], "area": 1, "iscrowd": 0}
                | ({} if block.score is None else {"score": block.score})
            )
    categories = [{"id": index, "name": name} for index, name in enumerate(names, 1)]
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}


def write_archive(folder: Path, pages: int, scans: list[Path]) -> None:
    """A workspace with a dataset and two models for every 500 pages, each model scored on two test sets.

    The images of a dataset are links to one scan, which no command can tell.
    """
    workspace, datasets = Workspace(folder, create=True), max(_SCORED_SETS, pages // _PAGES_A_DATASET)
    for number in range(datasets):
        _add_dataset(workspace, number, pages // datasets, scans[number % len(scans)])
    _add_models(workspace, _MODELS_A_DATASET * datasets)
    for number in range(_SCORED_SETS):
        _add_scores(workspace, Selection(f"set-{number}", "test"))


def _add_dataset(workspace: Workspace, number: int, pages: int, scan: Path) -> None:
    random, size = np.random.default_rng(number), read_image(scan).shape[1::-1]
    with DatasetDraft.open(workspace, f"set-{number}", Recipe(step="ingest", command="dla ingest")) as draft:
        first = shutil.copy(scan, draft.images / f"0{scan.suffix}")
        for index in range(pages):
            name, page = f"{index}{scan.suffix}", scattered(random, _BLOCKS, size)
            if index:
                (draft.images / name).hardlink_to(first)
            blocks = [_turned(block) for block in page.blocks] if number % 2 else page.blocks
            page = page.but(id=f"p{index}", document=f"d{index // 50}", image=draft.stored(name), blocks=blocks)
            draft.add(page.but(split="train" if index % 5 else "test"))
        draft.commit()


def _turned(block: Block) -> Block:
    left, top, right, bottom = block.box
    corners = [(left + 9, top), (right, top + 9), (right - 9, bottom), (left, bottom - 9)]
    return Block(label=block.label, polygon=corners)


def _add_models(workspace: Workspace, count: int) -> None:
    curve = [[100 * step, 1 + 9 / step] for step in range(1, 51)]
    summary = {
        "stages": [{"name": name, "loss_by_pages_seen": curve} for name in ("pre-training", "fine-tuning")],
        "validation": {"map50_95_by_pages_seen": [[3000, 0.6], [4000, 0.7], [5000, 0.72]]},
    }
    recipe = Recipe(step="train", command="dla train", inputs=workspace.inputs([Selection("set-0", "train")]))
    model = Model(recipe=recipe, task="aabb", classes=_CLASSES, file="models/none.pt", hash="", summary=summary)
    with workspace.edit() as manifest:
        manifest.models |= {f"model-{index}": model for index in range(count)}


def _add_scores(workspace: Workspace, on: Selection) -> None:
    random, truth = np.random.default_rng(0), [workspace.for_caller(page) for page in workspace.pages(on)]
    results = [
        Result.of_blocks(name, [(page, predicted(page, random)) for page in truth], seen_pages=0)
        for name in workspace.manifest.models
    ]
    parameters = {"geometry": "box", "map": {}, "min_score": 0.25, "refine": True, "pages": len(truth)}
    recipe = Recipe(step="eval", command="dla eval", parameters=parameters, inputs=workspace.inputs([on]))
    record(workspace, Comparison(str(on), "box", 0.25, results), [recipe] * len(results))
