"""Detection scores: equal to pycocotools, and right in the cases that it does not cover."""

import math

import numpy as np
import pytest
from coco_oracle import coco_scores

from dla_cli.metrics.detection import score_detections
from dla_cli.page import Block, Page


def page(*blocks):
    """Each block is `(label, box or polygon)` or `(label, box or polygon, score)`."""
    made = []
    for label, shape, *score in blocks:
        key = "polygon" if isinstance(shape[0], tuple | list) else "bbox"
        made.append(Block(label=label, score=score[0] if score else None, **{key: shape}))
    return Page(blocks=made)


def random_pairs(seed, pages=8, most=12):
    """Odd seeds use a coarse grid and few scores, which makes ties of IoU and of score, and IoUs on thresholds."""
    random = np.random.default_rng(seed)
    coarse = seed % 2

    def box(near=None):
        if near is None:
            corner = random.uniform(0, 6 if coarse else 300, 2)
            values = np.concatenate([corner, corner + random.uniform(2, 8 if coarse else 200, 2)])
        else:
            values = np.array(near) + random.normal(0, 0.5 if coarse else 6, 4)
        values = np.sort((values.round() if coarse else values).reshape(2, 2), axis=0)
        return values.ravel().tolist()

    def score():
        return float(random.choice([0.1, 0.5, 0.9]) if coarse else random.random())

    pairs = []
    for index in range(pages):
        true = [(str(random.choice(list("abc"))), box()) for _ in range(random.integers(index == 0, most))]
        predicted = [
            (label if random.random() < 0.8 else "b", box(near), score())
            for label, near in true
            for _ in range(random.integers(3))
        ]
        predicted += [(str(random.choice(list("abd"))), box(), score()) for _ in range(random.integers(3))]
        pairs.append((page(*true), page(*(predicted[i] for i in random.permutation(len(predicted))))))
    return pairs


def assert_equals_coco(pairs, geometry="box"):
    scores = score_detections(pairs, geometry)
    expected = coco_scores(pairs)
    ours = {name: row for name, row in scores.per_class.items() if row.true} | {None: scores}
    assert ours.keys() == expected.keys()
    for name, row in ours.items():
        assert (row.map50, row.map75, row.map50_95) == pytest.approx(expected[name], abs=1e-9), name


@pytest.mark.parametrize("seed", range(40))
def test_equals_pycocotools(seed):
    assert_equals_coco(random_pairs(seed))


@pytest.mark.slow
def test_equals_pycocotools_on_many_cases():
    for seed in range(40, 2000):
        assert_equals_coco(random_pairs(seed, pages=1 + seed % 11, most=2 + seed % 37))


@pytest.mark.parametrize("geometry", ["obb", "polygon"])
@pytest.mark.parametrize("seed", range(6))
def test_upright_boxes_score_the_same_in_every_geometry(seed, geometry):
    assert_equals_coco(random_pairs(seed), geometry)


@pytest.mark.parametrize("geometry", ["obb", "polygon"])
def test_turning_truth_and_prediction_together_changes_nothing(geometry):
    pairs = random_pairs(2)
    turned = [tuple(page(*((b.label, turn(b.outline, 25), b.score) for b in p.blocks)) for p in pair) for pair in pairs]
    assert score_detections(turned, geometry).map50_95 == pytest.approx(score_detections(pairs).map50_95)
    assert score_detections(turned, "box").map50_95 != pytest.approx(score_detections(pairs).map50_95)


def turn(points, degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


@pytest.mark.parametrize("geometry", ["obb", "polygon"])
@pytest.mark.parametrize(("share", "expected"), [(0.4, 0.0), (0.49, 0.0), (0.51, 1.0)])
def test_a_rotated_box_must_cover_half_of_the_truth(geometry, share, expected):
    truth = page(("text", turn([(0, 0), (400, 0), (400, 100), (0, 100)], 30)))
    predicted = page(("text", turn([(0, 0), (400, 0), (400, 100 * share), (0, 100 * share)], 30), 0.9))
    scores = score_detections([(truth, predicted)], geometry)
    assert (scores.map50, scores.recall) == (expected, expected)


def test_a_concave_truth_differs_between_polygon_and_obb():
    corner = page(("text", [(0, 0), (100, 0), (100, 20), (20, 20), (20, 100), (0, 100)]))
    pairs = [(corner, page(("text", (0, 0, 100, 100))))]
    assert score_detections(pairs, "polygon").map50 == 0
    assert score_detections(pairs, "obb").map50_95 == 1


def test_a_dense_page_has_no_cap():
    cells = [("cell", (x * 10, y * 10, x * 10 + 9, y * 10 + 9)) for x in range(60) for y in range(50)]
    scores = score_detections([(page(*cells), page(*cells))])
    assert (scores.map50_95, scores.found, scores.false) == (1, 3000, 0)


def test_a_class_with_no_truth_is_out_of_the_mean_but_its_false_boxes_count():
    box = (0, 0, 10, 10)
    scores = score_detections([(page(("text", box)), page(("text", box, 0.9), ("margin", (50, 50, 60, 60), 0.8)))])
    assert (scores.map50_95, scores.precision, scores.false) == (1, 0.5, 1)
    margin = scores.per_class["margin"]
    assert (margin.false, margin.precision, margin.recall, margin.map50_95) == (1, 0, None, None)


def test_the_threshold_concerns_precision_and_recall_but_not_ap():
    pairs = [
        (page(("a", (0, 0, 9, 9)), ("a", (20, 0, 29, 9))), page(("a", (0, 0, 9, 9), 0.25), ("a", (20, 0, 29, 9), 0.1)))
    ]
    assert (score_detections(pairs).recall, score_detections(pairs).map50) == (0.5, 1)
    assert score_detections(pairs, min_score=0.05).recall == 1


def test_confusion_matrix():
    first, second, third, nowhere = ((x, 0, x + 10, 10) for x in (0, 20, 40, 60))
    truth = page(("a", first), ("a", second), ("b", third))
    predicted = page(("b", first, 0.9), ("a", first, 0.5), ("b", second, 0.9), ("a", nowhere, 0.9), ("b", third, 0.1))
    assert score_detections([(truth, predicted)]).confusion == [[1, 1, 0], [0, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize("seed", range(6))
def test_the_confusion_matrix_agrees_with_the_counts(seed):
    scores = score_detections(random_pairs(seed))
    matrix = np.array(scores.confusion)
    for index, row in enumerate(scores.per_class.values()):
        assert matrix[index, index] == row.found
        assert (matrix[index].sum(), matrix[:, index].sum()) == (row.true, row.found + row.false)


def test_cut_off_counts_what_is_lost_and_not_what_is_added():
    truth = page(("a", (0, 0, 100, 100)), ("a", (200, 0, 300, 100)), ("a", (400, 0, 500, 100)))
    scores = score_detections([(truth, page(("a", (0, 0, 100, 80)), ("a", (190, -10, 310, 110))))])
    assert (scores.cut_off, scores.worst_cut_off) == pytest.approx((0.1, 0.2))


def test_classes_match_by_normal_name_and_keep_the_spelling_of_the_truth():
    scores = score_detections([(page(("Section_Header", (0, 0, 9, 9))), page(("section header", (0, 0, 9, 9))))])
    assert list(scores.per_class) == ["Section_Header"]
    assert scores.map50_95 == 1


def test_blocks_never_match_across_pages():
    block = ("a", (0, 0, 9, 9))
    scores = score_detections([(page(block), page()), (page(), page(block))])
    assert (scores.map50, scores.found, scores.false) == (0, 0, 1)


@pytest.mark.parametrize("geometry", ["box", "obb", "polygon"])
def test_nothing_and_blocks_with_no_area_score_zero(geometry):
    flat = page(("a", (5, 0, 5, 9)), ("a", [(0, 0), (0, 0), (0, 0)]), ("a", (0, 0, 9, 9)))
    for pairs in ([], [(page(), page())], [(flat, page())], [(page(), flat)], [(flat, page(("a", (5, 0, 5, 9))))]):
        scores = score_detections(pairs, geometry)
        assert (scores.map50_95, scores.precision, scores.recall, scores.cut_off) == (0, 0, 0, None)
