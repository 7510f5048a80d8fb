"""Text and direction from a PDF's text layer."""

from pathlib import Path

import numpy as np
import pymupdf
import pytest

from dla_cli.formats.pdf_text import direction_of, with_text
from dla_cli.formats.reflow import Word, reflow
from dla_cli.formats.scans import Scan
from dla_cli.page import Block


def loaded(document, dpi=72):
    document.save("file.pdf")
    return Scan(Path("file.pdf"), 1).load(dpi)


def written(*lines, font="helv"):
    """A PDF of (x, y, text) lines."""
    document = pymupdf.open()
    page = document.new_page(width=400, height=300)
    for x, y, text in lines:
        page.insert_text((x, y), text, fontname=font, fontsize=10)
    return document


def texts(document, *blocks):
    page = with_text(loaded(document)[0].but(blocks=list(blocks) or [Block(bbox=(0, 0, 400, 300))]))
    return [block.text for block in page.blocks]


def drawn(*lines):
    """Words from lines of glyphs as they are seen from left to right, each 5 wide."""
    words = []
    for number, line in enumerate(lines):
        x, y = 0, 12 * number
        for text in line.split(" "):
            glyphs = [(letter, (x + 5 * i, y, x + 5 * i + 5, y + 10)) for i, letter in enumerate(text)]
            words.append(Word(text, glyphs, (x + 2.5 * len(text), y + 5), 5 * len(text), 10, (1, 0), number, x > 0))
            x += 5 * len(text) + 5
    return words


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("dpi", [72, 150])
def test_text_lands_on_its_ink_with_rotation_and_an_offset_crop_box(rotation, dpi):
    document = written((100, 80, "first line here"), (100, 92, "and the second"), (2, 10, "cropped"))
    document[0].set_cropbox((40, 30, 380, 290))
    document[0].set_rotation(rotation)
    page, pixels = loaded(document, dpi)
    ys, xs = np.nonzero(pixels[..., 0] < 128)
    ink = Block(bbox=(int(xs.min()), int(ys.min()), int(xs.max()), int(ys.max())))
    page = with_text(page.but(blocks=[ink, Block(bbox=(0, 0, *page.size))]))
    assert [block.text for block in page.blocks] == ["first line here and the second", None]
    assert page.direction == "ltr"


def test_a_word_goes_to_the_smallest_block_that_holds_it_and_to_no_far_one():
    document = written((20, 50, "outer"), (120, 50, "inner"), (300, 250, "far"))
    assert texts(document, Block(bbox=(0, 0, 200, 100)), Block(bbox=(110, 30, 160, 60))) == ["outer", "inner"]


def test_a_polygon_holds_less_than_its_box():
    document = written((20, 30, "inside"), (150, 180, "corner"))
    assert texts(document, Block(polygon=[(0, 0), (200, 0), (0, 200)])) == ["inside"]


def test_lines_are_read_by_position_and_not_as_stored():
    assert texts(written((20, 62, "three four"), (45, 50, "two"), (20, 50, "one"))) == ["one two three four"]


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["a very long para-", "graph goes on and", "ends."], "a very long paragraph goes on and ends."),
        (["it is state-of-", "the-art and non-", "English as well"], "it is state-of-the-art and non-English as well"),
        (["pages numbered 1-", "20 and the rest"], "pages numbered 1-20 and the rest"),
        (["it ends.", "A new paragraph starts here"], "it ends.\nA new paragraph starts here"),
        (["• one thing", "• two things"], "• one thing\n• two things"),
        (["e\ufb03cient \ufb02ow of soft\xad", "ware and all the rest"], "efficient flow of software and all the rest"),
        (["版面分析の", "結果です。"], "版面分析の結果です。"),
    ],
)
def test_lines_become_paragraphs(lines, text):
    assert reflow(drawn(*lines)) == text


SHALOM, OLAM = "שלום", "עולם"


@pytest.mark.parametrize(
    ("seen", "text"),
    [
        (f".{OLAM[::-1]} {SHALOM[::-1]}", f"{SHALOM} {OLAM}."),
        (f"{OLAM[::-1]} 12.5 {SHALOM[::-1]}", f"{SHALOM} 12.5 {OLAM}"),
        (f"{OLAM[::-1]} to be {SHALOM[::-1]}", f"{SHALOM} to be {OLAM}"),
        (f"({OLAM[::-1]}) {SHALOM[::-1]}", f"{SHALOM} ({OLAM})"),
        (f"they all say {OLAM[::-1]} {SHALOM[::-1]} here", f"they all say {SHALOM} {OLAM} here"),
    ],
)
def test_right_to_left_text_is_in_logical_order(seen, text):
    assert reflow(drawn(seen)) == text


def test_vertical_text_is_read_down_and_from_the_right():
    columns = {200: "吾輩は猫である", 185: "名前はまだ無い"}
    letters = [(x, 50 + 10 * i, letter) for x, column in columns.items() for i, letter in enumerate(column)]
    document = written(*letters, font="japan")
    assert direction_of(document[0]) == "vertical"
    assert texts(document) == ["".join(columns.values())]


def test_a_line_with_no_spaces_is_shared_between_blocks():
    document = written((20, 50, "吾輩は猫である"), font="japan")
    assert direction_of(document[0]) == "ltr"
    assert texts(document, Block(bbox=(20, 40, 50, 55)), Block(bbox=(50, 40, 95, 55))) == ["吾輩は", "猫である"]


def test_a_page_with_no_usable_text_layer_is_unchanged():
    blank = written()
    assert direction_of(blank[0]) is None
    page = loaded(blank)[0].but(blocks=[Block(bbox=(0, 0, 400, 300))])
    assert with_text(page) == page
    written((20, 50, "text")).save("file.pdf")
    assert with_text(page).blocks[0].text == "text"
    for other in (page.but(width=900), page.but(derived_from=["p"]), page.but(origin=None)):
        assert with_text(other) == other
    Path("file.pdf").unlink()
    assert with_text(page) == page


def test_real_arabic_has_its_ligatures_in_order(shared):
    page, _ = Scan(shared / "unlabelled/pdfs/right_to_left_01.pdf", 1).load(72)
    page = with_text(page.but(blocks=[Block(bbox=(0, 0, *page.size))]))
    assert page.direction == "rtl"
    assert "\u0644\u0627" in page.blocks[0].text.split()[3]  # lam before alef


def test_a_latin_word_in_arabic_does_not_end_the_paragraph(shared):
    page, _ = Scan(shared / "unlabelled/pdfs/right_to_left_01.pdf", 1).load(72)
    (paragraph,) = with_text(page.but(blocks=[Block(bbox=(80, 100, 530, 160))])).blocks
    assert paragraph.text.count("Python") == 2 and "\n" not in paragraph.text
