"""`dla ingest` against its floor, only decoding the images or rendering the PDF, and how it grows with the pages."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from dla_cli.images import encode
from dla_cli.ingest.step import ingest
from dla_cli.typeset import Document, demo_pages

PAGES = 48


def cpu(work: Callable[[], object]) -> float:
    """The least CPU time of two runs, in seconds."""
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def write_coco(folder: Path, images: list[bytes], suffix: str, size: tuple[int, int]) -> Path:
    """Images with ten boxes each."""
    folder.mkdir()
    listed, annotations = [], []
    for index, content in enumerate(images):
        name = f"book{index // 20}_{index:05d}{suffix}"
        (folder / name).write_bytes(content)
        listed.append({"id": index, "file_name": name, "width": size[0], "height": size[1]})
        annotations += [{"image_id": index, "category_id": 1, "bbox": [4, 4 + 5 * row, 30, 4]} for row in range(10)]
    content = {"images": listed, "annotations": annotations, "categories": [{"id": 1, "name": "text"}]}
    (folder / "labels.json").write_text(json.dumps(content))
    return folder


def ingest_anew(source: Path) -> None:
    """Into an empty workspace, on one core."""
    ingest([source], source.with_name("workspace"), jobs=1)
    shutil.rmtree(source.with_name("workspace"))


def render(path: Path) -> None:
    """Every page at the resolution that `ingest` uses."""
    with pymupdf.open(path) as document:
        for page in document:
            page.get_pixmap(dpi=150)


def against_the_floor(scratch: Path) -> None:
    """Through the Python API, so without start-up."""
    print(f"{'input':<12}{'floor ms/page':>15}{'ingest ms/page':>16}{'ratio':>7}")
    pages = [cv2.resize(pixels, (1240, 1754)) for _, pixels in demo_pages("demo:pages:12", jobs=1)]
    grain = np.random.default_rng(0).integers(0, 12, pages[0].shape, np.uint8)
    cases = []
    for suffix, sheets in ((".jpg", [cv2.subtract(page, grain) for page in pages]), (".png", pages)):
        images = [encode(sheet, suffix) for sheet in sheets] * (PAGES // 12)
        folder = write_coco(scratch / suffix[1:], images, suffix, (1240, 1754))
        files = list(folder.glob(f"*{suffix}"))
        cases.append((f"COCO {suffix}", folder, lambda files=files: [cv2.imread(str(file)).shape for file in files]))
    with pymupdf.open() as joined:
        for index in range(PAGES // 6):
            joined.insert_pdf(pymupdf.open(stream=Document(index=index).pdf(pages=6)[0]))
        joined.save(scratch / "pages.pdf")
    cases.append(("PDF", scratch / "pages.pdf", lambda: render(scratch / "pages.pdf")))
    for name, source, floor in cases:
        least, took = cpu(floor), cpu(lambda source=source: ingest_anew(source))
        print(f"{name:<12}{1000 * least / PAGES:>15.1f}{1000 * took / PAGES:>16.1f}{took / least:>7.2f}")


def growth(scratch: Path) -> None:
    """Through the command line, on tiny images, so that all but the decoding shows."""
    print(f"\n{'pages':<12}{'CPU s':>8}{'peak MB':>9}")
    random = np.random.default_rng(0)
    for count in (1, 1_000, 10_000):
        images = [encode(random.integers(0, 255, (64, 48), np.uint8)) for _ in range(count)]
        folder = write_coco(scratch / str(count), images, ".jpg", (48, 64))
        # A child's peak includes that of the process it was forked from, so a small process stands between.
        meter = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); "
        meter += "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
        command = [sys.executable, "-m", "dla_cli", "ingest", folder, "-j1", "-w", scratch / f"w{count}"]
        seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", meter, *command]).split())
        print(f"{count:<12,}{seconds:>8.2f}{peak / (2**20 if os.uname().sysname == 'Darwin' else 2**10):>9.0f}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        against_the_floor(Path(folder))
        growth(Path(folder))
