"""Accuracy, macro-F1 and the confusion matrix, against worked cases and a count by brute force."""

import random

import pytest

from dla_cli.metrics.classification import ClassRow, score_classes


def test_a_worked_case():
    scores = score_classes(list("CCCLLO"), list("CCLLOO"))
    assert scores.pages == 6 and scores.accuracy == pytest.approx(4 / 6)
    assert scores.per_class["C"] == ClassRow(true=3, found=2, false=0, precision=1, recall=2 / 3, f1=0.8)
    assert scores.macro_f1 == pytest.approx((0.8 + 0.5 + 2 / 3) / 3)
    assert scores.confusion == [[2, 1, 0], [0, 1, 1], [0, 0, 1]]


def test_a_class_that_is_only_predicted_or_never_predicted_counts_as_0():
    scores = score_classes(list("CCL"), list("CCY"))
    assert scores.macro_f1 == pytest.approx(1 / 3)
    assert (scores.per_class["L"].precision, scores.per_class["L"].recall) == (None, 0)
    assert (scores.per_class["Y"].precision, scores.per_class["Y"].recall) == (0, None)


def test_no_answer_is_wrong_and_no_class():
    scores = score_classes(list("CCL"), ["C", None, "L"])
    assert scores.accuracy == pytest.approx(2 / 3) and scores.macro_f1 == pytest.approx((2 / 3 + 1) / 2)
    assert scores.confusion == [[1, 0], [0, 1]]


def test_classes_are_spelled_as_in_the_truth():
    scores = score_classes(["C-mirror"], ["c_mirror"])
    assert list(scores.per_class) == ["C-mirror"] and scores.accuracy == 1


def test_no_pages_and_unequal_lengths():
    assert score_classes([], []).accuracy == score_classes([], []).macro_f1 == 0
    with pytest.raises(ValueError):
        score_classes(["C"], [])


@pytest.mark.parametrize("seed", range(30))
def test_against_brute_force(seed):
    rng = random.Random(seed)
    truth = rng.choices("abcde", k=rng.randint(1, 30))
    predicted = [true if rng.random() < 0.5 else rng.choice([*"cdefg", None]) for true in truth]
    pairs, names = list(zip(truth, predicted, strict=True)), sorted({*truth, *predicted} - {None})
    f1 = []
    for name in names:
        hits = pairs.count((name, name))
        precision, recall = hits / max(predicted.count(name), 1), hits / max(truth.count(name), 1)
        f1.append(2 * precision * recall / (precision + recall) if hits else 0)
    scores = score_classes(truth, predicted)
    assert scores.accuracy == pytest.approx(sum(true == guess for true, guess in pairs) / len(pairs))
    assert [row.f1 for row in scores.per_class.values()] == pytest.approx(f1)
    assert scores.macro_f1 == pytest.approx(sum(f1) / len(f1))
    assert scores.confusion == [[pairs.count((true, guess)) for guess in names] for true in names]
