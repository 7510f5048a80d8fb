"""What the MinerU exports lose against `dla predict`, in accuracy and in CPU time.

    python benchmarks/mineru.py WORKSPACE [--model NAME] [--on real:test] [--order FOLDER]

The exports are fed as MinerU feeds them, and measured before MinerU drops nested boxes. With no workspace, only the
graph's reading order is measured: on built-in pages, and on the ordered pages in `--order`.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import numpy as np

from dla_cli.detect.detector import Detector
from dla_cli.formats.page_json import read_pages
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import Pixels, fit, read_image
from dla_cli.learning.machine import one_thread_each
from dla_cli.metrics.detection import score_detections
from dla_cli.metrics.order import score_order
from dla_cli.mineru.artefact import Artefact
from dla_cli.mineru.mapping import Target, map_classes
from dla_cli.mineru.versions import GENERATIONS
from dla_cli.models import find_detector
from dla_cli.order import order_page
from dla_cli.order.graph import order_model
from dla_cli.order.kinds import kind_of
from dla_cli.page import DEFAULT_MIN_SCORE, Block, Page
from dla_cli.typeset import demo_pages
from dla_cli.workspace import Selection, Workspace

DEMO = "demo:pages:60"


def exported(detector: Detector, number: int) -> Callable[[Pixels], list[Block]]:
    """Each class gets an id of its own, so that mAP is over the model's classes, as in `dla eval`."""
    generation = GENERATIONS[number]
    targets = [Target(label, generation.classes[index], index) for index, label in enumerate(detector.classes)]
    artefact, labels = Artefact(detector, generation, targets, DEFAULT_MIN_SCORE), {t.name: t.label for t in targets}
    return lambda pixels: [block.but(label=labels[block.label]) for block in artefact.predict(pixels)]


def shrunk(detector: Detector) -> Callable[[Pixels], list[Block]]:
    def predict(pixels: Pixels) -> list[Block]:
        factor = max(pixels.shape[:2]) / 1280
        blocks = detector.predict(fit(pixels, 1280))
        return [block.but(bbox=tuple(factor * np.array(block.box)), polygon=None) for block in blocks]

    return predict


def duplicates(blocks: list[Block]) -> int:
    return int((np.triu(iou(boxes_of(blocks), boxes_of(blocks)), 1) > 0.75).sum())


def accuracy(workspace: Workspace, detector: Detector, selection: Selection) -> None:
    ways = {"dla predict": detector.predict, "MinerU 4 graph": exported(detector, 4)}
    if len(detector.classes) <= len(GENERATIONS[2].classes):
        ways |= {"dla predict at 1280 px": shrunk(detector), "mineru 2 checkpoint": exported(detector, 2)}
    truths, found = list(workspace.pages(selection)), {name: [] for name in ways}
    seconds = dict.fromkeys(ways, 0.0)
    for page in truths:
        pixels = read_image(workspace.image(page))
        for name, predict in ways.items():
            start = time.process_time()
            found[name].append(page.but(blocks=predict(pixels)))
            seconds[name] += time.process_time() - start
    print(f"{len(truths)} pages of {selection}, score {DEFAULT_MIN_SCORE} or more")
    print(f"{'':24}{'mAP50':>7}{'mAP50-95':>10}{'boxes':>7}{'duplicates':>12}{'CPU ms':>8}")
    for name, pages in found.items():
        scores = score_detections(zip(truths, pages, strict=True))
        counts = f"{sum(len(page.blocks) for page in pages):7}{sum(duplicates(page.blocks) for page in pages):12}"
        print(f"{name:24}{scores.map50:7.3f}{scores.map50_95:10.3f}{counts}{1000 * seconds[name] / len(pages):8.0f}")


def whole_order(detector: Detector, pages: list[tuple[Page, Pixels]], title: str) -> None:
    """The whole graph against `dla predict | dla order`."""
    artefact = Artefact(detector, GENERATIONS[4], map_classes(detector.classes, GENERATIONS[4]), DEFAULT_MIN_SCORE)
    same = 0
    for page, pixels in pages:
        expected = boxes_of(order_page(page.but(blocks=artefact.expected(pixels)), direction="ltr").blocks)
        found = boxes_of(artefact.predict(pixels))
        same += len(found) == len(expected) > 0 and bool(iou(found, expected).diagonal().min() > 0.75)
    print(f"The graph gives the blocks and order of dla predict | dla order on {same} of {len(pages)} {title}")


def ordering_alone(folder: Path | None) -> None:
    """The graph's ordering nodes, given the true boxes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(order_model().SerializeToString(), options)

    def ordered(page: Page) -> Page:
        kinds = np.array([kind_of(block.label) for block in page.blocks])
        feed = {"boxes": np.float32(boxes_of(page.blocks)), "kinds": kinds, "size": np.float32(page.size)}
        (rank,) = session.run(None, feed | {"valid": np.ones(len(kinds), bool)})
        return page.but(blocks=[page.blocks[index].but(order=place) for place, index in enumerate(rank.argsort())])

    sets = {DEMO: [page for page, _ in demo_pages(DEMO, jobs=1)]}
    sets |= {path.stem: list(read_pages(path)) for path in sorted(folder.glob("*.jsonl") if folder else ())}
    print(f"{'ordering':24}{'pages':>7}{'as dla order':>14}{'edit distance':>15}")
    distances = []
    for name, pages in sets.items():
        pairs = [(page, ordered(page)) for page in pages]
        same = sum([b.id for b in found.blocks] == [b.id for b in order_page(page).blocks] for page, found in pairs)
        distances.append(score_order(pairs)["order_edit"])
        print(f"{name:24}{len(pages):7}{same:14}{distances[-1]:15.3f}")
    if folder:
        print(f"{'mean of the files':45}{mean(distances[1:]):15.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", nargs="?", type=Path)
    parser.add_argument("--model", help="by default the newest")
    parser.add_argument("--on", default="real:test")
    parser.add_argument("--order", type=Path, help="a folder of JSON Lines files with ordered pages")
    arguments = parser.parse_args()
    ordering_alone(arguments.order)
    if arguments.workspace is None:
        return
    workspace, selection = Workspace(arguments.workspace), Selection.parse(arguments.on)
    detector = Detector.load(find_detector(arguments.model, arguments.workspace).path)
    with one_thread_each():
        accuracy(workspace, detector, selection)
        pages = [(page, read_image(workspace.image(page))) for page in list(workspace.pages(selection))[:30]]
        whole_order(detector, pages, f"pages of {selection}")


if __name__ == "__main__":
    main()
