"""`dla synth`, as its users run it."""

import json
import resource
import shlex
import signal
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import drawn_page, small_workspace, store

from dla_cli.geometry import boxes_of, intersections
from dla_cli.images import read_image, to_colour, to_grey
from dla_cli.page import Block, Page
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import training_pages

STRATEGIES = [(split, sample) for split in ("median", "constant") for sample in ("shuffle", "threshold")]
INKS = {"main": (255, 0, 0), "number": (0, 0, 255), "note": (0, 255, 0), None: (0, 0, 0)}


def made(name="synth", root="dla-work"):
    workspace = Workspace(root)
    return [(page, read_image(workspace.image(page))) for page in workspace.pages(Selection(name))]


def files(root="dla-work"):
    return {
        str(p.relative_to(root)): p.read_bytes() for p in Path(root).rglob("*") if p.is_file() and p.name != ".lock"
    }


def page_of(index, pixels, blocks, **keys):
    keys = {"id": f"p{index}", "split": "train", "labels": "given"} | keys
    return Page(width=pixels.shape[1], height=pixels.shape[0], blocks=blocks, **keys), pixels


def filled(blocks, shape):
    mask = np.zeros(shape[:2], np.uint8)
    for block in blocks:
        cv2.fillPoly(mask, [np.rint(block.outline).astype(np.int32)], 1)
    return mask


def tangled_page(index):
    """Each class has its own ink: nested, straddling and L-shaped blocks, and a black stain that has no label."""
    corner = [(20, 250), (180, 250), (180, 290), (70, 290), (70, 380), (20, 380)]
    blocks = [
        Block(label="main", bbox=(20, 20, 160 + index, 130)),
        Block(label="number", bbox=(40, 40, 64, 60)),
        Block(label="main", bbox=(20, 150, 140, 230)),
        Block(label="note", bbox=(120, 170, 190, 200)),
        Block(label="main", polygon=corner),
        Block(label="number", bbox=(140, 340, 170, 360)),
    ]
    pixels = np.full((400, 300, 3), 255, np.uint8)
    for block in [*blocks, Block(bbox=(90, 305, 120, 330)), Block(bbox=(160, 208, 185, 228))]:
        pixels[filled([block], pixels.shape) > 0] = INKS[block.label]
    return page_of(index, pixels, blocks)


def assert_ink_and_labels_agree(page, pixels, inks):
    for label in inks:
        ink = np.abs(pixels.astype(int) - INKS[label]).max(axis=2) < 50
        blocks = [block for block in page.blocks if block.label == label]
        assert not (ink & (cv2.dilate(filled(blocks, ink.shape), np.ones((5, 5))) == 0)).any(), label
        assert all(ink[filled([block], ink.shape) > 0].mean() > 0.6 for block in blocks), label


def test_the_command_makes_a_training_set_with_a_summary_and_a_sheet(dla):
    small_workspace()
    summary = json.loads(dla("synth", "--size", 64, "--engine", "bestfit", "--json").stdout)
    pages = [page for page, _ in training_pages(Workspace(), Selection("synth"))]
    assert summary["pages"] == len(pages) == 2000
    assert summary["classes"] == Counter(block.label for page in pages for block in page.blocks)
    assert summary["blocks_per_page"] == pytest.approx(sum(summary["classes"].values()) / 2000, abs=0.01)
    cover = np.mean([np.trace(intersections(*[boxes_of(page.blocks)] * 2)) / (48 * 64) for page in pages])
    assert summary["cover"] == pytest.approx(cover, abs=0.001)
    assert read_image(Path(summary["sheet"])).shape[0] > 1000


def test_no_pasted_ink_is_unlabelled_or_under_the_wrong_label(dla):
    store("dla-work", map(tangled_page, range(4)))
    dla("synth", "-n", 12, "--size", 400, "--engine", "bestfit")
    pages = made()
    for page, pixels in pages:
        assert_ink_and_labels_agree(page, pixels, INKS)
    assert any(block.polygon for page, _ in pages for block in page.blocks)
    assert any(max(Counter(block.crop for block in page.blocks).values()) > 1 for page, _ in pages)


@pytest.mark.parametrize("engine", ["bestfit", "balance"])
@pytest.mark.parametrize("size", [333, 1000])
def test_labels_sit_on_the_ink_to_a_fraction_of_a_pixel(dla, engine, size):
    pixels = np.full((1403, 997), 255, np.uint8)
    boxes = [(101, 103, 402, 257), (511, 333, 888, 1001), (55, 1203, 97, 1244)]
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = 0
    store("dla-work", [page_of(0, pixels, [Block(label="a", bbox=box) for box in boxes])])
    dla("synth", "-n", 3, "--size", size, "--engine", engine, *(["--gap", 0.03] if engine == "bestfit" else []))
    shapes = np.array([(r - x, b - y) for x, y, r, b in boxes]) * size / 1403
    for page, image in made():
        assert max(page.size) == size
        for block in page.blocks:
            box = np.array(block.box)
            x0, y0, x1, y1 = box.astype(int)
            ink = 1 - image / 255
            row, column = ink[y0 + 2 : y1 - 2].mean(axis=0), ink[:, x0 + 2 : x1 - 2].mean(axis=1)
            starts = [x0 + 2 - row[x0 - 2 : x0 + 2].sum(), y0 + 2 - column[y0 - 2 : y0 + 2].sum()]
            ends = [x1 - 1 + row[x1 - 1 : x1 + 3].sum(), y1 - 1 + column[y1 - 1 : y1 + 3].sum()]
            assert np.abs(box - [*starts, *ends]).max() < 0.15
            assert np.abs((box[2:] - box[:2]) / shapes - 1).max(axis=1).min() < 0.004


def test_crops_take_the_tone_of_the_new_page_and_stay_readable(dla):
    """White, cream, dim, grainy and dark paper in one pool, each with a spot of glare."""
    papers = [(255, 0, 0), ((170, 215, 235), 30, 0), (110, 10, 0), (215, 20, 4), (25, 240, 0)]
    pages = []
    for index, (paper, ink, grain) in enumerate(papers):
        pixels = np.full((300, 300, 3), paper) + np.random.default_rng(0).normal(0, grain, (300, 300, 1))
        pixels[60:76, 60:110] = ink
        pixels[44:47, 44:47] = 255
        pages.append(page_of(index, pixels.astype(np.uint8), [Block(label="a", bbox=(40, 40, 130, 120))]))
    store("dla-work", pages)
    dla("synth", "-n", 25, "--size", 300, "--engine", "bestfit")
    tones = set()
    for page, pixels in made():
        tone = to_colour(pixels)[0, 0].astype(int)
        tones.add(int(tone[0] + 2) // 5 * 5)
        assert len(page.blocks) > 1
        for x, y, right, bottom in boxes_of(page.blocks).astype(int):
            assert np.abs(to_colour(pixels)[y + 50 : bottom, x:right] - tone).mean() < 1.5
            assert abs(int(to_grey(pixels)[y + 28, x + 45]) - tone.mean()) > 80
    assert tones == {255, 170, 110, 215, 25}


def test_the_four_strategies_differ(dla):
    small_workspace(train=40)
    layouts = set()
    for split, sample in STRATEGIES:
        dla("synth", "--split", split, "--sample", sample, "-n", 8, "--size", 160)
        layouts.add(str([page.blocks for page, _ in made()]))
    assert len(layouts) == 4


@pytest.mark.parametrize("engine", ["bestfit", "mix"])
def test_derived_from_lists_exactly_the_pages_pasted(dla, engine):
    pages = []
    for index in range(12):
        page, pixels = drawn_page(index, "train" if index < 9 else "test")
        blocks = [block.model_copy(update={"label": page.id}) for block in page.blocks]
        pages.append((page.but(blocks=blocks, labels="model" if index == 0 else "given"), pixels))
    store("dla-work", pages)
    dla("synth", "-n", 40, "--size", 100, "--engine", engine)
    assert all(page.derived_from == sorted({block.label for block in page.blocks}) for page, _ in made())
    assert {source for page, _ in made() for source in page.derived_from} == {f"p{index}" for index in range(1, 9)}


def test_two_datasets_with_equal_ids_both_stand_behind_the_result(dla):
    ours, (page, pixels) = drawn_page(0), drawn_page(1)
    store("dla-work", [ours])
    store("dla-work", [(page.but(id="p0", blocks=[Block(label="other", bbox=(9, 9, 40, 40))]), pixels)], "more")
    dla("synth", "real", "more", "real:train", "-n", 4, "--size", 100, "--engine", "bestfit")
    assert Workspace().dataset("synth").classes == ["text", "title", "other"]
    assert [len(roots) for _, roots in training_pages(Workspace(), Selection("synth"))] == [2] * 4


@pytest.mark.parametrize(("split", "ids"), [("val", {"p8", "p9"}), ("test", {"p10", "p11"})])
def test_held_out_pages_give_a_held_out_dataset(dla, split, ids):
    small_workspace()
    dla("synth", f"real:{split}", "-n", 4, "--size", 100)
    assert {page.split for page, _ in made(f"synth-{split}")} == {split}
    assert {source for page, _ in made(f"synth-{split}") for source in page.derived_from} == ids
    assert "no train pages" in dla("synth", f"synth-{split}", code=1).stderr
    assert "never mixed" in dla("synth", "real", f"real:{split}", code=2).stderr


def test_a_copy_of_a_held_out_page_is_refused(dla):
    small_workspace()
    store("dla-work", [drawn_page(11, "train")], "copy")
    assert "'p11' of real:test, which is held out" in dla("synth", "copy", code=1).stderr


@pytest.mark.parametrize("engine", ["mix", "bestfit", "balance"])
def test_the_bytes_depend_on_the_seed_and_not_on_the_jobs(dla, engine):
    for root, jobs, seed in [("a", 1, 0), ("b", 2, 0), ("c", 1, 1)]:
        small_workspace(root)
        dla("synth", "-w", root, "--engine", engine, "-n", 70, "--size", 100, "-j", jobs, "--seed", seed)
    assert files("a") == files("b")
    assert [page.blocks for page, _ in made(root="a")] != [page.blocks for page, _ in made(root="c")]


@pytest.mark.parametrize("engine", ["remix", "bestfit"])
def test_a_short_run_is_the_start_of_a_long_one_whatever_its_name(dla, engine):
    small_workspace()
    dla("synth", "-n", 2, "--size", 100, "--engine", engine, "--name", "short")
    dla("synth", "-n", 30, "--size", 100, "--engine", engine)
    for (a, first), (b, second) in zip(made("short"), made(), strict=False):
        assert a.blocks == b.blocks and (first == second).all()


def test_repeating_the_step_or_its_recorded_command_does_nothing(dla):
    small_workspace()
    arguments = ("synth", "-n", 3, "--size", 100, "--split", "constant", "--gap", 0, "--max-small", 0)
    first = dla(*arguments).stdout
    times = {path: path.stat().st_mtime_ns for path in Path("dla-work").rglob("*")}
    for again in (arguments, shlex.split(Workspace().dataset("synth").recipe.command)[1:]):
        result = dla(*again)
        assert result.stdout == first and "up to date" in result.stderr
    assert times == {path: path.stat().st_mtime_ns for path in Path("dla-work").rglob("*")}


def test_replacing_what_something_was_made_from_needs_force(dla):
    small_workspace()
    dla("synth", "-n", 3, "--size", 100)
    dla("synth", "synth", "-n", 3, "--size", 100, "--name", "second")
    assert "--force" in dla("synth", "-n", 4, "--size", 100, code=1).stderr
    dla("synth", "-n", 4, "--size", 100, "--force")
    assert "stale" in dla("synth", "second", "--name", "third", code=1).stderr


def test_balance_evens_the_classes_and_leaves_the_rest_in_place(dla):
    real = {page.id: page for page, _ in map(tangled_page, range(6))}
    store("dla-work", map(tangled_page, range(6)))
    summary = json.loads(dla("synth", "--engine", "balance", "--size", 400, "--json").stdout)
    assert summary["pages"] == 6 and summary["classes"] == {"main": 12, "note": 6, "number": 12}
    dla("synth", "--engine", "balance", "--size", 400, "--threshold", 4, "-n", 15)
    assert len(made()) == 15
    for page, pixels in made():
        assert {block.box for block in page.blocks} <= {block.box for block in real[page.derived_from[0]].blocks}
        assert_ink_and_labels_agree(page, pixels, ["main", "number"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": "none", "blocks": []}, "has given labels"),
        ({"labels": "model"}, "has given labels"),
        ({"blocks": []}, "no usable block"),
        ({"blocks": [Block(label="a", bbox=(5, 5, 5, 50)), Block(bbox=(5, 5, 50, 50))]}, "no usable block"),
        ({"split": None}, "dla split"),
    ],
)
def test_sources_that_cannot_be_used(dla, change, message):
    page, pixels = drawn_page(0)
    store("dla-work", [(page.but(**change), pixels)])
    before = files()
    assert message in dla("synth", code=1).stderr
    assert files() == before


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("-w nowhere", 1, "dla ingest"),
        ("unknown", 1, "no dataset 'unknown'"),
        ("--name real", 2, "input of this step"),
        ("--name ../out", 2, "cannot be the name"),
        ("-n 0", 2, "-n"),
        ("--size 100000", 2, "--size"),
        ("--gap nan", 2, "--gap"),
        ("--split train", 2, "median"),
        ("--engine balance --split median", 2, "--split has no effect"),
        ("--engine remix --sample shuffle", 2, "--sample has no effect"),
        ("--threshold 5", 2, "--sample threshold"),
        ("--small-below 0.1", 2, "--split constant"),
    ],
)
def test_wrong_arguments(dla, arguments, code, message):
    small_workspace()
    before = files()
    assert message in dla("synth", *arguments.split(), code=code).stderr
    assert files() == before


def test_a_truncated_image_is_named_and_the_old_dataset_stays(dla):
    workspace = small_workspace()
    dla("synth", "-n", 3, "--size", 100)
    image = workspace.image(next(workspace.pages(Selection("real"))))
    image.write_bytes(image.read_bytes()[:200])
    before = files()
    assert image.name in dla("synth", "-n", 50, "-j", 2, code=1).stderr
    assert files() == before


def test_a_full_disk_leaves_the_workspace_as_it_was(dla, dla_process):
    small_workspace()
    dla("synth", "-n", 1, "--size", 100)
    before = files()
    process = dla_process("synth", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert "the disk is full" in process.communicate()[1] and process.returncode == 1
    assert files() == before


@pytest.mark.parametrize("count", [30, pytest.param(1000, marks=pytest.mark.slow)])
def test_every_strategy_covers_docbank_pages_without_overlap(dla, shared, count):
    dla("ingest", shared / "docbank")
    dla("split")
    train = {page.id for page in Workspace().pages(Selection("real", "train"))}
    for split, sample in STRATEGIES:
        dla("synth", "--split", split, "--sample", sample, "-n", count)
        covers = []
        for page in Workspace().pages(Selection("synth")):
            boxes, crops = boxes_of(page.blocks), np.array([block.crop for block in page.blocks])
            assert not intersections(boxes, boxes)[crops[:, None] != crops].any()
            assert boxes.min() >= 0 and (boxes[:, 2:] <= page.size).all()
            assert set(page.derived_from) <= train
            covers.append(filled(page.blocks, page.size[::-1]).mean())
        assert np.mean(covers) >= 0.6


def test_ctrl_c_leaves_the_datasets_as_they_were(dla_process):
    small_workspace()
    before = files()
    process = dla_process("synth", "-n", 100_000, "-j", 2)
    while process.poll() is None and not any(Path("dla-work").glob(".staging/*/*/images/000100.jpg")):
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "finished pages are kept" in process.communicate()[1] and process.returncode == 130
    assert {name: content for name, content in files().items() if ".staging" not in str(name)} == before
