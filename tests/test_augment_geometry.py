"""The map: labels agree with pixels, small print does not alias, and the review rejects what it should."""

import cv2
import numpy as np
import pytest
import shapely

from dla_cli.augment.config import all_off, changed, preset_config
from dla_cli.augment.copies import draw_geometry, make_copy
from dla_cli.augment.matrix import homography
from dla_cli.augment.original import Original
from dla_cli.augment.review import reviewed_blocks
from dla_cli.augment.warp import Rejected, Warp
from dla_cli.images import read_image
from dla_cli.page import Block, Page

SIZE = (620, 877)
OUTLINES = [
    [(60, 90), (560, 90), (560, 260), (60, 260)],
    [(60, 290), (560, 290), (560, 480), (280, 480), (280, 700), (60, 700)],
    [(320, 520), (560, 520), (560, 700), (320, 700)],
    [(60, 50), (400, 50), (400, 62), (60, 62)],
    [(530, 800), (548, 800), (548, 814), (530, 814)],
]
STRONG = {
    "elastic": {"amount": [0.005, 0.03], "length": [0.12, 0.5]},
    "grid": {"amount": [0.002, 0.015], "length": [0.15, 0.6]},
    "barrel": {"strength": [-0.15, 0.3]},
    "wave": {"amount": [0.004, 0.015], "length": [0.08, 0.6]},
    "swirl": {"degrees": [-20, 20]},
    "curl": {"amount": [0.02, 0.08]},
    "flip_horizontal": {},
    "flip_vertical": {},
    "scale": {"x": [0.6, 1.1], "y": [0.6, 1.1]},
    "shear": {"x": [-10, 10], "y": [-10, 10]},
    "rotation": {"degrees": [-12, 12]},
    "perspective": {"x": [-0.5, 0.5], "y": [-0.5, 0.5]},
}
CONFIGS = {step: changed(all_off(), {step: settings}) for step, settings in STRONG.items()}
CONFIGS |= {preset: preset_config(preset) for preset in ("scene", "scan")}
LIMITS = all_off()["review"]


def page_of(outlines, size=SIZE):
    return Page(id="p", width=size[0], height=size[1], blocks=[Block(polygon=outline) for outline in outlines])


def blank(outlines=OUTLINES):
    return Original(page_of(outlines), np.full(SIZE[::-1], 255, np.uint8))


def filled(outline, size):
    """The pixels whose centres lie in an outline."""
    mask = np.zeros(size[::-1], bool)
    left, top = np.floor(np.min(outline, axis=0)).astype(int)
    right, bottom = np.ceil(np.max(outline, axis=0)).astype(int)
    y, x = np.mgrid[top:bottom, left:right] + 0.5
    mask[top:bottom, left:right] = shapely.contains_xy(shapely.Polygon(outline), x, y)
    return mask


def agreement(name, seeds, zoom=1, size=877):
    """The worst IoU of the large blocks, and the farthest from its label that a small block's pixel disagrees."""
    source = (SIZE[0] * zoom, SIZE[1] * zoom)
    page = page_of([(np.array(outline) * zoom).tolist() for outline in OUTLINES], source)
    masks = [Original(page, filled(block.polygon, source) * np.uint8(255)) for block in page.blocks]
    worst_iou, worst_distance = 1, 0
    for seed in seeds:
        drawn, warp, blocks, _ = draw_geometry(masks[0], CONFIGS[name], np.random.default_rng(seed), size)
        for index, (block, mask) in enumerate(zip(blocks, masks, strict=True)):
            pixels, label = Warp(mask, drawn, size).resample() > 127, filled(block.polygon, warp.size)
            if index < 3:
                worst_iou = min(worst_iou, (pixels & label).sum() / (pixels | label).sum())
            else:
                wrong = shapely.points(np.argwhere(pixels ^ label)[:, ::-1] + 0.5)
                distances = shapely.distance(shapely.LinearRing(block.polygon), wrong)
                worst_distance = distances.max(initial=worst_distance)
    return worst_iou, worst_distance


@pytest.mark.parametrize("name", CONFIGS)
def test_masks_through_the_pixel_path_agree_with_the_labels(name):
    iou, distance = agreement(name, range(4))
    assert iou >= 0.98 and distance <= 1


@pytest.mark.parametrize(("zoom", "size"), [(4, 877), (3, 1280), (1, 1500)])
def test_they_agree_when_the_page_is_reduced_or_enlarged(zoom, size):
    iou, distance = agreement("scene", range(3), zoom, size)
    assert iou >= 0.98 and distance <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", CONFIGS)
def test_they_agree_over_many_draws(name):
    iou, distance = agreement(name, range(50))
    print(f"{name}: IoU {iou:.4f}, {distance:.2f} px")
    assert iou >= 0.98 and distance <= 1


@pytest.mark.parametrize("preset", ["scene", "scan"])
def test_blocks_lie_under_their_labels_in_the_finished_file(preset, tmp_path):
    pixels = np.where(filled(OUTLINES[0], SIZE), 0, 255).astype(np.uint8)
    config = changed(preset_config(preset), {"shadow": {"chance": 0}, "light": {"uneven": 0}, "stains": {"chance": 0}})
    for seed in range(8):
        copy = make_copy(Original(page_of(OUTLINES[:1]), pixels), config, np.random.default_rng(seed), 877)
        grey = np.atleast_3d(read_image(tmp_path, content=copy.content))[..., -1]
        label = filled(copy.page.blocks[0].polygon, copy.page.size)
        near = cv2.dilate(label.astype(np.uint8), np.ones((17, 17))) > 0
        dark = near & (grey < (np.median(grey[label]) + np.median(grey[near & ~label])) / 2)
        assert (dark & label).sum() / (dark | label).sum() >= 0.98


@pytest.mark.parametrize("name", ["elastic", "barrel", "wave", "swirl", "curl"])
def test_labels_follow_the_bend(name):
    blocks = draw_geometry(blank(), CONFIGS[name], np.random.default_rng(0), 877)[2]
    assert len(blocks[0].polygon) > 6


def test_no_steps_change_nothing():
    pixels = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
    warp = Warp(Original(page_of(OUTLINES), pixels), {}, 877)
    assert np.array_equal(warp.resample(), pixels)
    assert [block.polygon for block in reviewed_blocks(warp, LIMITS)] == OUTLINES


def test_the_whole_page_is_painted_out_to_its_edge():
    pixels = np.zeros(SIZE[::-1], np.uint8)
    pixels[30:-30, 30:-30] = 255
    original = Original(page_of([]), pixels)
    for seed in range(6):
        warp = draw_geometry(original, CONFIGS["scene"], np.random.default_rng(seed), 877)[1]
        rim = np.linspace([(4, 4), (616, 4), (616, 873), (4, 873)], [(616, 4), (616, 873), (4, 873), (4, 4)], 500)
        points = warp.forward(rim.reshape(-1, 2))
        x, y = points[((points > 0) & (points < warp.size)).all(axis=1)].astype(int).T
        assert warp.resample()[y, x].max(initial=0) < 16


def test_the_matrix_applies_its_steps_in_order_with_a_true_perspective():
    drawn = {
        "flip_horizontal": {},
        "scale": {"x": 2, "y": 3},
        "shear": {"x": 45, "y": 0},
        "rotation": {"degrees": 90},
        "perspective": {"x": 0.1, "y": 0},
    }
    x, y, depth = homography(drawn) @ (1, 1, 1)  # (-1, 1), (-2, 3), (1, 3), (-3, 1), and then divided by 0.7
    assert (x / depth, y / depth) == pytest.approx((-3 / 0.7, 1 / 0.7))


@pytest.mark.parametrize(("period", "size"), [(2, 800), (2, 620), (3, 620), (4, 440), (5, 300), (7, 230)])
def test_lines_too_fine_for_the_picture_turn_grey(period, size):
    stripes = 127.5 + 127.5 * np.cos(np.arange(1200) * 2 * np.pi / period)
    original = Original(page_of([], (1200, 1200)), np.tile(stripes.round().astype(np.uint8)[:, None], 1200))
    middle = np.s_[size // 4 : -size // 4, size // 4 : -size // 4]
    picture = Warp(original, {"rotation": {"degrees": 7}}, size).resample()
    unfiltered = cv2.resize(original.level(0), (size, size), interpolation=cv2.INTER_LINEAR)
    assert picture[middle].std() < 0.45 * unfiltered[middle].std()


def test_lines_that_the_picture_can_hold_stay():
    stripes = np.tile((np.arange(1200) // 9 % 2 * 255).astype(np.uint8)[:, None], 1200)
    picture = Warp(Original(page_of([], (1200, 1200)), stripes), {"rotation": {"degrees": 7}}, 400).resample()
    assert picture[100:300, 100:300].std() > 80


@pytest.mark.parametrize(
    ("drawn", "cause"),
    [
        ({"grid": {"amount": 0.05, "length": 0.1, "seed": 0}}, "fold"),
        ({"perspective": {"x": 0, "y": 2}}, "fold"),
        ({"shear": {"x": 45, "y": 45}}, "fold"),
        ({"scale": {"x": 1.5, "y": 1.5}}, "lost_block"),
        ({"scale": {"x": 1, "y": 0.3}}, "small_print"),
    ],
)
def test_the_review_names_the_cause(drawn, cause):
    with pytest.raises(Rejected, match=cause):
        reviewed_blocks(Warp(blank(), drawn, 877), LIMITS)


def test_a_crossed_outline_is_rejected(monkeypatch):
    warp = Warp(blank(OUTLINES[:1]), {}, 877)
    monkeypatch.setattr(warp, "outlines", lambda: np.array([shapely.Polygon([(9, 9), (99, 99), (99, 9), (9, 99)])]))
    with pytest.raises(Rejected, match="crossing"):
        reviewed_blocks(warp, LIMITS)


def test_large_print_may_shrink_further_than_small_print():
    def shrunk(height):
        pixels = np.full(SIZE[::-1], 255, np.uint8)
        for top in range(100, 700, 60):
            pixels[top : top + height, 100:500] = 0
        return reviewed_blocks(Warp(Original(page_of(OUTLINES), pixels), {"scale": {"x": 0.3, "y": 0.3}}, 877), LIMITS)

    assert len(shrunk(30)) == len(OUTLINES)
    with pytest.raises(Rejected, match="small_print"):
        shrunk(10)


def test_a_block_that_loses_a_little_is_clipped():
    (block,) = reviewed_blocks(Warp(blank(OUTLINES[:1]), {"scale": {"x": 1.3, "y": 1}}, 877), LIMITS)
    assert block.bbox == (0, 90, 620, 260)


@pytest.mark.parametrize("preset", ["scene", "scan"])
def test_odd_outlines_never_make_a_page_impossible(preset):
    odd = [
        [(100, 100), (300, 300), (300, 100), (100, 300)],
        [(100, 400), (500, 400), (500, 400), (100, 400)],
        [(200, 200)] * 3,
        [(-50, -50), (900, -50), (900, 1200), (-50, 1200)],
        [(700, 100), (800, 100), (800, 200), (700, 200)],
        [(100, 500), (500, 500), (500, 600), (120, 500.001), (100, 600)],
        [(100, 700), (200, 700), (200, 750), (500, 750.001), (200, 750.002), (200, 790), (100, 790)],
        [(100, 820), (500, 820), (500, 820.001), (100, 820.001)],
        [(0, 0), (620, 0), (620, 4), (0, 4)],
    ]
    for seed in range(12):
        _, warp, blocks, _ = draw_geometry(blank(odd), CONFIGS[preset], np.random.default_rng(seed), 640)
        shapes = [shapely.Polygon(block.polygon) for block in blocks]
        assert len(shapes) == len(odd) and shapely.is_valid(shapes).all()
        assert shapely.covers(shapely.box(0, 0, *warp.size), shapes).all()


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (2000, 40), (64, 64)])
@pytest.mark.parametrize("preset", ["scene", "scan"])
def test_pages_of_any_shape_can_be_copied(preset, size, tmp_path):
    page = page_of([[(0, 0), (size[0], 0), size, (0, size[1])]], size)
    original = Original(page, np.full(size[::-1], 200, np.uint8))
    for seed in range(6):
        copy = make_copy(original, CONFIGS[preset], np.random.default_rng(seed), 200)
        assert read_image(tmp_path, content=copy.content).shape[1::-1] == copy.page.size
        assert max(copy.page.size) == 200
