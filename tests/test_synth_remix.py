"""The engines that refill real layouts."""

from collections import Counter

import cv2
import numpy as np
import pytest
import shapely
from builders import drawn_page, small_workspace, store
from test_synth import INKS, filled, made, page_of, tangled_page

from dla_cli import typeset
from dla_cli.geometry import boxes_of, intersections
from dla_cli.images import to_grey
from dla_cli.page import Block
from dla_cli.synth import remix
from dla_cli.synth.layouts import Layout, Remixer
from dla_cli.synth.lines import Lines
from dla_cli.synth.pieces import Piece
from dla_cli.synth.sources import block_of
from dla_cli.workspace import Workspace

PITCH = 12


def paragraph(lines=20, width=300):
    """An indented first line, a short last one, and a number in the margin of the sixth."""
    pixels = np.full((lines * PITCH - 4, width), 255, np.uint8)
    for line in range(lines):
        pixels[line * PITCH : line * PITCH + 8, 20 + 15 * (line == 0) : 50 if line == lines - 1 else width] = 0
    pixels[5 * PITCH : 5 * PITCH + 8, :12] = 60
    outlines = [np.array([(0, 0), pixels.shape[::-1]], float), np.array([(0, 5 * PITCH), (12, 5 * PITCH + 8)], float)]
    return Piece(pixels, ["text", "number"], outlines)


@pytest.mark.parametrize("seed", range(40))
def test_a_paragraph_is_refitted_by_whole_lines_and_keeps_its_first_and_last(seed):
    random, piece = np.random.default_rng(seed), paragraph()
    lines = Lines.find(piece.pixels, piece.boxes(), 1000)
    count = int(random.integers(4, 36))
    room = np.array([random.integers(150, 380), count * PITCH - 4])
    fitted = piece.fitted(lines, room, 1.0, random)
    assert lines.pitch == PITCH and fitted.size.tolist() == room.tolist()
    ink = fitted.pixels < 128
    assert np.count_nonzero(np.diff(ink[:, 42], prepend=False, append=False)) == 2 * count
    assert not ink[0, 25] and ink[0, -1] and ink[-1, 25] and not ink[-1, -1]
    assert np.count_nonzero(np.diff(ink[:, 4], prepend=False, append=False)) == 2 * fitted.labels.count("number")
    for left, top, right, bottom in np.rint(fitted.boxes()[1:]).astype(int):
        assert ink[top:bottom, left:right].mean() > 0.8
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    assert fitted.boxes()[0] == pytest.approx([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1], abs=1)


def test_vertical_script_is_cut_between_its_columns_and_a_picture_nowhere():
    upright = np.ascontiguousarray(paragraph().pixels.T)
    lines = Lines.find(upright, np.array([[0.0, 0, *upright.shape[::-1]]]), 1000)
    assert lines.pitch == PITCH and (upright[:, lines.cuts[0]] == 255).all()
    noise = np.random.default_rng(0).integers(0, 255, (200, 300), np.uint8)
    assert not any(map(len, Lines.find(noise, np.array([[0.0, 0, 300, 200]]), 1000).cuts))


def real_layout(random, first):
    """A head, rows of one or two blocks, and a foot."""
    rects, top = [(200, 30, 400, 45)], 70
    while top < 700:
        bottom, middle = min(top + random.integers(20, 400), 760), random.choice([0, 100, 300])
        rects += [(60, top, middle - 8, top + 15), (middle, top, 540, bottom)] if middle else [(60, top, 540, bottom)]
        top = bottom + random.integers(2, 30)
    rects = np.array([*rects, (480, 800, 540, 815)], float)
    sizes = rects[:, 2:] - rects[:, :2]
    return Layout(np.array([600, 860]), first + np.arange(len(rects)), rects, sizes > (150, 40))


@pytest.mark.parametrize("seed", range(8))
def test_new_layouts_stay_on_the_page_apart_and_in_their_places(seed):
    random, real, classes = np.random.default_rng(seed), [], []
    for _ in range(6):
        real.append(real_layout(random, len(classes)))
        classes += [0, *[1] * (len(real[-1].crops) - 2), 2]
    classes = np.array(classes)
    remixer, partners = Remixer(real, classes), Counter()
    for _ in range(60):
        layout = remixer.draw(random)[1]
        rects, own = layout.rects, classes[layout.crops]
        assert layout.size.max() == 860 and rects.min() >= 0 and (rects[:, 2:] <= layout.size).all()
        assert (rects[:, 2:] > rects[:, :2]).all() and np.triu(intersections(rects, rects), 1).max() < 1e-6
        assert own[rects[:, 1].argmin()] == 0 and (own == 0).sum() == 1
        assert (own == 2).sum() <= 1 and all(rects[own == 2, 3] == rects[:, 3].max())
        partners[sum(np.isin(one.crops, layout.crops).any() for one in real)] += 1
    assert partners[1] and partners[2]


def test_pages_with_a_rare_class_come_more_often():
    random = np.random.default_rng(0)
    one = Layout(np.array([100, 100]), np.array([0]), np.array([[10.0, 10, 90, 90]]), np.ones((1, 2), bool))
    remixer = Remixer([Layout(one.size, np.array([1]), one.rects, one.elastic)] + [one] * 25, np.array([0, 1]))
    assert sum(remixer.draw(random)[0] == 0 for _ in range(600)) == pytest.approx(147, abs=35)  # evenly it is 23


@pytest.mark.parametrize("engine", ["remix", "typeset"])
def test_nested_straddling_and_bent_blocks_keep_their_ink(dla, engine):
    pages = [tangled_page(index) for index in range(4)]
    names = {"main": "blue", "number": "red", "note": "green"}  # which have no role, and so nothing typeset
    store(
        "dla-work", [(page.but(blocks=[b.but(label=names[b.label]) for b in page.blocks]), ink) for page, ink in pages]
    )
    dla("synth", "-n", 20, "--size", 400, "--engine", engine)
    for page, pixels in made():
        for label, name in names.items():
            ink = np.abs(pixels.astype(int) - INKS[label]).max(axis=2) < 50
            blocks = [block for block in page.blocks if block.label == name]
            assert (ink & (filled(blocks, ink.shape) == 0)).sum() <= 0.02 * ink.sum()
            assert min([ink[filled([block], ink.shape) > 0].mean() for block in blocks], default=1) > 0.55, blocks
    assert any(block.polygon for page, _ in made() for block in page.blocks)


@pytest.mark.parametrize("other", ["Wappen", "MusicZone", "date"], ids=["unknown", "own look", "same role"])
def test_typeset_content_takes_the_users_class_names_where_it_can_stand_for_them(dla, other):
    pages = [drawn_page(index, size=(480, 640)) for index in range(4)]
    names = {"text": "Body_Text", "title": other}
    store(
        "dla-work", [(page.but(blocks=[b.but(label=names[b.label]) for b in page.blocks]), ink) for page, ink in pages]
    )
    dla("synth", "-n", 30, "--size", 640, "--engine", "typeset")
    lettered = Counter()
    for page, pixels in made():
        assert set(page.derived_from) <= {"p0", "p1", "p2", "p3"}
        for block, (left, top, right, bottom) in zip(page.blocks, boxes_of(page.blocks).astype(int), strict=True):
            # The real blocks are solid bars, even from left to right.
            lettered[block.label, to_grey(pixels)[top:bottom, left + 2 : right - 2].std(axis=1).mean() > 15] += 1
    assert {label for label, _ in lettered} == set(names.values())
    assert lettered["Body_Text", True] > lettered["Body_Text", False] / 2 and not lettered[other, True]


def test_a_bare_command_makes_the_mix_and_the_papers_options_mean_its_packing(dla):
    small_workspace()
    for options, engine in [((), "mix"), (("--sample", "shuffle"), "bestfit"), (("--split", "median"), "bestfit")]:
        dla("synth", "-n", 3, "--size", 100, *options)
        assert Workspace().dataset("synth").recipe.parameters["engine"] == engine


@pytest.mark.parametrize("size", [64, 700])
def test_extreme_pages_and_blocks(dla, size):
    shapes = [(40, 900), (900, 40), (300, 300), (2, 2)]
    pages = []
    for index, (width, height) in enumerate(shapes):
        boxes = [(0, 0, width, height)] * 2 if index > 1 else [(0, 0, width, 1), (3, 9, 3.5, 30), (30, 30, 31, 31)]
        pixels = np.random.default_rng(index).integers(0, 255, (height, width), np.uint8)
        pages.append(page_of(index, pixels, [Block(label="text", bbox=box) for box in boxes]))
    store("dla-work", pages)
    dla("synth", "-n", 60, "--size", size)
    for page, pixels in made():
        boxes = boxes_of(page.blocks)
        assert max(page.size) == size and page.size == pixels.shape[1::-1]
        assert boxes.min() >= 0 and (boxes[:, 2:] <= page.size).all() and (boxes[:, 2:] > boxes[:, :2]).all()


def outlined(piece, corners):
    """The piece with a polygon for its only label, and no ink outside that."""
    corners = np.array(corners, float)
    inside = filled([Block(polygon=corners.tolist())], piece.pixels.shape) > 0
    return Piece(np.where(inside, piece.pixels, 255).astype(np.uint8), ["text"], [corners])


def refitted(piece, seed):
    random = np.random.default_rng(seed)
    room = np.rint(piece.size * random.uniform(0.45, 1.5, 2)).astype(int)
    return piece.fitted(Lines.find(piece.pixels, piece.boxes(), 1000), room, 1.0, random)


def unlabelled(piece):
    """The pixels of ink that are more than 2 px from the leader."""
    blocks = [block_of(piece.outlines[0], "text", 0)]
    near = cv2.dilate(filled(blocks, piece.pixels.shape).astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.count_nonzero((piece.pixels < 200) & (near == 0))


@pytest.mark.parametrize("seed", range(30))
def test_a_spliced_polygon_is_valid_and_holds_all_its_ink(seed):
    notched = [(20, 0), (300, 0), (300, 94), (170, 94), (170, 130), (300, 130), (300, 190), (120, 190), (120, 236)]
    piece = refitted(outlined(paragraph(), [*notched, (20, 236)]), seed)
    shape = shapely.Polygon(piece.outlines[0])
    assert shape.is_valid and not unlabelled(piece) and piece.area() == pytest.approx(shape.area)


def test_a_level_label_with_four_corners_keeps_four():
    piece = outlined(paragraph(), [(20, 0), (300, 1), (299, 236), (19, 235)])
    assert {len(refitted(piece, seed).outlines[0]) for seed in range(10)} == {4}


@pytest.mark.parametrize("shade", [0, 170])
def test_a_box_holds_all_ink_when_its_longest_line_goes_or_its_print_is_faint(shade):
    pixels = np.full((236, 300), 255, np.uint8)
    for line in range(20):
        pixels[line * PITCH : line * PITCH + 8, : 300 if line == 10 else 170] = shade
    pixels[2, 2] = pixels[10 * PITCH + 2, 250] = 0
    piece = Piece(pixels, ["text"], [np.array([(0.0, 0), (300, 236)])])
    assert not any(unlabelled(refitted(piece, seed)) for seed in range(60))


def test_tilted_lines_are_not_cut_and_cover_is_the_area_under_the_labels(dla):
    corners = [(30, 100), (370, 120), (369, 136), (29, 116)]
    pixels = np.where(filled([Block(polygon=corners)], (400, 400)), 0, 255).astype(np.uint8)
    store("dla-work", [page_of(0, pixels, [Block(label="line", polygon=corners)])])
    dla("synth", "-n", 12, "--size", 400)
    shapes = [(shapely.Polygon(page.blocks[0].polygon), page.width * page.height) for page, _ in made()]
    assert all(len(shape.exterior.coords) == 5 for shape, _ in shapes)
    cover = np.mean([shape.area / area for shape, area in shapes])
    assert Workspace().dataset("synth").summary["cover"] == pytest.approx(cover, abs=2e-4)


def test_splits_share_no_typeset_page_and_none_is_set_for_classes_without_a_role(dla, monkeypatch):
    asked, original = [], typeset.varied_page
    monkeypatch.setattr(typeset, "varied_page", lambda *key: asked.append(key) or original(0, 1))
    monkeypatch.setattr(remix, "MOST_TYPESET", 1)
    pages = [drawn_page(index) for index in range(2)]
    store(
        "dla-work", [(page.but(split=split), ink) for (page, ink), split in zip(pages, ("train", "test"), strict=True)]
    )
    dla("synth", "-n", 1, "--size", 100)
    dla("synth", "real:test", "-n", 1, "--size", 100)
    assert len(asked) == len(set(asked)) == 2
    page, ink = pages[0]
    store("other", [(page.but(blocks=[block.but(label="Wappen") for block in page.blocks]), ink)])
    dla("synth", "-n", 1, "--size", 100, "-w", "other")
    assert len(asked) == 2
