"""`dla remove`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from builders import drawn_page
from damage import ROOT, add_model, add_run, add_scores, files, ingested
from filelock import FileLock
from label_files import labelme, put, stored
from PIL import Image

from dla_cli.errors import DlaError
from dla_cli.remove import remove
from dla_cli.workspace import Export, Recipe, Selection, Workspace
from dla_cli.workspace.lineage import training_pages

SMALL = ("-n", 2, "--size", 160, "-j", 1)


@pytest.fixture(autouse=True)
def workspace(dla):
    return ingested(dla)


def test_a_dataset_goes_with_its_files_and_scores(dla):
    add_model()
    add_scores()
    before = files()
    dla("augment", "real:test", *SMALL)
    add_scores(on="scene-test")
    assert json.loads(dla("remove", "scene-test", "--json").stdout)["evaluations"] == 1
    assert files() == before and not (ROOT / "datasets/scene-test").exists()
    assert "no dataset, model or run 'scene-test'" in dla("remove", "scene-test", code=1).stderr


def test_what_is_needed_stays_unless_forced(dla):
    dla("augment", *SMALL)
    add_model(data=["scene:train"])
    add_run("long", data="scene:train")
    before = files()
    assert "needed by tiny, the unfinished run long" in dla("remove", "scene", code=1).stderr
    assert files() == before
    assert "Stale now: tiny" in dla("remove", "scene", "--force").stdout
    assert json.loads(dla("status", "--verify", "--json").stdout)["next"] == "dla eval"


def test_a_dataset_whose_source_is_gone_is_next_to_go(dla):
    dla("augment", *SMALL)
    dla("order", "--on", "scene", "--name", "ordered")
    dla("remove", "scene", "--force")
    assert all(Workspace().image(page).is_file() for page in stored("ordered")), "it shares the images"
    dla(*shlex.split(json.loads(dla("status", "--verify", "--json").stdout)["next"])[1:])
    assert [path.name for path in (ROOT / "datasets").iterdir()] == ["real"]


def test_one_name_for_two_things_needs_a_kind(dla):
    dla("augment", *SMALL)
    add_model("scene")
    assert "--kind dataset or --kind model" in dla("remove", "scene", code=2).stderr
    assert "no run 'scene'" in dla("remove", "scene", "--kind", "run", code=1).stderr
    dla("remove", "scene", "--kind", "model")
    assert "scene" in Workspace().manifest.datasets and not Workspace().manifest.models


@pytest.mark.parametrize("name", ["../labels", "..", ".", "", "real/", "*", "real:train"])
def test_a_path_is_no_name(dla, name):
    before = files(".")
    for kind in ([], ["--kind", "run"], ["--kind", "partial"]):
        dla("remove", name, "--force", *kind, code=1)
    assert files(".") == before


def test_the_users_files_and_mineru_stay(dla):
    add_model()
    own = [put(path, "mine") for path in ("mineru/model.onnx", ROOT / "models/best.pt", ROOT / "datasets/real/a.txt")]
    place = {"folder": str(Path("mineru").resolve()), "installed": True, "classes": {}, "check": {}}
    with Workspace().edit() as manifest:
        manifest.exports.append(Export(recipe=Recipe(step="", command=""), model="tiny", mineru_version=4, **place))
    originals = files("labels")
    assert "--restore" in dla("remove", "tiny").stdout
    dla("remove", "real")
    assert files("labels") == originals and all(path.read_text() == "mine" for path in own)
    assert not Workspace().manifest.exports and not list(ROOT.rglob("*.png"))


@pytest.mark.parametrize("lost", [["fixes"], ["fixes", "labels"]])
def test_corrected_labels_can_be_brought_back(dla, lost):
    dla("export", "real", "--to", "labelme", "-o", "fixes")
    put("fixes/abook.json", labelme("abook.png", [("table", (5, 5, 99, 99))], (240, 320)))
    dla("ingest", "fixes", "-j", 1)
    before = [(page.id, page.split, page.fingerprint, page.labels, page.blocks) for page in stored()]
    assert before[0][-1][0].label == "table"
    for folder in lost:
        shutil.rmtree(folder)
    dla(*shlex.split(dla("remove", "real").stdout.partition("bring them back: dla ")[2]), "-j", 1)
    assert [(page.id, page.split, page.fingerprint, page.labels, page.blocks) for page in stored()] == before


@pytest.mark.parametrize("name", ["scan.png", "scan.tif", "scan.pdf"])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_kept_labels_come_back_on_their_own_pixels(dla, name, is_replaced):
    def scan(index):
        Image.fromarray(drawn_page(index)[1]).save(name)

    scan(1)
    put("scan.jsonl", {"origin": {"file": name}, "blocks": [{"label": "text", "bbox": [5, 5, 99, 99]}]})
    dla("ingest", "scan.jsonl", "--name", "scans", "-j", 1)
    (before,) = stored("scans")
    if is_replaced:
        scan(2)
    kept = Path(json.loads(dla("remove", "scans", "--json").stdout)["kept_labels"])
    assert len(list(kept.parent.iterdir())) == 1 + is_replaced
    dla("ingest", kept, "--name", "scans", "-j", 1)
    assert [(page.fingerprint, page.blocks) for page in stored("scans")] == [(before.fingerprint, before.blocks)]


def test_what_is_left_of_damaged_labels_is_kept(dla, workspace):
    pages = ROOT / workspace.dataset("real").pages
    pages.write_bytes(left := pages.read_bytes()[:-9])
    assert Path(json.loads(dla("remove", "real", "--json").stdout)["kept_labels"]).read_bytes() == left


def test_old_synthesis_is_of_use_again_only_if_the_same_pages_are_train_again(dla):
    dla("augment", *SMALL)
    train = stored()
    dla("remove", "real", "--force")
    dla("ingest", "labels", "-j", 1)
    dla("split", "--seed", 1)
    assert stored() != train
    with pytest.raises(DlaError, match="stale"):
        list(training_pages(Workspace(), Selection("scene")))
    dla("split", "--reassign")
    assert len(list(training_pages(Workspace(), Selection("scene")))) == 2


def test_a_new_model_inherits_nothing_with_the_name(dla):
    add_model()
    add_scores()
    add_run("tiny")  # as a kill just after the model's commit leaves it
    add_run("warm", init="tiny")
    scoring = Workspace()
    assert "needed by the unfinished run warm" in dla("remove", "tiny", code=1).stderr
    dla("remove", "tiny", "--force")
    assert not any(name.startswith(("runs", "models")) for name in files())
    add_model(init="published")
    with pytest.raises(DlaError, match="removed model 'tiny' while this one ran"):
        add_scores(workspace=scoring)
    assert not Workspace().manifest.evaluations


def test_a_run_goes_unless_it_is_training(dla):
    before = files()
    add_run("long")
    with FileLock(ROOT / "runs/long/.lock"):
        assert "another command is training" in dla("remove", "long", code=1).stderr
    assert "Removed the unfinished run long." in dla("remove", "long").stdout
    assert files() == before


def test_what_came_to_depend_on_it_during_the_question_stops_it(dla, workspace):
    with pytest.raises(DlaError, match="another command changed or used dataset 'real'"):
        remove(workspace, "real", confirm=lambda plan: dla("augment", *SMALL))
    assert list(Workspace().manifest.datasets) == ["real", "scene"] and not (ROOT / "removed").exists()
