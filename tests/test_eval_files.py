"""`dla eval --pred --truth`."""

import json
from pathlib import Path

import numpy as np
import pytest
from builders import drawn_page, small_workspace
from coco_oracle import coco_scores

from dla_cli.images import encode, read_image
from dla_cli.page import Page

TILTED = [[100, 0], [200, 100], [180, 120], [80, 20]]


def page(slot=0, label="text", **keys):
    """One block, whose place no other `slot` shares."""
    return {"blocks": [{"label": label, "bbox": [slot * 100, 0, slot * 100 + 80, 50]}], **keys}


def with_labels(*labels):
    return {"blocks": [page(slot, label)["blocks"][0] for slot, label in enumerate(labels)]}


def write(name, pages):
    Path(name).write_text("".join(json.dumps(page) + "\n" for page in pages))
    return name


@pytest.fixture
def run(dla):
    def run(predicted, truth, *options, code=0):
        files = "--pred", write("pred.jsonl", predicted), "--truth", write("truth.jsonl", truth)
        return dla("eval", *files, *options, code=code)

    return run


@pytest.fixture
def score(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)["models"][0]


def test_the_json_of_the_contract_needs_no_workspace(run):
    summary = json.loads(run([page()], [page()], "--json").stdout)
    (model,) = summary["models"]
    assert [model[key] for key in ("precision", "recall", "map50", "map75", "map50_95")] == [1] * 5
    assert (model["name"], model["held_out"], summary["geometry"]) == ("pred.jsonl", None, "box")
    assert not Path("dla-work").exists()


def test_the_table_shows_classes_false_boxes_and_thresholds(run):
    text = run([with_labels("[b]x", "margin")], [with_labels("[b]x")]).stdout
    assert ["[b]x", "1", *["1.000"] * 5, "0.000"] in [line.split() for line in text.splitlines()]
    assert "not in mAP: 1 margin" in text
    assert "from 0.25, at IoU 0.5" in text
    assert "held out" not in text


class TestPairing:
    @pytest.mark.parametrize(
        ("predicted", "truth"),
        [
            ([{"id": "b"}, {"id": "a"}], [{"id": "a"}, {"id": "b"}]),
            ([{"id": "e\u0301"}, {"id": "a"}], [{"id": "a"}, {"id": "\u00e9"}]),
            ([{"id": 1}, {"id": 0}], [{"id": "0"}, {"id": "1"}]),
            ([{"image": "x/b.jpg"}, {"image": "x/a.jpg"}], [{"id": 1, "image": "a.png"}, {"image": "C:\\b.png"}]),
            ([{"image": "b.png"}, {"image": "a.png"}], [{"id": "a"}, {"id": "b"}]),
            (
                [{"origin": {"file": "r.pdf", "page": n}} for n in (2, 1)],
                [{"id": n, "origin": {"file": "old/r.pdf", "page": n}} for n in (1, 2)],
            ),
            (
                [{"id": "1", "image": f"{folder}/1.png"} for folder in "ba"],
                [{"id": key, "origin": {"file": f"{folder}/1.png"}} for key, folder in (("1", "a"), ("1-2", "b"))],
            ),
            (
                [{"id": "1", "image": f"new/{folder}/1.png"} for folder in "ba"],
                [{"id": key, "origin": {"file": f"old/{folder}/1.png"}} for key, folder in (("1", "a"), ("1-2", "b"))],
            ),
        ],
        ids=["id", "accent", "number", "image", "image and id", "pdf", "one name twice", "one name twice, moved"],
    )
    def test_pages_in_another_order(self, score, predicted, truth):
        predicted = [page(1, **predicted[0]), page(0, **predicted[1])]
        assert score(predicted, [page(0, **truth[0]), page(1, **truth[1])])["map50_95"] == 1

    def test_pages_without_ids_pair_by_position(self, score):
        assert score([page(0), page(1)], [page(0, id="a"), page(1, id="b")])["map50"] == 1
        assert score([page(1), page(0)], [page(0), page(1)])["map50"] == 0

    def test_a_page_with_no_prediction_is_missed_and_one_with_no_truth_is_not_scored(self, run):
        result = run([page(id="a"), page(id="c")], [page(id="a"), page(id="b")], "--json")
        (model,) = json.loads(result.stdout)["models"]
        assert (model["recall"], model["precision"], model["missing_pages"]) == (0.5, 1, 1)
        assert "count as missed: 'b'" in result.stderr
        assert "not scored: 'c'" in result.stderr

    def test_the_very_file_wins_over_a_namesake(self, score):
        predicted = [page(1, id="1", image="b/1.png"), page(0, id="1", image="a/1.png")]
        assert score(predicted, [page(0, id="1", image="a/1.png")])["map50"] == 1

    @pytest.mark.parametrize(
        ("predicted", "truth", "words"),
        [
            ([{"id": "a"}, {"id": "a"}], [{"id": "a"}], "several pages fit the true page 'a'"),
            ([{"image": "1.png"}], [{"image": "a/1.png"}, {"image": "b/1.png"}], "fits 2 pages"),
            ([{"id": 1, "image": "b.png"}], [{"id": 1, "image": "x/a.png"}, {"id": 2, "image": "x/b.png"}], "another"),
            ([{}], [{}, {}], "it has 1 and the truth 2"),
            ([{}, {"id": "a"}], [{"id": "a"}, {}], "not in the truth's order"),
            ([{"id": "x"}], [{"id": "a"}], "none of its pages"),
            ([], [{}], "holds no pages"),
        ],
    )
    def test_what_is_ambiguous_is_refused(self, run, predicted, truth, words):
        result = run([page(**keys) for keys in predicted], [page(**keys) for keys in truth], code=1)
        assert words in result.stderr
        assert "pred.jsonl" in result.stderr


class TestSizes:
    def test_another_resolution_is_rescaled(self, run):
        double = {"width": 600, "height": 800, "blocks": [{"polygon": [[2 * x, 2 * y] for x, y in TILTED]}]}
        result = run([double], [{"width": 300, "height": 400, "blocks": [{"polygon": TILTED}]}], "--json")
        assert json.loads(result.stdout)["models"][0]["map50_95"] == 1
        assert "Rescaled 1" in result.stderr

    def test_fractions_of_the_page_take_the_size_of_the_other_side(self, score):
        fractions = {"width": 1, "height": 1, "blocks": [{"polygon": [[x / 200, y / 800] for x, y in TILTED]}]}
        pixels = {"width": 200, "height": 800, "blocks": [{"polygon": TILTED}]}
        assert score([fractions], [pixels])["map50_95"] == score([pixels], [fractions])["map50_95"] == 1

    def test_one_pixel_more_moves_no_box(self, score):
        assert score([page(width=100, height=60)], [page(width=101, height=61)])["cut_off"] == 0

    @pytest.mark.parametrize(
        ("predicted", "words"),
        [
            (page(width=400, height=300), "another shape"),
            ({"blocks": [{"bbox": [0, 0, 0.2, 0.1]}]}, "from 0 to 1"),
            (page(9), "far outside"),
        ],
    )
    def test_what_cannot_be_the_same_page_is_refused(self, run, predicted, words):
        assert words in run([predicted], [page(width=300, height=400)], code=1).stderr


class TestTruth:
    def test_only_given_labels_are_truth(self, score):
        truth = [page(0, labels="model"), {"labels": "none", "blocks": []}, page(2, labels="given"), page(3)]
        model = score([page(9), page(9), page(2), page(3)], truth)
        assert (model["pages"], model["precision"], model["recall"]) == (2, 1, 1)

    @pytest.mark.parametrize(
        ("truth", "words"),
        [([page(labels="model")], "model-labelled"), ([{"blocks": []}], "no regions"), ([], "no pages")],
    )
    def test_no_truth_is_an_error(self, run, truth, words):
        assert words in run([page()], truth, code=1).stderr

    def test_an_empty_true_page_makes_its_predictions_false(self, score):
        assert score([page(), page()], [page(), {"blocks": []}])["precision"] == 0.5

    def test_a_workspace_can_be_the_truth_of_a_pipe(self, dla):
        small_workspace(train=1, val=0, test=2)
        pages = "".join(drawn_page(index)[0].to_json() + "\n" for index in (2, 1))
        summary = json.loads(dla("eval", "--pred", "-", "--on", "real:test", "--json", stdin=pages).stdout)
        assert (summary["models"][0]["map50_95"], summary["models"][0]["pages"]) == (1, 2)


class TestClasses:
    def test_no_class_in_common_names_the_map(self, run):
        assert "--map" in run([page(label="main")], [page()], code=1).stderr

    @pytest.mark.parametrize(
        ("rules", "predicted", "truth"),
        [
            ({"main": "text"}, ["main"], ["text"]),
            ({"Main:*": "main"}, ["main"], ["Main:a"]),
            ({"title": "text"}, ["text", "title"], ["title", "text"]),
            ({"noise": None}, ["text", "noise"], ["text"]),
            ({"*": "region"}, ["a", "b"], ["c", "d"]),
            ({"doc": "title", "title": "heading"}, ["doc", "title"], ["title", "heading"]),
            ({"doc": "title", "title": "heading"}, ["doc", "title"], ["doc", "title"]),
            ({"main": "text", "*": None}, ["main", "x"], ["text", "y"]),
        ],
    )
    def test_a_map_brings_both_sides_to_its_classes(self, score, rules, predicted, truth):
        model = score([with_labels(*predicted)], [with_labels(*truth)], "--map", write("map.json", [rules]))
        assert (model["map50"], model["precision"]) == (1, 1)

    def test_a_true_class_that_is_never_predicted_counts_and_is_named(self, run):
        result = run([with_labels("text")], [with_labels("text", "table")], "--json")
        assert json.loads(result.stdout)["models"][0]["map50"] == 0.5
        assert "has no table" in result.stderr

    @pytest.mark.parametrize("sides", [((None, None), ("a", "b")), (("a", "b"), (None, None))])
    def test_blocks_without_labels_are_scored_as_one_class(self, score, sides):
        assert score([with_labels(*sides[0])], [with_labels(*sides[1])])["map50"] == 1

    def test_finding_nothing_scores_zero(self, score):
        model = score([{"blocks": []}], [page()])
        assert (model["map50"], model["precision"], list(model["per_class"])) == (0, 0, ["text"])


def test_one_geometry_serves_all_and_is_oriented_if_any_prediction_is(dla):
    truth = write("truth.jsonl", [{"blocks": [{"polygon": TILTED}]}])
    upright = write("upright.jsonl", [{"blocks": [{"bbox": [80, 0, 200, 120]}]}])

    def scores(*options):
        summary = json.loads(dla("eval", "--truth", truth, "--pred", upright, *options, "--json").stdout)
        return summary["geometry"], [model["map50"] for model in summary["models"]]

    assert scores() == ("box", [1])
    assert scores("--pred", truth) == ("obb", [0, 1])
    assert scores("--pred", truth, "--geometry", "box") == ("box", [1, 1])
    assert scores("--geometry", "polygon") == ("polygon", [0])


def test_order_is_scored_where_the_truth_has_one(run, score):
    blocks = [page(slot)["blocks"][0] | {"order": slot, "text": "abc"[slot]} for slot in range(3)]
    doubtful = page(7)["blocks"][0] | {"order": 1, "score": 0.01}
    backwards = [block | {"order": 2 - block["order"]} for block in blocks]
    exact, wrong = (score([{"blocks": found}], [{"blocks": blocks}]) for found in ([*blocks, doubtful], backwards))
    assert (exact["order"]["order_edit"], exact["order"]["text_edit"], wrong["order"]["order_tau"]) == (0, 0, -1)
    assert "order" not in score([page()], [page()])
    gated = run([{"blocks": backwards}], [{"blocks": blocks}], "--fail-under", "order_tau=0.5", code=4)
    assert "order_edit" in gated.stdout


class TestGates:
    def test_a_miss_exits_with_4_after_the_scores(self, run):
        gates = "--fail-under", "precision=1", "--fail-under", "mAP50-95=0.6"
        result = run([with_labels("a")], [with_labels("a", "b")], *gates, "--json", "--quiet", code=4)
        assert json.loads(result.stdout)["models"][0]["map50_95"] == 0.5
        assert "map50_95 0.5, under 0.6" in result.stderr
        assert "precision" not in result.stderr

    def test_a_score_on_the_gate_passes(self, run):
        assert "0.500" in run([with_labels("a")], [with_labels("a", "b")], "--fail-under", "recall=0.5").stdout

    @pytest.mark.parametrize("gate", ["map50", "map50=80", "map50=nan", "map=0.5", "order_edit=0.1"])
    def test_a_malformed_gate_is_wrong_usage(self, run, gate):
        assert gate in run([page()], [page()], "--fail-under", gate, code=2).stderr

    def test_a_gate_on_a_score_that_is_absent_does_not_pass(self, run):
        assert "no order_tau" in run([page()], [page()], "--fail-under", "order_tau=0", code=1).stderr


@pytest.mark.parametrize(
    "options",
    [
        "--pred a",
        "--truth a",
        "model --pred a --truth b",
        "--pred a --truth b --on real",
        "--pred a --truth b --no-refine",
        "--pred - --truth -",
        "--pred a --truth b --sheet out.txt",
        "--min-score nan",
    ],
)
def test_options_that_contradict_each_other(dla, options):
    assert "Error" in dla("eval", *options.split(), code=2).stderr


def test_the_sheet_draws_the_confident_predictions(run):
    truth, pixels = drawn_page(0)
    Path("p0.png").write_bytes(encode(pixels, ".png"))
    truth = json.loads(truth.but(image="p0.png").to_json())
    coloured = []
    for confidence in (0.9, 0.1):
        run([truth | {"blocks": [b | {"score": confidence} for b in truth["blocks"]]}], [truth], "--sheet", "a/s.png")
        sheet = read_image(Path("a/s.png"))
        coloured.append(bool((sheet != sheet[..., :1]).any()))
    assert coloured == [True, False]
    assert "no page has an image" in run([page()], [page()], "--sheet", "s.png", code=1).stderr


class TestOtherFormats:
    @pytest.fixture
    def coco(self):
        content = {
            "images": [
                {"id": 7 + n, "file_name": f"{name}.png", "width": 99, "height": 99} for n, name in enumerate("ab")
            ],
            "categories": [{"id": 3, "name": "text"}],
            "annotations": [{"id": n, "image_id": 7 + n, "category_id": 3, "bbox": [10, 0, 70, 50]} for n in (0, 1)],
        }
        return write("coco.json", [content])

    @pytest.mark.parametrize("name", ["pred.json", "pred.txt", "pred"])
    def test_page_json_is_read_as_it_is_under_any_name(self, dla, coco, name):
        pages = [{"id": key, "blocks": [{"bbox": [10, 0, 80, 50]}]} for key in "ab"]
        for text in (json.dumps(pages, indent=1), "\n".join(map(json.dumps, pages))):
            Path(name).write_text(text, encoding="utf-8-sig")
            assert json.loads(dla("eval", "--pred", name, "--truth", coco, "--json").stdout)["models"][0]["map50"] == 1
            Path(name).write_text(text[:-3])
            assert "the JSON is broken" in dla("eval", "--pred", name, "--truth", coco, code=1).stderr

    def test_a_coco_result_list(self, dla, coco):
        results = write("results.json", [[{"image_id": 8, "category_id": 3, "bbox": [10, 0, 70, 50], "score": 0.9}]])
        (model,) = json.loads(dla("eval", "--pred", results, "--truth", coco, "--json").stdout)["models"]
        assert (model["recall"], model["precision"], model["cut_off"], model["missing_pages"]) == (0.5, 1, 0, 0)
        assert "COCO file" in dla("eval", "--pred", results, "--truth", write("t.jsonl", [page()]), code=1).stderr

    @pytest.mark.parametrize(
        ("change", "words"),
        [({"image_id": 1}, "image_id 1"), ({"category_id": 0}, "category_id 0"), ({"bbox": [1]}, "result 0 is not")],
    )
    def test_a_result_that_does_not_fit(self, dla, coco, change, words):
        results = write("results.json", [[{"image_id": 8, "category_id": 3, "bbox": [0, 0, 5, 5]} | change]])
        assert words in dla("eval", "--pred", results, "--truth", coco, code=1).stderr

    def test_real_labels_score_as_in_pycocotools(self, dla, shared):
        source = shared / "formats" / "coco-publaynet" / "samples.json"
        content, random = json.loads(source.read_text()), np.random.default_rng(0)
        results = [
            {
                "image_id": true["image_id"],
                "category_id": true["category_id"] if random.random() < 0.9 else 1,
                "bbox": np.abs(true["bbox"] + random.normal(0, 3, 4)).tolist(),
                "score": random.random(),
            }
            for true in content["annotations"] * 2
        ]

        def page_of(items, image):
            boxes = [(item, item["bbox"]) for item in items if item["image_id"] == image["id"]]
            blocks = [
                {"label": str(item["category_id"]), "bbox": [x, y, x + w, y + h], "score": item.get("score")}
                for item, (x, y, w, h) in boxes
            ]
            return Page(blocks=blocks)

        pairs = [(page_of(content["annotations"], image), page_of(results, image)) for image in content["images"]]
        printed = dla("eval", "--pred", write("results.json", [results]), "--truth", source, "--json").stdout
        (model,) = json.loads(printed)["models"]
        assert (model["map50"], model["map75"], model["map50_95"]) == pytest.approx(coco_scores(pairs)[None], abs=1e-3)
        assert 0.2 < model["map50_95"] < 0.8
