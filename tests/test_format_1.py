"""Every later version must open `format-1/`, a workspace that the first release wrote. Never make it again."""

import json
import shutil
from pathlib import Path

import pytest

from dla_cli.images import fingerprint, read_image
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import held_out, with_roots


@pytest.fixture(autouse=True)
def workspace(tmp_path):
    return Workspace(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "dla-work"))


def test_status_shows_everything_and_nothing_stale(dla):
    state = json.loads(dla("status", "--json").stdout)
    assert [dataset["name"] for dataset in state["datasets"]] == ["real", "synth", "scene", "ordered"]
    (model,) = state["models"]
    (scores,) = model["evaluations"]
    assert (model["name"], scores["on"], scores["held_out"], scores["map50"]) == ("tiny", "real:test", True, 1)
    assert not any(entry["stale"] for entry in (*state["datasets"], model, scores))


def test_its_pages_are_still_known_by_their_pixels(workspace):
    pages = workspace.pages(Selection("real"))
    marks = {page.split: fingerprint(read_image(workspace.image(page))) for page in pages}
    assert held_out(workspace).keys() == {marks["val"], marks["test"]}
    for name, split in (("synth", "train"), ("scene", "train"), ("ordered", "test")):
        assert [roots for _, roots in with_roots(workspace, Selection(name))] == [{marks[split]}]


def test_it_can_be_added_to(dla):
    dla("augment", "synth", "-n", 1, "--size", 160, "--name", "later", "-j", 1)
    assert [page.derived_from for page in Workspace().pages(Selection("later"))] == [["synth-000000"]]


def test_its_model_finds_the_blocks_and_knows_its_training_pages(dla):
    unseen, seen = (json.loads(dla("eval", "--on", on, "--json", "-j", 1).stdout) for on in ("real:test", "real:train"))
    assert unseen["models"][0]["held_out"] and unseen["models"][0]["map50"] > 0.95
    assert seen["models"][0]["held_out"] is False
