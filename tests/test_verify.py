"""`dla status --verify`, and that each repair that it names works."""

import json
import shlex
import shutil
from pathlib import Path

import pymupdf
import pytest
from damage import ROOT, add_model, files, ingested, label_pages
from label_files import labelme, put

from dla_cli.images import encode, read_image
from dla_cli.workspace import Workspace

SMALL = ("-n", 3, "--size", 160, "-j", 1)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def found(dla, code=1):
    return json.loads(dla("status", "--verify", "--json", code=code).stdout)["verify"]


def harm_and_repair(dla, pattern, harm):
    """Harm the first match, see it named, run the commands that are given, and return them."""
    path = min(ROOT.glob(pattern))
    harm(path)
    problems = found(dla)["problems"]
    assert {problem["state"] for problem in problems} == {"missing" if harm is delete else "changed"}
    assert all(Path(problem["file"]).is_relative_to(path) for problem in problems)
    commands = list(dict.fromkeys(command for problem in problems for command in problem["commands"]))
    text = dla("status", "--verify", code=1).stdout
    for command in commands:
        assert command in text
        dla(*shlex.split(command)[1:])
    assert not found(dla, 0)["problems"]
    return commands


@pytest.mark.parametrize("harm", [flip_a_bit, delete])
@pytest.mark.parametrize(
    "pattern",
    ["real/*/0-*", "scene/*/000001.*", "scene/*/sheet.jpg", "scene/pages-*", "ordered/pages-*", "cut/*/*.png"],
)
def test_a_repair_gives_back_the_same_bytes(dla, pattern, harm):
    ingested(dla)
    dla("augment", *SMALL)
    dla("order", "--on", "scene", "--name", "ordered")
    dla("xycut", "labels/abook.png", "--name", "cut")
    before = files()
    assert found(dla, 0) == {"files": 4 + 6 + 4 + 1, "without_checksum": 0, "problems": []}
    harm_and_repair(dla, f"datasets/{pattern}", harm)
    assert files() == before


@pytest.mark.parametrize("source", ["labels", "labels.zip", "book.pdf", "demo:pages:2"])
def test_ingested_images_come_back_from_any_source(dla, source):
    label_pages("labels", range(22))
    shutil.make_archive("labels", "zip", "labels")
    with pymupdf.open() as book:
        for number in range(3):
            book.new_page(width=99, height=99).insert_text((9, 50), f"Page {number}")
        book.save("book.pdf")
    dla("ingest", source, "-j", 1, *(["--pages", "2-3", "--dpi", 90] if source == "book.pdf" else []))
    before = files()
    assert len(harm_and_repair(dla, "datasets/real/images-*", delete)) == 1
    assert files() == before


def test_restoring_an_image_keeps_its_corrected_labels(dla):
    ingested(dla)
    dla("export", "real", "--to", "labelme", "-o", "fixes")
    put("fixes/abook.json", labelme("abook.png", [("table", (5, 5, 99, 99))], (240, 320)))
    dla("ingest", "fixes")
    before = files()
    harm_and_repair(dla, "datasets/real/*/0-00000-*", flip_a_bit)
    assert files() == before


def test_a_lost_original_is_named(dla):
    ingested(dla)
    delete(min(ROOT.glob("datasets/real/*/0-*")))
    delete(Path("labels/abook.png"))
    (problem,) = found(dla)["problems"]
    assert not problem["commands"] and "backup" in problem["advice"] and "abook.png" in problem["advice"]


@pytest.mark.parametrize("harm", [flip_a_bit, delete])
def test_ingested_pages_are_made_anew_and_what_was_made_from_them_is_fresh_again(dla, harm):
    ingested(dla)
    dla("order", "--on", "real:train", "--name", "ordered")
    before = Workspace().manifest.datasets
    harm_and_repair(dla, "datasets/real/pages-*", harm)
    dla("split")
    assert Workspace().manifest.datasets == before


def test_a_stale_dataset_is_made_anew_and_an_orphan_is_removed(dla):
    ingested(dla)
    dla("augment", *SMALL)
    dla("augment", "scene", "--preset", "scan", *SMALL)
    dla("split", "--reassign", "--seed", 1)
    assert len(harm_and_repair(dla, "datasets/scan/*/000000.*", delete)) == 2
    dla("remove", "scene", "--force")
    assert harm_and_repair(dla, "datasets/scan/*/000000.*", delete) == ["dla remove scan --kind dataset"]


def test_scores_and_models(dla):
    ingested(dla)
    add_model()
    dla("eval", "-j", 1)
    before = files()
    for harm in (flip_a_bit, delete):
        harm_and_repair(dla, "evaluations/*", harm)
        assert files() == before
    harm_and_repair(dla, "models/*", flip_a_bit)
    assert Workspace().model("tiny")[1].summary, "it has really been trained"


def test_format_1_is_checked_as_far_as_it_can_be(dla):
    shutil.copytree(Path(__file__).with_name("format-1"), ROOT)
    assert found(dla, 0) == {"files": 12, "without_checksum": 4, "problems": []}
    harm_and_repair(dla, "datasets/synth/*/000000.jpg", lambda path: path.write_bytes(path.read_bytes()[:900]))
    assert found(dla, 0)["without_checksum"] == 2
    image = min(ROOT.glob("datasets/real/*/*.png"))
    image.write_bytes(encode(255 - read_image(image), ".png"))
    assert [problem["file"] for problem in found(dla)["problems"]] == [str(image)]
