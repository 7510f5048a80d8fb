"""A detector's file, opened for prediction. On a CPU it needs torch only until its stages are in the cache."""

import json
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from dla_cli.detect.pipeline import Pipeline, Refiner
from dla_cli.detect.presets import Task
from dla_cli.images import Pixels
from dla_cli.page import DEFAULT_MIN_SCORE, Block
from dla_cli.runtime.graphs import compiled, interpreted, prefers_eight_bits
from dla_cli.runtime.model_file import ModelOnDevice
from dla_cli.runtime.store import cached, made_with

if TYPE_CHECKING:
    from dla_cli.detect.detector import Detector


class _Opened(NamedTuple):
    pipeline: Pipeline
    trained_on: frozenset[str]
    validated_on: frozenset[str]


class Predictor(ModelOnDevice[_Opened]):
    """Finds the blocks on pages."""

    @property
    def classes(self) -> list[str]:
        """Names, by class index."""
        return self._opened.pipeline.classes

    @property
    def task(self) -> Task:
        """`obb` if its boxes are oriented."""
        return self._opened.pipeline.task

    @property
    def trained_on(self) -> frozenset[str]:
        """The fingerprints of all real pages behind the weights."""
        return self._opened.trained_on

    @property
    def validated_on(self) -> frozenset[str]:
        """The fingerprints of the real pages that chose the weights."""
        return self._opened.validated_on

    def predict(self, pixels: Pixels, min_score: float = DEFAULT_MIN_SCORE, refine: bool = True) -> list[Block]:
        """A page's blocks, best first."""
        return self._opened.pipeline.predict(pixels, min_score, refine)

    def _open(self) -> _Opened:
        if self.device != "cpu":
            detector = self._detector()
            return _Opened(detector.pipeline, detector.trained_on, detector.validated_on)
        part = partial(self._part, cache(self._detector))
        facts, refiner = json.loads(cached(*part("facts"))), None
        if facts["refiner"]:
            side, used = facts["refiner"]
            refiner = Refiner(side, used, compiled(*part("ink"), exact=True), interpreted(*part("edges")))
        classes, task, imgsz, stride = facts["pipeline"]
        network = compiled(*part("network_in_eight_bits" if prefers_eight_bits() else "network"))
        pipeline = Pipeline(classes, task, imgsz, stride, network, interpreted(*part("boxes")), refiner)
        return _Opened(pipeline, frozenset(facts["trained_on"]), frozenset(facts["validated_on"]))

    def _part(self, detector: Callable[[], Detector], name: str) -> tuple[list[str], Callable[[], bytes]]:
        """The key and the builder of one of `onnx_parts`."""

        def build() -> bytes:
            from dla_cli.detect import onnx_parts

            content: bytes = getattr(onnx_parts, name)(detector())
            return content

        return [name, self.content_hash, made_with("detect", "ultralytics")], build

    def _detector(self) -> Detector:
        from dla_cli.detect.detector import Detector
        from dla_cli.learning.machine import Machine

        # Beside a GPU, torch's work on the CPU is spread over threads by page.
        device = None if self.device == "cpu" else Machine.prepare(self.device, jobs=1).device
        return self._read(partial(Detector.load, device=device))
