"""A picture of the predictions that were scored."""

from pathlib import Path

from dla_cli.errors import DlaError, UsageError
from dla_cli.evaluate.results import Result
from dla_cli.files import write_atomically
from dla_cli.images import encode
from dla_cli.metrics.detection import confident
from dla_cli.report.overlay import SHEET_PAGES, contact_sheet
from dla_cli.workspace.streams import source_of

_SUFFIXES = {".png": ".png", ".jpg": ".jpg", ".jpeg": ".jpg"}


def check_sheet(path: Path) -> None:
    """Refuse a name that cannot be written, before the work is done."""
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UsageError("--sheet needs the name of a picture", "End it in .png or .jpg.", path)


def write_sheet(result: Result, min_score: float, path: Path) -> None:
    """Draw the predictions that reach `min_score`, on pages that are spread evenly over those scored."""
    check_sheet(path)
    drawable = [
        (confident(predicted, min_score).but(width=truth.width or predicted.width), source)
        for truth, predicted in result.pairs
        if (source := source_of(truth) or source_of(predicted))
    ]
    if not drawable:
        remedy = "Run this in the folder from which the pages' `image` or `origin` opens."
        raise DlaError("no page has an image to draw the predictions on", remedy, path)
    count = min(SHEET_PAGES, len(drawable))
    chosen = [drawable[index * len(drawable) // count] for index in range(count)]
    tiles = ((page, source.read()[1]) for page, source in chosen)
    picture = contact_sheet(tiles, list(result.scores.per_class))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, encode(picture, _SUFFIXES[path.suffix.lower()]))
