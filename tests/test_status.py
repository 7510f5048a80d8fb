"""`dla status`."""

import json
import shlex

from builders import drawn_page, small_workspace, store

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


def test_no_workspace_names_ingest(dla):
    assert "dla ingest" in dla("status", code=1).stderr
