"""Exports inside real releases of MinerU. The first run installs them, and trains a small detector for a minute."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from builders import store
from real_mineru import installed, run_offline, write_stand_in_ocr

from dla_cli.cache import cache_folder
from dla_cli.classes import DOCBANK, DOCLAYNET, MINERU_2
from dla_cli.detect.detector import Detector
from dla_cli.geometry import boxes_of, iou
from dla_cli.images import encode, fit
from dla_cli.metrics.detection import score_detections
from dla_cli.mineru.mapping import map_classes
from dla_cli.mineru.versions import GENERATIONS
from dla_cli.page import Block, Page
from dla_cli.typeset import Document, demo_pages
from dla_cli.workspace import Workspace

pytestmark = pytest.mark.slow

DOCUMENT, PAGES, DPI = Document(), (1, 2, 3), 200


@pytest.fixture(scope="session")
def trained(dla, tmp_path_factory):
    """A workspace whose model has learnt the document's pages. `DLA_TEST_KEEP=1` keeps it in the cache."""
    keep = os.environ.get("DLA_TEST_KEEP")
    root = cache_folder("tests") / "workspace" if keep else tmp_path_factory.mktemp("trained") / "workspace"
    if not (root / "models").exists():
        sizes = {"train": DPI, "val": 180}
        drawn = [(split, *DOCUMENT.page(number, dpi)) for split, dpi in sizes.items() for number in PAGES]
        store(root, [(page.but(split=split, id=f"{page.id}-{split}"), pixels) for split, page, pixels in drawn])
        dla("train", "-w", root, "--init", "random", "--imgsz", 320, "--pages", 2000, "--pretrain", "none", "-j", 1)
    return root


@pytest.fixture
def home(tmp_path, monkeypatch, trained):
    shutil.copytree(trained, "dla-work")
    for name in [name for name in os.environ if name.startswith("MINERU_")]:
        monkeypatch.delenv(name)
    for number in (4, 2, 1):
        installed(number)  # while the cache is still the user's
    monkeypatch.setenv("DLA_CACHE", str(cache_folder("tests").parent))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def export(dla, *arguments):
    return json.loads(dla("export-mineru", "--json", *arguments).stdout)


def run_python(number, program, home):
    Path("program.py").write_text(program)
    return run_offline(number, "python program.py", home)


def predicted(dla, *arguments):
    ordered = dla("order", "-", stdin=dla("predict", "-j", 1, *arguments).stdout).stdout
    return [Page.model_validate_json(line) for line in ordered.splitlines()]


_RENDER = """
import pypdfium2
from docvortex.document.pdf.raster import page_to_image

for number, page in enumerate(pypdfium2.PdfDocument("FILE.pdf")):
    page_to_image(page)[0].save(f"rendered-{number}.png")
"""
_TYPES = {"text": "text", "list-item": "text", "section-header": "paragraph_title", "title": "doc_title"}
_TYPES |= {"picture": "image", "table": "image", "formula": "image", "caption": "caption"}
_TYPES |= {"page-header": "header", "page-footer": "footer", "footnote": "page_footnote"}


@pytest.mark.parametrize("how", [(), ("--install",)], ids=["second folder", "in place"])
def test_mineru_4_gives_the_blocks_of_predict_in_order(dla, home, how, monkeypatch):
    monkeypatch.setattr("dla_cli.detect.predictor.prefers_eight_bits", lambda: False)  # an export is never rounded
    models = home / ".mineru/models"
    write_stand_in_ocr(models)
    stock = models / "MinerU-4_models_onnx/Layout/PP-DocLayoutV2"
    stock.mkdir(parents=True)
    for name in ("inference.onnx", "inference.yml"):
        (stock / name).write_text("MinerU would fail on this")
    Path("FILE.pdf").write_bytes(DOCUMENT.pdf(len(PAGES))[0])
    Path("map.yaml").write_text("table: image\nformula: image\n")  # so that MinerU loads no models for them

    line = export(dla, "--map", "map.yaml", *how)["run"]
    run_offline(4, f"{line} -f zip --ocr-mode txt", home)

    with zipfile.ZipFile(next(Path("out").glob("*.zip"))) as result:
        parsed, markdown = json.loads(result.read("model_output.json"))["pages"], result.read("markdown.md").decode()
    run_python(4, _RENDER, home)  # the two libraries draw a PDF's letters up to a pixel apart
    on_its_pixels = predicted(dla, *sorted(Path().glob("rendered-*.png")))
    for blocks, page, from_pdf in zip(parsed, on_its_pixels, predicted(dla, "FILE.pdf", "--dpi", DPI), strict=True):
        boxes = np.array([block["bbox"] for block in blocks]) * (page.size * 2)
        assert len(blocks) >= 10
        assert [block["type"] for block in blocks] == [_TYPES[block.label] for block in page.blocks]
        assert np.abs(boxes - boxes_of(page.blocks)).max() <= 2.001
        assert iou(boxes, boxes_of(from_pdf.blocks)).diagonal().min() > 0.85
    title = next(block.text for block in DOCUMENT.page(1)[0].blocks if block.label == "title")
    assert markdown.startswith(f"# {title}\n")


_LAYOUT_CLASS = {
    2: """
from mineru.model.layout.doclayoutyolo import DocLayoutYOLOModel
from mineru.utils.enum_class import ModelPath
from mineru.utils.models_download_utils import auto_download_and_get_model_root_path as root

weights = f"{root(ModelPath.doclayout_yolo)}/{ModelPath.doclayout_yolo}"
""",
    1: """
import yaml
from importlib.resources import files
from magic_pdf.libs.config_reader import get_layout_config, get_local_models_dir
from magic_pdf.model.sub_modules.layout.doclayout_yolo.DocLayoutYOLO import DocLayoutYOLOModel

known = yaml.safe_load((files("magic_pdf") / "resources/model_config/model_configs.yaml").read_text())["weights"]
weights = f"{get_local_models_dir()}/{known[get_layout_config()['model']]}"
""",
}
_PREDICT = """
import glob, json
from PIL import Image

model, images = DocLayoutYOLOModel(weights, "cpu"), [Image.open(name) for name in sorted(glob.glob("page-*.png"))]
json.dump([model.batch_predict(images, size) for size in (1, len(images))], open("found.json", "w"))
"""


@pytest.mark.parametrize("number", [2, 1], ids=["mineru 2.7", "magic-pdf 1.3"])
def test_the_older_layout_classes_load_the_checkpoint(dla, home, number):
    models = home / "models"
    (models / ("models/OCR" if number == 2 else "MFD")).mkdir(parents=True)
    summary = export(dla, "--mineru-version", number, "--mineru-models", models)
    pages = [DOCUMENT.page(page, DPI) for page in PAGES]
    blank = np.full((1000, 1400), 255, np.uint8)  # its other shape makes the fork pad the whole batch to a square
    for index, pixels in enumerate([*(pixels for _, pixels in pages), blank]):
        Path(f"page-{index}.png").write_bytes(encode(pixels, ".png"))

    Path("program.py").write_text(_LAYOUT_CLASS[number] + _PREDICT)
    settings = [word for word in shlex.split(summary["run"]) if word.startswith("MINERU_")]
    run_offline(number, shlex.join(["env", *settings, "python", "program.py"]), home)

    model = Detector.load(next(Path("dla-work/models").iterdir()))
    shrunk = [(page, fit(pixels, 1280)) for page, pixels in pages]
    names = {target["label"]: target["name"] for target in summary["classes"]}

    def score(blocks_by_page):
        pairs = zip((page for page, _ in pages), blocks_by_page, strict=True)
        return score_detections((page.but(blocks=renamed(page.blocks)), Page(blocks=found)) for page, found in pairs)

    def renamed(blocks, factor=1):
        return [block.but(label=names[block.label], bbox=tuple(factor * np.array(block.box))) for block in blocks]

    expected = score(renamed(model.predict(small), page.height / 1280) for page, small in shrunk).map50_95
    for *results, on_blank in json.loads(Path("found.json").read_text()):
        found = [[as_block(detection) for detection in result] for result in results]
        assert len(on_blank) == len(model.predict(fit(blank, 1280)))  # so small a training set leaves a few
        assert all(np.triu(iou(boxes_of(blocks), boxes_of(blocks)), 1).max() < 0.5 for blocks in found)
        assert score(found).map50_95 >= expected - 0.02 > 0.5
        assert [MINERU_2[detection["category_id"]] for detection in results[1]].count("table_caption") == 1


def as_block(detection):
    label = MINERU_2[detection["category_id"]].replace("table_caption", "figure_caption")
    return Block(bbox=(*detection["poly"][:2], *detection["poly"][4:6]), score=detection["score"], label=label)


def write_docbank(folder):
    """Built-in pages as DocBank stores them, with one token a block."""
    folder.mkdir()
    names = {"text": "paragraph", "section-header": "section", "picture": "figure", "title": "title", "table": "table"}
    for page, pixels in demo_pages("demo:pages:18", seed=1, jobs=1):
        stem = f"{page.document}_{page.id[-1]}"
        (folder / f"{stem}_ori.jpg").write_bytes(encode(pixels))
        blocks = [block for block in page.blocks if block.label in names]
        boxes = (1000 * boxes_of(blocks) / (page.size * 2)).round().astype(int)
        rows = (["word", *box, 0, 0, 0, "font", names[block.label]] for box, block in zip(boxes, blocks, strict=True))
        (folder / f"{stem}.txt").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def test_the_papers_route():
    write_docbank(Path("docbank"))
    rules = {target.label: target.name for target in map_classes(DOCLAYNET, GENERATIONS[2])}
    Path("map.json").write_text(json.dumps(rules))
    short = {"SYNTHETIC": "40", "INIT": "random", "MAP": "map.json", "MIN_SCORE": "0.05", "HOME": str(Path.cwd())}
    short["TRAIN"] = "--preset default --imgsz 192 --pages 400 -j 1"  # the paper's own would take hours
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath])}
    script = Path(__file__).parents[1] / "examples/paper-route.sh"
    result = subprocess.run(["bash", script, "docbank", "demo:pages:18"], env=short | path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    manifest = Workspace("paper-work").manifest
    assert set(manifest.models["pretrained"].classes) <= set(DOCBANK)
    assert manifest.models["finetuned"].recipe.parameters["init"] == "pretrained"
    assert manifest.exports[0].classes["abandon"] == "aside_text" and manifest.exports[0].check["matched"] > 0
