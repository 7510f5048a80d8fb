"""`dla order`: streams, headers, text, pictures and the workspace."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from builders import small_workspace
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from order_layouts import lesson, page_of

from dla_cli.images import read_image
from dla_cli.order.furniture import without_furniture
from dla_cli.order.text import as_markdown
from dla_cli.page import Block, Page
from dla_cli.workspace import Selection, Workspace

LESSON = page_of(lesson(), id="lesson", width=100, height=60).to_json()


def parsed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (json.dumps(json.loads(LESSON), indent=2), 1),
        (f"[{LESSON},\n{LESSON}]", 2),
        (f"{LESSON}\n\n{LESSON}\n", 2),
        ("", 0),
    ],
)
def test_reads_a_page_a_list_or_lines(dla, text, count):
    Path("in.json").write_text(text)
    for result in dla("order", "in.json"), dla("order", "-", stdin=text), dla("order", stdin=text):
        assert [[block["id"] for block in page["blocks"]] for page in parsed(result)] == [list(range(9))] * count
    assert not Path("dla-work").exists()


def test_empty_pages_and_unknown_keys_pass(dla):
    pages = [{"blocks": [], "x": None}, {"blocks": [{"bbox": [0, 0, 5, 5.5], "mine": {"a": [1]}}], "note": "é"}]
    result = parsed(dla("order", stdin=json.dumps(pages)))
    pages[1]["blocks"][0]["order"] = 0
    assert result == pages


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"blocks": [', "broken"),
        ('{"blocks": [{"id": "x", "bbox": [0, NaN, 1, 1]}]}', "block 0 (id 'x')"),
        ('{"blocks": [{"bbox": [0, 0, 1, 1]}, {"bbox": [5, 0, 1, 1]}]}', "block 1: bbox [5, 0, 1, 1] is inverted"),
        ('{"blocks": [{"id": 1, "bbox": [0, 0, 1, 1]}, {"id": 1, "bbox": [0, 0, 1, 1]}]}', "blocks 0 and 1"),
    ],
)
def test_errors_name_the_line_and_block(dla, line, words):
    result = dla("order", stdin=f"{LESSON}\n{line}", code=1)
    assert "<stdin>:2" in result.stderr and words in result.stderr
    assert len(parsed(result)) == 1


def test_streams_and_ends_silently_when_the_pipe_closes(dla_process):
    with dla_process("order", stdin=subprocess.PIPE) as process:
        print(LESSON, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == "lesson"
        process.stdout.close()
        print(LESSON, file=process.stdin, flush=True)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dla_cli", "order"]
    log = subprocess.run(command, input=LESSON, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"torch", "numba", "cv2", "onnx", "onnxruntime", "pymupdf", "filelock"}


def book(count, head=lambda n: None, foot=lambda n: None, label=None, document=None):
    for n in range(count):
        left = 900 if n % 2 else 50
        blocks = [
            Block(id="head", bbox=(300, 40 + n % 3, 700, 60 + n % 3), text=head(n), label=label),
            Block(id="first", bbox=(50, 100, 950, 125)),
            Block(id="body", bbox=(50, 130, 950, 1300)),
            Block(id="number", bbox=(left, 1340, left + 40, 1360), text=foot(n)),
        ]
        yield Page(id=n, document=document or "book", width=1000, height=1400, blocks=blocks)


def kept(pages):
    return {tuple(block.id for block in page.blocks) for page in without_furniture(pages)}


def test_drops_what_repeats_at_one_position():
    assert kept(book(30)) == {("first", "body")}
    assert kept(book(8, lambda n: "A Title", lambda n: f"- {n} -")) == {("first", "body")}
    assert [page.id for page in without_furniture(book(30))] == list(range(30))


def test_keeps_what_only_looks_like_a_header():
    assert kept(book(8, head=lambda n: "abdefghk"[n] + " topic")) == {("head", "first", "body")}
    assert kept(book(8, label="title")) == {("head", "first", "body")}
    one_page_each = (page for name in "abcdef" for page in book(1, document=name))
    assert kept(one_page_each) == {("head", "first", "body", "number")}


def test_keeps_the_numbers_of_a_table_that_runs_over_pages():
    cells = [Block(id=y, bbox=(50, y, 150, y + 20), text=str(y)) for y in range(50, 1350, 24)]
    assert kept([Page(width=1000, height=1400, blocks=cells)] * 5) == {tuple(cell.id for cell in cells)}


def test_labelled_headers_are_kept_unless_asked(dla):
    assert len(parsed(dla("order", stdin=LESSON))[0]["blocks"]) == 9
    blocks = parsed(dla("order", "--headers", "drop", stdin=LESSON))[0]["blocks"]
    assert [(block["id"], block["order"]) for block in blocks] == [(k, k) for k in range(8)]


def test_docbank_footnotes_are_not_dropped():
    assert kept([page_of([("paragraph", 0, 0, 90, 90), ("footer", 0, 95, 90, 99)])]) == {(1, 0)}


def test_text_and_markdown(dla):
    rows = [("title", "On *stars*"), ("text", "1. Not a list"), ("list-item", "• one"), ("table", "a ``` b\n1 2"),
            ("picture", None), ("caption", "Fig. 1")]  # fmt: skip
    blocks = [Block(label=label, text=text, bbox=(0, 10 * k, 90, 10 * k + 9)) for k, (label, text) in enumerate(rows)]
    page = Page(blocks=blocks[::-1]).to_json()
    assert dla("order", "--format", "text", stdin=page).stdout == "\n\n".join(t for _, t in rows if t) + "\n"
    assert dla("order", "--format", "markdown", stdin=page).stdout == (
        "# On \\*stars\\*\n\n1\\. Not a list\n\n- one\n\n````\na ``` b\n1 2\n````\n\n*(figure)*\n\n*Fig. 1*\n"
    )
    assert "no text" in dla("order", "--format", "text", stdin=LESSON).stderr


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>#+-=!|~&;:.1 a", "&amp;", "<b>", "1. ", "---"]), max_size=10).map("".join),
    st.sampled_from(["text", "title", "caption"]),
)
def test_text_is_never_markup(text, label):
    markdown = as_markdown(Page(blocks=[Block(label=label, text=text, bbox=(0, 0, 1, 1))]))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    assert len(tokens) == (3 if text.strip() else 0)
    words = [child.content for token in tokens for child in token.children or () if child.type == "text"]
    assert "".join(words) == " ".join(text.split())


def test_draws_on_white_or_on_the_pdf(dla):
    with pymupdf.open() as document:
        document.new_page(width=100, height=60)
        document.new_page(width=100, height=60).draw_rect((0, 0, 100, 60), fill=(0, 1, 0))
        document.save("in.pdf")
    on_pdf = json.loads(LESSON) | {"id": "../up", "origin": {"file": "in.pdf", "page": 2, "dpi": 72}}
    dla("order", "--draw", "out", stdin=f'{LESSON}\n{json.dumps(on_pdf)}\n{{"blocks": []}}')
    white, green, blank = (read_image(path) for path in sorted(Path("out").iterdir()))
    assert white[40, 40].tolist() == [255, 255, 255] and green[40, 40].tolist() == [0, 255, 0]
    assert np.ptp(blank) == 0 < np.ptp(white[40:70, 690:710])  # the title's number


def test_drawing_cleans_up_after_a_killed_run(dla):
    Path("out/.dla-draft-0123abcd").mkdir(parents=True)
    Path("out/.dla-draft-0123abcd.lock").touch()
    dla("order", "--draw", "out", stdin='{"blocks": []}')
    assert [file.name for file in Path("out").iterdir()] == ["0001-page.order.png"]


def test_draws_the_same_at_any_jobs(dla):
    lines = "\n".join(
        json.dumps({"id": n, "width": 9, "height": 1, "blocks": [{"bbox": [n, 0, n + 1, 1]}]}) for n in range(5)
    )
    printed = [dla("order", "--draw", jobs, "-j", jobs, stdin=lines).stdout for jobs in (1, 2)]
    one, two = ({path.name: path.read_bytes() for path in Path(jobs).iterdir()} for jobs in "12")
    assert printed[0] == printed[1] and one == two and len(set(one.values())) == 5


def test_orders_and_stores_a_dataset(dla):
    small_workspace()
    printed = parsed(dla("order", "--on", "real:val", "--name", "sorted"))
    stored = list(Workspace().pages(Selection("sorted")))
    assert [page["id"] for page in printed] == [page.id for page in stored] == ["p8", "p9"]
    assert all(Path(page["image"]).is_file() for page in printed)
    assert all(page.split == "val" and page.blocks[-1].order == len(page.blocks) - 1 for page in stored)
    dla("order", "--name", "piped", stdin=LESSON)
    assert [page.id for page in Workspace().pages(Selection("piped"))] == ["lesson"]
    dla("order", "in.json", "--on", "real", code=2)
