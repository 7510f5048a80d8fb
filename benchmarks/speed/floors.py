"""The least that a command has to do, in plain Python on the same cores. Each function is a `Peer.prepare`."""

import json
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import typer  # noqa: F401  (no command can start without it)
from timing import Work


def decoding(files: list[Path], jobs: int) -> Work:
    import cv2

    return partial(_in_threads, lambda file: cv2.imread(str(file), cv2.IMREAD_UNCHANGED).shape, files, jobs)


def encoding(samples: list[Path], count: int, suffix: str, jobs: int) -> Work:
    """Of `count` pages like the samples, with the encoder and quality that `dla` uses."""
    from dla_cli.images import encode, read_image

    pages = list(islice(cycle(map(read_image, samples)), count))
    return partial(_in_threads, lambda pixels: len(encode(pixels, suffix)), pages, jobs)


def rendering(pdf: Path, dpi: int, jobs: int) -> Work:
    """In processes, as PyMuPDF is not thread-safe."""
    import multiprocessing

    import pymupdf  # noqa: F401  (loaded before the fork)

    def work() -> int:
        with multiprocessing.get_context("fork").Pool(jobs) as pool:
            return sum(pool.map(partial(_render, pdf, dpi, jobs), range(jobs)))

    return work if jobs > 1 else partial(_render, pdf, dpi, 1, 0)


def bare_network(model: Path, files: list[Path], jobs: int) -> Work:
    """Decoding each page, and running a shape model's network in torch on a mask that is ready."""
    from dla_cli.images import read_image
    from dla_cli.learning.machine import Machine
    from dla_cli.shape.classifier import Classifier

    classifier = Classifier.load(model, Machine.prepare("cpu", 1))
    mask = classifier.facts.view(read_image(files[0]))[None]
    return partial(_in_threads, lambda file: (read_image(file).shape, classifier.logits(mask)), files, jobs)


def surveying(labels: list[Path], images: list[Path], jobs: int) -> Work:
    """Reading all labels and decoding some images. The result is the number of labelled pages."""
    decode = decoding(images, jobs)

    def work() -> int:
        decode()
        return sum(1 for file in labels for _ in _pages(file))

    return work


def rewriting(file: Path) -> Work:
    """Of JSON Lines."""
    return lambda: _write(_pages(file))


def sorting(file: Path) -> Work:
    """Each page's blocks by their top edge, from JSON Lines to JSON Lines."""
    import numpy as np

    def in_order(page: dict) -> dict:
        tops = np.array([block["bbox"][1] for block in page["blocks"]])
        return page | {"blocks": [page["blocks"][index] for index in tops.argsort()]}

    return lambda: _write(map(in_order, _pages(file)))


def copying(images: list[Path], labels: Path) -> Work:
    """The images, and their labels through a parser."""
    return lambda: min(_write(_pages(labels)), len([shutil.copyfile(image, image.name) for image in images]))


def parsing(manifest: Path) -> Work:
    """With PyYAML's parser in C. The result is the number of datasets."""
    import yaml

    return lambda: len(yaml.load(manifest.read_bytes(), yaml.CSafeLoader)["datasets"])


def deleting(folder: Path) -> Work:
    return partial(shutil.rmtree, folder)


def _in_threads(function: Callable, items: list, jobs: int) -> int:
    import cv2

    cv2.setNumThreads(1)
    with ThreadPoolExecutor(jobs) as pool:
        return sum(1 for _ in (pool.map if jobs > 1 else map)(function, items))


def _render(pdf: Path, dpi: int, step: int, start: int) -> int:
    import pymupdf

    with pymupdf.open(pdf) as document:
        return len([page.get_pixmap(dpi=dpi).width for page in document.pages(start, None, step)])


def _pages(file: Path) -> Iterable[dict]:
    return map(json.loads, file.read_bytes().splitlines())


def _write(pages: Iterable[dict]) -> int:
    lines = [json.dumps(page) for page in pages]
    Path("pages.jsonl").write_text("\n".join(lines))
    return len(lines)
