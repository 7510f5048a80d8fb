"""Printed pages for the XY-cut's tests, whose true blocks are known."""

import random

import numpy as np
import pymupdf

from dla_cli.formats.pdf import render

SENTENCE = "the reading order of a page follows columns and paragraphs while figures might span both quickly"
WORDS = SENTENCE.split()

# The standard example of the XY-cut, 100 by 60 pixels, in reading order.
TWO_COLUMNS = [
    (6, 2, 94, 6),
    (6, 10, 46, 22), (6, 25, 46, 34), (6, 37, 46, 50),
    (54, 10, 94, 18), (54, 21, 94, 33), (54, 35, 94, 38), (54, 41, 94, 50),
    (6, 55, 94, 57),
]  # fmt: skip
SPANNING_FIGURE = (6, 21, 94, 33)


def solid(boxes, scale=1, size=(100, 60)):
    """Black boxes on white."""
    pixels = np.full((size[1] * scale, size[0] * scale), 255, np.uint8)
    for left, top, right, bottom in np.array(boxes).reshape(-1, 4) * scale:
        pixels[top:bottom, left:right] = 0
    return pixels


def paragraph(page, mark, left, top, right, lines, font="tiro", leading=12):
    """Justified lines of 10 pt that start with the word `mark`. Returns the top of the next paragraph."""
    chance = random.Random(mark)
    for line in range(lines):
        words = [mark] if line == 0 else []
        while pymupdf.get_text_length(" ".join([*words, word := chance.choice(WORDS)]), font, 10) < right - left:
            words.append(word)
        widths = [pymupdf.get_text_length(word, font, 10) for word in words]
        space, x = (right - left - sum(widths)) / (len(words) - 1), left
        shape = page.new_shape()
        for word, width in zip(words, widths, strict=True):
            shape.insert_text((x, top + 8 + leading * line), word, fontname=font, fontsize=10)
            x += width + space
        shape.commit()
    return top + leading * lines + 12


def paper(gutter=16, figure=True, rule=False):
    """An A4 page of a title and two columns, above and below a figure across both. Paragraphs begin P0 to P7."""
    document = pymupdf.open()
    page = document.new_page(width=595, height=842)
    page.insert_text((120, 70), "A title across both of the columns", fontname="tiro", fontsize=24)
    columns = [(60, 297 - gutter / 2), (297 + gutter / 2, 535)]
    marks = iter(range(8))
    for start in (100, 500):
        for left, right in columns:
            top = start
            for _ in range(2):  # the gaps of the two columns line up
                top = paragraph(page, f"P{next(marks)}", left, top, right, 8)
        if rule:
            page.draw_line((297, start), (297, start + 205), width=0.6)
    if figure:
        page.draw_rect((60, 330, 535, 480), color=None, fill=(0.6, 0.6, 0.6))
    return document


def pixels_of(document, dpi=150):
    return render(document[0], dpi, None)
