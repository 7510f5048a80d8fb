"""How each class divides the type area among its texts."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random

import shapely

from dla_cli.shapes import REST, SHAPES

# A plan is rows of cells, and a letter is one text. `a` is the text that wraps, and `b` the inner one.
PLANS = {
    "C": "aa ab aa",
    "C-mirror": "aa ba aa",
    "L": "ab aa",
    "L-mirror": "ba aa",
    "U": "aba aaa",
    "U-inverted": "aaa aba",
    "O": "aaa aba aaa",
}
OTHER_PLANS = {
    "two columns": "ab",
    "L on its head": "aa ab",
    "Talmud": "aacc abbc aacc",
    "two bands": "b a",
    "mirrored L on its head": "aa ba",
    "stairs": "abbb aabb aaab",
    "two inner texts": "aaa baa aaa aac aaa",
    "three columns": "abc",
    "Talmud with one long commentary": "aacc abbc aaaa",
    "three bands": "a b c",
    "mirrored stairs": "bbba bbaa baaa",
    "two inner texts at the top": "bac aaa",
    "Talmud with a long centre": "aacc abbc abbb",
}
_NARROWEST_ARM = 0.16


def class_and_plan(index: int, series: str) -> tuple[str, str]:
    """Every eight pages hold each class once, in an order of their own. The kinds of Y take turns."""
    turn, place = divmod(index, len(SHAPES))
    shape = Random(f"{series} classes {turn}").sample(SHAPES, len(SHAPES))[place]
    others = list(OTHER_PLANS.values())
    return shape, others[turn % len(others)] if shape == REST else PLANS[shape]


def regions(
    random: Random, plan: str, area: Sequence[float], inner: Sequence[float], gutter: float
) -> dict[str, shapely.Polygon]:
    """Each text's part of `area` (left, top, right, bottom), `gutter` from the others.

    `inner` is the inner text's share of the width and of the height.
    """
    rows = plan.split()
    columns = ["".join(column) for column in zip(*rows, strict=True)]
    half = gutter / 2
    xs = _cuts(random, columns, inner[0], area[0] - half, area[2] + half)
    ys = _cuts(random, rows, inner[1], area[1] - half, area[3] + half)
    cells: dict[str, list[shapely.Polygon]] = {}
    for y, row in enumerate(rows):
        for x, letter in enumerate(row):
            cells.setdefault(letter, []).append(shapely.box(xs[x], ys[y], xs[x + 1], ys[y + 1]))
    return {
        letter: shapely.union_all(cells[letter]).buffer(-half, join_style="mitre").simplify(0.01)
        for letter in sorted(cells)
    }


def _cuts(random: Random, strips: list[str], inner: float, start: float, end: float) -> list[int]:
    """The edges of rows or of columns."""
    holds = "".join("b" if "b" in strip else "-" for strip in strips)
    if holds in ("b-", "-b"):
        shares = [inner if mark == "b" else 1 - inner for mark in holds]
    elif holds in ("-b-", "-bb-"):
        before = random.uniform(_NARROWEST_ARM, 1 - inner - _NARROWEST_ARM)
        shares = [before, *[inner / holds.count("b")] * holds.count("b"), 1 - inner - before]
    else:
        shares = [random.uniform(1, 1.6) * (1.4 if mark == "b" else 1) for mark in holds]
    return [round(start + (end - start) * edge / sum(shares)) for edge in accumulate(shares, initial=0)]
