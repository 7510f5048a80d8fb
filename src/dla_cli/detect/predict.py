"""The `predict` step: pages in, pages with a detector's blocks out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dla_cli.detect.detector import DEFAULT_SCORE, SCORING_FLOOR, Detector
from dla_cli.errors import DlaError
from dla_cli.images import Pixels
from dla_cli.learning.machine import Machine, one_thread_each
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Workspace
from dla_cli.workspace.streams import Source, map_sources

__all__ = ["SCORING_FLOOR", "model_file", "names_a_file", "open_detector", "predict_pages"]


def names_a_file(model: str) -> bool:
    """Whether it is a path, and not the name of a model in the workspace."""
    return model.lower().endswith(".pt") or Path(model).name != model


def model_file(model: str | None, workspace: Path) -> tuple[str, Path]:
    """The name and file of a model: one of the workspace's, a `.pt` file, or by default the newest."""
    if model is not None and names_a_file(model):
        if not Path(model).is_file():
            raise DlaError("there is no such model file", "Check the path, or name a model from `dla status`.", model)
        return model, Path(model)
    opened = Workspace(workspace)
    name, record = opened.model(model)
    return name, opened.root / record.file


def open_detector(model: str | None, workspace: Path, device: str | None = None) -> tuple[str, Detector]:
    """A `model_file`'s name and detector, on the named device or else the best one."""
    name, path = model_file(model, workspace)
    return name, Detector.load(path, Machine.prepare(device).device)


def predict_pages(
    detector: Detector,
    sources: Iterable[Source],
    reporter: Reporter,
    *,
    min_score: float = DEFAULT_SCORE,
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
