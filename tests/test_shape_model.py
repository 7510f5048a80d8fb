"""`dla train --task shape`, and `dla predict` with its model."""

import json
import pickle
import shutil
import socket
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from builders import store
from test_separators import HEIGHT, WIDTH, with_shapes, wrapped_page
from tiny_classifier import BACKBONE, tiny_classifier

from dla_cli.augment.separators import View
from dla_cli.errors import UsageError
from dla_cli.images import encode
from dla_cli.learning.inputs import start_file
from dla_cli.learning.learner import Learner
from dla_cli.learning.runs import Run
from dla_cli.page import Block, Page
from dla_cli.shape import network
from dla_cli.shape.batches import draw_evenly, stretched
from dla_cli.shape.classifier import Classifier
from dla_cli.shape.predict import ShapePredictor
from dla_cli.workspace import Workspace
from dla_cli.workspace.advice import next_for_pages

SMALL = ("--task", "shape", "--model", "test_resnet", "--init", "random", "-j", 1)


def labelled_pages():
    """L, its mirror, and the two on their heads. Only training pages are plain Ls: reflections must give the rest."""
    pages = with_shapes(*["L"] * 6)
    flips = [("L", np.s_[:]), ("L-mirror", np.s_[:, ::-1]), ("Y", np.s_[::-1]), ("Y", np.s_[::-1, ::-1])]
    for index, (shape, flip) in enumerate(flips * 2):
        page = Page(
            id=f"h{index}", width=WIDTH, height=HEIGHT, split="val" if index < 4 else "test", shape=shape, blocks=[]
        )
        pages.append((page, wrapped_page(pitch=18, seed=100 + index)[flip].copy()))
    return pages


@pytest.fixture(scope="module")
def _shaped(tmp_path_factory, dla):
    root = tmp_path_factory.mktemp("shaped") / "dla-work"
    store(root, labelled_pages())
    dla("augment", "--preset", "separators", "--size", 64, "-w", root)
    dla("train", *SMALL, "--pages", 800, "--lr", 0.005, "--name", "first", "-w", root)
    return root


@pytest.fixture
def shaped(_shaped, tmp_path):
    return Workspace(shutil.copytree(_shaped, tmp_path / "dla-work"))


def pages_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_learns_from_masks_and_is_scored_on_raw_pages(dla, shaped):
    model = shaped.model()[1]
    assert (model.task, model.classes, list(model.recipe.inputs)) == (
        "shape",
        ["L", "L-mirror", "Y"],
        ["separators:train", "real:val"],
    )
    head, whole = model.summary["stages"]
    assert head["pages_seen"] + whole["pages_seen"] in range(800, 808) and whole["lr"] < head["lr"]
    (scores,) = json.loads(dla("eval", "--json").stdout)["models"]
    assert (scores["accuracy"], scores["held_out"]) == (1, True)


def test_the_model_remembers_its_preprocessing_and_its_pages(dla, shaped):
    dla("augment", "--preset", "separators", "--size", 96, "--no-mask", "--name", "binary")
    dla("train", *SMALL, "--pages", 16, "--data", "binary", "--name", "second")
    first, second = (
        ShapePredictor.open(shaped.root / f"models/{name}.safetensors").facts for name in ("first", "second")
    )
    assert (first.view, second.view) == (View(True, 64), View(False, 96))
    assert (len(first.trained_on), len(first.validated_on)) == (6, 4)
    assert "different ways" in dla("train", *SMALL, "--data", "binary", "--data", "separators", code=2).stderr


def test_raw_pages_are_masked_and_reflected_as_augment_would(dla, shaped):
    result = dla("train", *SMALL, "--pages", 16, "--data", "real", "--imgsz", 64)
    assert "24 pictures of 3 shapes" in result.stderr and "test_resnet-1 is ready" in result.stdout


def test_predict_gives_probabilities_and_can_keep_only_confident_pages(dla, shaped):
    Path("l.png").write_bytes(encode(wrapped_page(seed=50), ".png"))
    Path("noise.png").write_bytes(encode(np.random.default_rng(0).integers(0, 256, (300, 200), np.uint8), ".png"))
    Path("blank.png").write_bytes(encode(np.full((300, 200), 255, np.uint8), ".png"))
    result = dla("predict", "l.png", "blank.png", "noise.png", code=3)
    pages = pages_of(result)
    assert pages[0]["shape"] == "L" and sum(pages[0]["shape_scores"].values()) == pytest.approx(1, abs=1e-3)
    assert "blank.png" in result.stderr and "is blank" in result.stderr
    Path("m.safetensors").write_bytes(tiny_classifier().to_bytes())
    command = ("predict", "l.png", "noise.png", "--model", "m.safetensors")
    low, high = sorted(page["shape_scores"][page["shape"]] for page in pages_of(dla(*command)))
    (kept,) = pages_of(dla(*command, "--min-score", (low + high) / 2))
    assert kept["shape_scores"][kept["shape"]] == high


def test_the_compiled_model_agrees_with_torch_also_once_it_is_pickled():
    classifier, pixels = tiny_classifier(), wrapped_page()
    Path("m.safetensors").write_bytes(classifier.to_bytes())
    scores = pickle.loads(pickle.dumps(ShapePredictor.open(Path("m.safetensors")))).predict(pixels)
    expected = torch.tensor(classifier.logits(classifier.facts.view(pixels)[None])[0]).softmax(dim=0)
    assert [scores[shape] for shape in classifier.facts.classes] == pytest.approx(expected.tolist(), abs=0.03)
    assert expected.max() > 0.3


def test_resuming_goes_on_with_or_without_the_options(dla, shaped, monkeypatch):
    learn, calls = Learner.learn, []

    def interrupted_once(self, batch, progress):
        calls.append(progress)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return learn(self, batch, progress)

    monkeypatch.setattr(Learner, "learn", interrupted_once)
    dla("train", *SMALL, "--pages", 100, "--name", "second", code=130)
    assert "another --model" in dla("train", "--resume", "--model", "resnet18", code=2).stderr
    assert "another --task" in dla("train", "--resume", "--task", "obb", code=2).stderr
    head, whole = json.loads(dla("train", *SMALL, "--resume", "--json").stdout)["stages"]
    assert calls[4] == calls[3] > 0 and whole["updates"] == len(calls) - 1 and head["name"] == "head"


def test_a_warm_start_keeps_the_backbone_and_is_refused_if_it_saw_held_out_pages(dla, shaped):
    dla("train", "--task", "shape", "--init", "first", "--pages", 16, "--lr", 1e-8, "--name", "second", "-j", 1)
    first, second = (
        Classifier.load(shaped.root / f"models/{name}.safetensors", tiny_classifier().machine)
        for name in ("first", "second")
    )
    assert torch.allclose(*(next(one.network.backbone.parameters()) for one in (first, second)), atol=1e-5)
    swapped = [
        (page.but(split="test" if page.split == "train" else "train"), pixels) for page, pixels in labelled_pages()
    ]
    store("other", swapped)
    refused = dla("train", "--task", "shape", "--init", shaped.root / "models/first.safetensors", "-w", "other", code=1)
    assert "held out" in refused.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--task", "shape", "--model", "convnext_tinny"], 2, "not a backbone of timm"),
        (["--task", "shape", "--model", "hf-hub:someone/something"], 2, "not a backbone of timm"),
        (["--task", "shape", "--model", "resnet18.unknown"], 2, "not a backbone of timm"),
        (["--task", "shape", "--preset", "khmer"], 2, "--preset does not go with --task shape"),
        (["--task", "shape", "--imgsz", 128], 2, "the masks are of 64 px"),
        (["--task", "shape", "--init", "starter"], 2, "starter is a detector"),
        ([], 1, "Add `--task shape`"),
    ],
)
def test_wrong_options_are_explained(dla, shaped, arguments, code, message):
    assert message in dla("train", *arguments, code=code).stderr


def test_a_shape_model_is_no_start_for_a_detector(shaped):
    with pytest.raises(UsageError, match="first is a shape model"):
        start_file(shaped, "first", is_shape=False)


def test_masks_are_never_masked_again(dla, shaped):
    dla("augment", "real:val", "--preset", "separators", "--size", 64)
    dla("augment", "separators", "--preset", "scan", "-n", 2, "--size", 64)
    for command in (
        ("train", *SMALL, "--val", "separators-val"),
        ("train", *SMALL, "--data", "scan"),
        ("augment", "scan", "--preset", "separators", "--name", "twice"),
        ("suggest", "--on", "separators"),
        ("predict", "--on", "separators"),
    ):
        assert "masked already" in dla(*command, code=1).stderr


@pytest.mark.parametrize("fault", ["damaged", "stale"])
def test_a_run_that_cannot_go_on_names_the_command_that_removes_it(dla, shaped, fault):
    run = Run(shaped, "lost")
    with pytest.raises(KeyboardInterrupt), run.held():
        run.begin(
            shaped.model()[1].recipe.model_copy(update={"inputs": {"real:val": "old"} if fault == "stale" else {}})
        )
        raise KeyboardInterrupt
    (shaped.root / "runs/lost/state.pt").write_bytes(b"")
    assert "Run `dla remove lost`" in dla("train", "--resume", "-j", 1, code=1).stderr
    dla("remove", "lost")
    assert not (shaped.root / "runs/lost").exists()


def test_the_next_step_of_pages_with_both_kinds_of_labels_follows_the_newest_model(shaped):
    block = Block(label="text", bbox=(0, 0, 9, 9))
    both = store("both", [(page.but(labels="given", blocks=[block]), pixels) for page, pixels in labelled_pages()])
    for task, step in (("aabb", "dla synth"), ("shape", "dla augment")):
        both.manifest.models[task] = shaped.model()[1].model_copy(update={"task": task})
        assert next_for_pages(both, "real").startswith(step)


def test_too_few_labels_are_explained(dla):
    store("none", with_shapes(None, None))
    assert "has a given shape" in dla("train", *SMALL, "-w", "none", code=1).stderr
    store("one", with_shapes("plain", "plain"))
    assert "only the shape 'plain'" in dla("train", *SMALL, "-w", "one", code=1).stderr
    store("dla-work", with_shapes("plain", "plain", "rare"))
    notes = dla("train", *SMALL, "--pages", 8, "--imgsz", 64).stderr
    assert "'rare' has one training page" in notes and "'plain' has" not in notes


@pytest.mark.parametrize("content", [b"", b"not a model", safetensors.torch.save({"a": torch.zeros(1)})])
def test_a_file_that_is_no_shape_model_is_named(dla, content):
    Path("m.safetensors").write_bytes(content)
    assert "m.safetensors: the model cannot be loaded" in dla("predict", ".", "--model", "m.safetensors", code=1).stderr


def test_missing_weights_name_the_file_to_supply_and_then_need_no_network(dla, shaped, monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setenv("DLA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(network.huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(socket.socket, "connect", offline)
    command = ("train", "--task", "shape", "--model", BACKBONE, "--pages", 16, "--lr", 1e-8, "--name", "second", "-q")
    path = tmp_path / "cache/weights" / network.full_name(BACKBONE) / "model.safetensors"
    message = dla(*command, code=1).stderr
    assert "Downloading the published weights" in message and f"Copy the file to {path}" in message
    path.parent.mkdir(parents=True)
    path.write_bytes(b"<html>")
    assert "Delete the file" in dla(*command, code=1).stderr
    weights = timm.create_model(BACKBONE).state_dict()
    safetensors.torch.save_file(weights, path)
    dla(*command)
    name = "stages.0.blocks.0.conv_dw.weight"
    trained = safetensors.torch.load_file(shaped.root / "models/second.safetensors")
    assert torch.allclose(trained[f"backbone.{name}"], weights[name], atol=1e-5)


def test_rare_classes_are_drawn_as_often_as_common_ones():
    labels = [0] * 30 + [1] * 2 + [4] * 10
    drawn = list(islice(draw_evenly(labels, np.random.default_rng(0)), 90))
    assert Counter(labels[index] for index in drawn) == {0: 30, 1: 30, 4: 30} and len(set(drawn)) == len(labels)


@pytest.mark.parametrize("seed", range(20))
def test_stretching_moves_a_region_but_keeps_it_a_level_rectangle(seed):
    picture = np.full((224, 224), 255, np.uint8)
    picture[60:150, 20:120] = 0
    dark = stretched(picture, np.random.default_rng(seed)) < 128
    rows, columns = dark.any(axis=1), dark.any(axis=0)
    assert (dark != np.outer(rows, columns)).sum() <= 4 and (dark != (picture < 128)).any()
    assert not (rows[0] or rows[-1] or columns[0] or columns[-1])


@pytest.mark.slow
def test_the_shape_route_reaches_its_gate(dla):
    gates = ("--fail-under", "accuracy=0.9", "--fail-under", "macro_f1=0.88")
    dla("ingest", "demo:shapes")
    dla("split")
    dla("augment", "--preset", "separators")
    dla("train", "--task", "shape", "--data", "separators", "--minutes", 8)
    dla("eval", *gates)
    dla("ingest", "demo:shapes:unseen", "--name", "unseen")
    dla("eval", "--on", "unseen", *gates)
