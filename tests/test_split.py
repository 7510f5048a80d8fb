"""`dla split`."""

import json
from collections import Counter, defaultdict

import pytest
from builders import drawn_page, store
from hypothesis import given
from hypothesis import strategies as st
from label_files import stored

from dla_cli.page import Block, Page
from dla_cli.split.assign import assign
from dla_cli.workspace import DatasetDraft, Recipe, Selection, Workspace

RATIOS = (0.8, 0.1, 0.1)


def page(index, document, label="text", **keys):
    keys = {"labels": "given", "fingerprint": f"f{index}", **keys}
    return Page(id=f"p{index}", document=str(document), blocks=[Block(label=label, bbox=(0, 0, 1, 1))], **keys)


def splits_by(key, pages, splits):
    found = defaultdict(set)
    for one, split in zip(pages, splits, strict=True):
        found[getattr(one, key)].add(split)
    return found


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 40)), max_size=25), st.integers(0, 99))
def test_documents_and_duplicates_never_straddle_splits(drawn, seed):
    pages = [page(index, f"alone{index}") for index in range(100, 103)]
    pages += [page(index, document, fingerprint=str(pixels)) for index, (document, pixels) in enumerate(drawn)]
    splits, _ = assign(pages, RATIOS, "document", seed, {})
    assert set(splits) == {"train", "val", "test"}
    for key in ("document", "fingerprint"):
        assert all(len(own) == 1 for own in splits_by(key, pages, splits).values())


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_reaches_every_split_and_the_ratios_hold(seed):
    pages = [page(index, index // 2, "table" if index in (0, 10, 20, 30) else "text") for index in range(80)]
    splits, _ = assign(pages, RATIOS, "document", seed, {})
    assert {splits[index] for index in (0, 10, 20, 30)} == {"train", "val", "test"}
    assert Counter(splits) == {"train": 64, "val": 8, "test": 8}


def test_held_out_splits_get_labelled_pages_among_many_drafts():
    pages = [page(index, index, labels="given" if index < 3 else "model") for index in range(40)]
    assert set(assign(pages, RATIOS, "document", 0, {})[0][:3]) == {"train", "val", "test"}


def test_new_pages_follow_their_document_and_their_pixels_in_other_datasets():
    pages = [page(0, "a", split="train"), page(1, "b", split="val"), page(2, "c", split="test")]
    pages += [page(3, "c"), page(4, "d"), page(5, "d")]
    assert assign(pages, RATIOS, "document", 0, {"f4": "val"})[0][3:] == ["test", "val", "val"]


@pytest.mark.parametrize("shared_documents", [False, True])
def test_train_and_val_only_gives_up_whole_training_documents(shared_documents):
    pages = [page(index, index // 4, split="train") for index in range(20)]
    pages += [page(20 + index, index if shared_documents else "v", split="val") for index in range(5)]
    splits, (remark,) = assign(pages, RATIOS, "document", 0, {})
    assert set(splits) == {"train", "val", "test"} and "whole training documents" in remark
    assert all(own == {"test"} for own in splits_by("document", pages, splits).values() if "test" in own)
    assert all(split in (one.split, "test") for one, split in zip(pages, splits, strict=True))


def test_too_few_documents_names_by_page(dla):
    store("dla-work", [drawn_page(index, None) for index in range(4)])
    assert "--by page" in dla("split", code=1).stderr
    assert "Next: dla synth" in dla("split", "--by", "page").stdout
    assert Counter(one.split for one in stored()) == {"train": 2, "val": 1, "test": 1}


def test_splitting_again_changes_nothing_unless_reassigned(dla):
    store("dla-work", [drawn_page(index, None) for index in range(20)])
    dla("split")
    first = Workspace().dataset("real")
    assert json.loads(dla("split", "--seed", 5, "--json").stdout)["changed"] == 0
    assert Workspace().dataset("real") == first
    assert (first.recipe.step, first.recipe.inputs) == ("ingest", {})
    summary = json.loads(dla("split", "--reassign", "--ratios", "60,20,20", "--json").stdout)
    assert [part["pages"] for part in summary["splits"].values()] == [12, 4, 4]


def test_a_new_split_names_the_command_that_rebuilds_what_it_made_stale(dla):
    workspace = store("dla-work", [drawn_page(index, ("train", "val", "test")[index % 3]) for index in range(20)])
    recipe = Recipe(step="synth", command="dla synth -n 7", inputs=workspace.inputs([Selection("real", "train")]))
    with DatasetDraft.open(workspace, "synth", recipe) as draft:
        draft.add(page(0, "a"))
        draft.commit()
    summary = json.loads(dla("split", "--reassign", "--json").stdout)
    assert (summary["stale"], summary["next"]) == (["synth"], "dla synth -n 7")
    assert "real:train" in dla("split", "synth", code=1).stderr


def test_a_dataset_that_is_all_test_leads_to_eval(dla):
    store("dla-work", [drawn_page(0, "test")], "bench")
    assert "Next: dla eval --on bench:test" in dla("split", "bench").stdout


def test_a_single_page_can_only_be_trained_on(dla):
    store("dla-work", [drawn_page(0, None)])
    assert "--ratios 1,0,0" in dla("split", code=1).stderr
    dla("split", "--ratios", "1,0,0")
    assert stored()[0].split == "train"


def test_a_ratio_of_zero_is_kept_to(dla):
    store("dla-work", [drawn_page(index, None) for index in range(20)])
    dla("split", "--ratios", "0.8,0.2,0")
    dla("split")
    assert {one.split for one in stored()} == {"train", "val"}


@pytest.mark.parametrize("ratios", ["1,2", "a,b,c", "0.5,0.1,0.1", "0,0.5,0.5", "1.2,-0.1,-0.1", "nan,0,0"])
def test_wrong_ratios_are_a_usage_error(dla, ratios):
    assert "--ratios" in dla("split", "--ratios", ratios, code=2).stderr


def test_a_missing_workspace_names_ingest(dla):
    assert "dla ingest" in dla("split", code=1).stderr


def test_a_document_that_is_partly_test_is_named(dla):
    store("dla-work", [drawn_page(index, {1: "test", 2: "val"}.get(index, "train")) for index in range(8)])
    assert "in and outside test: d0." in dla("split").stdout
    assert "outside test" not in dla("split", "--reassign").stdout
