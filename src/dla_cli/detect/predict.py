"""The `predict` step: pages in, pages with a detector's blocks out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dla_cli.detect.detector import SCORING_FLOOR, Detector
from dla_cli.images import Pixels
from dla_cli.learning.machine import Machine, one_thread_each
from dla_cli.models import find_detector
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace.streams import Source, map_sources

__all__ = ["SCORING_FLOOR", "open_detector", "predict_pages"]


def open_detector(model: str | None, workspace: Path, device: str | None = None) -> tuple[str, Detector]:
    """The name and detector that `find_detector` finds, on the named device or else the best one."""
    found = find_detector(model, workspace)
    return found.name, Detector.load(found.path, Machine.prepare(device).device)


def predict_pages(
    detector: Detector,
    sources: Iterable[Source],
    reporter: Reporter,
    *,
    min_score: float = DEFAULT_MIN_SCORE,
    refine: bool = True,
    jobs: int | None = None,
) -> Iterator[Page]:
    """Each page with the detector's blocks in place of its own, and with their text if a PDF has it."""

    def predict(page: Page, pixels: Pixels) -> Page:
        page = page.but(blocks=detector.predict(pixels, min_score, refine), labels="model")
        if page.origin is None or page.origin.dpi is None:
            return page
        from dla_cli.formats.pdf_text import with_text

        return with_text(page)

    detector.frozen  # noqa: B018  (made once, before the threads start)
    with one_thread_each():
        yield from map_sources(predict, sources, reporter, jobs, threads=True)
