"""A PDF's text layer: the text of each block, and the page's writing direction."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dla_cli.formats.reflow import CJK, Glyph, Pair, Word, glyph_span, is_right_to_left, reflow
from dla_cli.geometry import Floats, areas, boxes_of
from dla_cli.page import DEFAULT_DPI, Block, Direction, Page
from dla_cli.parallel import PDF_LOCK

# Scripts without spaces could hand a whole line to one block, so each of their letters counts as a word.
_WORD = re.compile(f"{CJK.pattern}|[^\\s{CJK.pattern[1:-1]}]+")
_REACH = 0.5  # how far outside every block a word's centre may lie, in font sizes
_DOWN = (0.0, 1.0)


class _Layer(NamedTuple):
    """`centres` are `[n, 2]` pixels and `sizes` the font sizes in pixels; `size` is the rendered page's."""

    words: list[Word]
    centres: Floats
    sizes: Floats
    size: Pair
    direction: Direction | None


def with_text(page: Page) -> Page:
    """The page with each block's `text` and its `direction` taken from the PDF page that `origin` names.

    A word goes to one block: the smallest that holds it. A direction that the page already has stays. A page comes
    back unchanged if it is not a PDF's, was derived from another, or if the PDF is gone or has no text there.
    """
    layer = _layer_of(page)
    if layer is None or not layer.words:
        return page
    owned: defaultdict[int, list[Word]] = defaultdict(list)
    if page.blocks:
        for word, owner in zip(layer.words, _owners(layer, page.blocks), strict=True):
            owned[owner].append(word)
    blocks = [
        block.but(text=reflow(owned[index])) if index in owned else block for index, block in enumerate(page.blocks)
    ]
    return page.but(blocks=blocks, direction=page.direction or layer.direction)


def direction_of(pdf_page: Any, display_list: Any = None) -> Direction | None:
    """The direction of most of the letters on a `pymupdf.Page` as it is displayed; None if it has none.

    The `display_list` that the page was rendered from saves reading its content a second time.
    """
    import pymupdf

    listed = display_list or pdf_page.get_displaylist()
    text = pymupdf.TextPage(listed.get_textpage(pymupdf.TEXT_MEDIABOX_CLIP)).extractText()
    if CJK.search(text):  # only that can be vertical, and placing the words takes as long as rendering them
        return _direction(_read_words(pdf_page), pdf_page.rotation_matrix)
    return _across(text)


def _layer_of(page: Page) -> _Layer | None:
    origin = page.origin
    if origin is None or origin.file is None or origin.page is None or page.derived_from:
        return None
    path = Path(origin.file)
    if path.suffix.lower() != ".pdf" or not path.is_file():
        return None
    from dla_cli.formats.pdf import version_of

    with PDF_LOCK:
        layer = _read_layer(path.absolute(), version_of(path), origin.page, origin.dpi or DEFAULT_DPI)
    if layer and page.width and page.height and not np.allclose(layer.size, page.size, atol=2):
        return None  # no longer the page that the blocks were found on
    return layer


@lru_cache(maxsize=8)  # a page is asked for its direction before it has blocks, and again for their text
def _read_layer(path: Path, version: tuple[int, ...], number: int, dpi: float) -> _Layer | None:
    from dla_cli.formats.pdf import open_pdf, to_pixel_matrix

    with open_pdf(path, keep=True) as document:
        if not 1 <= number <= document.page_count:
            return None
        pdf_page = document[number - 1]
        words = _read_words(pdf_page)
        matrix = np.array(tuple(to_pixel_matrix(pdf_page, dpi))).reshape(3, 2)
        centres = np.array([word.centre for word in words]).reshape(-1, 2) @ matrix[:2] + matrix[2]
        sizes = np.array([word.size for word in words]) * dpi / 72
        size = pdf_page.rect.width * dpi / 72, pdf_page.rect.height * dpi / 72
        return _Layer(words, centres, sizes, size, _direction(words, pdf_page.rotation_matrix))


def _read_words(pdf_page: Any) -> list[Word]:
    import pymupdf

    content = pdf_page.get_text("rawdict", flags=pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_LIGATURES)
    lines = [line for block in content["blocks"] for line in block["lines"]]
    return _stand_columns_up([word for number, line in enumerate(lines) for word in _words_of(line, number)])


def _words_of(line: dict[str, Any], number: int) -> Iterator[Word]:
    chars = [(char, span["size"]) for span in line["spans"] for char in span["chars"] if char["c"]]
    text = "".join(char["c"][0] for char, _ in chars)
    along = (round(line["dir"][0], 3), round(line["dir"][1], 3))
    for match in _WORD.finditer(text):
        start, end = match.span()
        glyphs: list[Glyph] = [(char["c"], char["bbox"]) for char, _ in chars[start:end]]
        # Not just the first and last glyph: a word in two scripts may have both in its middle.
        lefts, tops, rights, bottoms = zip(*(box for _, box in glyphs), strict=True)
        box = (min(lefts), min(tops), max(rights), max(bottoms))
        low, high = glyph_span(box, along)
        char, size = chars[start]
        if line["wmode"]:
            centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        else:  # from the baseline, since the boxes of mathematical fonts can be several lines tall
            x, y = char["origin"]
            ahead, up = (low + high) / 2 - x * along[0] - y * along[1], 0.3 * size
            centre = x + ahead * along[0] + up * along[1], y + ahead * along[1] - up * along[0]
        yield Word(match[0], glyphs, centre, high - low, size, along, number, text[start - 1 : start].isspace())


def _stand_columns_up(words: list[Word]) -> list[Word]:
    """Most programs set vertical text as one-letter lines, each under the last. Those become lines that run down."""
    stacks = [[0]] if words else []
    for index, (above, word) in enumerate(pairwise(words), 1):
        right, down = word.centre[0] - above.centre[0], word.centre[1] - above.centre[1]
        letters = len(above.text) == len(word.text) == 1 and above.line != word.line
        if letters and abs(right) < 0.7 * word.size and 0.3 * word.size < down < 1.6 * word.size:
            stacks[-1].append(index)
        else:
            stacks.append([index])
    for stack in stacks:
        if len(stack) > 1 and 2 * sum(bool(CJK.match(words[index].text)) for index in stack) > len(stack):
            line = words[stack[0]].line
            for index in stack:
                words[index] = words[index]._replace(along=_DOWN, length=words[index].size, line=line)
    return words


def _direction(words: Sequence[Word], rotation: Any) -> Direction | None:
    text = "".join(word.text for word in words)
    downward = (word for word in words if word.along[0] * rotation.b + word.along[1] * rotation.d > 0.7)
    if 2 * sum(bool(CJK.match(word.text)) for word in downward) > sum(map(str.isalpha, text)) > 0:
        return "vertical"
    return _across(text)


def _across(text: str) -> Direction | None:
    return "rtl" if is_right_to_left(text) else "ltr" if any(map(str.isalpha, text)) else None


def _owners(layer: _Layer, blocks: Sequence[Block]) -> list[int]:
    """For each word the smallest block that holds it, or else the nearest within reach, or else -1."""
    boxes, centres = boxes_of(blocks), layer.centres
    outside = np.maximum(boxes[None, :, :2] - centres[:, None], centres[:, None] - boxes[None, :, 2:]).clip(min=0)
    distances, sizes = np.hypot(outside[..., 0], outside[..., 1]), areas(boxes)
    for index, block in enumerate(blocks):
        if block.polygon is not None:
            import shapely

            shape = shapely.make_valid(shapely.Polygon(block.polygon))
            near = distances[:, index] <= _REACH * layer.sizes
            distances[near, index], sizes[index] = shapely.distance(shape, shapely.points(centres[near])), shape.area
    smallest_first = np.argsort(sizes, kind="stable")
    owners = smallest_first[distances[:, smallest_first].argmin(axis=1)]
    return list(np.where(distances.min(axis=1) <= _REACH * layer.sizes, owners, -1).tolist())
