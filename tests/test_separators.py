"""Separator masks, and `dla augment --preset separators`."""

import json

import cv2
import numpy as np
import pytest
from builders import store

from dla_cli.augment.separators import SIDE, BlankPage, View
from dla_cli.images import read_image
from dla_cli.page import Page
from dla_cli.workspace import Selection, Workspace

WIDTH, HEIGHT = 800, 1100
INNER = (400, 100, 720, 500)  # at the top right, so that the text round it is an L
GUTTER = 22


def wrapped_page(pitch=22, ruled=False, seed=0):
    """Lines of words round an inner region, in a font that is half as tall as the lines are apart."""
    random, pixels = np.random.default_rng(seed), np.full((HEIGHT, WIDTH), 240, np.uint8)
    for y in range(100 + pitch // 2, 1000, pitch):
        words = " ".join("".join(random.choice(list("aeomnsu"), random.integers(2, 9))) for _ in range(40))
        cv2.putText(pixels, words, (80, y), cv2.FONT_HERSHEY_SIMPLEX, pitch / 36, 30, 1, cv2.LINE_AA)
    left, _, right, bottom = INNER
    pixels[:, right:] = pixels[: bottom + GUTTER, left - GUTTER : left] = 240
    pixels[bottom : bottom + GUTTER, left - GUTTER :] = 240
    if ruled:
        middle = GUTTER // 2
        corners = [(left - middle, 100), (left - middle, bottom + middle), (right, bottom + middle)]
        cv2.polylines(pixels, [np.array(corners)], False, 30, 2)
    return pixels


def white(mask, left, top, right, bottom):
    x, y = SIDE / WIDTH, SIDE / HEIGHT
    return mask[int(top * y) : int(bottom * y) + 1, int(left * x) : int(right * x) + 1].mean() / 255


def shadowed(pixels):
    return (pixels * np.linspace(0.35, 1, WIDTH)).astype(np.uint8)


def at_four_times(pixels):
    return cv2.cvtColor(cv2.resize(pixels, None, fx=4, fy=4), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("scanned", [np.copy, shadowed, at_four_times, np.bitwise_not])
@pytest.mark.parametrize(("pitch", "ruled"), [(14, False), (22, False), (30, False), (22, True)])
def test_gutters_stay_and_text_goes(pitch, ruled, scanned):
    mask = View()(scanned(wrapped_page(pitch, ruled)))
    assert mask.shape == (SIDE, SIDE)
    assert white(mask, 387, 140, 391, 460) > 0.8 and white(mask, 440, 510, 680, 512) > 0.8
    assert white(mask, 110, 130, 350, 960) < 0.1 and white(mask, 430, 130, 690, 460) < 0.1


def test_without_masking_the_text_stays():
    picture = View(masked=False)(wrapped_page())
    assert 0.5 < white(picture, 110, 130, 350, 960) < 0.95


@pytest.mark.parametrize("noise", [0, 6])
@pytest.mark.parametrize("tone", [0, 120, 235])
def test_a_blank_page_has_no_picture(tone, noise):
    pixels = np.random.default_rng(0).normal(tone, noise, (HEIGHT, WIDTH)).clip(0, 255).astype(np.uint8)
    with pytest.raises(BlankPage, match="page 'p' is blank"):
        View()(pixels, Page(id="p", blocks=[]))


def with_shapes(*shapes):
    blank = Page(width=WIDTH, height=HEIGHT, split="train", blocks=[])
    return [(blank.but(id=f"p{i}", shape=shape), wrapped_page(seed=i)) for i, shape in enumerate(shapes)]


def made(name="separators"):
    workspace = Workspace()
    return [(page, read_image(workspace.image(page))) for page in workspace.pages(Selection(name))]


def test_reflections_change_pixels_and_labels_together(dla):
    store("dla-work", with_shapes("L", "Y"))
    summary = json.loads(dla("augment", "--preset", "separators", "--json").stdout)
    (plain, picture), *others = made()
    assert [page.shape for page, _ in made()] == ["L", "L-mirror", "Y", "Y", "Y", "Y"]
    for (page, pixels), flipped in zip(others, (picture[:, ::-1], picture[::-1], picture[::-1, ::-1]), strict=False):
        assert (pixels == flipped).all() and page.derived_from == plain.derived_from == ["p0"]
    assert summary["reflections"] == {"horizontal": 2, "vertical": 1, "both": 1}
    assert read_image(Workspace().root / Workspace().dataset("separators").sheet).shape[1] > 4 * 300


def test_a_users_own_classes_are_not_reflected(dla):
    store("dla-work", with_shapes("L", "stairs"))
    assert "No page is reflected" in dla("augment", "--preset", "separators").stderr
    assert [page.shape for page, _ in made()] == ["L", "stairs"]


def test_a_count_keeps_the_pages_themselves_first(dla):
    store("dla-work", with_shapes("C", "U", "O"))
    dla("augment", "--preset", "separators", "-n", 4)
    assert sum("reflection" in page.model_extra for page, _ in made()) == 1 and len(made()) == 4
    assert len(list(Workspace().root.glob("datasets/separators/*/*.png"))) == 4


def test_the_bytes_are_the_same_at_any_jobs_and_the_command_repeats_them(dla):
    store("dla-work", with_shapes("C", "U", "O"))
    dla("augment", "--preset", "separators", "--no-mask", "-j", 1, "--name", "one")
    dla("augment", "--preset", "separators", "--no-mask", "-j", 2, "--name", "two")
    assert all((a == b).all() for (_, a), (_, b) in zip(made("one"), made("two"), strict=True))
    assert "Already made" in dla(*Workspace().dataset("one").recipe.command.split()[1:]).stdout


def test_a_blank_page_is_named_and_the_rest_are_made(dla):
    (first, _), second = with_shapes("C", "U")
    store("dla-work", [(first, np.full((HEIGHT, WIDTH), 250, np.uint8)), second])
    assert "page 'p0' is blank" in dla("augment", "--preset", "separators", code=3).stderr
    assert {page.derived_from[0] for page, _ in made()} == {"p1"}


def test_masks_are_not_masked_again(dla):
    store("dla-work", with_shapes("C"))
    dla("augment", "--preset", "separators")
    assert "masked already" in dla("augment", "separators", "--preset", "separators", "--name", "b", code=1).stderr


def test_a_mirrored_photo_does_not_keep_its_shape(dla):
    store("dla-work", with_shapes("C"))
    dla("augment", "--preset", "scan", "-n", 1, "--size", 400)
    dla("augment", "--preset", "scan", "-n", 1, "--size", 400, "--config", '{"flip_horizontal": {}}', "--name", "flip")
    assert [made(name)[0][0].shape for name in ("scan", "flip")] == ["C", None]
