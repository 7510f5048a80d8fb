"""The order of one page's blocks."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from order_layouts import LAYOUTS, PLAIN, column, ids, lesson, page_of, random_layouts

from dla_cli.order import order_page
from dla_cli.page import Block, Page

methods = st.sampled_from(["flow", "flow", "xycut", "sort"])


def is_in_order(page, **options):
    return ids(order_page(page, **options)) == sorted(ids(page))


def moved(layout, move):
    return [(label, *move(*box)) for label, *box in layout]


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    assert ids(order_page(page_of(LAYOUTS[name]))) == list(range(len(LAYOUTS[name])))


@pytest.mark.parametrize("name", PLAIN)
def test_layout_without_labels(name):
    assert ids(order_page(page_of(PLAIN[name], labelled=False))) == list(range(len(PLAIN[name])))


@pytest.mark.parametrize("degrees", [-40, -20, -3, 8, 25])
@pytest.mark.parametrize("name", ["lesson", "spanning figure", "article set into the left of another", "spread"])
def test_tilted_polygons(name, degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    page = page_of(LAYOUTS[name])
    blocks = [
        block.model_copy(
            update={"bbox": None, "polygon": [(x * cos - y * sin, x * sin + y * cos) for x, y in block.outline]}
        )
        for block in page.blocks
    ]
    assert is_in_order(page.but(blocks=blocks))


def test_photo_in_perspective():
    def project(x, y):
        depth = 1 + 0.00035 * y + 0.0002 * x
        return (x - 0.3 * y) / depth, (y + 0.3 * x) / depth

    page = page_of(LAYOUTS["centred heading over three columns"])
    blocks = [Block(id=b.id, label=b.label, polygon=[project(*point) for point in b.outline]) for b in page.blocks]
    assert is_in_order(page.but(blocks=blocks))


def test_xycut_reads_the_lesson_and_sort_jumps_between_its_columns():
    assert is_in_order(page_of(lesson()), method="xycut")
    assert is_in_order(page_of(lesson(48, right=142)), method="xycut")
    assert ids(order_page(page_of(lesson()), "sort")) == [0, 1, 4, 5, 2, 6, 3, 7, 8]


def test_sort_keeps_a_wavy_line_together():
    words = [(None, x, y + x % 7, x + 80, y + x % 7 + 20) for y in range(0, 900, 30) for x in range(0, 500, 100)]
    assert is_in_order(page_of(words), method="sort")


def test_direction_comes_from_the_page_unless_given():
    page = page_of([*column(520, 950, 50, 1300), *column(50, 480, 50, 1300)], direction="rtl")
    assert ids(order_page(page)) == [0, 1]
    assert ids(order_page(page, direction="ltr")) == [1, 0]


def test_vertical_tiers_with_a_page_number():
    tiers = [("text", x, y, x + 280, y + 550) for y in (100, 700) for x in (650, 350, 50)]
    assert is_in_order(page_of([*tiers, ("number", 800, 1290, 840, 1310)], direction="vertical"))


def test_a_doubled_box_does_not_part_the_columns():
    layout = LAYOUTS["gaps that line up"]
    doubled = [*layout[:3], ("list-item", 53, 501, 492, 800), *layout[3:]]
    assert is_in_order(page_of(doubled))


def test_captions_link_to_their_own_float():
    layout = [
        ("picture", 50, 50, 950, 300), ("caption", 50, 315, 950, 340), ("picture", 50, 355, 950, 600),
        ("caption", 50, 615, 950, 640), ("caption", 50, 700, 950, 725), ("table", 50, 740, 950, 900),
        ("text", 50, 910, 950, 980), ("caption", 50, 990, 950, 1010), ("text", 50, 1100, 950, 1300),
    ]  # fmt: skip
    links = [getattr(block, "caption_of", None) for block in order_page(page_of(layout)).blocks]
    assert links == [None, 0, None, 2, 5, None, None, None, None]


def test_a_float_without_an_id_gets_a_free_one():
    blocks = [Block(label="figure", bbox=(0, 0, 90, 90)), Block(id="b0", label="caption", bbox=(0, 92, 90, 99))]
    figure, caption = order_page(Page(blocks=blocks)).blocks
    assert caption.caption_of == figure.id != "b0"


def test_incoming_order_and_ids_are_not_read():
    page = page_of(lesson())
    blocks = [block.model_copy(update={"order": 8 - block.id, "id": -block.id}) for block in page.blocks]
    assert [(-block.id, block.order) for block in order_page(page.but(blocks=blocks)).blocks] == [
        (k, k) for k in range(9)
    ]


@pytest.mark.parametrize("method", ["flow", "xycut"])
def test_thousands_of_lines_under_spanning_titles(method):
    layout = []
    for top in (0, 5000):
        layout.append(("title", 0, top, 3900, top + 60))
        layout += [
            ("text", x, y, x + 900, y + 15) for x in range(0, 4000, 1000) for y in range(top + 100, top + 4900, 20)
        ]
    assert is_in_order(page_of(layout), method=method)


def test_thousands_of_boxes_in_a_heap():
    assert sorted(ids(order_page(page_of([("text", 0, 0, 9, 9)] * 1000)))) == list(range(1000))


@given(random_layouts(), methods, st.integers())
def test_output_is_a_permutation_whatever_the_input_order(layout, method, seed):
    page = page_of(layout)
    ordered = order_page(page, method)
    assert sorted(ids(ordered)) == list(range(len(layout)))
    assert [block.order for block in ordered.blocks] == list(range(len(layout)))
    assert order_page(page.but(blocks=random.Random(seed).sample(page.blocks, len(layout))), method) == ordered


@given(random_layouts(), methods, st.floats(1e-4, 1e4), st.integers(0, 500))
def test_scale_and_shift_change_nothing(layout, method, scale, shift):
    scaled = moved(layout, lambda *box: [(edge + shift) * scale for edge in box])
    expected = ids(order_page(page_of(layout, width=1800, height=1400), method))
    assert ids(order_page(page_of(scaled, width=1800 * scale, height=1400 * scale), method)) == expected


@given(random_layouts(), methods)
def test_mirrored_and_turned_pages_read_the_same(layout, method):
    mirrored = moved(layout, lambda a, b, c, d: (1400 - c, b, 1400 - a, d))
    assert ids(order_page(page_of(mirrored), method, "rtl")) == ids(order_page(page_of(layout), method))
    layout = [block for block in layout if block[0] != "abandon"]  # its place on the paper decides what it is
    turned = moved(layout, lambda a, b, c, d: (1400 - d, a, 1400 - b, c))
    assert ids(order_page(page_of(turned), method, "vertical")) == ids(order_page(page_of(layout), method))
