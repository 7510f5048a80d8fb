"""The paired bootstrap: against resamples that are scored from scratch, and against a known truth."""

import json
from pathlib import Path

import numpy as np
import pytest

from dla_cli.evaluate.differences import difference
from dla_cli.evaluate.results import Result
from dla_cli.metrics.bootstrap import paired_intervals, resampled
from dla_cli.metrics.tallies import BlockTally, ClassTally
from dla_cli.page import Block, Page


def scattered(random, truth, noise):
    """None to two boxes round each true block, some in the wrong class."""
    blocks = [
        Block(
            label=block.label if random.random() < 0.8 else str(random.choice(["a", "0-false"])),
            bbox=(block.box + random.normal(0, noise, 4)).tolist(),
            score=random.random(),
        )
        for block in truth.blocks
        for _ in range(random.integers(3))
    ]
    return truth.but(blocks=blocks)


def block_results(random, pages):
    def blocks():
        labels = random.choice(["a", "b", "rare"], random.integers(6), p=[0.6, 0.3, 0.1])
        return [Block(label=str(label), bbox=(200 * i, 0, 200 * i + 100, 100)) for i, label in enumerate(labels)]

    truth = [Page(blocks=blocks()) for _ in range(pages)]
    return [Result.of_blocks("", [(page, scattered(random, page, noise)) for page in truth]) for noise in (3, 6)]


def shape_results(random, pages):
    truth = [Page(shape=str(shape), blocks=[]) for shape in random.choice(list("CLLLO"), pages)]

    def guess(page, wrong):
        return page.but(shape=[page.shape, *wrong][random.integers(3)])

    return [Result.of_shapes("", [(page, guess(page, wrong)) for page in truth]) for wrong in ("AL", ["Y", None])]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("make", "metric"), [(block_results, "map50_95"), (shape_results, "f1")])
def test_each_resample_scores_as_the_copied_pages_do(make, metric, seed):
    first, other = make(np.random.default_rng(seed), 14)
    groups = np.array([0, 1, 1, 2, 0, 3, 3, 3, 4, 5, 5, 6, 1, 6])
    draws = resampled(first.tally, other.tally, groups, seed, resamples=25)
    random, score = np.random.default_rng(seed), Result.of_shapes if metric == "f1" else Result.of_blocks
    for row in range(25):
        pages = [page for group in random.integers(7, size=7) for page in np.flatnonzero(groups == group)]
        a, b = (score("", [result.pairs[page] for page in pages]) for result in (first, other))
        assert {name: values[row] for name, values in draws.overall.items()} == pytest.approx(
            {name: b.headline[name] - value for name, value in a.headline.items()}
        )
        expected = [
            getattr(b.scores.per_class[name], metric) - getattr(a.scores.per_class[name], metric)
            if name in a.true_classes
            else np.nan
            for name in first.true_classes
        ]
        assert draws.per_class[row] == pytest.approx(expected, nan_ok=True)


def simulated(random, sizes, task):
    """Two models' tallies on documents of these sizes. How much better the second is varies with the document."""
    documents = np.repeat(np.arange(len(sizes)), sizes)
    pages = len(documents)
    gain = random.uniform(-0.15, 0.25, len(sizes))[documents]
    if task == "accuracy":
        true = np.eye(2, dtype=np.intp)[random.integers(2, size=pages)]
        right = [random.random((pages, 1)) < 0.7 + extra[:, None] for extra in (0 * gain, gain)]
        return documents, [ClassTally(true, np.where(one, true, 1 - true)) for one in right]
    page, tallies = np.repeat(np.arange(pages), 4), []
    for extra in (0 * gain, gain):
        hit = random.random(len(page)) < 0.7 + extra[page]
        order = np.argsort(-random.normal(hit, 1))
        hits = hit[order, None] & (random.uniform(0, 20, (len(page), 1)) > np.arange(10))
        tallies.append(BlockTally(np.full((pages, 1), 4), page[order], 0 * page, page >= 0, hits))
    return documents, tallies


def coverage(task, sizes, trials, resamples, by_document=True):
    """The share of intervals that hold the difference on 20,000 documents."""
    random = np.random.default_rng(0)
    _, (first, other) = simulated(random, [5] * 20_000, task)
    ones = np.ones((1, 100_000), dtype=np.intp)
    truth = (other.reweighted(ones).overall[task] - first.reweighted(ones).overall[task])[0]
    covered = 0
    for trial in range(trials):
        documents, tallies = simulated(random, sizes, task)
        groupings = {"document": documents} if by_document else {"page": np.arange(len(documents))}
        interval = paired_intervals(*tallies, groupings, trial, resamples)[0][task]
        covered += interval.low <= truth <= interval.high
    return covered / trials


def test_resampling_documents_covers_the_truth_where_resampling_pages_does_not():
    assert 0.9 <= coverage("accuracy", [100] * 5, 200, 60) <= 0.99
    assert coverage("accuracy", [100] * 5, 100, 60, by_document=False) < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("task", ["accuracy", "map50_95"])
@pytest.mark.parametrize("sizes", [[20] * 4, [45, 25, 15, 10, 5], [40, 25, 15, 10, 10, 5, 5, 2], [5] * 30], ids=len)
def test_coverage_is_as_stated(task, sizes):
    share = coverage(task, sizes, 400, 200)
    print(f"coverage {share:.3f}")
    assert 0.9 <= share <= 0.99


def pages_of(documents, lose=(), **keys):
    """Every page has a `text` block; those of the first document also a `note`, and the first page a `seal`."""
    pages = []
    for index, document in enumerate(documents):
        labels = ["text", *["note"] * (document == documents[0]), *["seal"] * (index == 0)]
        blocks = [Block(label=x, bbox=(20 * i, 0, 20 * i + 9, 9)) for i, x in enumerate(labels) if x not in lose]
        pages.append(Page(id=index, document=document, blocks=blocks, **keys))
    return pages


def compared(truth, predicted):
    first, other = (Result.of_blocks("", list(zip(truth, pages, strict=True))) for pages in (truth, predicted))
    return difference(first.sample, other.sample)


class TestUnits:
    def test_each_score_takes_the_coarsest_unit_that_its_truth_fills(self):
        found = compared(pages_of("abcde" * 5), pages_of("abcde" * 5, lose=["note", "seal"]))
        assert found.overall["map50_95"].unit == "document" and found.by_document == {}
        assert {name: (one.unit, one.difference) for name, one in found.per_class.items()} == {
            "note": ("page", -1),
            "seal": (None, -1),
            "text": ("document", 0),
        }
        assert found.worse == ["note"]

    @pytest.mark.parametrize("documents", ["abc" * 5, "a" * 30 + "bcdef"])
    def test_few_or_uneven_documents_give_pages_and_say_so(self, documents):
        found = compared(pages_of(documents), pages_of(documents, lose=["note"]))
        assert found.overall["recall"].unit == "page"
        assert (found.by_document["a"], found.by_document["b"]) == (pytest.approx(-1 / 3), 0)
        assert "not for other documents" in found.explanation

    def test_copies_of_one_page_are_one_page(self):
        copies = pages_of([None] * 20, derived_from=["p"])
        assert compared(copies, copies).overall["recall"].unit is None
        made = pages_of([None] * 20, derived_from=["p", "q"])
        assert compared(made, made).overall["recall"].unit == "page"

    def test_a_model_does_not_differ_from_itself(self):
        first, _ = block_results(np.random.default_rng(0), 30)
        intervals = difference(first.sample, first.sample).overall.values()
        assert {(one.low, one.high, one.verdict) for one in intervals} == {(0, 0, None)}


class TestCommand:
    @pytest.fixture
    def run(self, dla):
        def run(truth, first, other, *options):
            for name, pages in (("t.jsonl", truth), ("a.jsonl", first), ("b.jsonl", other)):
                Path(name).write_text("\n".join(page.to_json() for page in pages))
            return dla("eval", "--pred", "a.jsonl", "--pred", "b.jsonl", "--truth", "t.jsonl", *options).stdout

        return run

    def test_the_table_and_the_json_flag_a_worse_class(self, run):
        truth, worse = pages_of("abcde" * 5), pages_of("abcde" * 5, lose=["note"])
        text = " ".join(run(truth, truth, worse).split())
        assert "mAP50-95 of note -1.000 -1.000 to -1.000 pages WORSE" in text
        assert "Classes that got worse: note." in text and "not the luck of training" in text
        first, other = json.loads(run(truth, truth, worse, "--json"))["models"]
        assert "difference" not in first
        assert (other["difference"]["from"], other["difference"]["worse"]) == ("a.jsonl", ["note"])
        assert other["difference"]["overall"]["map50_95"]["difference"] == pytest.approx(-1 / 3)

    def test_the_seed_decides_the_interval(self, run):
        first, other = block_results(np.random.default_rng(0), 20)
        files = [*zip(*first.pairs, strict=True), [page for _, page in other.pairs], "--json"]
        once, again, reseeded = (json.loads(run(*files, "--seed", seed))["models"][1]["difference"] for seed in "001")
        assert once == again and once["overall"] != reseeded["overall"]

    @pytest.mark.parametrize(("books", "unit"), [(2, "page"), (6, "document")])
    def test_documents_come_from_file_names_where_the_truth_has_none(self, run, books, unit):
        truth = [page.but(image=f"book{page.id % books}_p{page.id}.png") for page in pages_of([None] * 12)]
        printed = json.loads(run(truth, truth, truth, "--json"))
        assert printed["models"][1]["difference"]["overall"]["recall"]["unit"] == unit

    def test_scores_with_and_without_classes_are_not_subtracted(self, run):
        truth = pages_of("abcde")
        bare = [page.but(blocks=[block.but(label=None) for block in page.blocks]) for page in truth]
        assert "Only one of a.jsonl and b.jsonl has classes" in run(truth, truth, bare)
        assert json.loads(run(truth, truth, bare, "--json"))["models"][1]["difference"] is None
