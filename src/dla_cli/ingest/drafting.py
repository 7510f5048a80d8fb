"""Draft labels from a trained detector."""

from pathlib import Path

from dla_cli.images import read_image
from dla_cli.ingest.arrivals import Arrival
from dla_cli.parallel import parallel_map
from dla_cli.reporter import Reporter


class Drafter:
    """Loads the model at once, so that a wrong name fails before any page is read."""

    def __init__(self, model: str, workspace: Path) -> None:
        from dla_cli.detect.predict import open_detector

        _, self._detector = open_detector(model, workspace)

    def draft(self, arrivals: list[Arrival], folder: Path, jobs: int | None, reporter: Reporter) -> None:
        """Give the pages, whose images lie in `folder`, the detector's blocks."""
        images = parallel_map(
            read_image, [folder / str(arrival.page.image) for arrival in arrivals], jobs, threads=True
        )
        for pixels, arrival in zip(reporter.track(images, "Drafting", len(arrivals)), arrivals, strict=True):
            arrival.page = arrival.page.but(labels="model", blocks=self._detector.predict(pixels))
