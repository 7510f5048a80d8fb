"""A picture of the predictions that were scored."""

from pathlib import Path

from dla_cli.errors import DlaError, UsageError
from dla_cli.evaluate.results import Result
from dla_cli.files import write_atomically
from dla_cli.formats.scans import Scan
from dla_cli.images import encode
from dla_cli.metrics.detection import confident
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.report.overlay import SHEET_PAGES, contact_sheet

_SUFFIXES = {".png": ".png", ".jpg": ".jpg", ".jpeg": ".jpg"}


def check_sheet(path: Path) -> None:
    """Refuse a name that cannot be written, before the work is done."""
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UsageError("--sheet needs the name of a picture", "End it in .png or .jpg.", path)


def write_sheet(result: Result, min_score: float, path: Path) -> None:
    """Draw the predictions that reach `min_score`, on pages that are spread evenly over those scored."""
    check_sheet(path)
    drawable = [
        (confident(predicted, min_score).but(width=truth.width or predicted.width), scan)
        for truth, predicted in result.pairs
        if (scan := _scan_of(truth) or _scan_of(predicted))
    ]
    if not drawable:
        remedy = "Run this in the folder from which the pages' `image` or `origin` opens."
        raise DlaError("no page has an image to draw the predictions on", remedy, path)
    count = min(SHEET_PAGES, len(drawable))
    chosen = [drawable[index * len(drawable) // count] for index in range(count)]
    dpi = [(page.origin and page.origin.dpi) or DEFAULT_DPI for page, _ in chosen]
    tiles = ((page, scan.load(resolution)[1]) for (page, scan), resolution in zip(chosen, dpi, strict=True))
    picture = contact_sheet(tiles, list(result.scores.per_class))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, encode(picture, _SUFFIXES[path.suffix.lower()]))


def _scan_of(page: Page) -> Scan | None:
    if page.image and Path(page.image).is_file():
        return Scan(Path(page.image))
    if page.origin and page.origin.file and Path(page.origin.file).is_file():
        return Scan(Path(page.origin.file), page.origin.page)
    return None
