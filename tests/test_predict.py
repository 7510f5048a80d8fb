"""`dla predict`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from builders import drawn_page

from dla_cli.detect import yolo
from dla_cli.detect.detector import Detector
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import encode, resize
from dla_cli.page import Page


def pages_of(result):
    return [Page.model_validate_json(line) for line in result.stdout.splitlines()]


def saved(index, name, zoom=1):
    page, pixels = drawn_page(index)
    Path(name).write_bytes(encode(resize(pixels, 240 * zoom, 320 * zoom), ".png"))
    return boxes_of(page.blocks) * zoom


@pytest.mark.parametrize("zoom", [1, 5])
def test_blocks_are_in_the_images_own_pixels(dla, trained, zoom):
    truth = saved(90, "page.png", zoom)
    (page,) = pages_of(dla("predict", "page.png"))
    assert (page.image, page.size, page.labels) == ("page.png", (240 * zoom, 320 * zoom), "model")
    assert len(page.blocks) == len(truth)
    assert iou(truth, boxes_of(page.blocks)).max(axis=1).min() > 0.85


def test_a_model_file_needs_no_workspace(dla, trained):
    saved(90, "page.png")
    expected = dla("predict", "page.png").stdout
    shutil.move("dla-work/models/drawn.pt", "it's mine.pt")
    shutil.rmtree("dla-work")
    assert dla("predict", "page.png", "--model", "it's mine.pt").stdout == expected
    assert not Path("dla-work").exists()


def test_pages_keep_their_order_and_a_bad_file_stops_nothing(dla, trained):
    names = [f"{index}.png" for index in (9, 3, 7, 1)]
    for index, name in enumerate(names):
        saved(90 + index, name, zoom=1 + index % 2)
    Path("cut.png").write_bytes(Path("9.png").read_bytes()[:300])
    result = dla("predict", *names[:2], "cut.png", *names[2:], "-j", 2, code=3)
    assert [page.image for page in pages_of(result)] == names and "cut.png" in result.stderr
    assert result.stdout == dla("predict", *names, "-j", 1).stdout


def test_a_pdfs_text_fills_the_blocks(dla, trained):
    page, pixels = drawn_page(90)
    with pymupdf.open() as document:
        sheet = document.new_page(width=240, height=320)
        sheet.insert_image(sheet.rect, stream=encode(pixels, ".png"))
        left, _, _, bottom = page.blocks[0].bbox
        sheet.insert_text((left + 8, bottom - 4), "Heading", fontsize=8, render_mode=3)
        document.save("paper.pdf")
    (found,) = pages_of(dla("predict", "paper.pdf"))
    assert [(block.label, block.text) for block in found.blocks if block.text] == [("title", "Heading")]


def test_min_score_only_leaves_blocks_out(dla, trained):
    saved(90, "page.png")
    (everything,) = pages_of(dla("predict", "page.png", "--min-score", 0.01))
    middle = (everything.blocks[0].score + everything.blocks[-1].score) / 2
    (confident,) = pages_of(dla("predict", "page.png", "--min-score", middle))
    assert confident.blocks == [block for block in everything.blocks if block.score >= middle]


@pytest.mark.parametrize("shape", [(300, 200), (1, 1), (3, 4000)])
def test_a_blank_page_of_any_shape_has_no_blocks(trained, shape):
    assert Detector.load(trained.root / "models/drawn.pt").predict(np.full(shape, 250, np.uint8), 0.6) == []


def test_stored_predictions_are_drafts(dla, trained):
    dla("predict", "--on", "real:test", "--name", "drafts")
    drafts = json.loads(dla("status", "--json").stdout)["datasets"][-1]
    assert drafts["name"] == "drafts" and drafts["splits"]["test"]["labelled"] == 0


def test_a_missing_or_damaged_model_is_named(dla, trained):
    saved(90, "page.png")
    assert "The models are: drawn" in dla("predict", "page.png", "--model", "other", code=1).stderr
    assert "gone.pt: there is no such" in dla("predict", "page.png", "--model", "gone.pt", code=1).stderr
    Path("cut.pt").write_bytes(Path("dla-work/models/drawn.pt").read_bytes()[:100_000])
    assert "cut.pt: the model cannot be loaded" in dla("predict", "page.png", "--model", "cut.pt", code=1).stderr


def test_ultralytics_opens_the_file_and_it_holds_no_paths(trained, _trained):
    file = trained.root / "models/drawn.pt"
    assert str(_trained.parent).encode() not in file.read_bytes() and b"site-packages" not in file.read_bytes()
    page, pixels = drawn_page(90)
    (result,) = yolo.ultralytics.YOLO(file).predict(np.dstack([pixels] * 3), verbose=False)
    assert iou(boxes_of(page.blocks), result.boxes.xyxy.double().numpy()).max(axis=1).min() > 0.6
