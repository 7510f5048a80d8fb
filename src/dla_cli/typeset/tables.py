"""Tables of made-up figures, in the document's table style."""

from dataclasses import replace
from random import Random

from dla_cli.typeset.canvas import Canvas, corners
from dla_cli.typeset.prose import Prose
from dla_cli.typeset.style import WHITE, Style, tint
from dla_cli.typeset.text import printed, write

_CELL_EMS = 4.8


def draw_table(random: Random, style: Style, width: float, max_height: float) -> tuple[Canvas, float, str]:
    """A table `width` wide, its height, and its text: a line a row, with tabs between cells in reading order."""
    face = replace(style.note, size=style.body.size * 0.86, family=style.caption.family)
    row = face.line + face.size * random.uniform(0.3, 0.6)
    most = max(2, min(8, int(width / (face.size * _CELL_EMS))))
    cells = _draw_cells(random, style, max(3, min(random.randint(4, 10), int(max_height / row))), most)
    columns = len(cells[0])
    canvas, cell = Canvas(), width / columns
    _draw_rules(canvas, style, width, row, len(cells), columns)
    head = replace(face, bold=True, colour=WHITE if style.table == "banner" else face.colour)
    for y, texts in enumerate(cells):
        for x, text in enumerate(texts):
            left = (columns - 1 - x if style.rtl else x) * cell
            cell_face = replace(face if y else head, align="center" if x else "start")
            write(canvas, text, cell_face, cell - 8, left + 4, y * row + (row - face.line) / 2)
    return canvas, row * len(cells), printed("\n".join("\t".join(texts) for texts in cells), face)


def _draw_cells(random: Random, style: Style, rows: int, most_columns: int) -> list[list[str]]:
    prose = Prose(style.script, random)
    columns = random.randint(max(min(3, most_columns), most_columns - 3), most_columns)
    kinds = [random.choice(((".0f", 9000), (".1f", 100), (".2f", 10), (".3f", 1))) for _ in range(columns - 1)]
    cells = [prose.terms(columns)]
    for term in prose.terms(rows - 1):
        figures = (style.script.numeral(format(random.uniform(0, top), form)) for form, top in kinds)
        cells.append([term, *figures])
    return cells


def _draw_rules(canvas: Canvas, style: Style, width: float, row: float, rows: int, columns: int) -> None:
    ink, accent = style.body.colour, style.palette[0]
    if style.table in ("striped", "banner"):
        canvas.fill(corners(0, 0, width, row), accent if style.table == "banner" else tint(accent, 0.4))
        for y in range(2, rows, 2):
            canvas.fill(corners(0, y * row, width, (y + 1) * row), tint(accent, 0.16))
    for y in {"grid": range(rows + 1), "rows": range(rows + 1), "ruled": (0, 1, rows)}.get(style.table, (rows,)):
        heavy = style.table != "grid" and y in (0, rows)
        canvas.stroke([(0, y * row), (width, y * row)], ink, 1.1 if heavy else 0.6)
    if style.table == "grid":
        for x in range(columns + 1):
            canvas.stroke([(x * width / columns, 0), (x * width / columns, rows * row)], ink)
