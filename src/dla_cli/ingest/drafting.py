"""Draft labels from a trained detector."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from dla_cli.images import Pixels, read_image
from dla_cli.ingest.arrivals import Arrival
from dla_cli.page import Block
from dla_cli.parallel import one_opencv_thread, parallel_map
from dla_cli.reporter import Reporter


class Drafter:
    """Loads the model at once, so that a wrong name fails before any page is read."""

    def __init__(self, model: str, workspace: Path) -> None:
        from dla_cli.detect.predict import open_detector

        _, self._detector = open_detector(model, workspace)

    def draft(self, arrivals: list[Arrival], folder: Path, jobs: int | None, reporter: Reporter) -> None:
        """Give the pages, whose images lie in `folder`, the detector's blocks."""
        images = (folder / str(arrival.page.image) for arrival in arrivals)
        found = parallel_map(partial(_blocks, self._detector.predict), images, jobs, threads=True, portable=True)
        with one_opencv_thread():
            for blocks, arrival in zip(reporter.track(found, "Drafting", len(arrivals)), arrivals, strict=True):
                arrival.page = arrival.page.but(labels="model", blocks=blocks)


def _blocks(predict: Callable[[Pixels], list[Block]], image: Path) -> list[Block]:
    return predict(read_image(image))
