"""Scoring a detector on validation pages: to choose its checkpoint, and the classes that refinement helps."""

from collections.abc import Sequence
from pathlib import Path

from dla_cli.classes import normal
from dla_cli.detect.boxes import SCORING_FLOOR, Detections
from dla_cli.detect.detector import Detector
from dla_cli.detect.samples import SmallPages
from dla_cli.detect.stages import refiner_in_torch
from dla_cli.images import read_image
from dla_cli.learning.machine import one_thread_each
from dla_cli.metrics.detection import DetectionScores, score_detections
from dla_cli.page import Page
from dla_cli.parallel import parallel_map


class Validation:
    """Labelled pages, each with the file of its pixels."""

    def __init__(self, pages: Sequence[tuple[Page, Path]], small: SmallPages, jobs: int | None = None) -> None:
        self.pages, self._small, self._jobs = pages, small, jobs

    def find(self, detector: Detector) -> list[Detections]:
        """Each page's detections, unrefined."""
        shrunk = parallel_map(self._small, [image for _, image in self.pages], self._jobs, threads=True)
        pages, pipeline = (page for page, _ in self.pages), detector.pipeline
        return [pipeline.find(small, page.size, SCORING_FLOOR) for page, small in zip(pages, shrunk, strict=True)]

    def score(self, detector: Detector, found: Sequence[Detections]) -> DetectionScores:
        """In the geometry of the detector's own boxes."""
        pipeline = detector.pipeline
        pairs = [
            (page, page.but(blocks=pipeline.to_blocks(detections, page.size)))
            for (page, _), detections in zip(self.pages, found, strict=True)
        ]
        return score_detections(pairs, "obb" if detector.task == "obb" else "box")

    def gate_refinement(self, detector: Detector, found: Sequence[Detections]) -> dict[str, float]:
        """Leave refinement on only for the classes whose mAP50-95 it raises. Returns each class's gain or loss."""
        edges = detector.edges
        assert edges is not None
        edges.used[:] = True
        refiner = refiner_in_torch(edges)

        def refined(index: int) -> Detections:
            return refiner(read_image(self.pages[index][1]), found[index])

        before = _by_class(self.score(detector, found))
        with one_thread_each():
            sharpened = list(parallel_map(refined, range(len(found)), self._jobs, threads=True))
        after = _by_class(self.score(detector, sharpened))
        gains = {
            name: after[normal(name)] - before[normal(name)] for name in detector.classes if normal(name) in before
        }
        for index, name in enumerate(detector.classes):
            edges.used[index] = gains.get(name, 0) > 0
        if not edges.used.any():
            detector.edges = None
        return gains


def _by_class(scores: DetectionScores) -> dict[str, float]:
    return {normal(name): row.map50_95 for name, row in scores.per_class.items() if row.map50_95 is not None}
