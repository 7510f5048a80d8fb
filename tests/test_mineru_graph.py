"""The exported files against MinerU's contract, and against `dla predict`."""

import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from tiny_detector import (
    LANDSCAPE,
    PORTRAIT,
    noise,
    random_detector,
    tilted_detector,
    tinted_page,
    tiny_detector,
)

from dla_cli import images
from dla_cli.classes import MINERU_2, MINERU_4
from dla_cli.detect import pipeline
from dla_cli.detect.detector import as_input
from dla_cli.detect.resampling import resampled
from dla_cli.geometry import boxes_of, iou
from dla_cli.learning.machine import one_thread_each
from dla_cli.mineru import resizing
from dla_cli.mineru.artefact import Artefact
from dla_cli.mineru.check import compare
from dla_cli.mineru.mapping import Target, map_classes
from dla_cli.mineru.relabelling import spare_the_body, tell_captions_apart
from dla_cli.mineru.versions import GENERATIONS
from dla_cli.order import order_page
from dla_cli.page import Page

IDS = {"title": 6, "text": 22}
BLANK = np.full((320, 230, 3), 255, np.uint8)


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread_each():
        yield


def exported(number, detector=None, min_score=0.25, **options):
    detector, generation = detector or tiny_detector(), GENERATIONS[number]
    targets = options.pop("targets", None) or map_classes(detector.classes, generation)
    return Artefact(detector, generation, targets, min_score, **options)


class MinerU:
    """What MinerU 4 does with the two files, with nothing of `dla`."""

    def __init__(self, files):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(files["inference.onnx"], options)
        (self.resize,) = [s for s in yaml.safe_load(files["inference.yml"])["Preprocess"] if s["type"] == "Resize"]

    def __call__(self, *pages, **changes):
        resize = self.resize | changes
        height, width = resize["target_size"]
        stretched = [cv2.resize(page, (width, height), interpolation=resize["interp"]) for page in pages]
        image = np.stack([page[..., ::-1].transpose(2, 0, 1) for page in stretched]) * np.float32(1 / 255)
        scale = np.array([[height / page.shape[0], width / page.shape[1]] for page in pages], np.float32)
        rows, counts = self.session.run(None, {"image": image, "scale_factor": scale})
        assert rows.dtype == np.float32 and rows.shape == (counts.sum(), 8)
        assert counts.dtype.kind == "i" and counts.shape == (len(pages),)
        kept = [part[part[:, 1] >= 0.5] for part in np.split(rows, np.cumsum(counts)[:-1])]
        return [part[np.lexsort((-part[:, 7], part[:, 6]))] for part in kept]


@pytest.fixture(scope="module")
def artefact():
    return exported(4)


@pytest.fixture(scope="module")
def mineru(artefact):
    return MinerU(artefact.files)


@pytest.fixture(scope="module")
def checkpoint():
    return exported(2)


def in_order(pixels, min_score=0.25, refine=True):
    blocks = tiny_detector().predict(pixels, min_score, refine)
    return order_page(Page(width=pixels.shape[1], height=pixels.shape[0], blocks=blocks)).blocks


def agree(rows, blocks):
    """One side may be off: ink is counted between rounded sides, and the tiny edge finder makes much of one row."""
    errors = np.abs(rows[:, 2:6] - boxes_of(blocks))
    return (errors > 0.6).sum() <= 1 and errors.max() < 1.5


def assert_same(rows, blocks):
    assert len(blocks) >= 3
    assert rows[:, 0].tolist() == [IDS[block.label] for block in blocks]
    assert agree(rows, blocks), rows[:, 2:6] - boxes_of(blocks)


@pytest.mark.parametrize("size", [PORTRAIT, LANDSCAPE])
def test_one_page_gives_the_blocks_of_predict_in_reading_order(mineru, size):
    pixels = tinted_page(0, size)[1]
    (rows,), blocks = mineru(pixels), in_order(pixels)
    assert_same(rows, blocks)
    np.testing.assert_allclose(rows[:, 1], [0.5 + (block.score - 0.25) * 2 / 3 for block in blocks], atol=0.005)
    assert not agree(rows, in_order(pixels, refine=False))


def test_a_batch_keeps_its_pages_apart(mineru):
    pages = tinted_page(2)[1], tinted_page(1, LANDSCAPE)[1]
    for rows, pixels in zip(mineru(*pages), pages, strict=True):
        assert_same(rows, in_order(pixels))


def test_a_blank_page_has_no_rows_alone_or_in_a_batch(mineru):
    pixels = tinted_page(3)[1]
    assert len(mineru(BLANK)[0]) == 0
    before, rows, after = mineru(BLANK, pixels, BLANK, target_size=[400, 500])
    assert len(before) == len(after) == 0
    assert_same(rows, in_order(pixels))


@pytest.mark.parametrize("scale", [5.3, 10.9])
def test_every_size_that_mineru_renders_arrives_whole(mineru, scale):
    pixels = cv2.resize(tinted_page(2)[1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (rows,), blocks = mineru(pixels), in_order(pixels)
    assert len(blocks) >= 3
    np.testing.assert_allclose(rows[:, 2:6], boxes_of(blocks), atol=0.6 * scale)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3500), (3500, 3)])
def test_slivers_of_pages_do_not_stop_mineru(mineru, shape):
    (rows,) = mineru(np.full((*shape, 3), 255, np.uint8))
    assert np.isfinite(rows).all()


def test_the_graph_also_runs_with_the_yaml_that_it_replaces(mineru):
    pixels = tinted_page(2)[1]
    (rows,) = mineru(pixels, target_size=[800, 800], interp=2)
    assert iou(rows[:, 2:6], boxes_of(in_order(pixels))).diagonal().min() > 0.5


def test_min_score_and_dropped_classes_reach_the_graph():
    pixels = tinted_page(5)[1]  # a page that it has not learnt
    targets = [Target("title", None, None), Target("text", "text", 22)]
    artefact = exported(4, min_score=0.01, targets=targets)
    (rows,) = MinerU(artefact.files)(pixels, target_size=[320, 320])
    blocks = in_order(pixels, 0.01)
    assert min(block.score for block in blocks if block.label == "text") < 0.25
    assert "title" in [block.label for block in blocks]
    assert_same(rows, [block for block in blocks if block.label == "text"])


def test_a_header_in_the_middle_of_the_body_is_set_aside():
    targets = [Target("title", "text", 22), Target("text", "header", 12, "aside_text")]
    (rows,) = MinerU(exported(4, targets=targets).files)(tinted_page(0)[1], target_size=[320, 320])
    upper_half = rows[:, 3] + rows[:, 5] < 320  # there the first block lies between them and the page's edge
    assert rows[0, 0] == 22 and set(rows[1:, 0]) == {2, 12}
    assert (rows[1:, 0] == 2).tolist() == upper_half[1:].tolist()


def test_the_graph_is_standard_onnx(artefact):
    model = onnx.load_from_string(artefact.files["inference.onnx"])
    onnx.checker.check_model(model)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    assert [value.name for value in model.graph.input] == ["image", "scale_factor"]


@pytest.mark.parametrize("size", [PORTRAIT, LANDSCAPE])
def test_the_checkpoint_finds_the_page_between_the_forks_borders(checkpoint, size):
    pixels = images.fit(tinted_page(2, size)[1], 1280)
    found, blocks = checkpoint.predict(pixels), tiny_detector().predict(pixels)
    assert min(pixels.shape[:2]) % 32 > 1 and len(blocks) >= 3
    assert [block.label for block in found] == [block.label.replace("text", "plain text") for block in blocks]
    np.testing.assert_allclose(boxes_of(found), boxes_of(blocks), atol=2)  # a pixel of the network's is 13
    assert checkpoint.predict(BLANK) == []


_LOAD = """
import sys, types, torch
sys.modules.update(dla_cli=None, ultralytics=None)
for name in ("doclayout_yolo", "doclayout_yolo.nn", "doclayout_yolo.nn.tasks"):
    sys.modules[name] = types.ModuleType(name)
sys.modules[name].BaseModel = type("BaseModel", (torch.nn.Module,), {})
model = torch.load("layout.pt", weights_only=False)["model"].to("meta").float().eval()
assert next(model.parameters()).is_meta
found = model.model(torch.load("batch.pt"))
print(type(model).__name__, model.names[9], found.shape[2], (found[..., 4] > 0.1).sum(dim=1).tolist())
"""


def test_the_checkpoint_needs_only_torch_and_survives_a_move_to_another_device(checkpoint):
    pixels = tinted_page(2)[1]
    Path("layout.pt").write_bytes(*checkpoint.files.values())
    torch.save(as_input(np.stack([BLANK, pixels]), torch.device("cpu")).contiguous(), "batch.pt")
    result = subprocess.run([sys.executable, "-W", "ignore", "-c", _LOAD], capture_output=True, text=True)
    assert result.stdout == f"BaseModel formula_caption 6 [0, {len(in_order(pixels))}]\n", result.stderr


def contents(file):
    """A file's bytes, and those of every archive's members inside it."""
    yield file
    for start in [0] if file[:2] == b"PK" else [match.start() for match in re.finditer(b"PK\x03\x04", file)][:1]:
        end = file.rfind(b"PK\x05\x06") + 22
        with zipfile.ZipFile(io.BytesIO(file[start:end])) as archive:
            for name in archive.namelist():
                yield from contents(archive.read(name)) if name.endswith("data.pkl") else [archive.read(name)]


def test_no_file_names_a_path_or_a_source_line(artefact, checkpoint):
    parts = [*artefact.files.values(), *contents(*checkpoint.files.values())]
    assert any(b"def forward" in part and len(part) < 10**6 for part in parts[3:])
    traces = (b"site-packages", b"finder.py", b"module.py", str(Path(__file__).parents[1]).encode(), b"Traceback")
    assert [trace for trace in traces if any(trace in part for part in parts)] == []


_OTHERS = [("yolo11n", "obb"), ("yolo12n", "aabb"), ("yolo26n", "aabb"), ("yolo26n", "obb"), ("yolov8n", "aabb")]


@pytest.mark.parametrize(
    ("architecture", "task"), [("yolo11n", "aabb"), *(pytest.param(*pair, marks=pytest.mark.slow) for pair in _OTHERS)]
)
def test_real_architectures_export_for_crowded_pages_of_any_shape(architecture, task):
    artefact = exported(4, random_detector(architecture, task), direction="rtl")
    pages = [(Page(blocks=[]), noise(*shape)) for shape in ((320, 230), (150, 320))]
    comparison = compare(artefact, pages)
    assert comparison.expected >= 20 and comparison.agreement > 0.97
    page = Page(width=320, height=96, blocks=artefact.predict(noise(96, 320)))
    orders = {way: [block.box for block in order_page(page, direction=way).blocks] for way in ("ltr", "rtl")}
    assert [block.box for block in page.blocks] == orders["rtl"]
    assert orders["rtl"] != orders["ltr"] or len(page.blocks) < 10


@pytest.mark.parametrize("number", [4, pytest.param(2, marks=pytest.mark.slow)])
def test_an_oriented_model_gives_the_enclosing_boxes_of_refined_blocks(number, monkeypatch):
    monkeypatch.setattr(pipeline, "along_the_lines", lambda ink, detections: detections)  # the one step left out
    detector, pixels = tilted_detector(), images.fit(tinted_page(2)[1], 1280)
    blocks, found = detector.predict(pixels), exported(number, detector).predict(pixels)
    assert len(blocks) >= 3 and all(block.polygon[1][1] - block.polygon[0][1] > 20 for block in blocks)
    found_boxes = boxes_of(sorted(found, key=lambda block: -block.score))
    np.testing.assert_allclose(found_boxes, boxes_of(blocks), atol=2)
    assert np.abs(found_boxes - boxes_of(detector.predict(pixels, refine=False))).max() > 5


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 120), st.integers(0, 9))
def test_resizing_matches_opencv_within_a_level(height, width, side, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)
    page = torch.from_numpy(pixels[..., ::-1].transpose(2, 0, 1).astype(np.float32))
    traced = resizing.resampled(page, side).numpy().transpose(1, 2, 0)[..., ::-1]
    assert np.abs(traced - resampled(pixels, side)).max() <= 1
    assert np.abs(resizing.to_grey(page)[0].numpy() - images.to_grey(pixels)).max() <= 1


def relabelled(function, scheme, blocks, adaptive, *arguments):
    boxes = torch.tensor([[100.0, top, 900.0, bottom] for _, top, bottom in blocks])
    ids = torch.tensor([scheme.index(name) if name else -1 for name, _, _ in blocks])
    result = function(boxes, ids, torch.tensor([name in adaptive for name, _, _ in blocks]), *arguments)
    return [scheme[index] if index >= 0 else None for index in result.tolist()]


def test_only_boundaries_that_would_swallow_body_text_are_set_aside():
    blocks = [
        (None, 0, 5), ("aside_text", 0, 10), ("header", 20, 40), ("text", 100, 200), ("number", 210, 220),
        ("footer", 700, 720), ("text", 730, 900), ("footer", 950, 970), ("footnote", 975, 990),
    ]  # fmt: skip
    names = relabelled(spare_the_body, MINERU_4, blocks, ("header", "footer", "number"), torch.tensor(1000.0))
    changed = {index: name for index, name in enumerate(names) if name != blocks[index][0]}
    assert changed == {4: "aside_text", 5: "aside_text"}
    assert relabelled(spare_the_body, MINERU_4, blocks, (), torch.tensor(1000.0)) == [name for name, _, _ in blocks]


def test_a_caption_goes_to_the_nearer_of_table_and_figure():
    blocks = [("figure", 0, 200), ("figure_caption", 210, 230), ("figure_caption", 300, 320), ("table", 330, 500)]
    assert relabelled(tell_captions_apart, MINERU_2, blocks, ["figure_caption"])[1:3] == list(MINERU_2[4:7:2])
    assert relabelled(tell_captions_apart, MINERU_2, blocks[1:3], ["figure_caption"]) == ["figure_caption"] * 2
