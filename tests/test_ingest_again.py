"""What comes back to `dla ingest`: old exports and originals, mapped sources, derived pages and chosen ones."""

import json
from pathlib import Path

import pytest
from builders import drawn_page, small_workspace, store
from label_files import BOXES, labelme, picture, put, regions, sample, stored

from dla_cli.errors import DlaError
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import training_pages, with_roots


@pytest.fixture
def corrected(dla):
    """The page of `src`, exported as `old.jsonl`, and then left with one block in LabelMe."""
    sample("voc")
    dla("ingest", "src")
    dla("export", "-o", "old.jsonl")
    dla("export", "--to", "labelme", "-o", "out")
    dla("ingest", put("out/p.json", labelme(boxes=BOXES[:1])))


@pytest.mark.parametrize("source", ["old.jsonl", "-", "src"])
def test_an_old_export_or_the_original_does_not_undo_a_correction(dla, corrected, source):
    before, lines = stored(), Path("old.jsonl").read_text()
    assert "corrected since" in dla("ingest", source, stdin=lines).stdout
    assert stored() == before
    dla("ingest", source, "--replace", stdin=lines)
    assert regions(stored()[0]) == BOXES


def test_page_json_that_is_edited_back_is_taken_and_a_changed_original_is_not(dla, corrected):
    sample("voc", boxes=BOXES[1:])
    assert "--replace" in dla("ingest", "src", code=3).stderr
    fresh = dla("export").stdout
    dla(
        "ingest",
        "-",
        stdin=json.dumps(json.loads(fresh) | {"blocks": json.loads(Path("old.jsonl").read_text())["blocks"]}),
    )
    assert regions(stored()[0]) == BOXES
    dla("ingest", "-", stdin=fresh)
    assert regions(stored()[0]) == BOXES


def test_a_file_of_page_json_ingests_from_any_folder(dla, monkeypatch):
    small_workspace(train=1, val=1, test=1)
    dla("export", "-o", "sub/deep/a.jsonl")
    monkeypatch.chdir("sub")
    dla("ingest", "deep/a.jsonl")
    assert {page.fingerprint for page in stored()} == {page.fingerprint for page in stored(root="../dla-work")}


def test_a_source_keeps_its_map_until_it_gets_another(dla):
    def labels():
        return [[block.label for block in page.blocks] for page in stored()]

    own, _ = sample("voc", "all/a"), sample("voc", "all/b", "q")
    dla("ingest", "all/a", "--map", put("map.yaml", "title: text\ntext: body"))
    dla("export", "--to", "labelme", "-o", "all/a/out")
    for source in ("all/a/out", own, "all"):
        dla("ingest", source)
        assert labels()[0] == ["text", "body"]
    assert labels()[1] == ["title", "text"]
    dla("ingest", own, "--map", put("map.yaml", "text: text"))
    assert "mapped as when they were last ingested" in dla("ingest", own).stdout
    assert labels()[0] == ["title", "text"]


@pytest.mark.parametrize("to", ["jsonl", "coco", "yolo", "labelme", "page"])
def test_a_copy_of_a_test_page_stays_out_of_training_after_an_export(dla, to):
    store("dla-work", [drawn_page(2 * i, split) for i, split in enumerate(["train", "val", "test"])])
    root = stored()[2].fingerprint
    dla("augment", "real:test", "--preset", "scan", "-n", 1, "-j", 1)
    dla("export", "scan-test", "--to", to, "-o", f"out.{to}")
    dla("ingest", f"out.{to}", "--name", "copies")
    assert [(page.split, page.roots) for page in stored("copies")] == [("test", [root])]
    dla("split", "copies", "--reassign", "--ratios", "1,0,0")
    assert stored("copies")[0].split == "test"
    assert all(root in roots for _, roots in with_roots(Workspace(), Selection("copies")))
    page, pixels = drawn_page(9)
    with pytest.raises(DlaError, match="held out"):
        list(training_pages(store("dla-work", [(page.but(roots=[root]), pixels)], "late"), Selection("late")))


def test_a_new_split_keeps_an_ingested_copy_with_its_original(dla):
    small_workspace(train=6, val=0, test=0)
    copy = {"image": str(picture("copy.png")), "roots": [stored()[0].fingerprint], "blocks": []}
    dla("ingest", "-", stdin=json.dumps(copy))
    for seed in range(4):
        dla("split", "--reassign", "--by", "page", "--ratios", "34,33,33", "--seed", seed)
        assert stored()[-1].split == stored()[0].split


@pytest.fixture
def stream(dla):
    """Page JSON with a model's drafts for the labelled `p`, and for `r` and `q`, which are stored unlabelled."""
    sample("voc")
    picture("src/q.png", 1), picture("src/r.png", 2), picture("src/s.png", 3)
    dla("ingest", "src")
    draft = {"labels": "model", "blocks": [{"label": "text", "bbox": [2, 2, 20, 20], "score": 0.5}], "rank": 1}
    p, q = (json.loads(page.to_json()) | draft for page in stored()[:2])
    r = {"id": "other", "origin": {"file": "src/r.png"}, "width": 100, "height": 50} | draft
    return "".join(json.dumps(page) + "\n" for page in (r, p, q))


def test_a_stream_chooses_the_pages_and_brings_its_drafts(dla, stream):
    dla("export", "-", "--to", "labelme", stdin=stream)
    assert sorted(path.stem for path in Path("to-label").glob("*.png")) == ["p", "q", "r"]
    assert Path("to-label/labels.txt").read_text() == "text\ntitle\n"
    assert len(json.loads(Path("to-label/p.json").read_text())["shapes"]) == 2
    put("to-label/r.json", Path("to-label/r.json").read_text().replace("false", "true"))
    dla("ingest", "to-label")
    found = [(page.labels, regions(page)) for page in stored()]
    assert found == [("given", BOXES), ("none", []), ("given", [("text", (4, 4, 40, 40))]), ("none", [])]


def test_in_a_streams_coco_export_only_the_edited_drafts_become_given(dla, stream):
    dla("export", put("chosen.jsonl", stream), "--to", "coco", "-o", "out")
    content = json.loads((file := Path("out/images/_annotations.coco.json")).read_text())
    content["annotations"][0]["bbox"][0] += 5
    dla("ingest", put(file, content))
    assert [page.labels for page in stored()] == ["given", "model", "given", "none"]


def test_pages_of_a_stream_that_are_not_stored_are_named(dla, stream):
    stranger = json.dumps({"id": "q", "origin": {"file": "elsewhere/q.png"}, "blocks": []})
    for lines, words in (("", "no pages"), (stranger, "dla ingest FILE")):
        assert words in dla("export", "-", "--to", "shapes", stdin=lines, code=1).stderr
    assert not Path("to-label").exists()
    assert "page 'q' is not in" in dla("export", "-", "--to", "shapes", stdin=stream + stranger, code=3).stderr
    assert Path("to-label/shapes.csv").read_text("utf-8-sig").split()[1:] == [f"images/{x}.png," for x in "rpq"]
