"""`dla eval` of models: which pages count as held out, and what the manifest records."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest
from builders import drawn_page, small_workspace, store

from dla_cli.errors import DlaError
from dla_cli.evaluate.stored import read_details, stored_difference
from dla_cli.images import encode, fingerprint, read_image
from dla_cli.models import ModelFile
from dla_cli.workspace import DatasetDraft, Recipe, Selection, Workspace

# Pages 0 to 2 are train, 3 is val, and 4 to 6 are test.
MARKS = [fingerprint(drawn_page(index)[1]) for index in range(7)]


@dataclass
class KnowingDetector:
    """Finds the true blocks of the drawn pages. Unrefined, it loses the bottom fifth of each."""

    trained_on: frozenset = frozenset(MARKS[:3])
    validated_on: frozenset = frozenset(MARKS[3:4])
    classes: tuple = ("title", "text")
    task: str = "aabb"
    score: float = 0.9
    device: str = "cpu"

    def predict(self, pixels, min_score=0.25, refine=True):
        blocks = []
        for block in drawn_page(MARKS.index(fingerprint(pixels)))[0].blocks if self.score >= min_score else []:
            left, top, right, bottom = block.box
            bbox = (left, top, right, bottom if refine else bottom - (bottom - top) / 5)
            label = self.classes[block.label == "text"]
            blocks.append(block.model_copy(update={"label": label, "bbox": bbox, "score": self.score}))
        return blocks


@pytest.fixture(autouse=True)
def detectors(monkeypatch):
    """The workspace's models by name; the last is the newest."""
    small_workspace(train=3, val=1, test=3)
    known = {"first": KnowingDetector()}

    def find_model(name, workspace):
        name = name or list(known)[-1]
        return ModelFile(name, Path(name))

    monkeypatch.setattr("dla_cli.evaluate.models.find_model", find_model)
    monkeypatch.setattr("dla_cli.detect.predictor.Predictor.open", lambda path, device: known[str(path)])
    return known


@pytest.fixture
def summary(dla):
    return lambda *options, code=0: json.loads(dla("eval", *options, "--json", code=code).stdout)


def records():
    return Workspace().manifest.evaluations


def test_the_default_is_the_newest_model_on_the_test_pages(dla, summary, detectors):
    detectors["second"] = KnowingDetector()
    (model,) = summary()["models"]
    assert (model["name"], model["pages"], model["held_out"], model["map50_95"]) == ("second", 3, True, 1)
    assert "second on real:test: 3 pages, held out" in dla("eval").stdout
    assert summary("-j", 1) == summary("-j", 2)


def test_no_refine_reaches_the_detector(summary):
    (model,) = summary("--no-refine")["models"]
    assert (model["map75"], model["cut_off"]) == (1, pytest.approx(0.2))
    assert model["map50_95"] < 0.75


def test_map_counts_doubtful_boxes_but_recall_does_not(summary, detectors):
    detectors["first"].score = 0.1
    assert [summary()["models"][0][key] for key in ("map50", "recall")] == [1, 0]
    assert summary("--min-score", 0.1)["models"][0]["recall"] == 1


def test_repeating_replaces_the_record_and_other_settings_get_their_own(dla):
    for options in ([], ["--no-refine"], ["first"]):
        dla("eval", *options)
    unrefined, refined = records()
    assert (refined.model, refined.on, refined.held_out, refined.scores["map50_95"]) == ("first", "real:test", True, 1)
    assert unrefined.recipe.command == "dla eval first --on real:test --geometry box --no-refine"
    assert Workspace().manifest.why_stale(refined.recipe) is None
    changed = store("dla-work", [drawn_page(4, "test")])
    assert changed.manifest.why_stale(refined.recipe) == "real:test has changed"
    dla("eval")
    assert [record.recipe.parameters["pages"] for record in records()] == [3, 1]


@pytest.mark.parametrize("how", ["trained_on", "validated_on"])
def test_a_test_page_that_was_seen_is_left_out(dla, detectors, how):
    detectors["first"] = KnowingDetector(**{how: frozenset(MARKS[4:5])})
    result = dla("eval", "--json")
    printed = json.loads(result.stdout)
    assert (printed["left_out_pages"], printed["models"][0]["pages"], printed["models"][0]["held_out"]) == (1, 2, True)
    assert "Left out 1 of the 3 pages" in result.stderr


def test_a_whole_dataset_gives_only_its_unseen_pages(summary):
    assert summary("--on", "real")["models"][0]["pages"] == 3


@pytest.mark.parametrize(
    ("options", "seen"), [("--on real:train", 3), ("--on real:val", 1), ("--on real --include-seen", 4)]
)
def test_seen_pages_are_scored_on_request_and_marked_everywhere(dla, summary, options, seen):
    assert f"NOT HELD OUT: the model has seen {seen}" in dla("eval", *options.split(), "--quiet").stdout
    (model,) = summary(*options.split())["models"]
    assert (model["held_out"], model["seen_pages"]) == (False, seen)
    assert [record.held_out for record in records()] == [False]


def test_pages_made_from_seen_pages_are_seen(dla):
    workspace = Workspace()
    recipe = Recipe(step="augment", command="dla augment", inputs=workspace.inputs([Selection("real", "train")]))
    with DatasetDraft.open(workspace, "scene", recipe) as draft:
        page, pixels = drawn_page(5, "test")
        (draft.images / "a.png").write_bytes(encode(pixels, ".png"))
        draft.add(page.but(image=draft.stored("a.png"), fingerprint=MARKS[5], derived_from=["p0"]))
        draft.commit()
    assert "--include-seen" in dla("eval", "--on", "scene:test", code=1).stderr
    assert not records()


def test_several_models_share_their_pages_and_geometry(dla, summary, detectors):
    detectors["second"] = KnowingDetector(trained_on=frozenset(MARKS[:5]), task="obb")
    printed = summary("first", "second", "first")
    assert [(model["name"], model["pages"]) for model in printed["models"]] == [("first", 2), ("second", 2)]
    assert printed["geometry"] == "obb"
    assert [record.model for record in records()] == ["first", "second"]
    assert ["second", *["1.000"] * 5, "held", "out"] in map(
        str.split, dla("eval", "first", "second").stdout.split("\n")
    )


def test_a_model_that_records_no_pages_is_not_called_held_out(dla, detectors):
    detectors["first"] = KnowingDetector(frozenset(), frozenset())
    result = dla("eval")
    assert "held out" not in result.stdout
    assert "not known" in result.stderr
    assert records()[0].held_out is None


def test_only_given_labels_are_truth(dla, summary):
    pages = [drawn_page(index, "test") for index in (4, 5, 6)]
    kinds = ("given", "model", "none")
    store("dla-work", [(page.but(labels=kind), pixels) for (page, pixels), kind in zip(pages, kinds, strict=True)])
    assert summary()["models"][0]["pages"] == 1
    store("dla-work", [(page.but(labels="model"), pixels) for page, pixels in pages])
    assert "model-labelled" in dla("eval", code=1).stderr


def test_other_classes_need_a_map(dla, summary, detectors):
    detectors["first"].classes = ("Heading", "main")
    assert "--map" in dla("eval", code=1).stderr
    Path("map.yaml").write_text("Heading: Title\nmain: text\n")
    assert summary("--map", "map.yaml")["models"][0]["map50_95"] == 1


def test_a_damaged_image_is_named_and_the_rest_is_scored(dla, detectors):
    detectors["second"] = KnowingDetector()
    (image,) = Path("dla-work").rglob(f"{MARKS[4]}.png")
    image.write_bytes(image.read_bytes()[:100])
    result = dla("eval", "first", "second", "--json", code=3)
    assert [(model["pages"], model["recall"]) for model in json.loads(result.stdout)["models"]] == [(2, 1)] * 2
    assert result.stderr.count(image.name) == 1


def test_a_missed_gate_still_records_and_draws(dla):
    dla("eval", "--no-refine", "--fail-under", "map50_95=0.9", "--sheet", "sheet.jpg", code=4)
    assert len(records()) == 1
    assert read_image(Path("sheet.jpg")).shape == (640 + 16, 3 * (480 + 8) + 8, 3)


def test_missing_steps_are_named(dla):
    assert "dla ingest" in dla("eval", "-w", "nowhere", code=1).stderr
    store("unsplit", [drawn_page(0, None)])
    assert "dla split" in dla("eval", "-w", "unsplit", code=1).stderr


class TestWhatIsKept:
    def test_details_repeat_the_scores_and_add_curves_and_the_worst_pages(self, summary, detectors):
        detectors["first"].classes = ("title", "body")
        (model,) = summary("--no-refine")["models"]
        details = read_details(Workspace(shutil.move("dla-work", "moved")), Workspace("moved").manifest.evaluations[0])
        assert asdict(details.scores).items() <= model.items()
        assert details.curves == {"text": [0] * 101, "title": [1] * 101}
        assert [page.score for page in details.worst] == sorted(page.score for page in details.worst)
        for page in details.worst:
            assert page.missed == page.false == list(range(1, len(page.truth.blocks)))
            assert Path("moved", page.truth.image).is_file()
        assert len(details.worst) == 3

    def test_perfect_pages_are_not_among_the_worst(self, dla):
        dla("eval")
        assert read_details(Workspace(), records()[0]).worst == []

    def test_a_replaced_evaluation_leaves_no_file_and_a_repeat_gives_the_same_bytes(self, dla, detectors):
        dla("eval")
        (old,) = records()
        dla("eval", "-j", 2)
        assert records() == [old]
        detectors["first"].score = 0.1
        mine = Path("dla-work/evaluations/mine.npz")
        mine.touch()
        dla("eval")
        assert records()[0].details != old.details
        assert set(Path("dla-work/evaluations").iterdir()) == {mine, Path("dla-work", records()[0].details)}

    @pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
    def test_damaged_details_name_the_command_that_repairs_them(self, dla, harm):
        dla("eval")
        harm(Path("dla-work", records()[0].details))
        with pytest.raises(DlaError, match="Run `dla eval first --on real:test"):
            read_details(Workspace(), records()[0])
        dla("eval")
        assert read_details(Workspace(), records()[0]).scores.map50 == 1

    def test_an_older_record_has_no_details(self, dla):
        dla("eval")
        older = records()[0].model_copy(update={"details": None, "pages_hash": None})
        assert read_details(Workspace(), older) is None
        assert stored_difference(Workspace(), older, older) is None

    def test_separate_runs_compare_as_one_does_but_only_on_the_same_pages(self, dla, summary, detectors):
        detectors["second"] = KnowingDetector(classes=("title", "body"))
        detectors["third"] = KnowingDetector(trained_on=frozenset(MARKS[:5]))
        together = summary("first", "second")["models"][1]["difference"]
        for name in detectors:
            dla("eval", name)
        first, second, third = records()
        assert stored_difference(Workspace(), first, second).summary() == together
        assert together["per_class"]["text"]["difference"] == -1
        assert stored_difference(Workspace(), first, third) is None
