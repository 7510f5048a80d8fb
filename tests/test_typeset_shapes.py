"""`demo:shapes`: the class is in the geometry, and in nothing else."""

from collections import Counter, defaultdict
from random import Random

import cv2
import numpy as np
import pytest
import shapely

from dla_cli.images import fingerprint, to_grey
from dla_cli.shapes import SHAPES, reflected
from dla_cli.typeset import demo_page_count, demo_pages
from dla_cli.typeset.shaped import pages
from dla_cli.typeset.shaped.looks import UNSEEN, USUAL
from dla_cli.typeset.shaped.pages import look_of, set_page, shaped_page
from dla_cli.typeset.shaped.plans import OTHER_PLANS, PLANS, class_and_plan

# The sides of the type area that the inner text reaches: left, top, right, bottom.
OPENINGS = {"": "O", "r": "C", "l": "C-mirror", "t": "U", "b": "U-inverted", "tr": "L", "lt": "L-mirror"}
FLIPS = [(False, False), (True, False), (False, True), (True, True)]


def text_masks(blocks, size):
    masks = [np.zeros(size, np.uint8) for block in blocks if block.label == "text"]
    for mask, block in zip(masks, (block for block in blocks if block.label == "text"), strict=True):
        cv2.fillPoly(mask, [np.rint(block.polygon).astype(np.int32)], 1)
    return masks


def class_of(masks):
    """Knows nothing of plans: of two texts, one is a rectangle and the other spans the whole type area."""
    if len(masks) != 2:
        return "Y"
    whole = cv2.boundingRect(masks[0] | masks[1])
    for inner, outer in (masks, masks[::-1]):
        x, y, width, height = cv2.boundingRect(inner)
        if inner.sum() > 0.92 * width * height and np.allclose(cv2.boundingRect(outer), whole, atol=20):
            room = (x - whole[0], y - whole[1], whole[0] + whole[2] - x - width, whole[1] + whole[3] - y - height)
            return OPENINGS.get("".join(side for side, gap in zip("ltrb", room, strict=True) if gap < 25), "Y")
    return "Y"


def flipped(masks, horizontal, vertical):
    return [mask[:: -1 if vertical else 1, :: -1 if horizontal else 1].copy() for mask in masks]


def drawn(plan, unseen):
    look = look_of(Random(plan).randrange(155), unseen=unseen)
    ink, blocks = set_page(Random(0), look, plan)
    return look, ink, blocks, text_masks(blocks, ink.shape)


@pytest.mark.parametrize("unseen", [False, True])
@pytest.mark.parametrize("name", [*PLANS, *OTHER_PLANS])
def test_each_reflection_s_label_agrees_with_the_geometry(name, unseen):
    shape = name if name in PLANS else "Y"
    masks = drawn((PLANS | OTHER_PLANS)[name], unseen)[3]
    for horizontal, vertical in FLIPS:
        label = reflected(shape, horizontal=horizontal, vertical=vertical)
        assert (label is None) == (shape == "Y" and vertical)
        assert label in (None, class_of(flipped(masks, horizontal, vertical)))


def test_a_y_on_its_head_has_no_one_class():
    found = {class_of(flipped(drawn(plan, False)[3], False, True)) for plan in OTHER_PLANS.values()}
    assert found == {"L", "L-mirror", "Y"}


@pytest.mark.parametrize("unseen", [False, True])
@pytest.mark.parametrize("name", [*PLANS, *OTHER_PLANS])
def test_ink_fills_the_regions_and_leaves_the_gutters(name, unseen, monkeypatch):
    monkeypatch.setattr(pages, "_rule", lambda *_: None)
    look, ink, blocks, masks = drawn((PLANS | OTHER_PLANS)[name], unseen)
    assert all(shapely.Polygon(block.polygon).is_valid for block in blocks)
    assert sum(masks).max() == 1
    near = cv2.dilate((ink > 100).astype(np.uint8), np.ones((41, 41), np.uint8))
    assert all(near[mask > 0].mean() > 0.95 for mask in masks)
    left, top, right, bottom = map(round, look.area)
    gutters = cv2.dilate(sum(masks), np.ones((9, 9), np.uint8))[top:bottom, left:right] == 0
    assert gutters.any() and (ink[top:bottom, left:right][gutters] > 100).mean() < 0.02


@pytest.mark.parametrize("spec", ["demo:shapes:16", "demo:shapes:unseen:16"])
def test_worn_and_skewed_pages_have_their_class_and_their_polygons(spec):
    for page, pixels in demo_pages(spec, jobs=1):
        masks = text_masks(page.blocks, pixels.shape[:2])
        assert (page.labels, page.given_shape) == ("given", class_of(masks))
        dark = cv2.threshold(to_grey(pixels), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
        assert dark[sum(masks) > 0].sum() > 0.9 * dark.sum()


def test_classes_are_even_and_mixed_in_every_document():
    assert (demo_page_count("demo:shapes"), demo_page_count("demo:shapes:unseen")) == (155, 400)
    chosen = [class_and_plan(index, "demo-shapes") for index in range(155)]
    counts = Counter(shape for shape, _ in chosen)
    assert set(counts) == set(SHAPES) and set(counts.values()) == {19, 20}
    assert {plan for shape, plan in chosen if shape == "Y"} == set(OTHER_PLANS.values())
    assert all(len({shape for shape, _ in chosen[start : start + 5]}) >= 3 for start in range(0, 155, 5))


def test_with_another_class_a_page_keeps_its_name_look_and_wear(monkeypatch):
    def made(shape, index):
        monkeypatch.setattr(pages, "class_and_plan", lambda *_: (shape, PLANS[shape]))
        page, pixels = shaped_page(index)
        # Only what shows through from the back differs in the margins, and it stays near the type area.
        return page.but(shape=None, blocks=page.blocks[:1]), fingerprint(pixels[:10, :10].copy())

    for index in range(0, 20, 4):
        assert made("O", index) == made("L", index)


def test_no_trait_of_a_page_goes_with_its_class():
    traits = defaultdict(list)
    for index in range(4000):
        look = look_of(index)
        outer, inner, _ = look.types
        traits[class_and_plan(index, "demo-shapes")[0]].append(
            (inner.size > outer.size, inner.font.bold, outer.rtl, look.ruled, look.gutter > 26, index % 5 == 0)
        )
    shares = np.array([np.mean(rows, axis=0) for rows in traits.values()])
    assert np.abs(shares - shares.mean(axis=0)).max() < 0.07
    assert 0.45 < shares[:, 0].mean() < 0.55


def test_the_unseen_pages_share_no_range_font_or_name():
    for trait in ("stretch", "slant", "size", "aspect", "inner", "gutter"):
        ((low, high),) = getattr(USUAL, trait)
        assert all(end < low or start > high for start, end in getattr(UNSEEN, trait))
    assert not set(USUAL.families) & set(UNSEEN.families)
    assert shaped_page(0)[0].document != shaped_page(0, unseen=True)[0].document


def test_pages_are_the_same_at_any_jobs_and_differ_by_seed():
    def summary(**options):
        return [(page.to_json(), fingerprint(pixels)) for page, pixels in demo_pages("demo:shapes:6", **options)]

    alone = summary(jobs=1)
    assert alone == summary(jobs=2)
    assert not {pixels for _, pixels in alone} & {pixels for _, pixels in summary(jobs=1, seed=1)}
