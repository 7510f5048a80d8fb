"""The report's page images: each is stored once however often it is shown, and together they keep to a budget."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from dla_cli.errors import or_error
from dla_cli.images import Pixels, compact, fit, read_image
from dla_cli.parallel import one_opencv_thread, parallel_map
from dla_cli.report.charts import data_url
from dla_cli.reporter import Reporter

SMALL, LARGE = 420, 900
"""Long sides in pixels: on a contact sheet, and of a page whose errors are to be read."""

_BUDGET_BYTES = 7_500_000  # a third more as text
_QUALITY = 70


@dataclass
class Photo:
    """`url` holds the image once the album is developed, unless its file could not be read."""

    number: int
    path: Path
    long_side: int
    url: str | None = None


class Album:
    """Ask for every image with `add`, then `develop` them all at once."""

    def __init__(self) -> None:
        self._photos: dict[Path, Photo] = {}

    def add(self, path: Path, long_side: int) -> Photo:
        """The one photo of a file, at the largest size that it is asked for."""
        photo = self._photos.setdefault(path, Photo(len(self._photos), path, long_side))
        photo.long_side = max(photo.long_side, long_side)
        return photo

    def develop(self, jobs: int | None, reporter: Reporter) -> list[Photo]:
        """Read and shrink the images, and return those that could be read. Each has the budget's share of its area."""
        photos = list(self._photos.values())
        bytes_a_pixel = _BUDGET_BYTES / max(1, sum(photo.long_side**2 for photo in photos))

        def develop(photo: Photo) -> Photo:
            content = _jpeg(read_image(photo.path), photo.long_side, bytes_a_pixel * photo.long_side**2)
            photo.url = data_url(content, "jpeg")
            return photo

        with one_opencv_thread():
            made = parallel_map(partial(or_error, develop), photos, jobs, threads=True)
            return list(reporter.usable(reporter.track(made, "Page images", len(photos))))


def _jpeg(pixels: Pixels, long_side: int, most_bytes: float) -> bytes:
    """Smaller than `long_side` where that is what it takes, as for a grainy photo."""
    side = min(long_side, max(pixels.shape[:2]))
    while True:
        pixels = compact(fit(pixels, side))
        content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
        if len(content) <= most_bytes or side < SMALL / 8:
            return content.tobytes()
        side = round(side * 0.85)
