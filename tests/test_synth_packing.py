"""The layout algorithm: equations 1 to 6, on geometry alone."""

from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dla_cli.page import Block, Page
from dla_cli.synth.bestfit import Planner
from dla_cli.synth.packing import pack
from dla_cli.synth.pool import Pool, groups_of
from dla_cli.synth.sampling import Sampler, is_small
from dla_cli.synth.settings import BestFit
from dla_cli.synth.sources import SourcePage


def empty_cells(boxes, page):
    xs = sorted({0, page[0], *(x for box in boxes for x in box[::2])})
    ys = sorted({0, page[1], *(y for box in boxes for y in box[1::2])})
    return [
        (x0, y0, x1, y1)
        for x0, x1 in combinations(xs, 2)
        for y0, y1 in combinations(ys, 2)
        if not any(x0 < box[2] and box[0] < x1 and y0 < box[3] and box[1] < y1 for box in boxes)
    ]


def brute_force(sizes, large, max_small, page, first):
    """The paper as written: every waiting candidate in every empty cell of the grid."""
    placed = [(0, *first)]
    while True:
        cells = empty_cells([(x, y, x + sizes[i][0], y + sizes[i][1]) for i, x, y in placed], page)
        used = {row[0] for row in placed}
        fits = [
            (i >= large, -Fraction(w * h, (x1 - x0) * (y1 - y0)), i, y0, x0, y1, x1)
            for i, (w, h) in enumerate(sizes)
            if i not in used and (i < large or sum(other >= large for other in used) < max_small)
            for x0, y0, x1, y1 in cells
            if w <= x1 - x0 and h <= y1 - y0
        ]
        if not fits:
            return placed
        _, _, i, y0, x0, y1, x1 = min(fits)
        placed.append((i, (x0 + x1 - sizes[i][0]) // 2, (y0 + y1 - sizes[i][1]) // 2))


@st.composite
def contests(draw, most):
    """Tiny pages make ties and shared grid lines common; big ones make many lines."""
    side = draw(st.sampled_from([6, 12, 40, 1000]))
    page = draw(st.integers(side // 2, side)), draw(st.integers(side // 2, side))
    reach = draw(st.sampled_from([0.25, 0.5, 1.1]))
    size = st.tuples(*(st.integers(1, max(1, int(length * reach))) for length in page))
    sizes = draw(st.lists(size, min_size=1, max_size=most))
    sizes[0] = tuple(map(min, sizes[0], page, strict=True))
    first = tuple(draw(st.integers(0, length - own)) for length, own in zip(page, sizes[0], strict=True))
    return sizes, draw(st.integers(0, len(sizes))), draw(st.integers(0, most)), page, first


def check_against_brute_force(contest):
    sizes, *rest = contest
    assert list(map(tuple, pack(np.array(sizes), *rest).tolist())) == brute_force(sizes, *rest)


@settings(max_examples=150)
@given(contests(9))
def test_the_fast_search_equals_brute_force(contest):
    check_against_brute_force(contest)


@pytest.mark.slow
@settings(max_examples=400)
@given(contests(20))
def test_the_fast_search_equals_brute_force_on_crowded_pages(contest):
    check_against_brute_force(contest)


def test_the_smallest_cell_wins_not_the_largest_void():
    # Below the first block the void is 100 wide, but the block's own edges cut a cell of 30 out of it.
    assert pack(np.array([(30, 20), (28, 76)]), 2, 0, (100, 100), (34, 0)).tolist() == [[0, 34, 0], [1, 35, 22]]


def test_large_blocks_go_first_even_if_a_small_one_fits_better():
    assert pack(np.array([(100, 50), (60, 30), (100, 50)]), 2, 5, (100, 100), (0, 0))[:, 0].tolist() == [0, 1]


def test_equation_2_asks_for_either_side_below_the_limit():
    sizes = np.array([(0.04, 0.5), (0.5, 0.04), (0.05, 0.05), (0.3, 0.3), (0.6, 0.6)])
    assert is_small(sizes, BestFit(split="constant")).tolist() == [True, True, False, False, False]
    assert is_small(sizes, BestFit(split="median")).tolist() == [True, True, True, False, False]
    assert is_small(sizes, BestFit(split="constant", small_below=0.4)).tolist() == [True, True, True, True, False]


def drawn_classes(**options):
    classes = np.tile([0] * 18 + [1, 2], 100)
    sampler = Sampler(classes, classes == 0, BestFit(candidates=30, **options))
    draws = [np.concatenate(sampler.draw(np.random.default_rng(seed))) for seed in range(200)]
    assert all(len(set(draw)) == len(draw) for draw in draws)
    return np.bincount(classes[np.concatenate(draws)], minlength=3) / len(draws)


def test_shuffle_keeps_the_pools_proportions_and_threshold_evens_them():
    assert drawn_classes(sample="shuffle") == pytest.approx([27, 1.5, 1.5], abs=0.3)
    assert drawn_classes(sample="threshold").tolist() == [10, 10, 10]
    assert drawn_classes(sample="threshold", threshold=4).tolist() == [4, 4, 4]


def test_small_share_gives_equation_3s_one_percent():
    assert drawn_classes(sample="threshold", small_share=0.01).tolist() == [1, 10, 10]


def source(*outlines, size=(1000, 1000), long_side=1000):
    blocks = [Block(label="a", **{"polygon" if isinstance(o, list) else "bbox": o}) for o in outlines]
    return SourcePage.of(Page(id="p", width=size[0], height=size[1], blocks=blocks), Path("p.png"), long_side)


@pytest.mark.parametrize(
    ("outlines", "groups"),
    [
        ([(20, 20, 40, 40), (0, 0, 500, 500)], [(0,), (1, 0)]),
        ([(0, 0, 500, 500), (490, 20, 520, 40)], [(0, 1)]),
        ([(0, 0, 500, 500), (0, 480, 500, 900), (10, 800, 30, 820)], [(0, 1, 2), (2,)]),
        ([(0, 0, 500, 500), (0, 498, 500, 900)], [(0,), (1,)]),
        ([(0, 0, 500, 500), (0, 0, 500, 500)], [(0, 1)]),
        ([[(0, 0), (500, 0), (500, 100), (100, 100), (100, 500), (0, 500)], (200, 200, 400, 400)], [(0,), (1,)]),
        ([[(0, 0), (500, 500), (500, 0), (0, 500)], (10, 240, 30, 260)], [(0, 1), (1,)]),
    ],
    ids=["nested", "straddling", "overlapping", "touching", "twice", "in-the-hull-only", "self-crossing"],
)
def test_which_blocks_travel_together(outlines, groups):
    assert groups_of(source(*outlines)) == groups


def test_blocks_are_clipped_to_the_page_and_empty_ones_dropped():
    page = source((-50, 10, 200, 20), (5, 5, 5, 90), (1200, 0, 1300, 50), [(0, 0), (90, 90), (45, 45)])
    assert page.boxes.tolist() == [[0, 10, 200, 20]]


@given(st.integers(0, 2**32 - 1), st.sampled_from(["median", "constant"]), st.sampled_from(["shuffle", "threshold"]))
def test_crops_keep_their_distance_and_stay_on_the_page(seed, split, sample):
    random = np.random.default_rng(seed)
    shapes = [(700, 1000), (1000, 400)]
    sources = [source((0, 0, *random.uniform(3, size).tolist()), size=size) for size in shapes * 20]
    sources.append(source((0, 0, 700, 1000), size=shapes[0]))
    pool = Pool.of(sources)
    planner = Planner(pool, BestFit(split, sample, gap=0.01), seed)
    for layout in map(planner.layout, range(10)):
        boxes = np.hstack([layout[:, 1:], layout[:, 1:] + pool.sizes()[layout[:, 0]]])
        page = sources[pool.source[layout[0, 0]]]
        assert len(set(layout[:, 0])) == len(layout)
        assert boxes.min() >= 0 and (boxes[:, 2:] <= (page.width, page.height)).all()
        assert all(max(*(a[:2] - b[2:]), *(b[:2] - a[2:])) >= 10 for a, b in combinations(boxes, 2))


def test_the_first_block_lands_anywhere_within_the_margins():
    planner = Planner(Pool.of([source((0, 0, 50, 30), size=(100, 100), long_side=100)]), BestFit(margin=0.1), 0)
    corners = np.array([planner.layout(index)[0, 1:] for index in range(400)])
    assert (corners.min(axis=0).tolist(), corners.max(axis=0).tolist()) == ([10, 10], [40, 60])


def test_a_short_run_needs_only_the_crops_that_it_pastes():
    pool = Pool.of([source((0, 0, 400, 300), (0, 400, 400, 900))] * 500)
    planner = Planner(pool, BestFit(), 0)
    pasted = {crop for index in range(3) for crop in planner.layout(index)[:, 0]}
    assert set(planner.crops_for(3)) == pasted and len(pasted) < 30
    assert len(planner.crops_for(10**6)) == 1000
