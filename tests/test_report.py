"""`dla report`, read as a browser would: through an HTML parser."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import cv2
import lxml.html
import numpy as np
import pytest
from builders import drawn_page, small_workspace, store
from hypothesis import given
from hypothesis import strategies as st

from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.stored import record
from dla_cli.page import Block, Page
from dla_cli.report import album, results
from dla_cli.report.charts import Axis, heat_map, histogram
from dla_cli.report.survey import survey
from dla_cli.workspace import DatasetDraft, Model, Recipe, Selection, command_line

OUTPUT = Path("dla-report.html")
TEST = Selection("real", "test")


@pytest.fixture
def report(dla):
    def run(*arguments, code=0):
        run.result = dla("report", "-j", 1, *arguments, code=code)
        return lxml.html.fromstring(OUTPUT.read_text(encoding="utf-8"))

    return run


def words(element):
    return " ".join(element.text_content().split())


def rows(table):
    return [[words(cell) for cell in row] for row in table.xpath("tbody/tr")]


def after(html, heading, what="table"):
    return html.xpath(f"(//h4[starts-with(., '{heading}')]/following-sibling::*/descendant-or-self::{what})[1]")[0]


def groups(html):
    return html.xpath("//section[h3[contains(., ' on ')]]")


def add_model(workspace, name, task="aabb", **summary):
    recipe = Recipe(step="train", command="dla train", inputs=workspace.inputs([Selection("real", "train")]))
    with workspace.edit() as manifest:
        manifest.models[name] = Model(recipe=recipe, task=task, classes=["a"], file="m.pt", hash="", summary=summary)


def score(workspace, name, predict=lambda page: page, *, seen=0, pages=slice(None), shapes=False, **settings):
    pairs = [(page, predict(page)) for page in map(workspace.for_caller, workspace.pages(TEST))][pages]
    if shapes:
        comparison = Comparison(str(TEST), None, None, [Result.of_shapes(name, pairs, seen_pages=seen)])
    else:
        settings = {"geometry": "box", "map": {}, "min_score": 0.25, "refine": True} | settings
        comparison = Comparison(str(TEST), "box", 0.25, [Result.of_blocks(name, pairs, seen_pages=seen)])
    parameters, inputs = settings | {"pages": len(pairs)}, workspace.inputs([TEST])
    record(
        workspace,
        comparison,
        [Recipe(step="eval", command=command_line("eval", [name]), parameters=parameters, inputs=inputs)],
    )
    return comparison.results[0].scores


def without_titles(page):
    return page.but(blocks=[block for block in page.blocks if block.label != "title"])


def test_ingested_pages_alone_give_their_diagnostics_and_name_the_next_commands(report):
    workspace = small_workspace(train=20)
    before = {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}
    html = report("--json")
    assert json.loads(report.result.stdout) == {
        "output": "dla-report.html", "bytes": OUTPUT.stat().st_size, "datasets": 1, "pages": 24, "models": 0,
        "evaluations": 0, "images": 12, "skipped": 0, "next": "dla synth",
    }  # fmt: skip
    assert rows(after(html, "Blocks by class"))[1][:5] == ["title", "20", "2", "2", "24"]
    assert html.xpath("//*[@class='row sheet']//figcaption/bdi/text()") == [f"p{index}" for index in range(0, 24, 2)]
    assert html.xpath("//*[@class='chart']//bdi/text()")[:4] == ["Centres", "Sizes", "Blocks a page", "Cover"]
    assert "After dla train, dla eval" in words(html)
    assert before == {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}


def test_it_loads_and_runs_nothing(report):
    score(small_workspace(), "m", without_titles)
    html = report()
    assert all(link.startswith(("#", "data:")) for link in html.xpath("//@href | //@src"))
    assert not html.xpath("//script") and not re.search(r"url\(|@import", OUTPUT.read_text())
    assert {link[1:] for link in html.xpath("//@href") if link[0] == "#"} <= set(html.xpath("//@id"))


def test_names_that_look_like_html_stay_text(report):
    label, name, document = "<script>a()</script>ស", '"><img src=x onerror=a()>', "</title></svg><b x='1'>&amp;עב"
    page, pixels = drawn_page(0, "test")
    page = page.but(id=name, document=document, shape=label, blocks=[block.but(label=label) for block in page.blocks])
    workspace = store("dla-work", [(page, pixels)])
    score(workspace, name, lambda page: page.but(blocks=page.blocks[1:]))
    score(workspace, "shapes", lambda page: page.but(shape=document), shapes=True)
    html = report()
    assert {label, name, document} <= set(html.xpath("//bdi/text()"))
    assert not html.xpath("//script | //img | //*[@onerror] | //b[@x]")
    assert not re.search(r"<script|<img|<b x", OUTPUT.read_text())


def test_the_same_workspace_gives_the_same_bytes_anywhere_and_tells_no_path(dla, dla_process, tmp_path):
    workspace = small_workspace(test=12)
    add_model(workspace, "unscored")
    score(workspace, "/home/someone/model.pt")
    score(workspace, "other", without_titles)
    dla("report", "-j", 1)
    workspace.root.rename("moved")
    process = dla_process("report", "-w", tmp_path / "moved", "-o", "new/again.html", env={"PYTHONHASHSEED": "7"})
    assert process.wait() == 0, process.communicate()
    assert Path("new/again.html").read_bytes() == OUTPUT.read_bytes()
    assert "someone" not in OUTPUT.read_text() and "/model.pt" in OUTPUT.read_text()


def test_only_a_report_is_replaced(dla):
    small_workspace(train=1)
    OUTPUT.write_text("<!doctype html>\n<p>mine")
    assert "is not a report" in dla("report", code=1).stderr
    assert OUTPUT.read_text() == "<!doctype html>\n<p>mine"
    os.mkfifo("pipe.html")
    dla("report", "-o", "pipe.html", code=1)
    Path("folder.html").mkdir()
    for name in ("-", "report.pdf", "folder.html", "dla-work/manifest.yaml"):
        dla("report", "-o", name, code=2)
    dla("report", "-o", "old.html")
    Path("link.html").symlink_to("old.html")
    small_workspace(train=2)
    old = Path("old.html").read_bytes()
    dla("report", "-o", "link.html")
    assert Path("link.html").is_symlink() and Path("old.html").read_bytes() != old


def test_an_evaluation_shows_its_own_figures_and_worst_pages(report):
    def predict(page):
        if page.id != "p11":
            return page
        return page.but(blocks=[page.blocks[0].but(label="text", score=0.5), *page.blocks[1:]])

    scores = score(small_workspace(test=3), "m", predict)
    html = report()
    assert rows(groups(html)[0].xpath(".//table")[0])[0][:2] == ["m", f"{scores.map50_95:.3f}"]
    assert f"{scores.map50_95:.3f} mAP50-95 of m on real:test, held out" in words(html.xpath("//header")[0])
    text = str(scores.per_class["text"].true)
    assert rows(after(html, "Confusion"))[:2] == [["text", text, "", ""], ["title", "1", "2", ""]]
    assert after(html, "Curves", "figure").xpath(".//title/text()") == ["text", "title"]
    (worst,) = html.xpath("//*[@class='row worst']/figure")
    assert words(worst.find("figcaption")).startswith("p11 ")
    assert [words(tag) for tag in worst.find_class("tag")] == ["missed title", "false text 0.50"]
    left, top, right, bottom = (round(side * 1000 / 320) for side in drawn_page(11)[0].blocks[0].box)
    assert worst.xpath(".//g[@class='missed']/path/@d") == [f"M{left} {top}H{right}V{bottom}H{left}z"]


def test_only_like_results_share_a_table(report):
    workspace = small_workspace(test=24)
    score(workspace, "weak", without_titles)
    score(workspace, "strong", lambda page: page.but(blocks=page.blocks[:-1]))
    score(workspace, "cheat", seen=3)
    score(workspace, "raw", refine=False)
    score(workspace, "turned", geometry="obb")
    score(workspace, "head", pages=slice(0, 4))
    score(workspace, "tail", pages=slice(4, 8))
    tables = [rows(group.xpath(".//table")[0]) for group in groups(report())]
    names = [[row[0] for row in table] for table in tables]
    assert names == [["tail"], ["head"], ["turned"], ["strong", "weak", "cheat not held out"], ["raw"]]
    assert tables[3][1][-1].endswith(") worse") and tables[3][2][-1].endswith(") better")


def test_differences_keep_to_their_budget_and_the_newest_come_first(report, monkeypatch):
    monkeypatch.setattr(results, "_MOST_RESAMPLED", 1500)
    workspace = small_workspace()
    for name in ("older", "newer"):
        score(workspace, name, without_titles)
    score(workspace, "best")
    html = report()
    last = {row[0]: row[-1] for row in rows(groups(html)[0].xpath(".//table")[0])}
    assert last == {"best": "", "newer": "-0.500 too few pages to tell", "older": "\N{EN DASH}"}
    assert "name the two models" in words(html)


def test_a_score_on_seen_pages_is_no_headline(report):
    score(small_workspace(), "m", seen=2)
    html = report()
    assert "mAP" not in words(html.xpath("//header")[0]) and "not held out" in words(groups(html)[0])


def test_stale_things_are_shown_and_marked(report):
    workspace = small_workspace()
    recipe = Recipe(step="synth", command="dla synth -n 1", inputs=workspace.inputs([Selection("real", "train")]))
    with DatasetDraft.open(workspace, "synth", recipe) as draft:
        draft.add(drawn_page(0)[0])
        draft.commit()
    add_model(workspace, "m")
    score(workspace, "m", without_titles)
    small_workspace(train=3)  # and the scored pages' images are gone
    html = report()
    assert [words(one) for one in html.xpath("//h3")] == ["Blocks on real:test stale", "real", "synth stale", "m stale"]
    assert "real:train has changed. To make it again: dla synth -n 1" in words(html)
    assert "mAP" not in words(html.xpath("//header")[0]) and "To get one: dla eval m" in words(html)


def test_lost_files_are_named_and_the_rest_is_reported(report):
    store("dla-work", [drawn_page(50)], "other")
    workspace = small_workspace()
    score(workspace, "m", without_titles)
    gone, damaged = (workspace.image(page) for page in workspace.pages(TEST))
    pages, details = workspace.dataset("other").pages, workspace.manifest.evaluations[0].details
    damaged.write_bytes(damaged.read_bytes()[:200])
    for path in (gone, workspace.root / pages, workspace.root / details):
        path.unlink()
    html = report(code=3)
    assert all(report.result.stderr.count(name) == 1 for name in (gone.name, damaged.name, pages, details))
    assert words(html).count("image lost") == 2 and len(html.xpath("//defs/image")) == 10
    assert "only the counts are shown" in words(html) and "run dla eval m" in words(html)


def test_a_format_1_workspace(report):
    shutil.copytree(Path(__file__).parent / "format-1", "dla-work")
    html = report()
    assert rows(groups(html)[0].xpath(".//table")[0]) == [["tiny", "0.716", "0.845", "1.000", "1.000", "1.000"]]
    assert "run dla eval tiny --on real:test" in words(html) and "loss curve was not recorded" in words(html)
    assert len(html.xpath("//*[@class='row sheet']")) == 4


def test_shapes_and_their_models(report):
    drawn = [drawn_page(index, "train" if index < 2 else "test") for index in range(6)]
    pages = [
        (page.but(shape="CO"[at % 2], labels="none", blocks=[]), pixels) for at, (page, pixels) in enumerate(drawn)
    ]
    workspace = store("dla-work", pages)
    add_model(workspace, "s", "shape", validation={"macro_f1_by_pages_seen": [[10, 0.5], [20, 0.75]]})
    score(workspace, "s", lambda page: page.but(shape="C", shape_scores={"C": 0.9, "O": 0.1}), shapes=True)
    html = report()
    assert [row[:4] for row in rows(after(html, "Pages by shape"))] == [["C", "1", "2", "3"], ["O", "1", "2", "3"]]
    assert rows(groups(html)[0].xpath(".//table")[0]) == [["s", "0.333", "0.500"]]
    assert rows(after(html, "Confusion")) == [["C", "2", ""], ["O", "2", ""]]
    assert words(html).count("true O · predicted C at 0.90") == 2
    assert "Validation macro-F1 best 0.750" in words(html) and "Centres" not in words(html)


def test_training_curves(report):
    losses = [[0, 5.0], [50, float("nan")], [100, 2.5]]
    add_model(small_workspace(), "m", stages=[{"name": "old"}, {"name": "fine-tuning", "loss_by_pages_seen": losses}])
    html = report()
    (chart,) = html.xpath("//figure[figcaption[starts-with(., 'Loss in fine-tuning')]]")
    assert chart.xpath(".//path[@class='line']/@d") == ["M0.0 0.0 270.0 75.0"]
    assert "dla eval m scores the newest" in words(html)


def test_many_results_and_grainy_pages_keep_to_the_limits(report, monkeypatch):
    monkeypatch.setattr(album, "_BUDGET_BYTES", 60_000)
    monkeypatch.setattr(results, "_MOST_DETAILED", 2)
    random = np.random.default_rng(0)
    crowd = [Block(label=f"c{n % 70}", bbox=(n % 200, n // 200 * 9, n % 200 + 1, n // 200 * 9 + 8)) for n in range(900)]
    pages = [drawn_page(index, "test")[0].but(blocks=crowd) for index in range(4)]
    workspace = store("dla-work", [(page, random.integers(0, 255, (320, 240, 3), np.uint8)) for page in pages])
    for kept in (800, 300, 200, 100):
        score(workspace, f"m{kept}", lambda page, kept=kept: page.but(blocks=page.blocks[:kept]))
    html = report()
    assert 30_000 < sum(map(len, html.xpath("//defs/image/@href"))) < 60_000 * 4 / 3 + 200
    assert len(rows(groups(html)[0].xpath(".//table")[0])) == 4
    assert html.xpath("//details[@class='result']/summary/b/bdi/text()") == ["m800", "m100"]
    assert len(rows(after(html, "Confusion"))) == 25
    for remark in ("details of 2 results", "not all drawn", "24 commonest of 70 classes", "10 rarer classes"):
        assert remark in words(html)


def test_the_survey_counts_nested_blocks_once_and_unlabelled_pages_not_at_all():
    def page(*blocks, labels="given"):
        return Page(width=200, height=100, labels=labels, blocks=list(blocks))

    nested = page(Block(label="a", bbox=(0, 0, 100, 50)), Block(bbox=(20, 10, 40, 20)))
    diamond = page(Block(label="a", polygon=[(100, 0), (200, 50), (100, 100), (0, 50)]))
    found = survey([nested, diamond, page(), page(labels="none"), Page(blocks=nested.blocks)])
    assert found.cover == pytest.approx([0.25, 0.5, 0], abs=0.003)
    assert found.blocks.tolist() == [2, 1, 0] and [found.classes[at] for at in found.labels] == ["a", "unlabelled", "a"]
    assert found.centres == pytest.approx(np.array([[0.25, 0.25], [0.15, 0.15], [0.5, 0.5]]))
    assert found.sizes == pytest.approx(np.array([[0.5, 0.5], [0.1, 0.1], [1, 1]]))


@pytest.mark.parametrize(("y", "row"), [(Axis("up"), 28), (Axis("down", 1, 0), 3)])
def test_a_heat_map_follows_its_axes(y, row):
    content = base64.b64decode(heat_map("", Axis(""), y, np.array([[1.0, 0.1]])).picture.split(",")[1])
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.argwhere(pixels < 255).tolist() == [[row, 31]]


@given(st.integers(0, 10**6))
def test_a_histogram_of_counts_holds_the_largest(most):
    axis = Axis.up_to("", most + 1, whole=True)
    assert most < axis.end <= 2 * most + 1 and axis.steps <= 5
    assert histogram("", axis, np.array([most]), "", whole=True).bars.count("z") == 1
