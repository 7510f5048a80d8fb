"""Masking, and predicting page shapes, beside their floor: decoding the page and running the bare network in torch.

    python benchmarks/shapes.py [FOLDER OF IMAGES]

By default the pages are generated. The weights are random, which costs the same.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import torch

from dla_cli.augment.separators import View
from dla_cli.images import IMAGE_SUFFIXES, encode, fit, read_image
from dla_cli.learning.machine import Machine
from dla_cli.parallel import cores, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.shape.classifier import Classifier
from dla_cli.shape.facts import Facts
from dla_cli.shape.network import ShapeNetwork
from dla_cli.shape.options import BACKBONE
from dla_cli.shape.predict import ShapePredictor, predict_shapes
from dla_cli.shapes import SHAPES
from dla_cli.typeset import demo_pages
from dla_cli.workspace.streams import file_sources

PAGES = 200


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path, nargs="?")
    images = parser.parse_args().images
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        if images is None:
            images = Path(scratch)
            for page, pixels in demo_pages(f"demo:shapes:{PAGES}", seed=5):
                (images / f"{page.id}.jpg").write_bytes(encode(pixels))
        files = sorted(file for file in images.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES)[:PAGES]
        time_masking(files[:20])
        time_prediction(files, Path(scratch) / "model.safetensors")


def time_masking(files: list[Path]) -> None:
    for side in (1200, 3508):
        pages = [fit(read_image(file), side) for file in files]
        each = seconds(lambda pages=pages: [View()(page) for page in pages]) / len(pages)
        print(f"Masking a decoded page of {side} px, on one core: {1000 * each:.1f} ms")


def time_prediction(files: list[Path], model: Path) -> None:
    machine, view = Machine.prepare("cpu", 1), View()
    torch.manual_seed(0)
    network = machine.hold(ShapeNetwork(BACKBONE, len(SHAPES), view.side)).eval().requires_grad_(False)
    classifier = Classifier(network, Facts(BACKBONE, list(SHAPES), view), machine)
    model.write_bytes(classifier.to_bytes())
    predictor, picture = ShapePredictor.open(model, "cpu"), view(read_image(files[0]))[None]

    def floor(some: list[Path]) -> None:
        list(parallel_map(lambda file: (read_image(file).shape, classifier.logits(picture)), some, threads=True))

    def api(some: list[Path]) -> None:
        list(predict_shapes(predictor, file_sources(some, Reporter()), Reporter()))

    def cli(some: list[Path]) -> None:
        command = [sys.executable, "-m", "dla_cli", "predict", "--model", model, "--device", "cpu", *some]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    floor(files[:4]), api(files[:4])
    for some in (files[:1], files):
        least, *others = (seconds(lambda run=run, some=some: run(some)) for run in (floor, api, cli))
        ratios = (
            f"{name} {took:.2f} s ({took / least:.2f}x)" for name, took in zip(("API", "CLI"), others, strict=True)
        )
        print(f"Predicting {len(some)} pages on {cores()} cores: floor {least:.2f} s, {', '.join(ratios)}")


if __name__ == "__main__":
    main()
