"""Page shapes in a table, as spreadsheets save it: one row a page."""

import csv
import io
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from dla_cli.errors import DlaError
from dla_cli.files import read_text
from dla_cli.formats.folders import bare, folded, split_named
from dla_cli.formats.limits import MAX_PAGES
from dla_cli.formats.parsing import check_length, head_of
from dla_cli.formats.writing import Export
from dla_cli.page import Page, Split
from dla_cli.shapes import known_shape

HOLDS = frozenset({"shapes"})
TABLE_FILE = "shapes.csv"

# Column names without case or separators, likeliest first.
_NAMES = {
    "file": "file filename filepath path image imagefile imagefilename imagename imagepath img pdf scan name imageid "
    "pageid id page document",
    "shape": "shape pageshape shapeclass layout pagelayout layoutclass layouttype class classname label category type",
    "page": "page pagenumber pageno pagenum",
    "document": "document doc book",
    "folder": "folder directory",
    "split": "split subset set",
}
_GUESS, _CONFIDENCE = "guess", "confidence"
_OF_REGIONS = frozenset({"xmin", "x0", "x1", "bbox", "polygon", "regionshapeattributes"})
_NO_SHAPE = re.compile(r"(?i)[?\u2013\u2014-]+|#?n/a")  # what people write for an empty cell
_WITHDRAWN = ("unlabelled", "unlabeled")
_SAMPLE = 200  # rows by which the columns are told
_TITLE_ROWS = 10
_END = "\ue000"
_HEADER = "Give it a first row that names the columns `file` and `shape`."

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


@dataclass(slots=True)
class ShapeLabel:
    """What a table's `row`, or else a class `folder`, says of a page. `file` is the table, or holds the folders.

    With no `shape` it says nothing, unless it `withdraws` the one that the page has.
    """

    file: Path
    image: str
    shape: str | None
    row: int | None = None
    folder: str | None = None
    page: str = ""
    document: str | None = None
    split: Split | None = None
    withdraws: bool = False

    @property
    def where(self) -> str:
        """For a message."""
        return self.image if self.row is None else f"{self.file}, row {self.row}"


@dataclass(frozen=True)
class Table:
    """`heading` is that of the column of shapes, without case or separators; empty if the cells told the column."""

    labels: list[ShapeLabel]
    heading: str


@dataclass(frozen=True)
class _Layout:
    """`columns` are indices by role, and `start` is the first line below the header."""

    delimiter: str
    columns: dict[str, int]
    start: int
    heading: str = ""


def read(file: Path, images: Container[str]) -> Table | None:
    """None for a table of something else. `images` are the folded, bare names of the images at hand."""
    check_length(file)
    layout = _layout_of(file, images)
    if layout is None:
        return None
    try:
        text = read_text(file)
    except DlaError as error:
        raise DlaError(error.cause, 'Save it as "CSV UTF-8".', file) from None
    *rows, (last, end) = islice(_rows(f"{text}\n{_END}", layout.delimiter, file), MAX_PAGES + _TITLE_ROWS)
    if len(rows) > MAX_PAGES:
        raise DlaError(f"it is past the limit of {MAX_PAGES:,} rows", "Cut it into parts.", file)
    if end != [_END]:
        raise DlaError(f"a quote in row {last} is never closed", "Close or remove it.", file)
    header = [cells for line, cells in rows[:_TITLE_ROWS] if line < layout.start][-1:]
    labels = (_label(file, row, layout) for row in rows if row[0] >= layout.start and row[1] not in header)
    return Table([label for label in labels if label.image or label.shape], layout.heading)


def _label(file: Path, row: Row, layout: _Layout) -> ShapeLabel:
    line, cells = row
    found = {role: _cell(cells, index) for role, index in layout.columns.items()}
    shape = "" if _NO_SHAPE.fullmatch(found["shape"]) else " ".join(found["shape"].split())
    shape = re.sub(r"^'(?![^\W\d_])", "", shape)  # as `_as_cell` guards it
    image = found["file"] and str(PurePosixPath(found.get("folder", ""), found["file"]))
    split = split_named([found.get("split", "")])
    label = ShapeLabel(file, image, shape or None, line, None, found.get("page", ""), found.get("document"), split)
    return replace(label, shape=None, withdraws=True) if folded(shape) in _WITHDRAWN else label


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _rows(text: str, delimiter: str, file: Path) -> Iterator[Row]:
    """Those that are not blank."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise DlaError(f"row {line} cannot be read ({error})", "Look for a quote that is never closed.", file) from None


def _layout_of(file: Path, images: Container[str]) -> _Layout | None:
    """By the header's names, or else by what the cells hold."""
    head = head_of(file, 2**16).replace("\0", "")  # UTF-16 is recognised, to be refused with its cause
    declared = re.match(r"(?i)\W*sep=([,;\t|])", head)
    samples = {
        delimiter: list(islice(_rows(head, delimiter, file), bool(declared), _SAMPLE))
        for delimiter in (declared[1] if declared else "\t;,")
    }
    if any(_OF_REGIONS.intersection(map(_key, cells)) for rows in samples.values() for _, cells in rows[:1]):
        return None
    for delimiter, rows in samples.items():
        for line, cells in rows[:_TITLE_ROWS]:
            if {"file", "shape"} <= (columns := _named(cells)).keys():
                body = [own for at, own in rows if at > line]
                columns = _named(cells, _file_column(cells, columns, body, images))
                return _Layout(delimiter, columns, line + 1, _key(cells[columns["shape"]]))
    delimiter = max(samples, key=lambda own: sum(_evidence(cells, images) for _, cells in samples[own]))
    return _inferred(samples[delimiter], delimiter, images, file)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _named(cells: list[str], file_column: int | None = None) -> dict[str, int]:
    keys, columns = list(map(_key, cells)), {} if file_column is None else {"file": file_column}
    for role, names in _NAMES.items():
        indices = (keys.index(name) for name in names.split() if name in keys)
        if (index := next((index for index in indices if index not in columns.values()), None)) is not None:
            columns.setdefault(role, index)
    return columns


def _file_column(header: list[str], columns: dict[str, int], rows: list[list[str]], images: Container[str]) -> int:
    """The one that the header names, unless the cells say otherwise, as in `book,page` of PDFs or `id,scan file`."""

    def mostly(index: int, test: Callable[[str], bool]) -> bool:
        return 2 * sum(test(_cell(cells, index)) for cells in rows) > len(rows)

    named, book, is_image = columns["file"], columns.get("document"), partial(_is_image, images=images)
    if book is not None and _key(header[named]) == "page" and mostly(named, str.isdecimal) and mostly(book, is_image):
        return book
    others = (index for index in range(min(len(header), _SAMPLE)) if index != columns["shape"])
    suffixed = (index for index in others if mostly(index, lambda cell: bare(cell) != cell))
    return named if mostly(named, is_image) else next(suffixed, named)


def _is_image(cell: str, images: Container[str]) -> bool:
    return bare(cell) != cell or folded(PureWindowsPath(cell).name) in images


def _evidence(cells: list[str], images: Container[str]) -> int:
    return sum(_is_image(cell, images) or bool(known_shape(cell)) for cell in cells) if len(cells) > 1 else 0


def _inferred(rows: list[Row], delimiter: str, images: Container[str], file: Path) -> _Layout | None:
    """For a table with no header, or one in other words."""
    width = min(max((len(cells) for _, cells in rows), default=0), _SAMPLE)
    columns = {index: [_cell(cells, index) for _, cells in rows] for index in range(width)}
    files = {index: sum(_is_image(cell, images) for cell in cells) for index, cells in columns.items()}
    named = max(files, key=files.__getitem__, default=0)
    if not files or 2 * files[named] < len(rows):
        return None
    first = next(at for at, cell in enumerate(columns[named]) if _is_image(cell, images))
    header = rows[first - 1][1] if first else []
    found = _named(header, named)
    rest = {
        index: filled
        for index, cells in columns.items()
        if index not in found.values() and _key(_cell(header, index)) not in (_GUESS, _CONFIDENCE)
        if (filled := list(filter(None, cells[first:])))
    }
    numbers = [index for index, cells in rest.items() if all(map(str.isdecimal, cells))]
    if "page" not in found and len(numbers) == 1 < len(rest) and any(".pdf" in c.lower() for c in columns[named]):
        found["page"] = numbers[0]
        del rest[numbers[0]]
    if "shape" not in found:
        known = [index for index, cells in rest.items() if 2 * sum(bool(known_shape(c)) for c in cells) > len(cells)]
        if len(known) > 1:
            raise DlaError(f"its columns {known[0] + 1} and {known[1] + 1} both hold shapes", _HEADER, file)
        if not known and (len(rest) != 1 or header):  # `file,width` is not a table of shapes
            return None
        found["shape"] = next(iter(known or rest))
    # Above the first image that is at hand there may be rows whose images are missing.
    classes = set(columns.get(found["shape"], [])[first:]) - {""}
    start = next(
        line
        for at, (line, cells) in enumerate(rows)
        if at == first or (shape := _cell(cells, found["shape"])) in classes or known_shape(shape)
    )
    return _Layout(delimiter, found, start)


def unrecognised(file: Path) -> DlaError:
    """The error for a file that was named as a table of shapes, and for which `read` gave None."""
    return DlaError("its columns of images and of page shapes cannot be told", _HEADER, file)


def write(export: Export) -> None:
    """`shapes.csv` and `images/`. A model's guess has its own column, which is never read back."""
    rows = [[export.put_image(item, Path("images")).as_posix(), *_cells(item.page)] for item in export.items]
    width = 4 if any(row[2] for row in rows) else 2
    text = io.StringIO()
    csv.writer(text).writerows(row[:width] for row in [["file", "shape", _GUESS, _CONFIDENCE], *rows])
    export.put_labels([], Path(TABLE_FILE), text.getvalue().encode("utf-8-sig"))  # Excel knows UTF-8 by the mark


def _cells(page: Page) -> list[str]:
    if page.shape and page.shape_scores and not page.given_shape:
        return ["", _as_cell(page.shape), f"{page.shape_scores[page.shape]:.0%}"]
    return [_as_cell(page.shape or ""), "", ""]


def _as_cell(text: str) -> str:
    """A spreadsheet would take `=1+1`, `007` or `1-2` for a formula, a number or a date."""
    return re.sub(r"^(?=[\W\d_])", "'", text)
