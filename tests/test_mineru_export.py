"""`dla export-mineru`: classes, versions, and what it does to the user's files."""

import json
import os
import shlex
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from builders import store
from tiny_detector import tinted_page, tiny_detector

from dla_cli.classes import DOCBANK, MINERU_2, MINERU_4, SCHEMES
from dla_cli.errors import DlaError
from dla_cli.files import digest
from dla_cli.mineru import artefact, check, checkpoint, graph, swapping
from dla_cli.mineru.mapping import BOUNDARIES, map_classes, warnings
from dla_cli.mineru.versions import GENERATIONS, generation_of
from dla_cli.page import Block, Page
from dla_cli.workspace import Evaluation, Model, Recipe, Workspace

LAYOUT = GENERATIONS[4].folder
_BUILT = {}


def names(classes, number=4, rules=None):
    if rules:
        Path("map.yaml").write_text(rules, encoding="utf-8")
    return {t.label: t.name for t in map_classes(classes, GENERATIONS[number], rules and Path("map.yaml"))}


@pytest.mark.parametrize("number", GENERATIONS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_known_scheme_maps_to_ids_of_every_version(scheme, number):
    targets = map_classes(SCHEMES[scheme], GENERATIONS[number])
    kept = [target for target in targets if target.name]
    assert len(kept) >= 0.8 * len(targets)
    assert all(GENERATIONS[number].classes[target.id] == target.name for target in kept)


def test_minerus_own_classes_stay_as_they_are():
    assert list(names(MINERU_4).values()) == list(MINERU_4)
    assert list(names(MINERU_2[::-1], 2).values()) == list(MINERU_2[::-1])


def test_the_ten_classes_get_the_ids_that_do_no_harm_in_mineru_4():
    assert [t.id for t in map_classes(MINERU_2, GENERATIONS[4])] == [17, 22, 2, 14, 7, 21, 7, 24, 5, 11]


def test_names_that_mean_something_else_to_mineru_go_by_their_role():
    assert (names(DOCBANK)["footer"], names(DOCBANK)["reference"]) == ("footnote", "reference_content")
    assert names(["main", "number", "page-number"]) == {"main": "text", "number": "aside_text", "page-number": "number"}
    assert all(t.otherwise for s in SCHEMES.values() for t in map_classes(s, GENERATIONS[4]) if t.name in BOUNDARIES)


def test_a_map_overrides_by_name_id_or_pattern():
    rules = 'text: Vertical-Text\n"verse*": 22\nstamp: null\n'
    assert names(["text", "verse 2", "stamp"], 4, rules) == {"text": "vertical_text", "verse 2": "text", "stamp": None}


def test_the_error_for_an_unknown_class_shows_a_map_that_works():
    classes = ["text", "no", 'a: "b" #ក']
    with pytest.raises(DlaError, match="--map") as failure:
        names(classes, 2)
    assert set(names(classes, 2, failure.value.remedy.split("\n\n")[1]).values()) == {"plain text"}


@pytest.mark.parametrize(("rules", "cause"), [("text: body", "no class 'body'"), ('"*": null', "every class")])
def test_a_useless_map_is_refused(rules, cause):
    with pytest.raises(DlaError, match=cause):
        names(["text"], 4, rules)


def test_losses_and_risks_are_named():
    def said(classes, number, rules=None):
        names(classes, number, rules)
        file = rules and Path("map.yaml")
        return " ".join(warnings(map_classes(classes, GENERATIONS[number], file), GENERATIONS[number], file))

    assert "LaTeX" in said(["text"], 4)
    assert said(["text", "inline_formula", "header"], 4) == said(["text"], 2) == ""
    assert "Use aside_text" in said(["abandon"], 4, "abandon: header")
    assert "'txet' applies to no class" in said(["text"], 2, "txet: title")


def test_versions_are_read_as_people_write_them():
    versions = ["4", "4.0.12", "4.x", "v2.7.6", "mineru==2.*", "magic-pdf 1.3", "1"]
    assert [generation_of(version).number for version in versions] == [4, 4, 4, 2, 2, 1, 1]


@pytest.mark.parametrize(("version", "code"), [("3", 1), ("3.4.5", 1), ("0.6.1", 1), ("1.0.1", 1), ("new", 2)])
def test_versions_without_a_slot_are_refused_with_those_that_work(dla, version, code):
    message = dla("export-mineru", "--mineru-version", version, code=code).stderr
    assert all(working in message for working in ("MinerU 4", "mineru 2.x", "magic-pdf 1."))
    assert not list(Path().iterdir())


@cache
def model_bytes():
    return tiny_detector().to_bytes()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home, and a workspace with the tiny detector. Each kind of file is built once, to save time."""
    for name in [name for name in os.environ if name.startswith(("MINERU_", "HF_", "MODELSCOPE_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    workspace = store("dla-work", [tinted_page(0), tinted_page(2)])
    with workspace.edit() as manifest:
        Path("dla-work/tiny.pt").write_bytes(model_bytes())
        recipe = Recipe(step="train", command=f"dla train --init {tmp_path}/start.pt")
        record = Model(recipe=recipe, task="aabb", classes=["title", "text"], file="tiny.pt", hash=digest(b""))
        manifest.models["tiny"] = record
        for on, held_out, score in (("real:test", True, 0.625), ("real:train", False, 0.999)):
            scored = {"on": on, "held_out": held_out, "scores": {"map50_95": score}, "classes": []}
            manifest.evaluations.append(Evaluation(recipe=recipe, model="tiny", **scored))

    def once(build):
        def cached(finder, *arguments):
            key = str((finder.generation.is_onnx, finder.min_score, finder.ids, arguments))
            return _BUILT[key] if key in _BUILT else _BUILT.setdefault(key, build(finder, *arguments))

        return cached

    monkeypatch.setitem(GENERATIONS, 4, replace(GENERATIONS[4], side=400))
    monkeypatch.setattr(graph, "build", once(graph.build))
    monkeypatch.setattr(checkpoint, "build", once(checkpoint.build))
    return tmp_path / "home"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def snapshot(folder):
    """Each entry's content or link, and each file's mode and time."""

    def state(path):
        if path.is_symlink() or path.is_dir():
            return path.readlink() if path.is_symlink() else "folder"
        return path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns

    return {path.relative_to(folder).as_posix(): state(path) for path in Path(folder).rglob("*")}


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if not path.is_dir()}


@pytest.fixture
def theirs(home):
    """The model folder of a MinerU 4."""
    files = {f"{LAYOUT}/inference.onnx": "their graph", f"{LAYOUT}/inference.yml": "their settings"}
    write(home / ".mineru/models", files | {"MinerU-4_models_onnx/OCR/det.onnx": "ocr", ".locks/a.lock": ""})
    return home / ".mineru/models"


def export(dla, *arguments):
    return json.loads(dla("export-mineru", "--json", *arguments).stdout)


def variables(summary):
    return dict(word.split("=", 1) for word in shlex.split(summary["run"]) if word.startswith("MINERU_"))


def test_without_mineru_the_layout_files_come_alone(dla, home, tmp_path):
    result = dla("export-mineru")
    layout = {f"models/{LAYOUT}/inference.{suffix}" for suffix in ("onnx", "yml")}
    assert files_in("mineru-layout") == {*layout, "README.md", "dla-export.json"}
    assert f"those names in {LAYOUT}" in result.stdout and "doc_title" in result.stdout and "LaTeX" in result.stderr
    card = Path("mineru-layout/README.md").read_text()
    assert all(fact in card for fact in ("| title | doc_title | 6 |", "0.625", "AGPL-3.0")) and "0.999" not in card
    assert not any(tmp_path.name.encode() in Path("mineru-layout", f).read_bytes() for f in files_in("mineru-layout"))
    assert snapshot(home) == {}
    (record,) = Workspace().manifest.exports
    assert (record.model, record.classes["title"], record.check["matched"]) == ("tiny", "doc_title", 10)
    assert f"tiny was exported to {tmp_path / 'mineru-layout'} for MinerU 4" in dla("status").stdout


def test_a_model_file_needs_no_workspace_but_must_find_something(dla, home):
    shutil.move("dla-work/tiny.pt", "tiny.pt")
    summary = export(dla, Path("tiny.pt").absolute())
    assert summary["model"] == "tiny.pt" and summary["check"]["pages"] == 2
    shutil.rmtree("dla-work")
    assert "cannot be checked" in dla("export-mineru", "tiny.pt", "-o", "other", code=1).stderr
    assert not Path("dla-work").exists()


def test_a_second_folder_links_to_their_models_and_leaves_them_alone(dla, home, theirs, tmp_path):
    settings = {"model": {"source": "modelscope", "vlm": {"engine": "mlx", "api_key": "s3cret"}}}
    write(home, {".mineru/config.yaml": yaml.safe_dump(settings)})
    before, out = snapshot(home), tmp_path / "it's $mine"
    summary = export(dla, "-o", out)
    assert snapshot(home) == before
    assert variables(summary) == {
        "MINERU_CONFIG": str(out / "config.yaml"),
        "MINERU_MODEL_BASE_DIR": str(out / "models"),
        "MINERU_MODEL_SMALL_BACKEND": "onnx",
    }
    links = {name: state for name, state in snapshot(out).items() if isinstance(state, Path)}
    assert links == {"models/MinerU-4_models_onnx/OCR/det.onnx": theirs / "MinerU-4_models_onnx/OCR/det.onnx"}
    own = {"base_dir": "${MINERU_MODEL_BASE_DIR}", "small_backend": "onnx"}
    expected = {"model": {"source": "modelscope", "vlm": {"engine": "mlx"}, **own}}
    assert yaml.safe_load((out / "config.yaml").read_text()) == expected


def test_exporting_again_keeps_other_files_also_when_mineru_points_at_the_export(dla, theirs, monkeypatch):
    summary = export(dla)
    write(Path("mineru-layout"), {"notes.txt": "mine", "models/MinerU-4_models_onnx/Table/unet.onnx": "downloaded"})
    before = {
        name: state[0] if isinstance(state, tuple) else state for name, state in snapshot("mineru-layout").items()
    }
    for name, value in variables(summary).items():
        monkeypatch.setenv(name, value)
    assert export(dla) == summary
    assert {n: s[0] if isinstance(s, tuple) else s for n, s in snapshot("mineru-layout").items()} == before
    assert len(Workspace().manifest.exports) == 1


def test_exporting_again_keeps_a_card_and_settings_that_were_edited(dla, theirs):
    export(dla)
    mine = {"README.md": "my card", "config.yaml": "my: keys", "mineru.json": "{}"}
    write(Path("mineru-layout"), mine)
    for _ in range(2):
        assert "config.yaml.new" in dla("export-mineru").stderr
        assert {name: Path("mineru-layout", name).read_text() for name in mine} == mine
    for name in ("README.md", "config.yaml"):
        Path("mineru-layout", f"{name}.new").replace(f"mineru-layout/{name}")
    assert ".new" not in dla("export-mineru", "--direction", "rtl").stderr
    assert "`rtl`" in Path("mineru-layout/README.md").read_text()


def test_an_export_for_another_version_replaces_the_first(dla, theirs):
    export(dla)
    result = dla("export-mineru", "--mineru-version", 2)
    assert "add --mineru-version 4" in result.stderr
    assert not [name for name in files_in("mineru-layout") if "inference" in name or "config" in name]


@pytest.mark.parametrize("out", ["home", "dla-work/tiny.pt", "home/.mineru/models/new", "."])
def test_the_folder_is_never_somebody_elses(dla, theirs, tmp_path, out):
    before = snapshot(tmp_path)
    assert "-o" in dla("export-mineru", "-o", out, code=1).stderr
    assert snapshot(tmp_path) == before


def test_the_older_versions_get_their_own_settings(dla, home, tmp_path):
    write(home, {"two/models/OCR/a": "", "one/MFD/a": ""})
    old = {"models-dir": str(home / "one"), "device-mode": "cuda", "bucket_info": {"b": ["key", "secret", "url"]}}
    write(home, {"magic-pdf.json": json.dumps(old)})
    write(home, {"mineru.json": json.dumps({"models-dir": {"pipeline": str(home / "two"), "vlm": "elsewhere"}})})

    two = export(dla, "--mineru-version", "2.7", "-o", "2")
    assert variables(two)["MINERU_MODEL_SOURCE"] == "local" and "-b pipeline" in two["run"]
    folders = json.loads(Path(variables(two)["MINERU_TOOLS_CONFIG_JSON"]).read_text())["models-dir"]
    assert folders == {"pipeline": str(tmp_path / "2/models"), "vlm": "elsewhere"}
    assert files_in(folders["pipeline"]) == {"models/OCR/a", f"models/Layout/YOLO/{GENERATIONS[2].files[0]}"}

    one = export(dla, "--mineru-version", "1.3", "-o", "1")
    own = {
        "models-dir": str(tmp_path / "1/models"),
        "device-mode": "cuda",
        "layout-config": {"model": "doclayout_yolo"},
    }
    assert json.loads(Path(variables(one)["MINERU_TOOLS_CONFIG_JSON"]).read_text()) == own


def test_restore_gives_back_the_same_bytes_after_two_installs(dla, theirs):
    before = snapshot(theirs)
    export(dla, "--install")
    first = (theirs / LAYOUT / "inference.onnx").read_bytes()
    summary = export(dla, "--install", "--min-score", 0.5)
    assert (theirs / LAYOUT / "inference.onnx").read_bytes() not in (first, b"their graph")
    assert variables(summary) == {"MINERU_MODEL_SMALL_BACKEND": "onnx"} and not Path("mineru-layout").exists()
    assert "was installed in" in dla("status").stdout
    dla("export-mineru", "--restore")
    assert snapshot(theirs) == before and Workspace().manifest.exports == []
    assert "nothing to restore" in dla("export-mineru", "--restore", code=1).stderr


def test_the_printed_command_undoes_an_install_in_a_named_folder(dla, theirs):
    moved = theirs.rename("my models")
    before = snapshot(moved)
    printed = dla("export-mineru", "--install", "--mineru-models", moved).stdout.split("`")[1]
    assert snapshot(moved) != before
    dla(*shlex.split(printed)[1:])
    assert snapshot(moved) == before


def test_an_install_into_hugging_faces_cache_keeps_the_blob_and_its_link(dla, home):
    repository = home / ".cache/huggingface/hub/models--opendatalab--PDF-Extract-Kit-1.0"
    write(repository, {"refs/main": "abc", "blobs/123": "their weights"})
    link = repository / "snapshots/abc" / GENERATIONS[2].folder / GENERATIONS[2].files[0]
    link.parent.mkdir(parents=True)
    link.symlink_to("../../../../../blobs/123")
    before = snapshot(home)
    assert variables(export(dla, "--install", "--mineru-version", 2)) == {"MINERU_MODEL_SOURCE": "huggingface"}
    assert link.read_bytes().startswith(b"PK") and (repository / "blobs/123").read_text() == "their weights"
    dla("export-mineru", "--restore")
    assert snapshot(home) == before


def test_install_needs_a_mineru_and_no_other_destination(dla, home):
    assert "--mineru-models" in dla("export-mineru", "--install", code=1).stderr
    assert "not a model folder" in dla("export-mineru", "--mineru-models", home, code=1).stderr
    dla("export-mineru", "--install", "-o", "x", code=2)


FILES = {"inference.onnx": b"our graph", "inference.yml": b"our settings"}


@pytest.mark.parametrize("writes", range(5))
def test_an_install_that_fails_at_any_write_changes_nothing(theirs, monkeypatch, writes):
    before, real, left = snapshot(theirs), swapping.write_atomically, iter(range(writes))

    def write_or_fail(path, content):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(path, content)

    monkeypatch.setattr(swapping, "write_atomically", write_or_fail)
    with pytest.raises(KeyboardInterrupt):
        swapping.install(theirs / LAYOUT, FILES, b"card")
    assert snapshot(theirs) == before


def test_a_file_that_came_after_the_install_is_never_overwritten(theirs):
    swapping.install(theirs / LAYOUT, FILES, b"card")
    (theirs / LAYOUT / "inference.onnx").write_text("a newer download")
    before = snapshot(theirs)
    with pytest.raises(DlaError, match="something else has replaced"):
        swapping.install(theirs / LAYOUT, FILES, b"card")
    with pytest.raises(DlaError, match="something else has replaced"):
        swapping.restore(theirs / LAYOUT, tuple(FILES))
    assert snapshot(theirs) == before
    (theirs / LAYOUT / "inference.onnx").unlink()
    swapping.restore(theirs / LAYOUT, tuple(FILES))
    assert (theirs / LAYOUT / "inference.onnx").read_text() == "their graph"


def shifted(blocks, by):
    return [block.but(bbox=tuple(np.add(block.box, (by, 0, by, 0)))) for block in blocks]


FAULTS = {
    "shifted": lambda blocks: shifted(blocks, 40),
    "relabelled": lambda blocks: [block.but(label="table") for block in blocks],
    "doubled": lambda blocks: blocks * 2,
    "one missing": lambda blocks: blocks[1:],
    "empty": lambda blocks: [],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_export_that_fails_its_check_leaves_nothing(dla, theirs, tmp_path, monkeypatch, fault):
    predict, before = artefact.Artefact.predict, snapshot(tmp_path)
    monkeypatch.setattr(artefact.Artefact, "predict", lambda self, pixels: FAULTS[fault](predict(self, pixels)))
    assert "failed its check" in dla("export-mineru", *["--install"] * (fault == "empty"), code=1).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("bad_pages", "is_refused"), [(1, False), (6, True)])
def test_a_loss_on_one_page_may_be_chance(bad_pages, is_refused):
    page = Page(labels="given", blocks=[Block(label="text", bbox=(0, 0, 90, 90))])
    fake = SimpleNamespace(
        targets=map_classes(["text"], GENERATIONS[4]),
        expected=lambda index: page.blocks,
        predict=lambda index: page.blocks * (index >= bad_pages),
    )
    found = check.compare(fake, [(page, index) for index in range(12)])
    assert found.loss > check.MAX_LOSS and found.loses_too_much == is_refused


def test_a_checkpoint_that_loses_accuracy_names_the_size_to_train_at(dla, home, monkeypatch):
    predict = artefact.Artefact.predict
    monkeypatch.setattr(artefact.Artefact, "predict", lambda self, pixels: shifted(predict(self, pixels), 12))
    message = dla("export-mineru", "--mineru-version", 2, code=1).stderr
    assert f"more than {check.MAX_LOSS}" in message and "--imgsz 1280" in message
    assert not Path("mineru-layout").exists()
