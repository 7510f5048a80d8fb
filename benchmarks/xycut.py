"""CPU time of the XY-cut on one thread, against decoding the same pages from PNG.

    python benchmarks/xycut.py [FILE...]

The pages are A4 at 150 dpi from `demo:pages`, or those of the images and PDFs that are named.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean

import cv2

from dla_cli.images import Pixels, encode, read_image, resize, to_colour
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.typeset import demo_pages
from dla_cli.workspace.streams import file_sources
from dla_cli.xycut import Settings, cut_page

A4 = (1240, 1754)
PAGES = 20
EMPTY = Page(blocks=[])


def milliseconds(work: Callable[[Pixels], object], pages: Sequence[Pixels]) -> list[float]:
    """For each page, the middle of three runs."""

    def once(pixels: Pixels) -> float:
        start = time.process_time()
        work(pixels)
        return (time.process_time() - start) * 1000

    return [sorted(once(pixels) for _ in range(3))[1] for pixels in pages]


def skewed(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 3, 1)
    return cv2.warpAffine(pixels, turn, (width, height), borderValue=(255, 255, 255))


def command_milliseconds(files: Sequence[Path]) -> float:
    command = [sys.executable, "-m", "dla_cli", "xycut", "-j", "1", *map(str, files)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("dla xycut failed")
    return (usage.ru_utime + usage.ru_stime) * 1000


def load_pages(files: Sequence[str]) -> list[Pixels]:
    if files:
        return [source.load()[1] for source in islice(file_sources(map(Path, files), Reporter()), PAGES)]
    return [to_colour(resize(pixels, *A4)) for _, pixels in islice(demo_pages("demo:pages", jobs=1), PAGES)]


def main() -> None:
    cv2.setNumThreads(1)
    pages, cut = load_pages(sys.argv[1:]), partial(cut_page, EMPTY)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.png") for index in range(len(pages))]
        for file, pixels in zip(files, pages, strict=True):
            file.write_bytes(encode(pixels, ".png"))
        unread = iter([file for file in files for _ in range(3)])
        rows = {
            "decode PNG (floor)": milliseconds(lambda _: read_image(next(unread)), pages),
            "cut_page": milliseconds(cut, pages),
            "cut_page, skewed by 3 degrees": milliseconds(cut, [skewed(pixels) for pixels in pages]),
            "cut_page, twice the resolution": milliseconds(cut, [cv2.resize(p, None, fx=2, fy=2) for p in pages[:5]]),
            "cut_page, classic": milliseconds(partial(cut, settings=Settings(classic=True, min_gap=15)), pages),
            "dla xycut, one file": [command_milliseconds(files[:1])],
            f"dla xycut, {5 * len(files)} files": [command_milliseconds(files * 5) / (5 * len(files))],
        }
    floor = mean(rows["decode PNG (floor)"])
    print(f"{'CPU ms a page':34}{'mean':>8}{'worst':>8}{'/ floor':>9}")
    for name, times in rows.items():
        print(f"{name:34}{mean(times):8.1f}{max(times):8.1f}{mean(times) / floor:9.1f}")


if __name__ == "__main__":
    main()
