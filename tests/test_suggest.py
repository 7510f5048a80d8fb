"""`dla suggest`: doubt, repeats, and the loop through export and ingest."""

import csv
import json
import tracemalloc
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import store
from hypothesis import given
from hypothesis import strategies as st

from dla_cli.augment.separators import BlankPage
from dla_cli.images import fit, read_image
from dla_cli.page import Block, Page
from dla_cli.suggest.candidates import Candidates
from dla_cli.suggest.ink import doubt_of_blocks, ink_of, thumbnail
from dla_cli.suggest.likeness import Look, Seen
from dla_cli.suggest.ranking import best_first, class_doubt, detection_doubt, representatives
from dla_cli.workspace import Selection, Workspace

BY_MODEL = pytest.mark.parametrize("strategy", ["entropy", "margin"])
BLANK = np.full((700, 500), 245, np.uint8)


@cache
def printed(index, columns=1):
    """Pages of one book: the same head and the same lines, with other words."""
    random, pixels = np.random.default_rng(index), BLANK.copy()
    cv2.putText(pixels, "THE ANNALS OF ONE BOOK", (110, 45), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 20, 2)
    for left, right in [(50, 450)] if columns == 1 else [(50, 220), (280, 450)]:
        for line in range(80, 650, 16):
            text = "".join(random.choice(list("abcdefghilmnoprstu    "), 90))
            cv2.putText(pixels[:, left:right], text, (0, line), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 20, 1, cv2.LINE_AA)
    return pixels


def rescanned(pixels):
    height, width = pixels.shape[:2]
    move = cv2.getRotationMatrix2D((0.2 * width, 0.3 * height), 1.5, 0.96)
    dull = cv2.warpAffine(pixels, move, (width, height), borderMode=cv2.BORDER_REPLICATE) * 0.7 + 30
    framed = cv2.copyMakeBorder(dull.astype(np.uint8), 12, 0, 20, 0, cv2.BORDER_CONSTANT, value=15)
    return cv2.imdecode(cv2.imencode(".jpg", framed, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_GRAYSCALE)


def stored(name, pixels, **keys):
    page = Page(id=name, width=pixels.shape[1], height=pixels.shape[0], labels="none", blocks=[])
    return page.but(**keys), pixels


def labelled(name, pixels, **keys):
    return stored(name, pixels, labels="given", blocks=[Block(label="text", bbox=(40, 20, 460, 660))], **keys)


def look(pixels):
    return Look.of(thumbnail(pixels), ink_of(thumbnail(pixels)))


def pages_of(result):
    return [Page.model_validate_json(line) for line in result.stdout.splitlines()]


def ids(result):
    return [page.id for page in pages_of(result)]


def doubt(strategy, *boxes, usual=1.0):
    page = Page(width=10, height=10, blocks=[Block(bbox=box, score=score) for box, score in boxes])
    return doubt_of_blocks(page, np.ones((10, 10), np.uint8), usual, strategy)


def test_entropy_weighs_all_classes_and_margin_the_best_two():
    pages = [[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0.2, 0.4, 0.2, 0.2], [0.25] * 4]
    assert class_doubt(pages, "entropy") == pytest.approx([0, 0.5, 0.961, 1], abs=1e-3)
    assert class_doubt(pages, "margin") == pytest.approx([0, 1, 0.8, 1])


@BY_MODEL
@given(scores=st.lists(st.floats(0, 1), max_size=20), another=st.floats(0, 1), missed=st.floats(0, 1))
def test_no_box_makes_a_page_more_certain(strategy, scores, another, missed):
    before, after = (detection_doubt(np.array(some), missed, strategy) for some in (scores, [*scores, another]))
    assert missed - 1e-9 <= before <= after + 1e-9 <= 1 + 2e-9


@BY_MODEL
def test_unexplained_ink_is_doubt(strategy):
    whole, top = (0, 0, 10, 10), (0, 0, 10, 5)
    assert doubt(strategy, (whole, 1.0)) == 0
    assert doubt(strategy, (top, 1.0)) == 0.5
    assert doubt(strategy) == 1 > doubt(strategy, (whole, 0.05)) > doubt(strategy, (whole, 0.5))
    assert doubt(strategy, (top, 1.0), usual=0.5) == 0


def test_ties_come_in_the_order_of_the_seed():
    doubts = np.array([0.0] * 20 + [0.5, 0.9])
    first, again, other = (best_first(doubts, seed).tolist() for seed in (0, 0, 1))
    assert first[:2] == other[:2] == [21, 20] and first == again != other and sorted(first) == list(range(22))


def test_representatives_take_large_groups_first_and_known_ones_last():
    pages = np.eye(3, dtype=np.float32)[[0, 1, 1, 2, 2, 2]]
    assert representatives(pages, pages[:0])[0][:3].tolist() == [3, 1, 0]
    assert representatives(pages, pages[-1:])[0][:2].tolist() == [1, 0]


def test_specks_a_page_number_and_a_scan_border_are_blank_but_a_title_is_not():
    pixels = (BLANK + np.random.default_rng(0).normal(0, 3, BLANK.shape)).clip(0, 255).astype(np.uint8)
    pixels[:, :25], pixels[300:302, 200:202] = 10, 30
    cv2.putText(pixels, "12", (240, 660), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 20)
    with pytest.raises(BlankPage):
        ink_of(thumbnail(pixels))
    cv2.putText(pixels, "PART TWO", (200, 300), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 20)
    assert ink_of(thumbnail(pixels)).any()


def test_copies_repeat_a_page_and_its_neighbours_in_the_book_do_not():
    seen = Seen()
    for index in range(40):
        assert not seen.has(look(printed(index)))
        seen.add(look(printed(index)))
    for index in range(0, 40, 5):
        for copy in (rescanned(printed(index)), np.roll(printed(index), (9, -13), (0, 1)), fit(printed(index), 1100)):
            assert seen.has(look(copy))


@pytest.mark.slow
def test_real_pages_of_one_book_differ_and_their_rescans_do_not(shared):
    pages, seen = [fit(read_image(file), 1400) for file in sorted(shared.glob("ajmc/pool/*.png"))], Seen()
    for pixels in pages:
        assert not seen.has(look(pixels))
        seen.add(look(pixels))
    assert [seen.has(look(rescanned(pixels))) for pixels in pages] == [True] * 81


@pytest.fixture
def mixed():
    pages = [
        labelled("done", printed(0), split="train"),
        stored("done-again", rescanned(printed(0))),
        stored("elsewhere-again", rescanned(printed(5))),
        stored("plain", printed(1), split="train"),
        stored("draft", printed(2), labels="model"),
        stored("twin-1", printed(3)),
        stored("twin-2", rescanned(printed(3))),
        stored("blank", BLANK),
        stored("val", printed(4), split="val"),
        stored("test", printed(6), split="test"),
    ]
    store("dla-work", pages)
    return store("dla-work", [labelled("elsewhere", printed(5), split="test")], name="other")


@pytest.fixture
def detector():
    from tiny_detector import tiny_detector

    Path("tiny.pt").write_bytes(tiny_detector().to_bytes())
    return "tiny.pt"


@pytest.mark.parametrize("options", [[], ["--strategy", "random"], ["--model", "tiny.pt", "--strategy", "entropy"]])
def test_labelled_held_out_blank_and_repeated_pages_are_left_out(dla, mixed, detector, options):
    result = dla("suggest", "-n", 20, *options)
    assert sorted(name.split("-")[0] for name in ids(result)) == ["draft", "plain", "twin"]
    assert [page.rank for page in pages_of(result)] == [1, 2, 3]
    assert "1 blank" in result.stderr and "3 repeated" in result.stderr
    assert ("no model yet" in result.stderr) == (not options)
    assert dla("suggest", "-n", 2, "-j", 1, *options).stdout.splitlines() == result.stdout.splitlines()[:2]


def test_held_out_pages_come_when_named(dla, mixed):
    assert ids(dla("suggest", "--on", "real:val")) == ["val"]


def test_with_no_model_each_layout_gets_a_page(dla):
    store("dla-work", [stored(f"{1 + (i > 9)}-{i}", printed(i, 1 + (i > 9))) for i in range(12)])
    assert [name[0] for name in ids(dla("suggest", "-n", 2))] == ["1", "2"]


def test_pages_past_the_sample_follow_it(dla, monkeypatch):
    monkeypatch.setattr("dla_cli.suggest.step.SAMPLE", 2)
    store("dla-work", [stored(str(index), printed(index)) for index in range(5)])
    assert sorted(ids(dla("suggest"))) == list("01234")


def test_messages(dla, mixed, monkeypatch):
    assert "dla ingest" in dla("suggest", "--on", "other", code=1).stderr
    assert "no model yet" in dla("suggest", "--model", "nobody", code=1).stderr
    store("dla-work", [stored("blank", BLANK)], name="blanks")
    assert "1 blank" in dla("suggest", "--on", "blanks", code=1).stderr
    mixed.image(next(page for page in mixed.pages(Selection("real")) if page.id == "plain")).unlink()
    result = dla("suggest", code=3)
    assert len(ids(result)) == 2 and result.stderr.count("Skipped") == 1
    monkeypatch.setattr("dla_cli.suggest.step.MAX_LOOKS", 1)
    assert "limit" in dla("suggest", code=2).stderr
    assert "Only the first 1 labelled" in dla("suggest", "-n", 1, "--on", "real:val").stderr


def test_candidates_keep_no_pages():
    blocks = [Block(bbox=(0, 0, 5, 5), text="words " * 200)] * 10
    workspace = store("dla-work", [stored(str(i), BLANK[:8, :8], labels="model", blocks=blocks) for i in range(300)])
    Candidates.read(workspace, Selection("real"), of_shapes=False)
    tracemalloc.start()
    candidates = Candidates.read(workspace, Selection("real"), of_shapes=False)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 500 * len(candidates.images)


@BY_MODEL
def test_a_detector_doubts_a_strange_page_more_than_one_it_learnt(dla, detector, strategy):
    from tiny_detector import tinted_page

    pages = [stored(f"known-{index}", tinted_page(index)[1]) for index in range(3)]
    store("dla-work", [*pages, stored("strange", printed(0, 2))])
    ranked = pages_of(dla("suggest", "--model", detector, "--strategy", strategy))
    scores = [page.score for page in ranked]
    assert ranked[0].id == "strange" and len(ranked) == 4 and scores == sorted(scores, reverse=True)
    predicted = {page.id: page.blocks for page in pages_of(dla("predict", "--on", "real", "--model", detector))}
    assert {page.id: page.blocks for page in ranked} == predicted


def test_the_loop_with_a_detector(dla, detector):
    from tiny_detector import tinted_page

    store("dla-work", [stored(str(index), tinted_page(index)[1]) for index in range(4)])
    suggested = dla("suggest", "-n", 2, "--model", detector)
    assert "at random" in suggested.stderr
    dla("export", "-", "--to", "labelme", "-o", "next", stdin=suggested.stdout)
    saved = pages_of(suggested)[0]
    file = Path("next", f"{saved.id}.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"flags": {"checked": True}}))
    dla("ingest", "next")
    pages = list(Workspace().pages(Selection("real")))
    done = [page for page in pages if page.labels == "given"]
    assert len(pages) == 4 and [page.id for page in done] == [saved.id]
    assert [block.box for block in done[0].blocks] == [block.box for block in saved.blocks] != []
    assert sorted([saved.id, *ids(dla("suggest", "--model", detector))]) == list("0123")


@pytest.fixture
def classifier():
    from tiny_classifier import tiny_classifier

    Path("tiny.safetensors").write_bytes(tiny_classifier().to_bytes())
    pages = [stored(str(index), printed(index, 1 + index % 2)) for index in range(3)]
    store("dla-work", [*pages, labelled("3", printed(3)), stored("4", printed(4), shape="O"), stored("5", BLANK)])
    return "tiny.safetensors"


@BY_MODEL
def test_a_shape_model_ranks_the_pages_that_lack_a_shape(dla, classifier, strategy):
    ranked = pages_of(dla("suggest", "--model", classifier, "--strategy", strategy))
    doubts = [float(class_doubt(list(page.shape_scores.values()), strategy)) for page in ranked]
    assert {page.id: page.labels for page in ranked} == {"0": "none", "1": "none", "2": "none", "3": "given"}
    assert [page.score for page in ranked] == pytest.approx(sorted(doubts, reverse=True), abs=1e-4)
    assert all(page.shape and page.given_shape is None for page in ranked)


def test_with_no_model_given_shapes_say_what_is_wanted(dla):
    store("dla-work", [stored("0", printed(0), shape="O"), stored("1", printed(1))])
    result = dla("suggest")
    assert ids(result) == ["1"] and "without given shapes" in result.stderr


def test_the_loop_with_a_shape_model(dla, classifier):
    suggested = dla("suggest", "-n", 2, "--model", classifier)
    assert "at random" in suggested.stderr
    dla("export", "-", "--to", "shapes", "-o", "next", stdin=suggested.stdout)
    rows = list(csv.DictReader(Path("next/shapes.csv").read_text("utf-8-sig").splitlines()))
    assert [row["guess"] for row in rows] == [page.shape for page in pages_of(suggested)]
    with Path("next/shapes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], (rows[0] | {"shape": "U"}).values(), rows[1].values()])
    dla("ingest", "next")
    shapes = {page.id: page.given_shape for page in Workspace().pages(Selection("real"))}
    assert shapes == dict.fromkeys("012345") | {"4": "O", ids(suggested)[0]: "U"}
    assert sorted([ids(suggested)[0], *ids(dla("suggest", "--model", classifier))]) == list("0123")


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (2, 4000), (4000, 2), (40, 900), (300, 200)])
def test_odd_pages_do_no_harm_and_equal_ones_come_once(dla, size):
    barred = np.full(size, 255, np.uint8)
    barred[size[0] // 3 : size[0] // 2 + 1, size[1] // 3 : size[1] // 2 + 1] = 0
    odd = [stored("bar", barred), stored("bar-again", barred), stored("black", 0 * barred)]
    store("dla-work", [stored("page", printed(0)), *odd])
    assert sorted(ids(dla("suggest"))) in (["page"], ["bar", "page"], ["bar-again", "page"])
