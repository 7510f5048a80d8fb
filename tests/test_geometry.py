"""Boxes and outlines, checked against Shapely and OpenCV."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dla_cli import geometry
from dla_cli.geometry import areas, boxes_of, inside, intersections, iou, overlapping
from dla_cli.page import Block
from dla_cli.polygons import clip_corners, oriented_box, polygon_iou, shape_areas, shapes_of

coordinate = st.integers(-40, 140)
point = st.tuples(coordinate, coordinate)
box = st.tuples(point, point).map(lambda points: np.sort(points, axis=0).ravel())
boxes = st.lists(box, max_size=6).map(lambda rows: np.array(rows, dtype=float).reshape(-1, 4))
outlines = st.lists(point, min_size=3, max_size=9).map(lambda points: np.array(points, dtype=float))
SQUARE = np.array([(0, 0), (10, 0), (10, 10), (0, 10)], dtype=float)


def corners_of(rows):
    return rows[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def clockwise_area(points):
    x, y = points.T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def turned(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin], [-sin, cos]])


def test_a_polygon_decides_the_box_and_no_blocks_give_no_rows():
    blocks = [Block(bbox=(1, 2, 3, 4)), Block(bbox=(0, 0, 1, 1), polygon=[(5, 1), (9, 4), (2, 7)])]
    assert boxes_of(blocks).tolist() == [[1, 2, 3, 4], [2, 1, 9, 7]]
    assert boxes_of([]).shape == (0, 4)


@given(boxes, boxes)
def test_box_overlaps_equal_shapely(a, b):
    shared, ratios, shares = intersections(a, b), iou(a, b), inside(a, b)
    assert shared.shape == ratios.shape == shares.shape == (len(a), len(b))
    for i, j in np.ndindex(shared.shape):
        first, second = shapely.box(*a[i]), shapely.box(*b[j])
        expected = first.intersection(second).area if first.area and second.area else 0
        assert areas(a)[i] == first.area
        assert shared[i, j] == expected
        assert ratios[i, j] == pytest.approx(expected and expected / first.union(second).area)
        assert shares[i, j] == pytest.approx(expected and expected / first.area)


@given(boxes, boxes)
def test_overlapping_finds_the_pairs_that_share_area(a, b):
    a, b = a[areas(a) > 0], b[areas(b) > 0]
    assert np.array_equal(overlapping(a, b), intersections(a, b).nonzero())


def test_overlapping_is_the_same_in_slices(monkeypatch):
    rows = np.sort(np.random.default_rng(0).uniform(0, 100, (50, 2, 2)), axis=1).reshape(-1, 4)
    monkeypatch.setattr(geometry, "_PAIRS_AT_ONCE", 150)
    assert np.array_equal(overlapping(rows, rows), intersections(rows, rows).nonzero())


@given(boxes, boxes)
def test_polygon_iou_of_upright_boxes_is_their_iou(a, b):
    assert polygon_iou(corners_of(a), corners_of(b)) == pytest.approx(iou(a, b))


@given(st.lists(outlines, min_size=1, max_size=3), st.lists(outlines, max_size=3))
def test_polygon_iou_takes_any_outline(a, b):
    ratios = polygon_iou(a, b)
    assert ((ratios >= 0) & (ratios <= 1 + 1e-9)).all()
    assert ratios == pytest.approx(polygon_iou(b, a).T)
    assert polygon_iou(a, a).diagonal() == pytest.approx((shape_areas(shapes_of(a)) > 0).astype(float))


@pytest.mark.parametrize("seed", range(10))
def test_polygon_iou_of_concave_outlines_equals_a_count_of_pixels(seed):
    random = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    stars = 600 + random.uniform(150, 550, (2, 9, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    a, b = (cv2.fillPoly(np.zeros((1200, 1200), np.uint8), [star.round().astype(np.int32)], 1) for star in stars)
    assert polygon_iou(stars[:1], stars[1:])[0, 0] == pytest.approx((a & b).sum() / (a | b).sum(), abs=0.005)


def test_an_outline_that_crosses_itself_keeps_both_lobes():
    assert polygon_iou([SQUARE[[0, 2, 1, 3]]], [SQUARE])[0, 0] == 0.5


@given(outlines)
def test_the_oriented_box_is_the_smallest_rectangle_clockwise_from_the_top_left(outline):
    corners = oriented_box(outline)
    top, right = corners[1] - corners[0], corners[2] - corners[1]
    assert corners[3] == pytest.approx(corners[0] + right, abs=1e-9)
    assert top @ right == pytest.approx(0, abs=1e-6)
    assert top[0] >= abs(top[1]) - 1e-9
    assert clockwise_area(corners) == pytest.approx(np.prod(cv2.minAreaRect(outline.astype(np.float32))[1]), abs=0.05)
    assert shapely.distance(shapely.multipoints(corners).convex_hull, shapely.points(outline)).max() < 1e-6


@pytest.mark.parametrize("degrees", [-44, -15, 0, 0.01, 30, 44])
@pytest.mark.parametrize("size", [(30, 2), (2, 30), (5, 5)])
def test_a_turned_rectangle_is_its_own_oriented_box_from_any_start(degrees, size):
    corners = turned(SQUARE * size, degrees) + 500
    for order in ([0, 1, 2, 3], [2, 3, 0, 1], [3, 2, 1, 0], [0, 2, 1, 3], [1, 2, 3, 0, 1]):
        assert oriented_box(corners[order]) == pytest.approx(corners)


def test_of_equally_small_rectangles_the_upright_one_wins():
    assert oriented_box(SQUARE[:3]).tolist() == SQUARE.tolist()


def test_clipped_corners_stay_four():
    assert clip_corners([[-3, 2], [8, -1], [12, 7], [1, 11]], 10, 9).tolist() == [[0, 2], [8, 0], [10, 7], [1, 9]]
