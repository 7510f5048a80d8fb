"""Edge refinement: fitted to some pages, tried on others."""

import copy
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from builders import drawn_page

from dla_cli.detect.batches import Pool
from dla_cli.detect.boxes import corners, moved, turned, upright
from dla_cli.detect.edge_fitting import fit_edges
from dla_cli.detect.edges import EdgeFinder, profiles
from dla_cli.detect.frames import REACH, summed
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.detect.stages import refiner_in_torch
from dla_cli.images import encode
from dla_cli.page import Block, Page

CLASSES = ["text", "title"]
PADDING = {"text": 0, "title": 5}  # how these labels sit round the ink
SIZE = (480, 640)


def padded_page(index):
    page, pixels = drawn_page(index, size=SIZE)
    grow = np.array([-1, -1, 1, 1])
    blocks = [b.model_copy(update={"bbox": (b.bbox + grow * PADDING[b.label]).tolist()}) for b in page.blocks]
    return page.but(blocks=blocks), pixels


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("edges"), []
    for index in range(24):
        page, pixels = padded_page(index)
        (folder / f"{index}.png").write_bytes(encode(pixels, ".png"))
        samples.append(Sample.of(page, folder / f"{index}.png"))
    torch.manual_seed(0)
    return fit_edges([Pool(samples)], CLASSES, "aabb", SmallPages(256), seconds=math.inf, seed=0, jobs=1)


def refine(finder, pixels, guess):
    return torch.from_numpy(refiner_in_torch(finder)(pixels, guess.numpy()))


def tinted(pixels):
    shade = np.linspace(0.55, 1, pixels.shape[1])[None, :, None] * (0.7, 0.85, 0.95)
    return (pixels[..., None] * shade + np.random.default_rng(0).normal(0, 2, (*pixels.shape, 1))).astype(np.uint8)


def specked(pixels):
    return np.where(np.random.default_rng(0).random(pixels.shape) < 3e-4, 0, pixels).astype(np.uint8)


def truth_and_guess(index):
    page, pixels = padded_page(index)
    truth = Sample.of(page, Path()).truth(CLASSES, "aabb")
    return (
        pixels,
        truth,
        moved(truth, torch.from_numpy(np.random.default_rng(index).uniform(-3, 3, (len(truth), 4))).float()),
    )


@pytest.mark.parametrize("wear", [np.asarray, tinted, specked, np.invert])
def test_edges_go_where_each_class_is_labelled(finder, wear):
    errors = {0: [], 1: []}
    for index in range(100, 106):
        pixels, truth, guess = truth_and_guess(index)
        refined = refine(finder, wear(pixels), guess)
        for label, error in zip(truth[:, 6].tolist(), (upright(refined) - upright(truth)).abs(), strict=True):
            errors[label] += error.tolist()
    assert all(np.mean(found) < 0.6 for found in errors.values())  # the guesses are 1.5 px off


@pytest.mark.parametrize("angle_error", [0, 0.05])
def test_a_tilted_box_is_refined_in_its_own_frame(finder, angle_error):
    pixels, truth, guess = truth_and_guess(100)
    centre, angle = torch.tensor(SIZE) / 2, torch.tensor(math.radians(9))
    matrix = cv2.getRotationMatrix2D((SIZE[0] / 2 - 0.5, SIZE[1] / 2 - 0.5), -9, 1)
    pixels = cv2.warpAffine(pixels, matrix, SIZE, borderValue=250)
    for boxes in (truth, guess):
        boxes[:, :2], boxes[:, 4] = centre + turned(boxes[:, :2] - centre, angle), angle
    on_page = ((corners(truth) > 0) & (corners(truth) < torch.tensor(SIZE))).flatten(1).all(dim=1)
    truth, guess = truth[on_page], guess[on_page]
    guess[:, 4] += angle_error
    before, after = ((corners(b) - corners(truth)).abs().mean() for b in (guess, refine(finder, pixels, guess)))
    assert after < 0.9 < before


def test_a_class_that_is_switched_off_stays(finder):
    finder = copy.deepcopy(finder)
    finder.used[1] = finder.mends[1] = False
    pixels, _, guess = truth_and_guess(100)
    unmoved = (refine(finder, pixels, guess) == guess).all(dim=1)
    assert unmoved.tolist() == (guess[:, 6] == 1).tolist()


def test_profiles_count_the_ink_in_each_strip():
    ink = torch.from_numpy(np.random.default_rng(0).random((150, 200)) < 0.3)
    box = torch.tensor([[20.0, 60, 170, 120]])
    left, top, right, bottom = profiles(torch.from_numpy(summed(ink.numpy().view(np.uint8))), box, box)[0]
    columns = torch.nn.functional.pad(ink[60:120].sum(dim=0), (REACH, REACH)).float()
    rows = torch.nn.functional.pad(ink[:, 20:170].sum(dim=1), (REACH, REACH)).float()
    assert torch.equal(left.flip(0), columns[20:][: 2 * REACH]) and torch.equal(right, columns[170:][: 2 * REACH])
    assert torch.equal(top.flip(0), rows[60:][: 2 * REACH]) and torch.equal(bottom, rows[120:][: 2 * REACH])


def test_many_small_augmented_copies_do_not_outweigh_the_scans():
    def saved(index, size):
        page, pixels = drawn_page(index, size=size)
        Path(f"{index}.png").write_bytes(encode(pixels, ".png"))
        return Sample.of(page, Path(f"{index}.png"))

    scans, copies = [saved(index, SIZE) for index in range(4)], [saved(index, (240, 320)) for index in range(4, 30)]
    decoded = []
    small = type("Recorder", (SmallPages,), {"__call__": lambda _, image, pixels: decoded.append(int(image.stem))})(256)
    finder = fit_edges([Pool(scans, 0.8), Pool(copies, 0.2)], CLASSES, "aabb", small, seconds=math.inf, seed=0, jobs=1)
    assert finder.side == max(SIZE)
    assert sorted(index < 4 for index in decoded) == [False] + [True] * 4


def two_columns():
    """Words of 30 px with spaces of 8, in columns that are 14 px apart. Over them run a bar and a long line."""
    pixels = np.full(SIZE[::-1], 250, np.uint8)
    pixels[28:34, 20:468] = 20
    for top, starts in [(40, range(20, 440, 38))] + [
        (y, [*range(20, 230, 38), *range(254, 440, 38)]) for y in range(80, 400, 12)
    ]:
        for left in starts:
            shift = (top // 12 % 3) * 4 * (left not in (20, 254))
            pixels[top : top + 6, left - shift : left + 30 - shift * (left not in (210, 406, 438))] = 20
    return pixels


def with_a_solid_line():
    """The finder of these tests has never seen a space between words."""
    pixels = two_columns()
    pixels[28:34], pixels[40:46, 20:468] = 250, 20
    return pixels


def test_a_line_does_not_end_at_a_space_between_words(finder):
    table = torch.from_numpy(summed((two_columns() < 128).view(np.uint8)))
    widened = finder.widened(table, torch.tensor([[100.0, 40, 354, 46]]))
    assert widened[0].tolist() == pytest.approx([20, 40, 468, 46], abs=3)


def test_a_single_line_stops_at_a_gutter_as_narrow_as_its_spaces(finder):
    ink = np.zeros(SIZE[::-1], np.uint8)
    for top in range(80, 400, 12):
        ink[top : top + 6, 20:240] = ink[top : top + 6, 249:440] = 1
    boxes = torch.tensor([[20.0, 200, 240, 206], [20, 200, 180, 206]])
    assert finder.widened(torch.from_numpy(summed(ink)), boxes)[:, 2].tolist() == pytest.approx([240, 240], abs=3)


def test_a_skewed_gutter_is_not_crossed(finder):
    ink = np.zeros(SIZE[::-1], np.uint8)
    for top in range(80, 400, 8):
        lean = (top - 80) // 40
        ink[top : top + 5, 20 + lean : 300 + lean] = ink[top : top + 5, 306 + lean : 440] = 1
    box = torch.tensor([[20.0, 80, 307, 397]])
    assert finder.widened(torch.from_numpy(summed(ink)), box).equal(box)


def detections(*boxes, angle=0.0):
    rows = [((x + r) / 2, (y + b) / 2, r - x, b - y, angle, 0.9, 0) for x, y, r, b in boxes]
    return torch.tensor(rows, dtype=torch.float32)


@pytest.mark.parametrize("angle", [0, 1e-4])
def test_text_that_is_cut_short_is_widened_to_its_gutter_and_no_further(finder, angle):
    line, column = (20, 40, 468, 46), (20, 80, 240, 398)
    found = detections((20, 40, 370, 46), (55, 80, 200, 398), (254, 80, 436, 398), (20, 80, 246, 300), angle=angle)
    refined = upright(refine(finder, with_a_solid_line(), found))[:, 0::2]
    expected = torch.tensor([line[0::2], column[0::2], (254, 436), column[0::2]])
    assert (refined - expected).abs().max() < 5


def test_a_class_that_is_not_refined_is_still_mended(finder):
    finder = copy.deepcopy(finder)
    finder.used[:] = False
    (box,) = upright(refine(finder, with_a_solid_line(), detections((18, 38, 370, 49))))
    assert box.tolist() == pytest.approx([18, 38, 468, 49], abs=1.5)


def test_two_parts_of_a_line_become_one_block(finder):
    (refined,) = upright(refine(finder, with_a_solid_line(), detections((20, 40, 310, 46), (180, 40, 468, 46))))
    assert refined[0::2].tolist() == pytest.approx([20, 468], abs=3)


def test_a_class_whose_labels_end_in_mid_line_is_not_mended(tmp_path):
    (tmp_path / "page.png").write_bytes(encode(two_columns(), ".png"))
    blocks = [Block(label="text", bbox=(20, 80, 240, 398)), Block(label="title", bbox=(20, 40, 316, 46))]
    sample = Sample.of(Page(width=SIZE[0], height=SIZE[1], blocks=blocks), tmp_path / "page.png")
    fitted = fit_edges([Pool([sample])], CLASSES, "aabb", SmallPages(256), seconds=0.1, seed=0, jobs=1)
    assert fitted.mends.tolist() == [True, False]


def test_a_stored_finder_that_knows_no_mending_does_none(finder):
    plain = finder.to_plain()
    del plain["weights"]["mends"]
    assert finder.mends.any() and not EdgeFinder.from_plain(plain, 256).mends.any()
