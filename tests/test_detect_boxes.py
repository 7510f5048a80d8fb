"""Suppression of duplicates, and the geometry of detections."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dla_cli.detect.boxes import LABEL, SCORE, corners, level, moved
from dla_cli.detect.suppression import Distinct, overlaps
from dla_cli.polygons import polygon_iou

FLAT = torch.zeros(3, dtype=torch.bool)
sides = st.floats(2, 400)
shapes = st.tuples(st.floats(0, 500), st.floats(0, 500), sides, sides)
angles = st.floats(-math.pi, math.pi)


def distinct(detections, self_nesting):
    return Distinct(self_nesting)(detections)


def boxes(*rows):
    """From left, top, right, bottom, score, class."""
    return torch.tensor([[(a + c) / 2, (b + d) / 2, c - a, d - b, 0, score, k] for a, b, c, d, score, k in rows])


@given(shapes, angles)
def test_arrays_and_tensors_have_the_same_geometry(shape, angle):
    box, shifts = np.array([[*shape, angle, 1, 0]]), np.array([[1.0, -2, 3, 5]])
    tensor = corners(moved(level(torch.from_numpy(box)), torch.from_numpy(shifts)))
    np.testing.assert_allclose(corners(moved(level(box), shifts)), tensor.numpy(), atol=1e-9)


@given(shapes, angles)
def test_levelling_keeps_the_rectangle(shape, angle):
    box = torch.tensor([[*shape, angle, 1, 0]], dtype=torch.float64)
    levelled = level(box)
    assert abs(levelled[0, 4]) <= math.pi / 4 + 1e-9
    assert polygon_iou(corners(box).numpy(), corners(levelled).numpy())[0, 0] == pytest.approx(1, abs=1e-5)


@given(shapes, shapes, angles, st.integers(0, 3))
def test_overlap_of_parallel_boxes_is_their_polygon_iou(first, second, angle, quarter_turns):
    pair = torch.tensor([[*first, angle, 1, 0], [*second, angle + quarter_turns * math.pi / 2, 1, 0]]).double()
    outlines = corners(pair).numpy()
    assert overlaps(pair)[0].numpy() == pytest.approx(polygon_iou(outlines, outlines), abs=1e-4)


def test_one_region_gets_one_label():
    kept = distinct(boxes((0, 0, 100, 50, 0.6, 0), (2, 1, 101, 50, 0.9, 1)), FLAT)
    assert kept[:, LABEL].tolist() == [1]


def test_a_block_of_another_class_may_lie_inside():
    assert len(distinct(boxes((0, 0, 300, 300, 0.9, 0), (10, 10, 40, 20, 0.5, 1)), FLAT)) == 2


def test_a_class_nests_in_itself_only_if_the_labels_do():
    pair = boxes((0, 0, 300, 300, 0.9, 0), (10, 10, 140, 120, 0.5, 0))
    assert len(distinct(pair, FLAT)) == 1
    assert len(distinct(pair, ~FLAT)) == 2


def test_a_suppressed_box_suppresses_nothing():
    # The middle one spans two paragraphs, and loses to the first.
    kept = distinct(boxes((0, 0, 100, 50, 0.9, 0), (0, 0, 100, 110, 0.8, 0), (0, 60, 100, 110, 0.7, 0)), FLAT)
    assert kept[:, SCORE].tolist() == pytest.approx([0.9, 0.7])


def test_tilted_lines_whose_hulls_overlap_all_stay():
    lines = torch.tensor([[300, 100 + 14 * row, 500, 10, 0.3, 0.9, 0] for row in range(5)])
    assert len(distinct(lines, FLAT)) == 5


def test_a_dense_page_loses_no_block():
    cells = [(x, y, x + 20, y + 10) for x in range(0, 900, 30) for y in range(0, 450, 15)]
    scores = np.random.default_rng(0).uniform(0.1, 1, (len(cells), 2))
    found = boxes(*((*cell, score, 0) for cell, pair in zip(cells, scores.tolist(), strict=True) for score in pair))
    assert len(distinct(found, FLAT)) == len(cells) == 900


def test_no_detections():
    assert distinct(torch.zeros(0, 7), FLAT).shape == (0, 7)
