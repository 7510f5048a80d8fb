"""A PDF stays open between its pages, and may change meanwhile."""

import os
import time
from pathlib import Path

import pymupdf
import pytest

from dla_cli.errors import DlaError
from dla_cli.formats.pdf_text import with_text
from dla_cli.formats.scans import Scan
from dla_cli.page import Block

FILE = Path("doc.pdf")


def overwrite(*words):
    """In place, at one size and with one time, as `cp -p` can."""
    with pymupdf.open() as document:
        for word in words:
            document.new_page(width=200, height=100).insert_text((20, 50), word)
        FILE.write_bytes(document.tobytes().ljust(5000))
    os.utime(FILE, (1, 1))


def read():
    page, pixels = Scan(FILE, 1).load(72)
    return with_text(page.but(blocks=[Block(bbox=(0, 0, 200, 100))])).blocks[0].text, pixels.tobytes()


def test_pixels_and_text_are_of_the_file_as_it_is_now():
    overwrite("first")
    before = read()
    time.sleep(0.02)  # a tick of the file system's clock
    overwrite("other")
    assert (before[0], read()[0]) == ("first", "other") and read()[1] != before[1]


def test_a_page_that_has_gone_is_named():
    overwrite("one")
    with pytest.raises(DlaError, match=r"doc\.pdf: it has no page 2"):
        Scan(FILE, 2).load(72)
