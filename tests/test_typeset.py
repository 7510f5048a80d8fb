"""The built-in pages: exact labels, reading order, shaping and repeatability."""

import subprocess
import sys
import tomllib
import unicodedata
from dataclasses import replace
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pymupdf
import pytest

from dla_cli.classes import DOCLAYNET
from dla_cli.errors import DlaError
from dla_cli.formats.pdf import render
from dla_cli.geometry import boxes_of, intersections
from dla_cli.images import fingerprint
from dla_cli.typeset import Document, demo_page_count, demo_pages, is_demo
from dla_cli.typeset.flow import Flow, Frame, Paragraph, text_stack
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.render import rasterise, to_pdf
from dla_cli.typeset.scripts import SCRIPTS
from dla_cli.typeset.style import WHITE, Face
from dla_cli.typeset.text import printed

PLAIN = replace(Document().style, paper=WHITE)


def check_labels(document, number):
    """Boxes hold all ink but the rules, touch it on every side, and stay apart and inside the page."""
    page, pixels = document.page(number)
    decoration = [piece for piece in document.pieces(number) if piece.label is None]
    ink = (pixels != rasterise(decoration, document.style, 120)[1]).any(axis=2)
    for block in page.blocks:
        left, top, right, bottom = block.box
        assert 0 < left < right < page.width and 0 < top < bottom < page.height, (page.id, block)
        crop = ink[top:bottom, left:right]
        assert crop[0].any() and crop[-1].any() and crop[:, 0].any() and crop[:, -1].any(), (page.id, block)
        crop[:] = False
    assert not ink.any(), page.id
    padded = boxes_of(page.blocks) + np.array([-1, -1, 1, 1])
    assert np.count_nonzero(intersections(padded, padded)) == len(padded), page.id
    return page


def check_order(page):
    """Each block is below the one before it, or in a later column."""
    assert [block.order for block in page.blocks] == list(range(len(page.blocks)))
    assert (page.blocks[0].label, page.blocks[-1].label) == ("page-header", "page-footer")
    for first, second in pairwise(block.box for block in page.blocks):
        later_column = second[2] <= first[0] if page.direction == "rtl" else second[0] >= first[2]
        assert second[1] >= first[3] or later_column, page.id


def check_document(document):
    pages = [check_labels(document, number) for number in range(1, 7)]
    for page in pages:
        check_order(page)
    assert {block.label for page in pages for block in page.blocks} == set(DOCLAYNET), document


def ink_of(pieces):
    (block,), pixels = rasterise([replace(piece, x=40, y=40) for piece in pieces], PLAIN, 72)
    left, top, right, bottom = block.box
    return pixels[top:bottom, left:right, 0] < 128


def word(script, text):
    return ink_of(text_stack("text", text, Face(SCRIPTS[script], "serif", 60, 1.5), 400).pieces)


def missing_glyphs(pieces):
    with pymupdf.open(stream=to_pdf([pieces], PLAIN)) as pdf:
        spans = pdf[0].get_texttrace()
    assert spans
    return [char for span in spans for char in span["chars"] if char[1] == 0 or "Boxes" in span["font"]]


@pytest.mark.parametrize("document", [Document(index=1), Document(index=2), *map(Document, SCRIPTS)], ids=str)
def test_a_document_has_every_class_exact_labels_and_a_true_order(document):
    check_document(document)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_every_document_of_a_default_set_is_sound(script):
    for index in range(25):
        check_document(Document(script, index))


def test_the_default_set_has_25_documents_that_differ():
    assert demo_page_count("demo:pages") == 150
    styles = [Document(index=index).style for index in range(25)]
    assert {style.columns for style in styles} == {1, 2, 3}
    assert len({style.size for style in styles}) >= 4
    assert len({style.body.family for style in styles}) == 4
    assert len({style.table for style in styles}) >= 4
    assert len({style.margins for style in styles}) == 25


def test_pages_carry_what_ingest_needs():
    pages = list(demo_pages("demo:pages:mixed:14", jobs=1))
    assert len({page.id for page, _ in pages}) == 14
    assert [(page.document, page.direction) for page, _ in pages[::6]] == [
        ("demo-latin-01", "ltr"),
        ("demo-khmer-02", "ltr"),
        ("demo-hebrew-03", "rtl"),
    ]
    for page, pixels in pages:
        assert (page.labels, page.split, pixels.shape) == ("given", None, (page.height, page.width, 3))
        assert all(bool(block.text) == (block.label != "picture") for block in page.blocks)


def test_pages_are_the_same_at_any_jobs_and_differ_by_seed():
    def summary(**options):
        return [(page.to_json(), fingerprint(pixels)) for page, pixels in demo_pages("demo:pages:mixed:8", **options)]

    alone = summary(jobs=1)
    assert alone == summary(jobs=2)
    assert not {pixels for _, pixels in alone} & {pixels for _, pixels in summary(jobs=1, seed=1)}
    assert Document(seed=1).name != Document().name


@pytest.mark.parametrize("spec", ["demo:", "demo:page", "demo:pages:greek", "demo:pages:-3", "demo:pages:5:khmer"])
def test_an_unknown_spec_lists_the_valid_ones(spec):
    assert is_demo(spec) and not is_demo("demo/pages")
    with pytest.raises(DlaError, match=r"demo:pages:khmer, .*demo:pages:mixed"):
        demo_pages(spec)


@pytest.mark.parametrize("count", [0, 100_001])
def test_a_count_out_of_range_is_refused(count):
    with pytest.raises(DlaError, match="1 to 100000"):
        demo_pages(f"demo:pages:{count}")


@pytest.mark.parametrize("index", [0, 1, 2])
def test_the_pdf_holds_each_block_s_text_inside_its_box(index):
    content, pages = Document(index=index).pdf(pages=3)
    with pymupdf.open(stream=content) as pdf:
        for page, pdf_page in zip(pages, pdf, strict=True):
            words = pdf_page.get_text("words")
            for block in page.blocks:
                if block.label not in ("picture", "formula"):
                    box = pymupdf.Rect(block.box) * (72 / 150)
                    inside = [w[4] for w in words if ((w[0] + w[2]) / 2, (w[1] + w[3]) / 2) in box]
                    assert unicodedata.normalize("NFKC", " ".join(inside)).split() == block.text.split()


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_pdf_looks_like_the_page(script):
    document = Document(script, 3)
    content, (page,) = document.pdf(pages=1, dpi=100)
    with pymupdf.open(stream=content) as pdf:
        shown = render(pdf[0], 100, Path("demo.pdf"))
    assert shown.shape[:2] == (page.height, page.width)
    assert cv2.blur(cv2.absdiff(shown, document.page(1, 100)[1]), (9, 9)).max() < 40
    assert len(content) < 500_000


@pytest.mark.parametrize("script", ["hebrew", "chinese"])
def test_thickened_text_is_in_the_pdf_once(script):
    content, pages = Document(script).pdf(pages=2)
    with pymupdf.open(stream=content) as pdf:
        for page, pdf_page in zip(pages, pdf, strict=True):
            for block in page.blocks:
                if block.label in ("title", "section-header", "caption"):
                    found = pdf_page.get_text(clip=pymupdf.Rect(block.box) * (72 / 150) + (-9, -3, 9, 3))
                    assert sorted("".join(found.split())) == sorted(block.text.replace(" ", ""))


def test_the_pdf_has_the_same_bytes_in_another_process():
    code = "import sys; from dla_cli.typeset import Document; sys.stdout.buffer.write(Document().pdf(2)[0])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == Document().pdf(2)[0]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_broken_paragraph_s_text_is_what_each_part_shows(script):
    face = Face(SCRIPTS[script], "serif", 10, 1.8)
    paragraph = Paragraph(Prose(face.script, Random(1)).passage(400), face, 8)
    flow = Flow(iter(lambda: paragraph, None), lambda: paragraph)
    (head,), (tail, *_) = flow.fill(Frame(0, 0, 150, 60)), flow.fill(Frame(0, 0, 150, 700))
    whole = printed(paragraph.text, face)
    assert (head.text + tail.text).replace(" ", "") == whole.replace(" ", "")
    shown = next(text for end in range(400) if printed(text := paragraph.text[:end], face) == head.text)
    assert np.array_equal(ink_of([head]), ink_of(text_stack("text", shown, face, 150).pieces))


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_no_word_of_the_lists_lacks_a_glyph(script):
    lists = tomllib.loads(files("dla_cli.typeset").joinpath("words.toml").read_text("utf-8"))[script.name]
    text = " ".join([*lists.values(), script.digits, lists["table"] + script.comma + script.stop]).replace("|", " ")
    face = Face(script, "serif", 6, 1.5)
    assert not missing_glyphs(text_stack("text", text, face, 400).pieces)
    assert missing_glyphs(text_stack("text", "a \u0378", face, 400).pieces)  # an unassigned character


@pytest.mark.parametrize("script", SCRIPTS)
def test_no_page_lacks_a_glyph(script):
    for index in range(6):
        assert not missing_glyphs(Document(script, index).pieces(index + 1))


def test_arabic_letters_join():
    def parts(text):
        return cv2.connectedComponents(word("arabic", text).astype(np.uint8))[0] - 1

    assert (parts("س ل م"), parts("سلم")) == (3, 1)


def test_khmer_stacks_consonants_and_puts_a_vowel_before_its_base():
    base, stacked, with_vowel = (word("khmer", text) for text in ("ខ", "ខ្ម", "ខេ"))
    assert stacked.shape[1] < 1.2 * base.shape[1] and stacked.shape[0] > 1.3 * base.shape[0]
    assert with_vowel.shape[1] > 1.3 * base.shape[1]
    assert (with_vowel[-len(base) :, -base.shape[1] :] == base).mean() > 0.9


@pytest.mark.parametrize(("script", "text"), [("hebrew", "לבב"), ("arabic", "لسس")])
def test_the_first_letter_stands_at_the_right(script, text):
    ink = word(script, text)  # only its first letter is tall
    assert np.flatnonzero(ink[:5].any(axis=0)).min() > ink.shape[1] / 2


@pytest.mark.parametrize("script", SCRIPTS)
def test_list_markers_stand_where_lines_start(script):
    pieces = (piece for number in (4, 8) for piece in Document(script, 1).pieces(number))
    inked = ink_of([next(piece for piece in pieces if piece.label == "list-item")]).any(axis=0)
    inked = inked[::-1] if SCRIPTS[script].direction == "rtl" else inked
    clear = np.flatnonzero(np.convolve(inked, np.ones(5), "valid") == 0)
    assert clear[0] < 12  # the gap between marker and text
