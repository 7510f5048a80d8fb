"""CPU time of `dla order`: real pages, pages of 5,000 blocks, and start-up. Usage: order.py [FOLDER of *.jsonl]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from dla_cli.formats.page_json import read_pages
from dla_cli.order import order_page
from dla_cli.page import Block, Page

DATA = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared/data/order"


def seconds(pages: list[Page], method: str) -> float:
    """A page's mean CPU time, best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        for page in pages:
            order_page(page, method)
        times.append(time.process_time() - start)
    return min(times) / len(pages)


def process_seconds(*command: str) -> float:
    """A command's CPU time, best of five, in the environment that a user has."""
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    times = []
    for _ in range(5):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *command], stdout=subprocess.DEVNULL, env=environment, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def page_of(corners: np.ndarray, sizes: np.ndarray) -> Page:
    return Page(blocks=[Block(label="text", bbox=box) for box in np.hstack([corners, corners + sizes]).tolist()])


def main() -> None:
    random = np.random.default_rng(0)
    grid = np.mgrid[0:5000:500, 0:10000:20].reshape(2, -1).T
    cases = {
        "real pages": [page for path in sorted(DATA.rglob("*.jsonl")) for page in read_pages(path)],
        "5,000 in columns": [page_of(grid, np.array([450, 15]))],
        "5,000 at random": [page_of(random.uniform(0, 5000, (5000, 2)), random.uniform(10, 300, (5000, 2)))],
    }
    print(f"{'ms a page':20}{'flow':>9}{'xycut':>9}{'sort':>9}")
    for name, pages in cases.items():
        if pages:
            print(f"{name:20}", *(f"{1000 * seconds(pages, method):8.2f}" for method in ("flow", "xycut", "sort")))

    floor = process_seconds("-c", "import typer, numpy")
    print(f"\n{'whole process':20}{'ms':>9}{'ratio':>9}\n{'import typer, numpy':20}{1000 * floor:9.0f}{1:9.2f}")
    with tempfile.TemporaryDirectory() as folder:
        cases = {"20 blocks": [page_of(grid[::250], np.array([450, 15]))]} | cases
        for name, pages in cases.items():
            path = Path(folder, "pages.jsonl")
            path.write_text("\n".join(page.to_json() for page in pages), encoding="utf-8")
            spent = process_seconds("-m", "dla_cli", "order", str(path))
            print(f"{name:20}{1000 * spent:9.0f}{spent / floor:9.2f}")


if __name__ == "__main__":
    main()
