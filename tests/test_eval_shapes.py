"""`dla eval` of page shapes, from models and from files."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from builders import drawn_page, store

from dla_cli.evaluate.stored import read_details
from dla_cli.images import encode, fingerprint, read_image
from dla_cli.workspace import Workspace

TRUTH = "CLCCLLOO"  # two pages are train, and the rest test
MARKS = [fingerprint(drawn_page(index)[1]) for index in range(8)]
BLOCKS = [{"label": "text", "bbox": [0, 0, 9, 9]}]


def shaped(index, shape):
    page, pixels = drawn_page(index, "train" if index < 2 else "test")
    return page.but(shape=shape, labels="none", blocks=[]), pixels


@pytest.fixture
def model(monkeypatch):
    """`model(name, answers)` makes the file of a shape model that gives each page the answer at its position."""
    store("dla-work", [shaped(*pair) for pair in enumerate(TRUTH)])
    known = {}

    def make(name, answers, seen=2):
        def predict(pixels, page):
            assert page.shape is None
            shape = answers[MARKS.index(fingerprint(pixels))]
            return {shape: 0.7} | {other: 0.1 for other in answers if other != shape}

        file = f"{name}.safetensors"
        Path(file).touch()
        lineage = {"trained_on": frozenset(MARKS[:seen]), "validated_on": frozenset()}
        known[file] = SimpleNamespace(classes=sorted(set(answers)), predict=predict, **lineage)
        return file

    monkeypatch.setattr("dla_cli.shape.predict.ShapePredictor.open", lambda path, device: known[str(path)])
    return make


@pytest.fixture
def summary(dla):
    return lambda *options: json.loads(dla("eval", *options, "--json").stdout)


class TestModels:
    def test_scores_table_record_and_sheet(self, dla, model, summary):
        file = model("a", "CLCLLLOO")
        printed = summary(file)
        (scores,) = printed["models"]
        assert (scores["accuracy"], scores["macro_f1"]) == pytest.approx((5 / 6, (2 / 3 + 0.8 + 1) / 3))
        assert (scores["confusion"], scores["held_out"]) == ([[1, 1, 0], [0, 2, 0], [0, 0, 2]], True)
        assert (printed["task"], printed["geometry"], printed["min_score"]) == ("shape", None, None)
        text = dla("eval", file, "--sheet", "sheet.png").stdout
        assert "6 pages, held out" in text and "Accuracy 0.833, macro-F1 0.822" in text
        assert ["1", "C", "1", "1", "0"] in map(str.split, text.splitlines())
        _, green, red = read_image(Path("sheet.png"))[9, 9]
        assert red > green, "the wrong page comes first"
        (record,) = Workspace().manifest.evaluations
        assert (record.scores.keys(), record.classes) == ({"accuracy", "macro_f1"}, ["C", "L", "O"])
        assert record.recipe.command == "dla eval a.safetensors --on real:test"
        (worst,) = read_details(Workspace(), record).worst
        assert (worst.truth.id, worst.truth.shape, worst.predicted.shape) == ("p3", "C", "L")

    def test_gates(self, dla, model):
        file = model("a", "CLCLLLOO")
        dla("eval", file, "--fail-under", "accuracy=0.8", "--fail-under", "macro-F1=0.8")
        assert "accuracy 0.833333, under 0.9" in dla("eval", file, "--fail-under", "accuracy=0.9", code=4).stderr

    def test_seen_pages_are_left_out_for_all_models_or_marked(self, dla, model, summary):
        files = model("a", TRUTH), model("b", "CLCCLLOL", seen=4)
        printed = summary(*files)
        assert (printed["left_out_pages"], [one["pages"] for one in printed["models"]]) == (2, [4, 4])
        assert printed["models"][1]["difference"]["overall"]["accuracy"]["difference"] == -0.25
        assert "NOT HELD OUT: the model has seen 2" in dla("eval", files[0], "--on", "real:train").stdout
        assert "no page of real:test is held out" in dla("eval", model("c", TRUTH, seen=8), code=1).stderr

    def test_only_given_shapes_are_truth(self, dla, model, summary):
        file = model("a", TRUTH)
        guessed = [
            (page.but(shape_scores={"C": 0.9, "L": 0.1}), pixels)
            for page, pixels in map(shaped, (2, 4), "CL", strict=True)
        ]
        store("dla-work", [*guessed, shaped(5, None)])
        assert summary(file)["models"][0]["per_class"].keys() == {"L"}
        store("dla-work", guessed[:1])
        assert "model-labelled" in dla("eval", file, code=1).stderr

    def test_a_map_renames_joins_and_drops(self, dla, model, summary):
        file = model("a", "xxyxyxzz")
        assert "--map" in dla("eval", file, code=1).stderr
        Path("map.yaml").write_text('{"x": open, "y": open, "C": open, "L": open, "O": null}')
        (scores,) = summary(file, "--map", "map.yaml")["models"]
        assert (scores["pages"], scores["accuracy"], list(scores["per_class"])) == (4, 1, ["open"])

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ("a.safetensors b.pt", "b.pt gives blocks and a.safetensors page shapes"),
            ("a.safetensors --geometry box --no-refine", "Leave out --geometry and --no-refine"),
            ("a.safetensors --min-score 0.25", "Leave out --min-score"),
            ("a.safetensors --fail-under map50=0.5", "Use accuracy, macro_f1"),
            ("b.pt --fail-under accuracy=0.5", "have no accuracy"),
            ("a.safetensors --task shape", "--task goes with --pred"),
        ],
    )
    def test_what_does_not_apply_is_refused_before_the_work(self, dla, model, options, words):
        model("a", TRUTH)
        Path("b.pt").touch()
        assert words in dla("eval", *options.split(), code=2).stderr
        assert not Workspace().manifest.evaluations

    def test_a_detector_is_not_scored_on_pages_with_only_a_shape(self, dla, model):
        Path("b.pt").touch()
        assert "shapes, but no given blocks" in dla("eval", "b.pt", code=1).stderr

    def test_masks_are_refused(self, dla, model):
        dla("augment", "--preset", "separators", "-j", 1)
        refusal = dla("eval", model("a", TRUTH), "--on", "separators", "--include-seen", code=1).stderr
        assert "takes raw pages" in refusal


def test_a_real_model_scores_as_its_saved_predictions_do(dla, summary):
    from tiny_classifier import tiny_classifier

    Path("tiny.safetensors").write_bytes(tiny_classifier().to_bytes())
    from dla_cli.shape.predict import ShapePredictor

    model = ShapePredictor.open(Path("tiny.safetensors"))
    answers = [next(iter(model.predict(drawn_page(index)[1]))) for index in range(8)]
    pages = [drawn_page(index, "test") for index in range(8)]
    shapes = [*answers[:6], "own", "own"]
    store("dla-work", [(page.but(shape=shape), pixels) for (page, pixels), shape in zip(pages, shapes, strict=True)])
    (direct,) = summary("tiny.safetensors")["models"]
    Path("saved.jsonl").write_text(dla("predict", "--model", "tiny.safetensors", "--on", "real:test").stdout)
    (saved,) = summary("--pred", "saved.jsonl", "--on", "real:test")["models"]
    assert (direct["accuracy"], direct["held_out"]) == (0.75, None)
    assert saved | {"name": direct["name"]} == direct


def test_the_step_loads_no_network_library_by_itself():
    code = "import sys, dla_cli.evaluate.models; print(sorted({'torch', 'timm'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def write(name, *pages):
    lines = [json.dumps({"id": f"p{index}", "blocks": []} | page) for index, page in enumerate(pages)]
    Path(name).write_text("\n".join(lines))
    return name


def guess(shape, **keys):
    return {"shape": shape, "shape_scores": {shape: 0.9}, **keys}


class TestFiles:
    def test_a_page_with_no_prediction_is_wrong(self, dla, summary):
        files = "--pred", write("p.jsonl", guess("c")), "--truth", write("t.jsonl", {"shape": "C"}, {"shape": "L"})
        (scores,) = summary(*files)["models"]
        assert (scores["accuracy"], scores["macro_f1"], scores["missing_pages"]) == (0.5, 0.5, 1)
        assert ["2", "L", "0", "0", "1"] in map(str.split, dla("eval", *files).stdout.splitlines())

    @pytest.mark.parametrize("truth", ["t.csv", "folders"])
    def test_the_truth_may_be_a_csv_or_folders(self, summary, truth):
        names = ["C/a.png", "C/b.png", "L/c.png"]
        for name in names:
            Path("folders", name).parent.mkdir(parents=True, exist_ok=True)
            Path("folders", name).write_bytes(encode(drawn_page(0)[1], ".png"))
        Path("t.csv").write_text("file,shape\na.png,C\nb.png,C\nc.png,L\n")
        write("p.jsonl", *(guess(s, id=None, image=f"folders/{n}") for s, n in zip("LLC", names[::-1], strict=True)))
        assert summary("--pred", "p.jsonl", "--truth", truth)["models"][0]["confusion"] == [[1, 1], [0, 1]]

    def test_one_name_in_several_class_folders(self, summary):
        for shape in "CL":
            Path("folders", shape).mkdir(parents=True)
            Path("folders", shape, "001.png").write_bytes(encode(drawn_page(0)[1], ".png"))
        write("p.jsonl", *(guess(shape, id="001", image=f"folders/{shape}/001.png") for shape in "LC"))
        assert summary("--pred", "p.jsonl", "--truth", "folders")["models"][0]["accuracy"] == 1

    @pytest.mark.parametrize(
        ("predicted", "truth", "task"),
        [
            (guess("L", blocks=BLOCKS, labels="given"), {"shape": "C", "blocks": BLOCKS}, "shape"),
            ({"shape": "C", "labels": "model"}, {"shape": "C", "blocks": BLOCKS}, "detect"),
            (guess("L", blocks=BLOCKS, labels="model"), {"shape": "C"}, "shape"),
            (guess("L", blocks=BLOCKS, labels="model"), {"shape": "C", "blocks": BLOCKS}, "detect"),
            ({"shape": "L"}, {"shape": "C", "blocks": BLOCKS}, "shape"),
        ],
    )
    def test_true_labels_that_predict_passed_on_are_not_what_is_scored(self, summary, predicted, truth, task):
        assert summary("--pred", write("p.jsonl", predicted), "--truth", write("t.jsonl", truth))["task"] == task

    def test_task_chooses_where_there_are_both(self, dla, summary):
        both = {"shape": "C", "blocks": BLOCKS}
        files = "--pred", write("p.jsonl", both), "--truth", write("t.jsonl", both)
        assert "--task shape" in dla("eval", *files).stderr
        assert summary(*files, "--task", "shape")["models"][0]["accuracy"] == 1

    def test_refusals(self, dla):
        shapes, blocks = write("s.jsonl", guess("C")), write("b.jsonl", {"blocks": BLOCKS})
        truth = write("t.jsonl", {"shape": "C"})
        for options, code, words in [
            (("--pred", shapes, "--pred", blocks, "--truth", truth), 2, "no score in common"),
            (("--pred", shapes, "--truth", blocks), 1, "without a shape"),
            (("--pred", truth, "--truth", shapes), 1, "model-labelled"),
            (("--pred", blocks, "--truth", truth), 1, "shapes, but no given blocks"),
            (("--pred", blocks, "--truth", truth, "--task", "shape"), 1, "gives none of the true pages a shape"),
            (("--pred", shapes, "--truth", truth, "--geometry", "obb"), 2, "Leave out --geometry"),
        ]:
            assert words in dla("eval", *options, code=code).stderr
