"""`dla train`."""

import functools
import http.server
import json
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import pytest
import torch
from builders import drawn_page, small_workspace, store
from tiny_detector import LAYOUT

from dla_cli.detect import planning, published, yolo
from dla_cli.detect.batches import Painter
from dla_cli.detect.detector import Detector
from dla_cli.detect.presets import PRESETS
from dla_cli.images import encode
from dla_cli.learning import loop
from dla_cli.learning.learner import Learner
from dla_cli.models import STARTER
from dla_cli.workspace import Selection, Workspace

QUICK = ("--init", "random", "--imgsz", 64, "--pages", 16, "--val", "none", "-j", 1)


def trained_json(dla, *arguments):
    return json.loads(dla("train", *arguments, "--json", "-j", 1).stdout)


def test_the_model_finds_blocks_on_unseen_pages_and_refinement_sharpens_them(dla, trained):
    refined, raw = (json.loads(dla("eval", "--json", *more).stdout)["models"][0] for more in ([], ["--no-refine"]))
    assert refined["map50"] > 0.9
    assert refined["map50_95"] > raw["map50_95"] + 0.03


def test_a_model_records_the_pages_behind_it(dla, trained):
    first = Detector.load(trained.root / trained.model()[1].file)
    fingerprints = {s: {page.fingerprint for page in trained.pages(Selection("real", s))} for s in ("train", "val")}
    assert (first.trained_on, first.validated_on) == (fingerprints["train"], fingerprints["val"])
    store(trained.root, [drawn_page(index) for index in (50, 51)], "more")
    second = Detector.load(Path(trained_json(dla, "--init", "drawn", "--data", "more", "--pages", 8)["file"]))
    assert len(second.trained_on - first.trained_on) == 2 and second.trained_on > first.trained_on


def test_a_warm_start_from_pages_now_held_out_is_refused(dla, trained):
    store("other", [drawn_page(0, "test"), drawn_page(70)])
    result = dla("train", "-w", "other", "--init", trained.root / "models/drawn.pt", "--pages", 8, code=1)
    assert "held out" in result.stderr


@pytest.mark.parametrize("option", ["--data", "--pretrain"])
def test_held_out_pages_cannot_be_trained_on(dla, option):
    small_workspace()
    assert "held out" in dla("train", *QUICK, option, "real:test", code=1).stderr
    assert not Path("dla-work/runs").exists()


def test_test_pages_cannot_choose_the_checkpoint(dla):
    small_workspace()
    assert "real:val" in dla("train", "--init", "random", "--val", "real:test", code=2).stderr


def test_synthetic_and_augmented_pages_are_used_without_being_named(dla):
    small_workspace()
    dla("synth", "-n", 6, "--size", 320, "-j", 1)
    dla("augment", "-n", 4, "--preset", "scan", "-j", 1)
    result = dla("train", *QUICK, "--json")
    assert [stage["name"] for stage in json.loads(result.stdout)["stages"]] == ["pre-training", "fine-tuning"]
    assert result.stderr.startswith("Budget: 16 pages") and "4 augmented" in result.stderr
    assert set(Workspace().model()[1].recipe.inputs) == {"synth:train", "real:train", "scan:train"}


@pytest.mark.parametrize(
    ("engine", "preset", "mixed"),
    [("remix", "default", True), ("bestfit", "default", False), ("remix", "paper", False)],
)
def test_only_lifelike_synthetic_pages_go_on_into_the_main_stage(dla, monkeypatch, engine, preset, mixed):
    small_workspace()
    dla("synth", "-n", 6, "--size", 320, "--engine", engine)
    drawn, paint = [], Painter.__call__
    monkeypatch.setattr(
        Painter, "__call__", lambda self, pages, *more: drawn.append(pages) or paint(self, pages, *more)
    )
    dla("train", *QUICK, "--pages", 40, "--batch", 4, "--preset", preset, "--model", "yolo11n")
    assert {page.image.suffix for pages in drawn[-4:] for page in pages} == ({".png", ".jpg"} if mixed else {".png"})


def test_yolo11n_starts_from_the_starter_and_other_models_from_published_weights(dla, monkeypatch):
    small_workspace()
    made = trained_json(dla, "--imgsz", 64, "--pages", 4, "--val", "none", "--lr", 1e-8)
    first, start = (Detector.load(path).network.model[0].conv.weight for path in (Path(made["file"]), STARTER))
    assert torch.allclose(first, start, atol=1e-3) and "--init starter" in Workspace().model()[1].recipe.command
    monkeypatch.setattr(planning, "published_weights", lambda *_: Path("asked-for.pt"))
    assert "asked-for.pt" in dla("train", "--model", "yolo11s", "--pages", 4, code=1).stderr
    assert "is a yolo11n" in dla("train", "--model", "yolo11s", "--init", "starter", code=2).stderr


def test_stages_may_have_different_classes(dla):
    small_workspace()
    renamed = []
    for page, pixels in map(drawn_page, range(20, 24)):
        blocks = [block.model_copy(update={"label": f"kind{index % 3}"}) for index, block in enumerate(page.blocks)]
        renamed.append((page.but(blocks=blocks), pixels))
    store("dla-work", renamed, "other")
    summary = trained_json(dla, *QUICK, "--pretrain", "other")
    assert [stage["classes"] for stage in summary["stages"]] == [["kind0", "kind1", "kind2"], ["text", "title"]]
    assert Detector.load(Path(summary["file"])).classes == ["text", "title"]


def test_the_head_keeps_classes_by_name_and_never_by_position():
    layout = yolo.layout_of("yolo11n", "aabb")
    start = yolo.build_network(layout, ["a", "page-header"])
    assert yolo.build_network(layout, ["0", "1"], start).names == {0: "0", 1: "1"}
    network = yolo.build_network(layout, ["Page_Header", "c"], start)
    assert network.names == {0: "Page_Header", 1: "c"}
    old, new = (one.model[-1].cv3[0][-1].weight for one in (start, network))
    assert torch.equal(new[0], old[1]) and not any(torch.equal(new[1], row) for row in old)
    assert torch.equal(network.model[0].conv.weight, start.model[0].conv.weight)


@pytest.mark.parametrize("task", ["aabb", "obb"])
@pytest.mark.parametrize("family", ["yolo11n", "yolo12n", "yolo26n"])
def test_each_family_trains_and_predicts(dla, family, task):
    small_workspace()
    detector = Detector.load(Path(trained_json(dla, *QUICK, "--model", family, "--task", task)["file"]))
    blocks = detector.predict(drawn_page(99)[1], min_score=1e-6)
    assert detector.task == task and blocks
    assert all((block.polygon is not None) == (task == "obb") for block in blocks)
    assert all(0 <= x <= 240 and 0 <= y <= 320 for block in blocks for x, y in block.outline)


def test_an_upright_model_starts_an_oriented_one(dla, trained):
    dla("train", "--init", "drawn", "--task", "obb", "--pages", 8, "--lr", 1e-6, "--val", "none", "-j", 1)
    assert json.loads(dla("eval", "--json").stdout)["models"][0]["map50"] > 0.8


@pytest.mark.parametrize("family", ["yolo11", "yolo12", "yolo26"])
def test_every_size_is_known(family):
    assert [yolo.layout_of(family + size, "obb")["scale"] for size in "nsmlx"] == list("nsmlx")


@pytest.mark.parametrize("name", ["yolo11", "yolo11q", "yolo11n-seg", "resnet18", "../yolo11n"])
def test_an_unknown_model_is_refused(dla, name):
    small_workspace()
    assert "such as yolo11n" in dla("train", "--model", name, code=2).stderr


def test_presets_use_and_record_the_papers_rates(dla, monkeypatch):
    small_workspace()
    rates, step = [], torch.optim.SGD.step
    monkeypatch.setattr(torch.optim.SGD, "step", lambda self: rates.append(self.param_groups[0]["lr"]) or step(self))
    arguments = ("--preset", "paper-finetune", "--model", "yolo11n", "--init", "random", "--imgsz", 64, "--val", "none")
    (stage,) = trained_json(dla, *arguments)["stages"]
    assert (stage["optimiser"], stage["lr"], stage["batch"], stage["pages_seen"]) == ("sgd", 0.05, 1, 20 * 8)
    assert len(rates) == stage["updates"] and 0.02 < max(rates) <= 0.05
    assert PRESETS["paper"].main.rate(1.0) == pytest.approx(0.0001)


def test_the_schedule_ends_inside_the_time_budget(dla, monkeypatch):
    """On a clock that only training steps advance, so that the machine's load plays no part."""
    small_workspace()
    now, progress, learn = [1000.0], [], Learner.learn

    def slow_step(self, batch, done):
        now[0] += 4
        progress.append(done)
        return learn(self, batch, done)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(Learner, "learn", slow_step)
    summary = trained_json(dla, "--init", "random", "--imgsz", 64, "--minutes", 2, "--val", "none")
    assert 110 < summary["seconds"] <= 120
    assert progress == sorted(progress) and progress[-1] > 0.9


def test_models_are_never_overwritten(dla):
    small_workspace()
    assert [trained_json(dla, *QUICK)["name"] for _ in range(2)] == ["yolo11n-1", "yolo11n-2"]
    assert "never overwritten" in dla("train", *QUICK, "--name", "YOLO11n-1", code=1).stderr


def test_resuming_after_ctrl_c_goes_on_where_it_stopped(dla, monkeypatch):
    small_workspace()
    dla("synth", "-n", 6, "--size", 320, "-j", 1)
    steps, learn = [], Learner.learn

    def interrupted_once(self, batch, done):
        steps.append(self.updates)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return learn(self, batch, done)

    monkeypatch.setattr(Learner, "learn", interrupted_once)
    arguments = ("--init", "random", "--imgsz", 64, "--pages", 80, "--batch", 8, "--val", "none", "-j", 1)
    assert "dla train --resume" in dla("train", *arguments, code=130).stderr
    assert not Workspace().manifest.models
    assert "--resume" in json.loads(dla("status", "--json").stdout)["next"]
    assert "another --imgsz" in dla("train", "--resume", "--imgsz", 96, code=2).stderr
    stages = trained_json(dla, *arguments, "--resume")["stages"]
    assert steps[8] == steps[7] > 0
    assert sum(stage["updates"] for stage in stages) == len(steps) - 1
    assert not Path("dla-work/runs").exists()
    assert "no unfinished run" in dla("train", "--resume", code=1).stderr


def test_resuming_after_a_kill(dla, dla_process):
    small_workspace()
    process = dla_process("train", "--init", "random", "--imgsz", 64, "--pages", 240, "--val", "none", "-j", 1)
    while not Path("dla-work/runs/yolo11n-1/recipe.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    process.send_signal(signal.SIGSTOP)
    assert "another command is training" in dla("train", "--resume", code=1).stderr
    process.kill()
    process.communicate()
    assert trained_json(dla, "--resume")["stages"][0]["pages_seen"] == 240


def test_state_is_saved_as_training_goes_and_is_refused_once_the_data_has_changed(dla, monkeypatch):
    small_workspace()
    monkeypatch.setattr(loop, "_SAVE_SHARE", 1e9)
    monkeypatch.setattr(loop, "SAVE_SECONDS", -1)
    learn = Learner.learn
    monkeypatch.setattr(Learner, "learn", lambda self, *step: learn(self, *step) if self.updates < 2 else _full_disk())
    assert "disk is full" in dla("train", *QUICK, code=1).stderr
    assert torch.load("dla-work/runs/yolo11n-1/state.pt")["learner"]["updates"] == 2
    small_workspace(train=7)
    assert "has changed" in dla("train", "--resume", code=1).stderr


def _full_disk():
    raise OSError(28, "No space left on device")


def test_a_models_drafts_are_learnt_from_only_on_request(dla, trained):
    page, pixels = drawn_page(90)
    Path("page.png").write_bytes(encode(pixels, ".png"))
    dla("ingest", "page.png", "--prelabel", "drawn", "--name", "new")
    dla("split", "new", "--ratios", "1,0,0")
    (draft,) = Workspace().pages(Selection("new"))
    assert draft.labels == "model" and len(draft.blocks) == len(page.blocks)
    assert "--drafts" in dla("train", *QUICK, "--data", "new", code=1).stderr
    assert trained_json(dla, *QUICK, "--data", "real", "--data", "new", "--drafts")["real_pages"] == 25


def test_missing_steps_are_named(dla):
    assert "dla ingest" in dla("train", code=1).stderr
    store("dla-work", [drawn_page(0, None)])
    assert "dla split" in dla("train", code=1).stderr
    page, pixels = drawn_page(0)
    store("dla-work", [(page.but(labels="none", blocks=[]), pixels)])
    assert "no labelled blocks" in dla("train", code=1).stderr


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A folder served on loopback in place of Ultralytics' release page."""
    (folder := tmp_path / "release").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(published, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DLA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_published_weights_are_announced_fetched_once_and_used(dla, release):
    small_workspace()
    stock = yolo.tasks.DetectionModel("yolo26n.yaml", verbose=False)  # 80 classes and both heads, as published
    torch.save({"model": stock.half(), "train_args": {"imgsz": 640}}, release / "yolo26n.pt")
    arguments = ("--model", "yolo26n", "--imgsz", 64, "--pages", 8, "--lr", 1e-8, "--val", "none", "-q", "-j", 1)
    assert "Downloading" in dla("train", *arguments).stderr
    (release / "yolo26n.pt").unlink()
    network = Detector.load(Path(trained_json(dla, *arguments)["file"])).network
    assert torch.allclose(network.model[2].cv1.conv.weight, stock.model[2].cv1.conv.weight.float(), atol=1e-4)


@pytest.mark.parametrize("answer", [None, "<html>Please log in</html>"])
def test_weights_that_cannot_be_fetched_name_the_random_start(dla, release, answer):
    small_workspace()
    if answer:
        (release / "yolo26n.pt").write_text(answer)
    assert "--init random" in dla("train", "--model", "yolo26n", "--pages", 4, code=1).stderr
    assert not list(Path().glob("cache/weights/*")) and not Path("dla-work/runs").exists()


class _RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("write", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_a_checkpoint_cannot_run_code(dla, write):
    small_workspace()
    write({"model": _RunsCode()}, Path("foreign.pt"))
    assert "foreign.pt: the model cannot be loaded" in dla("train", "--init", "foreign.pt", code=1).stderr
    assert not Path("ran").exists()


def test_another_trainers_folder_is_not_taken_for_a_run(dla):
    workspace = small_workspace()
    theirs = workspace.root / "runs/detect/results.csv"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("epoch")
    refused = dla("train", "--init", "random", "--imgsz", 64, "--pages", 4, "--name", "detect", code=1)
    assert "not dla's" in refused.stderr and theirs.exists()


def test_in_bf16_a_block_costs_the_same_far_across_a_large_page():
    loss, images = yolo.Loss(yolo.build_network(dict(LAYOUT), ["text"])), torch.zeros(1, 3, 64, 2560)
    bins = -torch.arange(LAYOUT["reg_max"]).repeat(4)[:, None].expand(1, -1, 8 * 320).bfloat16()
    raw = [bins, bins[:, :1]]
    near, far = (loss(raw, images, torch.tensor([[0, 0, x / 2560, 0.48, 21 / 2560, 0.2]])) for x in (99, 2403))
    assert far.item() == pytest.approx(near.item(), rel=1e-4)


def test_a_full_gpu_is_explained(dla, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    small_workspace()
    monkeypatch.setattr(yolo, "raw_output", full)
    assert "lower --batch" in dla("train", *QUICK, code=1).stderr
