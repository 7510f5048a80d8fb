"""The `predict` step: pages in, pages with a detector's blocks out."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from dla_cli.detect.boxes import SCORING_FLOOR
from dla_cli.detect.predictor import Predictor
from dla_cli.images import Pixels
from dla_cli.models import find_detector
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.workspace.streams import Source, map_sources

__all__ = ["SCORING_FLOOR", "Predictor", "open_detector", "predict_pages"]


def open_detector(model: str | None, workspace: Path, device: str | None = None) -> tuple[str, Predictor]:
    """The name and detector that `find_detector` finds, on the named device or else the best one."""
    found = find_detector(model, workspace)
    return found.name, Predictor.open(found.path, device)


def predict_pages(
    detector: Predictor,
    sources: Iterable[Source],
    reporter: Reporter,
    *,
    min_score: float = DEFAULT_MIN_SCORE,
    refine: bool = True,
    jobs: int | None = None,
) -> Iterator[Page]:
    """Each page with the detector's blocks in place of its own, and with their text if a PDF has it."""
    # A worker process would load a second copy of the network onto the GPU.
    on_gpu = detector.device != "cpu"
    predict = partial(_predict, detector, min_score, refine)
    with one_opencv_thread():
        yield from map_sources(predict, sources, reporter, jobs, threads=on_gpu, portable=True)


def _predict(detector: Predictor, min_score: float, refine: bool, page: Page, pixels: Pixels) -> Page:
    page = page.but(blocks=detector.predict(pixels, min_score, refine), labels="model")
    if page.origin is None or page.origin.dpi is None:
        return page
    from dla_cli.formats.pdf_text import with_text

    return with_text(page)
