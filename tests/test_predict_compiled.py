"""Prediction from compiled stages: the same as torch's, without torch, and silent."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import onnx
import pymupdf
import pytest
from builders import small_workspace
from tiny_detector import LANDSCAPE, PORTRAIT, noise, random_detector, tilted_detector, tinted_page, tiny_detector

from dla_cli.detect import onnx_parts
from dla_cli.detect.detector import Detector
from dla_cli.detect.eight_bits import in_eight_bits
from dla_cli.detect.predict import open_detector, predict_pages
from dla_cli.errors import DlaError
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import encode, fit, to_grey
from dla_cli.learning.machine import one_thread_each
from dla_cli.metrics.detection import score_detections
from dla_cli.models import STARTER
from dla_cli.reporter import Reporter
from dla_cli.runtime import graphs
from dla_cli.runtime.devices import choose_device
from dla_cli.runtime.graphs import compiled, session
from dla_cli.typeset import varied_page
from dla_cli.workspace.streams import Source

WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "subprocess.Popen", "os.fork"):
        os.write(2, event.encode())
        os._exit(9)
sys.addaudithook(watch)
from dla_cli.cli.main import build_app
for line in sys.argv[1:]:
    assert not build_app(line.split()[:1])(line.split(), standalone_mode=False)
print(*{name.partition(".")[0] for name in sys.modules})
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The files of an upright and an oriented detector, both compiled into this module's own cache."""
    folder = tmp_path_factory.mktemp("compiled")
    with pytest.MonkeyPatch.context() as patch, one_thread_each():
        patch.setenv("DLA_CACHE", str(folder / "cache"))
        for task, detector in (("aabb", tiny_detector()), ("obb", tilted_detector())):
            (folder / f"{task}.pt").write_bytes(detector.to_bytes())
            opened(folder / f"{task}.pt")
        yield {task: folder / f"{task}.pt" for task in ("aabb", "obb")}


def opened(file):
    return open_detector(str(file), Path("nowhere"), "cpu")[1]


def assert_alike(found, expected):
    assert len(found) == len(expected) >= 2
    overlaps = iou(boxes_of(expected), boxes_of(found))
    assert overlaps.max(axis=1).min() > 0.9 and overlaps.max(axis=1).mean() > 0.95
    for block, index in zip(expected, overlaps.argmax(axis=1), strict=True):
        assert (found[index].label, found[index].score) == (block.label, pytest.approx(block.score, abs=0.05))
        assert (found[index].polygon is None) == (block.polygon is None)


@pytest.mark.parametrize("task", ["aabb", "obb"])
@pytest.mark.parametrize(("size", "side"), [(PORTRAIT, 320), (LANDSCAPE, 900)])
def test_blocks_are_those_of_torch(models, task, size, side):
    pixels, torchs, ours = fit(tinted_page(1, size)[1], side), Detector.load(models[task]), opened(models[task])
    assert (ours.task, ours.classes) == (task, torchs.classes)
    for refine in (True, False):
        assert_alike(ours.predict(pixels, refine=refine), torchs.predict(pixels, refine=refine))
    assert np.abs(boxes_of(ours.predict(pixels)) - boxes_of(ours.predict(pixels, refine=False))).max() > 1


@pytest.mark.parametrize("task", ["aabb", "obb"])
def test_all_but_the_network_is_exact(models, task):
    in_torch, pixels = Detector.load(models[task]).pipeline, tinted_page(2)[1]
    ours = replace(opened(models[task])._opened.pipeline, network=in_torch.network)
    grey = to_grey(noise(300, 200))
    assert np.array_equal(ours.refiner.ink(grey)[0], in_torch.refiner.ink(grey)[0])
    found, expected = (boxes_of(pipeline.predict(pixels, 0.05)) for pipeline in (ours, in_torch))
    np.testing.assert_allclose(found, expected, atol=0.11)


_OTHERS = [("yolo11n", "obb"), ("yolo12n", "aabb"), ("yolo26n", "obb"), ("yolov8n", "aabb"), ("yolov10n", "aabb")]


@pytest.mark.parametrize(
    ("architecture", "task"), [("yolo11n", "aabb"), *(pytest.param(*pair, marks=pytest.mark.slow) for pair in _OTHERS)]
)
def test_real_architectures_take_crowded_pages_of_any_shape(models, architecture, task):
    detector = random_detector(architecture, task)
    network = compiled([architecture, task], lambda: onnx_parts.network(detector), exact=True)
    boxes, random = session(onnx_parts.boxes(detector)), np.random.default_rng(0)
    for shape in ((320, 224), (160, 320)):  # each has more candidates than suppression takes at once
        pixels = noise(*shape)
        outputs = detector.pipeline.network(pixels[None])
        for ours, torchs in zip(network(pixels[None]), outputs, strict=True):
            np.testing.assert_allclose(ours, torchs, atol=0.01 * np.abs(torchs).max())
        # An untrained network's own scores crowd at 0 and 1, and their order is left to rounding.
        raw = [random.uniform(0, 2, output.shape).astype(np.float32) for output in outputs]
        in_torch = replace(detector.pipeline, network=lambda canvas, raw=raw: raw)
        found, expected = (one.find(pixels, shape[::-1], 0.25) for one in (replace(in_torch, boxes=boxes), in_torch))
        assert len(expected) >= 3
        np.testing.assert_allclose(found, expected, atol=0.01)


def test_in_eight_bits_the_starter_finds_what_it_finds_in_torch(models, monkeypatch):
    monkeypatch.setattr(graphs, "_has_bf16", lambda: False)
    if not graphs.prefers_eight_bits():
        pytest.skip("needs an x86 processor with AVX2")
    detectors, pages = (
        (opened(shutil.copy(STARTER, "copy.pt")), Detector.load(STARTER)),
        list(map(varied_page, range(8))),
    )
    ours, torchs = (
        score_detections((page, page.but(blocks=one.predict(pixels, 0.005))) for page, pixels in pages).map50_95
        for one in detectors
    )
    assert torchs > 0.5 and ours > torchs - 0.03
    canvas = noise(128, 96)[None]
    rounded, exact = detectors[0]._opened.pipeline.network(canvas), detectors[1].pipeline.network(canvas)
    assert np.abs(rounded[0] - exact[0]).max() > 0.01


def test_a_network_that_rounding_may_harm_keeps_its_32_bits():
    detector = Detector.load(STARTER)
    layers = detector.network.model
    layers[3].bn.bias[0], layers[4].cv1.conv.weight[:, 0] = 1e4, 0  # an unused channel that takes up the whole range
    assert detector.predict(varied_page(0)[1]) and in_eight_bits(detector) is None
    assert in_eight_bits(random_detector("yolov8n", "aabb")) is None


def test_no_two_products_of_rounded_values_overflow_sixteen_bits():
    graph = onnx.load_from_string(onnx_parts.network_in_eight_bits(Detector.load(STARTER))).graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    values |= {n.output[0]: onnx.numpy_helper.to_array(n.attribute[0].t) for n in graph.node if n.op_type == "Constant"}
    rounded = [node.input[:2] for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] in values]
    largest = [np.abs(values[weights].T / values[steps]).round().max() for weights, steps in rounded]
    assert len(largest) > 50 and 2**14 < 2 * 255 * max(largest) < 2**15


@pytest.mark.parametrize("task", ["aabb", "obb"])
@pytest.mark.parametrize("shape", [(300, 200), (1, 1), (3, 4000), (4000, 2, 3), (40, 4000)])
def test_a_page_of_any_shape_is_taken_at_any_score(models, task, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    pixels.flags.writeable = False  # as Pillow gives them
    boxes = boxes_of(opened(models[task]).predict(pixels, 0))
    assert (boxes >= 0).all() and (boxes[:, 2:] <= (shape[1], shape[0])).all()
    assert opened(models[task]).predict(np.full(shape, 255, np.uint8), 1) == []


def test_predict_and_eval_load_no_torch_and_tell_nobody(models, tmp_path):
    small_workspace(train=1, val=1, test=2)
    Path("page.png").write_bytes(encode(tinted_page(0)[1], ".png"))
    outside = tmp_path / "outside"
    outside.mkdir()
    # Without `CI`, at which OpenVINO's telemetry would hold back by itself.
    clean = dict.fromkeys(("HOME", "TMPDIR"), str(outside)) | {"DLA_CACHE": os.environ["DLA_CACHE"]}
    device = "--device cpu" * (choose_device(None) != "cpu")
    forms = ("predict page.png -q -j 1 --model {} {}", "eval -q -j 1 {} {}")
    lines = [form.format(file, device) for file in models.values() for form in forms]
    result = subprocess.run([sys.executable, "-c", WATCHED, *lines], env=clean, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout.splitlines()[0])["blocks"]
    loaded = set(result.stdout.splitlines()[-1].split())
    assert {"openvino", "onnxruntime"} <= loaded and not loaded & {"torch", "ultralytics", "openvino_telemetry"}
    assert list(outside.iterdir()) == []


def test_another_device_runs_the_detector_in_torch(models, monkeypatch):
    monkeypatch.setattr("dla_cli.runtime.model_file.choose_device", lambda device: "cpu:0")  # it stands for a GPU
    (page,) = predict_pages(opened(models["aabb"]), [Source(lambda: tinted_page(0))], Reporter())
    assert page.blocks == Detector.load(models["aabb"]).predict(tinted_page(0)[1]) != []


def test_it_pickles_by_path_and_opens_once_in_a_process(models, monkeypatch):
    monkeypatch.chdir(models["aabb"].parent)
    content, pixels = pickle.dumps(opened("aabb.pt")), tinted_page(0)[1]
    first, second = pickle.loads(content), pickle.loads(content)
    assert len(content) < 500 and first.path == models["aabb"]
    assert first.predict(pixels) == opened("aabb.pt").predict(pixels) and first._opened is second._opened


def test_a_file_that_is_replaced_is_never_taken_for_the_old_one(models, tmp_path, monkeypatch):
    Path("model.pt").write_bytes(models["aabb"].read_bytes())
    sent = pickle.dumps(opened("model.pt"))
    Path("model.pt").write_bytes(models["obb"].read_bytes())
    assert opened("model.pt").task == "obb"
    monkeypatch.setenv("DLA_CACHE", str(tmp_path / "a worker's"))
    with pytest.raises(DlaError, match="changed while it was in use"):
        pickle.loads(sent).predict(tinted_page(0)[1])


def test_a_long_pdf_is_the_same_from_processes(models, dla, dla_process):
    with pymupdf.open() as document:
        for index in range(44):
            sheet = document.new_page(width=230, height=320)
            sheet.insert_image(sheet.rect, stream=encode(tinted_page(index % 4)[1], ".png"))
        document.save("long.pdf")
    arguments = ("predict", "long.pdf", "--dpi", 72, "--model", models["aabb"], "--device", "cpu", "-j")
    output = dla_process(*arguments, 2).communicate()[0]
    assert [json.loads(line)["origin"]["page"] for line in output.splitlines()] == list(range(1, 45))
    assert output == dla(*arguments, 1).stdout


def test_pages_are_read_only_a_little_ahead(models):
    loaded = []
    endless = (Source(lambda index=index: loaded.append(index) or tinted_page(0)) for index in count())
    pages = predict_pages(opened(models["aabb"]), endless, Reporter(), jobs=2)
    assert all(page.blocks for page in islice(pages, 5))
    pages.close()
    assert len(loaded) < 40


@pytest.mark.parametrize("command", ["predict", "export-mineru"])
def test_a_score_must_be_a_number(dla, command):
    assert "--min-score" in dla(command, "x", "--min-score", "nan", code=2).stderr


def test_mineru_takes_no_shape_model(dla):
    Path("shapes.safetensors").touch()
    assert "is a shape model, which finds no blocks" in dla("export-mineru", "shapes.safetensors", code=1).stderr
