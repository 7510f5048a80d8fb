"""`predict` beside Ultralytics' own: the same weights, long side and cores, on pages of 150 dpi.

    python benchmarks/predict.py [--model FILE] [--pdf FILE] [--pages N] [-j N]

The images are the PDF's pages as colour JPEGs. By default that PDF is of demo pages, and a detector is first trained
on others. Ours also refines edges and reads the PDF's text; Ultralytics gets the PDF's pages from PyMuPDF.
With `-j 1` the clock is processor time, which a busy machine disturbs less; otherwise it is the wall clock.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

DPI, REPEATS = 150, 3
ONE, IMAGES, PDF = "images/0000.jpg", "images", "pages.pdf"


def clock(jobs: int) -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system if jobs == 1 else time.perf_counter()


def seconds(work: Callable[[], object], jobs: int) -> float:
    started = clock(jobs)
    work()
    return clock(jobs) - started


def python(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def dla(*arguments: object) -> str:
    return python("-m", "dla_cli", *arguments, "-q")


def stock(model: str, jobs: int) -> Callable[[str], int]:
    import torch
    from ultralytics import YOLO

    network = YOLO(model)
    network.add_callback("on_predict_start", lambda _: torch.set_num_threads(jobs))  # it would leave one core idle
    predict = partial(network.predict, device="cpu", verbose=False, stream=True)

    def run(source: str) -> int:
        if source != PDF:
            return sum(len(result) for result in predict(source))
        import pymupdf

        from dla_cli.formats.pdf import render

        with pymupdf.open(PDF) as document:
            return sum(len(result) for page in document for result in predict(render(page, DPI, Path(PDF))))

    return run


def own(model: str, jobs: int) -> Callable[[str], int]:
    from dla_cli.detect.predict import open_detector, predict_pages
    from dla_cli.reporter import Reporter
    from dla_cli.workspace.streams import file_sources

    _, detector = open_detector(model, Path(), "cpu")

    def run(source: str) -> int:
        pages = predict_pages(detector, file_sources([Path(source)], Reporter(), DPI), Reporter(), jobs=jobs)
        return sum(len(page.blocks) for page in pages)

    return run


def one_side(side: str, model: str, jobs: str, source: str | None = None) -> None:
    """In a process of its own, as both change global settings: one source once, or the best time for each."""
    run = {"stock": stock, "own": own}[side](model, int(jobs))
    if source:
        run(source)
        return
    best = {name: min(seconds(partial(run, name), int(jobs)) for _ in range(REPEATS)) for name in (IMAGES, ONE, PDF)}
    print(f"\n{json.dumps(best)}")


def write_pages(pdf: Path | None, count: int) -> None:
    import pymupdf

    from dla_cli.formats.pdf import render
    from dla_cli.images import encode
    from dla_cli.typeset import Document

    Path(IMAGES).mkdir()
    with pymupdf.open() as pages:
        while len(pages) < count:
            content = pdf.read_bytes() if pdf else Document("latin", index=100 + len(pages)).pdf()[0]
            with pymupdf.open(stream=content) as part:
                pages.insert_pdf(part, to_page=min(len(part), count - len(pages)) - 1)
        pages.save(PDF)
        for index, page in enumerate(pages):
            Path(IMAGES, f"{index:04d}.jpg").write_bytes(encode(render(page, DPI, Path(PDF))))


def trained() -> Path:
    dla("ingest", "demo:pages")
    dla("split")
    return Path(json.loads(dla("train", "--init", "random", "--pages", 1000, "--json"))["file"])


def compare(model: Path, count: int, jobs: int) -> None:
    def row(title: str, pages: int, theirs: float, ours: float) -> None:
        print(f"{title:32}{1000 * theirs / pages:12.1f}{1000 * ours / pages:9.1f}{theirs / ours:8.2f}x", flush=True)

    def command(source: str, *options: str) -> str:
        return dla("predict", source, "--model", model, "--device", "cpu", "-j", jobs, *options)

    side = partial(python, __file__, "--side")
    print(f"{f'ms a page, -j {jobs}':32}{'Ultralytics':>12}{'dla':>9}{'speed':>9}")
    theirs = {name: seconds(partial(side, "stock", model, jobs, name), jobs) for name in (ONE, IMAGES, PDF)}
    row("command, 1 image, empty cache", 1, theirs[ONE], seconds(partial(command, ONE), jobs))
    cases = (("1 image", ONE, 1), (f"{count} images", IMAGES, count), (f"PDF of {count} pages", PDF, count))
    for title, name, pages in cases:
        row(f"command, {title}", pages, theirs[name], seconds(partial(command, name), jobs))
    theirs, ours = (json.loads(side(name, model, jobs).splitlines()[-1]) for name in ("stock", "own"))
    for title, name, pages in cases:
        row(f"Python, {title}", pages, theirs[name], ours[name])
    refined, raw = (command(IMAGES, *options).splitlines() for options in ((), ("--no-refine",)))
    print(f"Refinement moved edges on {sum(a != b for a, b in zip(refined, raw, strict=True))} of {count} pages.")


def main() -> None:
    from dla_cli.parallel import cores

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", type=lambda text: Path(text).absolute())
    parser.add_argument("--pdf", type=lambda text: Path(text).absolute(), help="repeated or cut to --pages")
    parser.add_argument("--pages", type=int, default=60)
    parser.add_argument("-j", "--jobs", type=int, default=cores())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=folder)
        os.environ.update(DLA_WORKSPACE="dla-work", DLA_CACHE=f"{folder}/cache")
        os.environ.pop("ULTRALYTICS_API_KEY", None)
        write_pages(arguments.pdf, arguments.pages)
        compare(arguments.model or trained(), arguments.pages, arguments.jobs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        one_side(*sys.argv[2:])
    else:
        main()
