"""Scoring a detector on validation pages: to choose its checkpoint, and the classes that refinement helps."""

import copy
from collections.abc import Sequence
from pathlib import Path

from dla_cli.classes import normal
from dla_cli.detect.boxes import SCORING_FLOOR, Detections
from dla_cli.detect.detector import Detector
from dla_cli.detect.edges import EdgeFinder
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

    def gate_refinement(self, detector: Detector, found: Sequence[Detections]) -> dict[str, dict[str, float]]:
        """Leave refinement on only for the classes whose mAP50-95 it raises. Returns each one's gain and switches.

        Mending is judged apart. It stays for a refined class unless it does harm, and for another if it helps.
        """
        edges = detector.edges
        assert edges is not None
        ways = [(True, True), (True, False), (False, True)]
        refiners = [refiner_in_torch(_switched(edges, used, mends)) for used, mends in ways]

        def refined(index: int) -> list[Detections]:
            pixels = read_image(self.pages[index][1])
            ink = refiners[0].ink_on(pixels)
            return [refiner(pixels, found[index], ink) for refiner in refiners]

        with one_thread_each():
            results = list(zip(*parallel_map(refined, range(len(found)), self._jobs, threads=True), strict=True))
        scores = [_by_class(self.score(detector, one)) for one in (found, *results)]
        outcomes = {}
        for index, name in enumerate(detector.classes):
            raw, both, unmended, only_mended = (score.get(normal(name), 0.0) for score in scores)
            edges.used[index] = used = max(both, unmended) > raw
            edges.mends[index] &= both >= unmended if used else only_mended > raw
            if normal(name) in scores[0]:
                gain = round(max(both, unmended) - raw, 4)
                outcomes[name] = {"gain": gain, "used": used, "mended": bool(edges.mends[index])}
        if not any(edges.touched):
            detector.edges = None
        return outcomes


def _switched(edges: EdgeFinder, used: bool, mends: bool) -> EdgeFinder:
    edges = copy.deepcopy(edges)
    edges.used[:] = used
    edges.mends &= mends
    return edges


def _by_class(scores: DetectionScores) -> dict[str, float]:
    return {normal(name): row.map50_95 for name, row in scores.per_class.items() if row.map50_95 is not None}
