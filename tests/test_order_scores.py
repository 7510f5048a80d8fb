"""Reading-order scores."""

import importlib.util
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dla_cli.metrics.order import score_order
from dla_cli.page import Block, Page

EXACT = {"order_edit": 0, "order_tau": 1, "order_ard": 0, "order_bleu": 1, "order_matched": 1}


def row(index, **keys):
    return Block(bbox=(0, 100 * index, 500, 100 * index + 80), **keys)


def truth(count):
    return Page(blocks=[row(index, order=index) for index in range(count)])


def score(true_page, blocks):
    return score_order([(true_page, Page(blocks=blocks))])


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_the_true_order_is_exact_with_boxes_that_are_a_little_off(count):
    blocks = [Block(bbox=(4, 100 * index - 3, 490, 100 * index + 84)) for index in range(count)]
    assert score(truth(count), blocks) == EXACT


def test_one_swap_gives_the_values_of_the_definitions():
    scores = score(truth(6), [row(index) for index in (0, 1, 2, 3, 5, 4)])
    bleu = (1 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25
    expected = {"order_edit": 2 / 6, "order_tau": 13 / 15, "order_ard": 2 / 6, "order_bleu": bleu, "order_matched": 1}
    assert scores == pytest.approx(expected)


def test_the_order_key_wins_over_the_list():
    assert score(truth(3), [row(2, order=2), row(0, order=0), row(1, order=1)]) == EXACT


def test_no_true_order_gives_no_scores():
    assert score(Page(blocks=[row(0)]), [row(0)]) == {}


@pytest.mark.parametrize("blocks", [[], [Block(bbox=(0, 0, 500, 500))]])
def test_finding_nothing_or_one_box_over_everything_is_the_worst(blocks):
    worst = {"order_edit": 1, "order_tau": -1, "order_ard": 5, "order_bleu": 0, "order_matched": 0}
    assert score(truth(5), blocks) == worst


@given(st.permutations(range(7)), st.integers(0, 6))
def test_leaving_a_block_out_never_raises_tau(order, dropped):
    whole = score(truth(7), [row(index) for index in order])
    less = score(truth(7), [row(index) for index in order if index != dropped])
    assert less["order_tau"] <= whole["order_tau"]
    assert less["order_edit"] >= 1 / 7 - 1e-9


@pytest.mark.parametrize("extra", [row(9), row(3)])
def test_an_invented_or_doubled_block_costs(extra):
    scores = score(truth(4), [*map(row, range(4)), extra])
    assert scores["order_edit"] == pytest.approx(1 / 5)
    assert scores["order_bleu"] < 1


def test_the_pieces_of_a_block_count_once_if_they_are_read_together():
    pieces = [Block(bbox=(0, top, 500, top + 22)) for top in (0, 29, 58)]
    assert score(truth(2), [*pieces, row(1)]) == EXACT
    assert score(truth(2), [*pieces[:2], row(1), pieces[2]])["order_edit"] > 0
    assert score(truth(2), [pieces[0], row(1)])["order_matched"] == 0.5


def test_blocks_with_no_true_order_are_left_out():
    page = Page(blocks=[row(0, order=0), row(1), row(2, order=1)])
    assert score(page, [row(1), row(0), row(2)]) == EXACT


def test_groups_may_come_in_any_order():
    page = Page(blocks=[row(index, order=index, group=index // 2) for index in range(4)])
    assert score(page, [row(2), row(3), row(0), row(1)]) == EXACT
    assert score(page, [row(0), row(2), row(1), row(3)])["order_edit"] == 0.5


def test_text_is_compared_in_order_whatever_its_blocks_and_spacing():
    page = Page(blocks=[row(0, order=0, text="one\ntwo"), row(1, order=1, text="three")])
    merged = Page(blocks=[Block(bbox=(0, 0, 500, 180), text="one two  three")])
    assert score_order([(page, merged)])["text_edit"] == 0
    assert score(page, [row(1, text="three"), row(0, text="one two")])["text_edit"] > 0.5
    assert "text_edit" not in score(page, [row(0), row(1)])
    both = score_order([(page, merged), (page, Page(blocks=[]))])
    assert both["text_edit"] == 0.5


def test_edit_distance_agrees_with_the_reference_scorer(shared):
    spec = importlib.util.spec_from_file_location("reference", shared.parent / "score_order.py")
    reference = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(reference)
    for path in sorted((shared / "order").glob("*.jsonl")):
        for line in path.read_text().splitlines()[:15]:
            data = json.loads(line)
            page = Page.model_validate(data)
            blocks = sorted(page.blocks, key=lambda block: block.box[1] + random.Random(block.id).random() * 300)
            ours = score(page, [block.model_copy(update={"order": None}) for block in blocks])
            assert ours["order_edit"] == pytest.approx(reference.page_score(data, [block.id for block in blocks]))
