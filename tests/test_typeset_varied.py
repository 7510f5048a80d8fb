"""`demo:varied`: labels that hug the ink on pages of every genre."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest

from dla_cli.classes import DOCLAYNET
from dla_cli.errors import DlaError
from dla_cli.geometry import boxes_of, inside
from dla_cli.images import fingerprint, to_grey
from dla_cli.typeset import demo_pages, varied_page
from dla_cli.typeset.lines import Type
from dla_cli.typeset.sorts import Font
from dla_cli.typeset.varied import pages
from dla_cli.typeset.varied.books import _stanza, _verse, book
from dla_cli.typeset.varied.design import draw_design
from dla_cli.typeset.varied.pages import GENRES
from dla_cli.typeset.varied.printing import printed


def check_page(page, pixels):
    """Boxes have area, lie on the page and stay apart, but for skew and for letters that reach into the next line."""
    boxes = boxes_of(page.blocks)
    assert pixels.shape == (page.height, page.width, 3)
    assert len(boxes) and (boxes[:, 2:] > boxes[:, :2]).all(), page.id
    assert boxes.min() >= 0 and (boxes[:, 2:] <= page.size).all(), page.id
    assert (inside(boxes, boxes) - np.eye(len(boxes))).max() < 0.6, page.id


def test_a_set_has_every_class_and_many_genres():
    labels, genres, directions, sizes = set(), set(), set(), set()
    for page, pixels in demo_pages("demo:varied:100", jobs=1):
        check_page(page, pixels)
        labels |= {block.label for block in page.blocks}
        genres.add(page.id.rsplit("-", 1)[1])
        directions.add(page.direction)
        sizes.add(page.size)
    assert (labels, directions) == (set(DOCLAYNET), {"ltr", "rtl"})
    assert len(sizes) > 50 and len(genres) > 7


@pytest.mark.slow
def test_thousands_of_pages_are_sound():
    for index in range(3000):
        check_page(*varied_page(index, seed=2))


@pytest.mark.parametrize("genre", GENRES)
def test_boxes_hold_all_ink_but_decoration_and_touch_it_on_every_side(genre):
    _, lay_out, habits = GENRES[genre]
    for seed in range(3):
        design = draw_design(Random(f"{genre} {seed}"), habits)
        matter = lay_out(design)
        pixels, blocks = printed(matter, design)
        bare, _ = printed(replace(matter, parts=tuple(part for part in matter.parts if not part.label)), design)
        change = cv2.absdiff(pixels, bare).max(axis=2)
        outside = change.copy()
        for label, boxes in blocks:
            left, top, right, bottom = map(int, (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)))
            crop = change[top:bottom, left:right]
            assert crop[0].any() and crop[-1].any() and crop[:, 0].any() and crop[:, -1].any(), (seed, label)
            outside[top:bottom, left:right] = 0
        assert (outside > 60).sum() == 0, seed


def test_boxes_follow_skew_and_size(monkeypatch):
    def undecorated(design):
        matter = book(design)
        return replace(matter, parts=tuple(part for part in matter.parts if part.label))

    monkeypatch.setattr(pages, "GENRES", {"book": (1, undecorated, replace(GENRES["book"][2], scanned=1))})
    monkeypatch.setattr(pages, "worn", lambda _, pixels: pixels)
    monkeypatch.setattr(pages, "_edged", lambda _, pixels: pixels)
    skewed = pages.skewed
    monkeypatch.setattr(pages, "skewed", lambda pixels, _: skewed(pixels, 2))
    page, pixels = varied_page(1, size=512)
    ink = to_grey(pixels) < 180
    for left, top, right, bottom in boxes_of(page.blocks).round().astype(int):
        assert ink[top:bottom, left:right].any()
    for left, top, right, bottom in boxes_of(page.blocks).round().astype(int):
        ink[top - 1 : bottom + 1, left - 1 : right + 1] = False
    assert page.height == 512 and not ink.any()


def test_a_size_out_of_range_is_refused():
    with pytest.raises(DlaError, match="64 to 8192"):
        varied_page(0, size=0)


def test_verse_with_no_room_is_empty():
    design = draw_design(Random(0), GENRES["edition"][2])
    assert not _stanza(design, 300, -50).parts and not _verse(design, 300, design.body.line, _stanza).parts


def test_a_line_is_justified_and_its_first_word_stands_where_the_script_starts():
    for script, words, first_at_right in (("latin", ["H", "a", "a"], False), ("hebrew", ["לצד", "את", "את"], True)):
        face = Type(Font(script), 30)
        line = face.line(face.take(words, 200), 200, justify=True) > 128
        columns, tallest = np.flatnonzero(line.any(axis=0)), line[line.any(axis=1)][0].argmax()
        assert columns[0] < 4 and columns[-1] > 195 and (tallest > 100) == first_at_right


def test_pages_are_the_same_at_any_jobs_and_differ_by_seed():
    def summary(**options):
        return [(page.to_json(), fingerprint(pixels)) for page, pixels in demo_pages("demo:varied:8", **options)]

    alone = summary(jobs=1)
    assert alone == summary(jobs=2)
    assert not {pixels for _, pixels in alone} & {pixels for _, pixels in summary(jobs=1, seed=1)}
