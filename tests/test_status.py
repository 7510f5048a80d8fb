"""`dla status`."""

import json
import shlex
import shutil

from builders import drawn_page, small_workspace, store
from damage import ROOT, add_model, add_scores

from dla_cli.learning.runs import Run
from dla_cli.workspace import Recipe, Selection


def state(dla, *arguments):
    return json.loads(dla("status", "--json", *arguments).stdout)


def test_following_the_next_command_does_the_main_job(dla):
    store("my work", [drawn_page(index, None) for index in range(20)])
    small = {"synth": ["-n", 4, "--size", 320], "train": ["--init", "random", "--imgsz", 64, "--pages", 8, "-j", 1]}
    steps = []
    while (words := shlex.split(state(dla, "-w", "my work")["next"]))[1] != "predict" and len(steps) < 9:
        steps.append(words[1])
        dla(*words[1:], *small.get(words[1], []))
    assert steps == ["split", "synth", "train", "eval"]

    dla("split", "--reassign", "--seed", 5, "-w", "my work")
    assert "synth is stale" in dla("status", "-w", "my work").stdout
    for step in ("synth", "train", "eval"):  # with the options that they had
        words = shlex.split(state(dla, "-w", "my work")["next"])
        assert words[1] == step
        dla(*words[1:], "-j", 1)
    assert [model["stale"] is None for model in state(dla, "-w", "my work")["models"]] == [False, True]


def test_it_shows_counts_and_marks_scores_on_seen_pages(dla, trained):
    dla("eval", "--on", "real:train")
    dla("eval", "--no-refine")
    text = dla("status").stdout
    assert "24 title" in text and "real:train, not held out" in text and "real:test, unrefined" in text


def test_a_run_is_offered_only_while_it_can_go_on(dla):
    workspace = small_workspace()
    (workspace.root / "runs/first").mkdir(parents=True)
    inputs = workspace.inputs([Selection("real", "train")])
    Run(workspace, "first").begin(Recipe(step="train", command="dla train", inputs=inputs))
    assert state(dla)["next"] == "dla train --resume --name first"
    small_workspace(train=7)
    assert state(dla)["next"] == "dla synth" and "cannot go on" in dla("status").stdout


def test_shapes_have_their_own_route_counts_and_scores(dla):
    pages = [drawn_page(index, None) for index in range(20)]
    store(ROOT, [(page.but(labels="none", blocks=[], shape="OY"[i % 2]), px) for i, (page, px) in enumerate(pages)])
    small = {"train": ["--model", "test_convnext", "--init", "random", "--pages", 4, "-j", 1]}
    lines = []
    while (words := shlex.split(state(dla)["next"]))[1] != "predict" and len(lines) < 9:
        lines.append(" ".join(words[1:]))
        dla(*words[1:], *small.get(words[1], []))
    assert lines == ["split", "augment --preset separators", "train --task shape --data separators", "eval"]
    text = dla("status").stdout
    assert "8 O, 8 Y" in text and "macro-F1" in text and "mAP50" not in text and "None" not in text
    assert text.endswith("Next: dla predict FILE\n")


def test_unlabelled_pages_are_suggested_once_a_model_is_scored(dla):
    pages = [drawn_page(index, split) for index, split in enumerate(["train", "val", "test", "train"])]
    store(ROOT, [*pages[:3], (pages[3][0].but(labels="none", blocks=[]), pages[3][1])])
    add_model()
    assert state(dla)["next"] == "dla eval"
    add_scores()
    assert state(dla)["next"] == "dla suggest"


def test_it_reads_no_page_and_no_image(dla):
    small_workspace()
    before = state(dla)
    shutil.rmtree(ROOT / "datasets")
    assert state(dla) == before


def test_no_workspace_names_ingest(dla):
    assert "dla ingest" in dla("status", code=1).stderr
