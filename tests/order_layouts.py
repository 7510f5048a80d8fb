"""Page layouts, each a list of label and box in the order that a person reads them."""

from hypothesis import strategies as st

from dla_cli.page import Block, Page


def column(left, right, *edges, label="text"):
    return [(label, left, top, right, bottom) for top, bottom in zip(edges[::2], edges[1::2], strict=True)]


def page_of(layout, *, labelled=True, **keys):
    """Block `k` is read k-th; the list is upside down, so that keeping it fails."""
    blocks = [Block(id=k, label=label if labelled else None, bbox=box) for k, (label, *box) in enumerate(layout)]
    return Page(blocks=blocks[::-1], **keys)


def ids(page):
    return [block.id for block in page.blocks]


def lesson(*extra_columns, right=94):
    second = [
        ("text", 54, 10, 94, 18),
        ("figure", 54, 21, 94, 33),
        ("caption", 54, 35, 94, 38),
        ("text", 54, 41, 94, 50),
    ]
    more = [(label, a + shift, b, c + shift, d) for shift in extra_columns for label, a, b, c, d in second]
    body = [*column(6, 46, 10, 22, 25, 34, 37, 50), *second, *more]
    return [("title", 6, 2, right, 6), *body, ("page-footer", 6, 55, right, 57)]


_THREE = (150, 450, 500, 800, 850, 1300)

# These need no labels.
PLAIN = {
    "lesson": lesson(),
    "lesson in three columns": lesson(48, right=142),
    "gaps that line up": [("title", 50, 50, 950, 100), *column(50, 490, *_THREE), *column(510, 950, *_THREE)],
    "gaps that line up in three tight columns": [
        ("title", 50, 50, 950, 100), *column(50, 340, *_THREE), *column(355, 645, *_THREE), *column(660, 950, *_THREE),
    ],
    "spanning figure": [
        *column(50, 480, 50, 200, 220, 400), *column(520, 950, 50, 200, 220, 400), ("figure", 50, 430, 950, 800),
        *column(50, 480, 830, 1000, 1020, 1300), *column(520, 950, 830, 1000, 1020, 1300),
    ],
    "sections parted by white space": [
        *column(50, 480, 50, 300, 315, 550), *column(520, 950, 50, 250, 265, 550),
        *column(50, 480, 680, 900, 915, 1300), *column(520, 950, 680, 1000, 1015, 1300),
    ],
    "three columns over two": [
        *column(50, 330, 50, 300, 310, 600), *column(360, 640, 50, 600), *column(670, 950, 50, 600),
        *column(50, 485, 620, 1300), *column(515, 950, 620, 1300),
    ],
    "centred heading over three columns": [
        *column(50, 330, 50, 600), *column(360, 640, 50, 600), *column(670, 950, 50, 600),
        ("section-header", 420, 620, 580, 645),
        *column(50, 330, 660, 1300), *column(360, 640, 660, 1300), *column(670, 950, 660, 1300),
    ],
    "boxes that overlap": [*column(50, 520, 50, 410, 390, 810, 790, 1300), *column(490, 950, 40, 620, 600, 1300)],
    "article set into the right of another": [
        ("title", 50, 50, 950, 100), *column(50, 330, 120, 1300), *column(360, 640, 120, 500),
        *column(670, 950, 120, 500), ("section-header", 360, 530, 950, 570),
        *column(360, 640, 590, 1300), *column(670, 950, 590, 1300),
    ],
    "article set into the left of another": [
        ("title", 50, 50, 950, 100), *column(50, 330, 120, 500), *column(360, 640, 120, 500),
        *column(670, 950, 120, 800, 810, 1300), ("section-header", 50, 530, 640, 570),
        *column(50, 330, 590, 1300), *column(360, 640, 590, 1300),
    ],
    "spread": [
        ("page-header", 100, 50, 500, 70), *column(100, 900, 120, 600, 640, 1200),
        ("page-footer", 100, 1260, 140, 1280),
        ("page-header", 1500, 50, 1900, 70), *column(1100, 1900, 120, 600, 640, 1200),
        ("page-footer", 1860, 1260, 1900, 1280),
    ],
    "running head over two columns": [
        ("page-header", 50, 30, 300, 50), ("page-header", 900, 30, 950, 50), *column(50, 480, 100, 1200),
        *column(520, 950, 100, 1200), ("page-footer", 50, 1260, 200, 1280), ("page-footer", 800, 1260, 950, 1280),
    ],
    "drop capital": [
        *column(50, 950, 50, 300), ("drop-capital", 52, 322, 150, 420), *column(50, 950, 320, 900, 920, 1300),
    ],
    "notes in both margins": [
        *column(200, 800, 50, 300), ("marginalia", 50, 320, 180, 400), *column(200, 800, 320, 700),
        ("marginalia", 820, 500, 950, 600), *column(200, 800, 720, 1000, 1020, 1300),
        ("marginalia", 820, 1100, 950, 1200),
    ],
    "letter": [
        ("text", 650, 50, 950, 150), ("text", 50, 200, 350, 300), ("text", 750, 340, 950, 365),
        ("text", 50, 400, 250, 425), *column(50, 950, 450, 1100), ("text", 650, 1150, 950, 1200),
        ("text", 50, 1260, 400, 1300),
    ],
    "numbered formulas": [
        *column(50, 480, 50, 400), ("formula", 150, 420, 380, 460), ("text", 450, 430, 480, 450),
        ("formula", 150, 480, 380, 520), ("text", 450, 490, 480, 510), *column(50, 480, 540, 1300),
        *column(520, 950, 50, 700, 720, 1300),
    ],
    "contents": [
        block for y in range(50, 1300, 40)
        for block in (("text", 50, y, 400 + y % 300, y + 25), ("text", 910, y, 950, y + 25))
    ],
    "answers in rows": [
        *column(50, 950, 50, 300), ("text", 80, 320, 300, 345), ("text", 520, 320, 760, 345),
        ("text", 80, 360, 330, 385), ("text", 520, 360, 720, 385), *column(50, 950, 410, 1300),
    ],
    "columns on a backdrop": [
        ("figure", 0, 0, 1000, 1400), *column(50, 480, 100, 500, 520, 1300), *column(520, 950, 100, 600, 620, 1300),
    ],
    "table in one of two columns": [
        *column(50, 480, 50, 400), ("text", 50, 420, 250, 600), ("text", 280, 420, 480, 600),
        *column(50, 480, 620, 1300), *column(520, 950, 50, 400, 420, 1300),
    ],
}  # fmt: skip

LABELLED = {
    "footnote under the first column": [
        *column(50, 480, 50, 1150), *column(520, 950, 50, 1300), ("footnote", 50, 1200, 480, 1300),
    ],
    "short heading over two columns": [
        *column(50, 480, 50, 600), *column(520, 950, 50, 600), ("section-header", 50, 640, 250, 670),
        *column(50, 480, 690, 1300), *column(520, 950, 690, 1300),
    ],
    "gallery": [
        block for y in (50, 700) for x in (50, 520)
        for block in (("picture", x, y, x + 430, y + 540), ("caption", x, y + 550, x + 430, y + 600))
    ],
    "pictures with text beside each": [
        block for y in (50, 470, 890)
        for block in (("picture", 50, y, 400, y + 380), *column(430, 950, y, y + 100, y + 110, y + 300))
    ],
    "caption at the side": [
        ("picture", 50, 50, 650, 600), ("caption", 680, 500, 950, 600), *column(50, 480, 640, 1300),
        *column(520, 950, 640, 1300),
    ],
    "wide caption under a narrow figure": [
        *column(50, 330, 50, 700), *column(360, 640, 50, 700), *column(670, 950, 50, 700),
        ("picture", 380, 740, 620, 1200), ("caption", 50, 1220, 950, 1300),
    ],
    "sidebar": [
        *column(50, 720, 50, 400, 420, 900, 920, 1300), ("section-header", 770, 50, 900, 80),
        *column(770, 950, 100, 500, 520, 1000),
    ],
    "page number among the notes": [
        ("abandon", 900, 20, 950, 40), *column(50, 480, 50, 1250), *column(520, 950, 50, 1250),
        ("abandon", 50, 1270, 100, 1290),
    ],
}  # fmt: skip

LAYOUTS = PLAIN | LABELLED

_LABELS = [
    None,
    "text",
    "title",
    "picture",
    "table",
    "caption",
    "footnote",
    "page-header",
    "page-footer",
    "abandon",
    "other",
]


@st.composite
def random_layouts(draw, most=25):
    """Boxes on a coarse grid, so that they often tie, touch, nest, coincide or are empty."""
    step = draw(st.sampled_from([1, 25, 100]))
    start, extent = st.integers(0, 1000 // step), st.integers(0, 400 // step)
    rows = draw(st.lists(st.tuples(st.sampled_from(_LABELS), start, start, extent, extent), min_size=1, max_size=most))
    return [(label, x * step, y * step, (x + w) * step, (y + h) * step) for label, x, y, w, h in rows]
