"""The XY-cut on pixels."""

import json

import cv2
import numpy as np
import pymupdf
import pytest
from builders import small_workspace
from hypothesis import given
from hypothesis import strategies as st
from printed import SPANNING_FIGURE, TWO_COLUMNS, paper, paragraph, pixels_of, solid

from dla_cli.formats.scans import Scan
from dla_cli.geometry import boxes_of, inside, iou
from dla_cli.images import to_grey
from dla_cli.page import Page
from dla_cli.workspace import Selection, Workspace
from dla_cli.xycut import Settings, cut_page
from dla_cli.xycut.components import Components

THREE_COLUMNS = [
    (6, 2, 94, 6), (6, 10, 31, 22), (6, 25, 31, 50), (37, 10, 62, 18), (37, 21, 62, 50), (68, 10, 94, 30),
    (68, 33, 94, 50), (6, 55, 94, 57),
]  # fmt: skip


def cut(pixels, **settings):
    return cut_page(Page(blocks=[]), pixels, Settings(**settings))


def boxes(pixels, **settings):
    return [tuple(block.bbox) for block in cut(pixels, **settings).blocks]


def scaled(rectangles, scale):
    return [tuple(value * scale for value in box) for box in rectangles]


def assert_same(found, expected, least=0.9):
    assert len(found) == len(expected)
    assert iou(np.array(found, float), np.array(expected, float)).diagonal().min() > least


def pages_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def document():
    return paper()


@pytest.fixture(scope="module")
def grey(document):
    return to_grey(pixels_of(document))


@pytest.fixture(scope="module")
def clean(grey):
    found = boxes(grey)
    assert len(found) == 10
    return found


@pytest.mark.parametrize("classic", [True, False])
@pytest.mark.parametrize("scale", [1, 3, 12])
@pytest.mark.parametrize("layout", [TWO_COLUMNS, THREE_COLUMNS])
def test_the_standard_example_comes_out_in_order(layout, scale, classic):
    assert boxes(solid(layout, scale), classic=classic) == scaled(layout, scale)


def test_the_classic_cut_fails_on_a_spanning_figure():
    bands = [(6, 2, 94, 6), (6, 10, 94, 50), (6, 55, 94, 57)]
    assert boxes(solid([*TWO_COLUMNS, SPANNING_FIGURE]), classic=True) == bands


@pytest.mark.parametrize("scale", [1, 3, 12])
def test_the_default_keeps_columns_apart_where_a_spanning_figure_touches_them(scale):
    expected = [*TWO_COLUMNS[:1], (6, 10, 46, 21), (54, 10, 94, 18), (6, 21, 94, 34), TWO_COLUMNS[3], *TWO_COLUMNS[6:]]
    assert_same(boxes(solid([*TWO_COLUMNS, SPANNING_FIGURE], scale)), scaled(expected, scale))


@pytest.mark.parametrize("classic", [True, False])
def test_min_gap_is_the_narrowest_gutter(classic):
    pixels = solid([(6, 10, 49, 50), (51, 10, 94, 50)])
    assert len(boxes(pixels, classic=classic, min_gap=3)) == 1
    assert len(boxes(pixels, classic=classic, min_gap=2)) == 2


def by_definition(mask, left, top):
    """The binary cut, spelled out on whole arrays."""
    for axis, least in ((0, 3), (1, 2)):
        inked = np.flatnonzero(mask.any(axis=axis))
        blanks = np.diff(inked) - 1
        if blanks.max(initial=0) >= least:
            at = inked[blanks.argmax() + 1]
            first, second = np.split(mask, [at], axis=1 - axis)
            return by_definition(first, left, top) + by_definition(second, left + at * (1 - axis), top + at * axis)
    ys, xs = np.nonzero(mask)
    return [(left + xs.min(), top + ys.min(), left + xs.max() + 1, top + ys.max() + 1)]


scattered = st.lists(
    st.tuples(st.integers(0, 95), st.integers(0, 55), st.integers(1, 25), st.integers(1, 12)), min_size=1, max_size=14
).map(lambda marks: solid([(x, y, x + width, y + height) for x, y, width, height in marks]))


@given(scattered)
def test_the_classic_cut_follows_its_definition(pixels):
    assert boxes(pixels, classic=True) == by_definition(pixels == 0, 0, 0)


@given(scattered, st.sampled_from(["ltr", "rtl", "vertical"]))
def test_blocks_lie_on_the_page(pixels, direction):
    for left, top, right, bottom in boxes(pixels, direction=direction):
        assert 0 <= left < right <= 100 and 0 <= top < bottom <= 60


@pytest.mark.parametrize(("seed", "size", "share"), [(0, (1, 9), 0.5), (1, (40, 30), 0.4), (2, (900, 900), 0.15)])
def test_components_agree_with_opencv(seed, size, share):
    mask = (np.random.default_rng(seed).random(size) < share).astype(np.uint8)
    mask[-1, -1] = 1
    stats = cv2.connectedComponentsWithStats(mask)[2][1:]
    marks = Components(mask)
    ours = np.column_stack([marks.boxes[:, :2], marks.sides, marks.areas])
    assert sorted(ours.tolist()) == sorted(stats.tolist())
    marks.erase(mask, marks.areas < 3)
    assert mask.sum() == stats[stats[:, 4] >= 3, 4].sum()


@pytest.mark.parametrize("dpi", [75, 300, 420])
def test_resolution_does_not_matter(document, clean, dpi):
    assert_same(boxes(pixels_of(document, dpi)), scaled(clean, dpi / 150), 0.85)


@pytest.mark.parametrize("angle", [-11, -2, 0.7, 4.35])
def test_a_skewed_page_gives_the_same_blocks_on_the_original(grey, clean, angle):
    turn = cv2.getRotationMatrix2D((620, 877), angle, 1)
    turn[:, 2] += 150
    page = cut(cv2.warpAffine(grey, turn, (1540, 2054), borderValue=255))
    corners = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, y0, x1, y1 in clean]
    found = np.array([block.polygon for block in page.blocks])
    assert np.abs(found - (np.array(corners) @ turn[:, :2].T + turn[:, 2])).max() < 6
    assert [block.box for block in page.blocks] == [tuple(block.bbox) for block in page.blocks]


def specked(grey):
    pixels = grey.copy()
    pixels[np.random.default_rng(0).random(grey.shape) < 0.001] = 0
    return pixels


def bordered(grey):
    pixels = grey.copy()
    pixels[:, :55] = pixels[:30] = pixels[-70:] = pixels[:, -20:] = 15
    return pixels


def framed(grey):
    return cv2.rectangle(grey.copy(), (70, 60), (1170, 1690), 0, 3)


def shaded(grey):
    return (grey * np.linspace(0.65, 0.95, grey.shape[1])).astype(np.uint8)


def tinted(grey):
    noise = np.random.default_rng(0).normal(0, 3, grey.shape)[..., None]
    return (grey[..., None] / 255 * (110, 130, 150) + 50 + noise).astype(np.uint8)


@pytest.mark.parametrize("spoil", [specked, bordered, framed, shaded, tinted, np.invert])
def test_a_poor_scan_gives_the_blocks_of_a_clean_one(grey, clean, spoil):
    assert_same(boxes(spoil(grey)), clean, 0.8)


@pytest.mark.parametrize("classic", [True, False])
@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (700, 500)])
def test_a_blank_page_has_no_blocks(size, classic):
    page = cut(np.full(size, 255, np.uint8), classic=classic, tree=True)
    assert (page.blocks, page.tree) == ([], None)


@pytest.mark.parametrize("spoil", [specked, bordered, tinted, np.invert])
def test_a_poor_scan_of_a_blank_page_has_no_blocks(spoil):
    assert boxes(spoil(np.full((1754, 1240), 255, np.uint8))) == []


def test_a_rule_parts_columns_that_are_too_close_for_a_gutter():
    found = boxes(pixels_of(paper(gutter=4, rule=True)))
    assert len(found) == 10
    assert sum(left < 600 < 640 < right for left, _, right, _ in found) == 2  # the title and the figure


def test_a_rule_across_the_gutter_starts_new_columns():
    document = paper(figure=False)
    document[0].draw_line((60, 400), (535, 400))
    assert [top > 833 for _, top, _, _ in boxes(pixels_of(document))] == [False] * 5 + [True] * 4


@pytest.mark.parametrize(("font", "leading"), [("cour", 12), ("tiro", 20)])
def test_typewriting_and_double_spacing_stay_in_paragraphs(font, leading):
    document = pymupdf.open()
    page, top = document.new_page(), 60
    for index in range(4):
        top = paragraph(page, f"P{index}", 60, top, 535, 3 + index, font, leading) + 4
    assert len(boxes(pixels_of(document))) == 4


def test_a_table_is_one_block_read_by_rows(dla):
    document = pymupdf.open()
    page = document.new_page()
    top = paragraph(page, "P0", 60, 60, 535, 6)
    for row in range(5):
        for column in range(3):
            page.insert_text((100 + 120 * column, top + 20 + 14 * row), f"cell{row}{column}", fontsize=10)
    document.save("table.pdf")
    _, table = pages_of(dla("xycut", "table.pdf"))[0]["blocks"]
    assert table["text"].splitlines()[1] == "cell10 cell11 cell12"


def test_right_to_left_mirrors_left_to_right(grey, clean):
    mirrored = [(1240 - right, top, 1240 - left, bottom) for left, top, right, bottom in clean]
    assert_same(boxes(grey[:, ::-1], direction="rtl"), mirrored)


def test_vertical_lines_are_read_from_the_right(grey, clean):
    turned = [(1755 - bottom, left, 1755 - top, right) for left, top, right, bottom in clean]
    assert_same(boxes(np.rot90(grey, -1), direction="vertical"), turned)


def test_the_tree_nests_and_its_leaves_are_the_blocks(grey):
    page = cut(grey, tree=True)

    def leaves(node):
        if "block" in node:
            return [(node["block"], node["bbox"])]
        parts = np.array([child["bbox"] for child in node["children"]], float)
        assert inside(parts, np.array([node["bbox"]], float)).min() == 1
        assert (np.diff(parts[:, int(node["cut"] == "rows")]) > 0).all()
        return [leaf for child in node["children"] for leaf in leaves(child)]

    assert leaves(page.tree) == [(block.id, list(block.bbox)) for block in page.blocks]


def test_a_pdf_is_read_in_order_with_its_text(dla, document):
    document.save("paper.pdf")
    (page,) = pages_of(dla("xycut", "paper.pdf", "--dpi", 100))
    firsts = [block.get("text", "figure").split()[0] for block in page["blocks"]]
    assert firsts == ["A", "P0", "P1", "P2", "P3", "figure", "P4", "P5", "P6", "P7"]
    assert [block["order"] for block in page["blocks"]] == list(range(10))
    assert (page["direction"], page["labels"], page["origin"]["dpi"]) == ("ltr", "model", 100)


def test_a_bad_file_is_skipped_and_named(dla, tmp_path):
    cv2.imwrite("good.png", solid(TWO_COLUMNS))
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:-40])
    (tmp_path / "bad.pdf").write_text("not a PDF")
    result = dla("xycut", "bad.pdf", "cut.png", "good.png", "missing.png", code=3)
    assert [page["id"] for page in pages_of(result)] == ["good"]
    assert all(name in result.stderr for name in ("bad.pdf", "cut.png", "missing.png"))
    assert "none of the inputs" in dla("xycut", "bad.pdf", code=1).stderr


@pytest.mark.parametrize("arguments", [[], ["a.png", "--on", "real"], ["a.png", "--min-gap", "0"]])
def test_wrong_usage(dla, arguments):
    assert dla("xycut", *arguments, code=2).stdout == ""


def test_pages_come_from_a_dataset_and_are_stored(dla):
    truth = list(small_workspace().pages(Selection("real", "test")))
    printed = pages_of(dla("xycut", "--on", "real:test", "--name", "cuts"))
    stored = list(Workspace().pages(Selection("cuts")))
    assert [page["id"] for page in printed] == [page.id for page in stored] == ["p10", "p11"]
    for found, true in zip(stored, truth, strict=True):
        assert (found.labels, found.split) == ("model", "test")
        assert_same(boxes_of(found.blocks), boxes_of(true.blocks))


def test_files_are_stored_with_the_command_that_made_them(dla):
    cv2.imwrite("page.png", solid(TWO_COLUMNS))
    dla("xycut", "page.png", "--classic", "--name", "cuts")
    assert Workspace().dataset("cuts").recipe.command == "dla xycut page.png --classic --dpi 150 --name cuts"


@pytest.mark.parametrize("count", [3, pytest.param(45, marks=pytest.mark.slow)])  # threads, then processes
def test_jobs_do_not_change_the_result(dla, count):
    document = pymupdf.open()
    for index in range(count):
        paragraph(document.new_page(width=300, height=200), f"P{index}", 30, 30, 270, 3)
    document.save("long.pdf")
    alone, shared = (dla("xycut", "long.pdf", "-j", jobs) for jobs in (1, 2))
    assert alone.stdout == shared.stdout
    assert [page["blocks"][0]["text"].split()[0] for page in pages_of(shared)] == [f"P{i}" for i in range(count)]


def test_a_real_paper_is_read_column_by_column(shared):
    page = cut_page(*Scan(shared / "unlabelled/pdfs/demo3.pdf", 4).load(150))
    sides = [block.box[0] > page.width / 2 for block in page.blocks]
    assert sides == sorted(sides) and 5 < sum(sides) < len(sides) - 5


def test_a_page_number_left_of_the_text_and_below_it_comes_last():
    document = pymupdf.open()
    page = document.new_page()
    paragraph(page, "P0", 120, 60, 535, 8)
    page.insert_text((50, 800), "24", fontsize=10)
    assert [top > 1600 for _, top, _, _ in boxes(pixels_of(document))] == [False, True]


def test_light_print_on_a_band_at_the_edge_is_found():
    document = paper()
    document[0].draw_rect((0, 0, 595, 40), color=None, fill=(0.1, 0.1, 0.4))
    document[0].insert_text((60, 26), "A running head in white", color=(1, 1, 1), fontsize=14)
    assert_same(boxes(pixels_of(document))[:1], [(125, 33, 430, 60)], 0.6)
