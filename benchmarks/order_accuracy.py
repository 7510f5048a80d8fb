"""Error of `dla order` on each source, also with thresholds chosen on the other sources alone.

Usage: order_accuracy.py [FOLDER]. Each *.jsonl in it is a source: pages whose blocks have their true `order`.
"""

import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np

from dla_cli.formats.page_json import read_pages
from dla_cli.geometry import boxes_of
from dla_cli.order import order_page
from dla_cli.order.flow import DEFAULTS, rank_blocks
from dla_cli.order.kinds import kind_of
from dla_cli.order.settings import Settings
from dla_cli.page import Page

DATA = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared/data/order"
SOURCES = {path.stem: list(read_pages(path)) for path in sorted(DATA.glob("*.jsonl"))}
CANDIDATES = {
    "column_overlap": (0.05, 0.1, 0.2, 0.3),
    "row_overlap": (0.1, 0.2, 0.3, 0.5),
    "nesting": (0.3, 0.5, 0.7, 0.9),
    "slack": (0.002, 0.005, 0.01, 0.02),
    "near": (0.01, 0.02, 0.04, 0.08),
    "note_width": (0.1, 0.2, 0.3, 0.5),
    "tall": (0.05, 0.1, 0.2, 0.4),
}


def error(page: Page, ids: list) -> float:
    """Edit distance from the true sequence, over its length. Blocks with no true order do not count."""
    truth = [block.id for block in sorted((b for b in page.blocks if b.order is not None), key=lambda b: b.order)]
    row = list(range(len(truth) + 1))
    for i, found in enumerate(filter(set(truth).__contains__, ids), 1):
        above, row = row, [i]
        for j, expected in enumerate(truth):
            row.append(min(above[j] + (found != expected), above[j + 1] + 1, row[j] + 1))
    return row[-1] / len(truth)


@cache
def tuned_error(source: str, settings: Settings) -> float:
    errors = []
    for page in SOURCES[source]:
        kind = np.array([kind_of(block.label) for block in page.blocks])
        rank, _ = rank_blocks(boxes_of(page.blocks), kind, np.array(page.size), page.direction or "ltr", settings)
        errors.append(error(page, [page.blocks[index].id for index in rank.argsort()]))
    return mean(errors)


def choose(sources: list[str]) -> Settings:
    """One pass over the thresholds, from the second candidate of each, so that the shipped values play no part."""
    best = Settings(**{name: values[1] for name, values in CANDIDATES.items()})
    for name, values in CANDIDATES.items():
        trials = [best, *(replace(best, **{name: value}) for value in values)]
        best = min(trials, key=lambda settings: mean(tuned_error(source, settings) for source in sources))
    return best


def method_error(pages: list[Page], method: str, *, labelled: bool = True) -> float:
    def shown(page: Page) -> Page:
        return page if labelled else page.but(blocks=[b.model_copy(update={"label": None}) for b in page.blocks])

    return mean(error(page, [block.id for block in order_page(shown(page), method).blocks]) for page in pages)


def main() -> None:
    if len(SOURCES) < 2:
        sys.exit(f"{DATA} needs at least two sources.")
    assert set(CANDIDATES) == set(asdict(DEFAULTS))
    rows = {method: [method_error(pages, method) for pages in SOURCES.values()] for method in ("sort", "xycut", "flow")}
    rows["flow, no labels"] = [method_error(pages, "flow", labelled=False) for pages in SOURCES.values()]
    rows["flow, held out"] = [
        tuned_error(name, choose([other for other in SOURCES if other != name])) for name in SOURCES
    ]
    print(f"{'':16}", *(f"{name:>15}" for name in (*SOURCES, "mean")))
    for name, errors in rows.items():
        print(f"{name:16}", *(f"{value:15.3f}" for value in (*errors, mean(errors))))
    for path in sorted(DATA.glob("*/*.jsonl")):
        print(f"flow on {path.relative_to(DATA)}: {method_error(list(read_pages(path)), 'flow'):.3f}")


if __name__ == "__main__":
    main()
