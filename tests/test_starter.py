"""The detector that comes with `dla`."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from builders import store

from dla_cli import api
from dla_cli.classes import DOCLAYNET
from dla_cli.images import encode
from dla_cli.metrics.detection import score_detections
from dla_cli.models import STARTER
from dla_cli.typeset import Document, varied_page
from dla_cli.workspace import Workspace


@pytest.fixture(scope="module")
def typeset():
    return [Document("latin", index, seed=77).page(2) for index in range(2)]


@pytest.fixture
def picture(typeset):
    Path("page.png").write_bytes(encode(typeset[0][1], ".png"))


@pytest.fixture
def workspace(typeset):
    """Test pages in classes of the user's own, and no model."""

    def own(page):
        blocks = [block.but(label="body") for block in page.blocks if block.label == "text"]
        return page.but(blocks=blocks, split="test")

    return store("dla-work", [(own(page), pixels) for page, pixels in typeset])


def test_the_shipped_file_is_small_and_finds_varied_blocks():
    model = api.open_model("starter")
    assert STARTER.stat().st_size <= 6_000_000 and model.classes == list(DOCLAYNET)
    assert not model.predictor.trained_on and not model.predictor.validated_on
    pages = (varied_page(index) for index in range(12))
    assert score_detections((page, model.predict(pixels, min_score=0.005)) for page, pixels in pages).map50 >= 0.6


def test_a_first_page_needs_no_workspace_and_makes_none(dla, picture):
    first, named = dla("predict", "page.png", "--quiet"), dla("predict", "page.png", "--model", "starter", "-w", "gone")
    assert "starter" in first.stderr and not named.stderr and first.stdout == named.stdout
    assert [block.label for block in next(api.predict("page.png")).blocks] == [
        block["label"] for block in json.loads(first.stdout)["blocks"]
    ]
    assert "text" in first.stdout and [path.name for path in Path().iterdir()] == ["page.png"]


def test_it_never_stands_in_for_a_workspace_that_was_meant(dla, picture, monkeypatch):
    for options in (["-w", "gone"], ["-w", "dla-work"], ["--model", "mine"]):
        assert "--model starter" in dla("predict", "page.png", *options, code=1).stderr
    assert "no workspace here" in dla("predict", "--on", "real", code=1).stderr
    monkeypatch.setenv("DLA_WORKSPACE", "gone")
    assert "--model starter" in dla("predict", "page.png", code=1).stderr
    with pytest.raises(api.DlaError, match="no workspace here"):
        api.predict("page.png")


def test_it_never_stands_in_for_a_missing_model_or_manifest(dla, picture, workspace):
    message = dla("predict", "page.png", code=1).stderr
    assert "dla train" in message and "--model starter" in message
    Path("dla-work/manifest.yaml").unlink()
    assert "backup" in dla("predict", "page.png", code=1).stderr


def test_its_scores_are_held_out_shown_and_repaired(dla, workspace):
    rules = dla("eval", "starter", code=1).stderr.partition("could start as ")[2].rstrip(".\n")
    assert json.loads(rules) == {"text": "body"} and not api.status()["models"]
    Path("map.yaml").write_text(rules)
    (result,) = json.loads(dla("eval", "starter", "--map", "map.yaml", "--json").stdout)["models"]
    assert result["held_out"] is True and result["map50"] > 0.3

    (model,) = api.status()["models"]
    assert (model["name"], model["evaluations"][0]["map50"]) == ("starter", pytest.approx(result["map50"], abs=1e-5))
    assert "real:test, mapped" in dla("status").stdout
    assert "starter" in Path(api.report()["output"]).read_text()
    assert "part of dla" in dla("remove", "starter", code=1).stderr

    (workspace.root / Workspace().manifest.evaluations[0].details).unlink()
    assert "Score the model again.\n    dla eval starter" in dla("status", "--verify", code=1).stdout


def test_it_drafts_suggests_and_stores_under_its_name(dla, picture):
    dla("ingest", "page.png", "--prelabel", "starter")
    (drafted,) = api.export()
    (suggested,) = api.suggest(model="starter")
    assert drafted.labels == "model" and drafted.blocks and suggested.blocks == drafted.blocks

    dla("predict", "--on", "real", "--model", "starter", "--name", "drafts")
    manifest = Workspace().manifest
    assert not manifest.models and manifest.can_rebuild(manifest.datasets["drafts"].recipe)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_that_are_not_utf8_are_recorded(dla, workspace):
    model, rules, pages = (Path(os.fsdecode(b"caf\xe9" + suffix)) for suffix in (b".pt", b".yaml", b".jsonl"))
    shutil.copyfile(STARTER, model)
    rules.write_text("text: body")
    dla("eval", model, "--map", rules)
    pages.write_text(dla("predict", "--on", "real", "--model", model, "--name", "drafts").stdout)
    dla("order", pages, "--name", "ordered")
    dla("ingest", pages, "--name", "again", "--prelabel", model)
    manifest = Workspace().manifest
    assert all("caf\ufffd" in one.recipe.command for one in (*manifest.evaluations, *[*manifest.datasets.values()][1:]))


def test_completion_offers_it_as_a_model_only(dla_process, workspace):
    def offered(line):
        env = {"_DLA_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return dla_process(env=env).communicate()[0].split()

    assert offered("dla ingest a.pdf --prelabel s") == ["starter"] and offered("dla remove s") == []
