"""A detector's file, opened for prediction. On a CPU it needs torch only until its stages are in the cache."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dla_cli.detect.pipeline import Pipeline, Refiner
from dla_cli.detect.presets import Task
from dla_cli.errors import DlaError
from dla_cli.files import digest, unreadable
from dla_cli.images import Pixels
from dla_cli.page import DEFAULT_MIN_SCORE, Block
from dla_cli.runtime.devices import choose_device
from dla_cli.runtime.graphs import compiled, interpreted
from dla_cli.runtime.store import cached, made_with

if TYPE_CHECKING:
    from dla_cli.detect.detector import Detector

_OPENING = threading.Lock()  # a Dask worker runs its tasks in threads


class _Opened(NamedTuple):
    pipeline: Pipeline
    trained_on: frozenset[str]
    validated_on: frozenset[str]


@dataclass(frozen=True)
class Predictor:
    """Several threads may use it at once. It pickles as its three fields, and each process opens it once."""

    path: Path
    content_hash: str
    device: str

    @classmethod
    def open(cls, path: Path, device: str | None = None) -> "Predictor":
        """On the named device, or else the best one. Whatever must be compiled is compiled now, and not by workers."""
        predictor = cls(path, _hash_of(path), choose_device(device))
        predictor._opened  # noqa: B018
        return predictor

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.path.absolute(), self.content_hash, self.device)

    @cached_property
    def _opened(self) -> _Opened:
        with _OPENING:
            return _open(self.path, self.content_hash, self.device)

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


def _hash_of(path: Path) -> str:
    try:
        return digest(path.read_bytes())
    except OSError as error:
        raise unreadable(path, error) from None


@lru_cache(maxsize=2)
def _open(path: Path, content_hash: str, device: str) -> _Opened:
    load = cache(partial(_load, path, content_hash, device))
    if device != "cpu":
        return _Opened(load().pipeline, load().trained_on, load().validated_on)

    def part(name: str) -> tuple[list[str], Callable[[], bytes]]:
        """The key and the builder of one of `onnx_parts`."""

        def build() -> bytes:
            from dla_cli.detect import onnx_parts

            content: bytes = getattr(onnx_parts, name)(load())
            return content

        return [name, content_hash, made_with("detect", "ultralytics")], build

    facts, refiner = json.loads(cached(*part("facts"))), None
    if facts["refiner"]:
        side, used = facts["refiner"]
        refiner = Refiner(side, used, compiled(*part("ink"), exact=True), interpreted(*part("edges")))
    classes, task, imgsz, stride = facts["pipeline"]
    pipeline = Pipeline(classes, task, imgsz, stride, compiled(*part("network")), interpreted(*part("boxes")), refiner)
    return _Opened(pipeline, frozenset(facts["trained_on"]), frozenset(facts["validated_on"]))


def _load(path: Path, content_hash: str, device: str) -> "Detector":
    from dla_cli.detect.detector import Detector
    from dla_cli.learning.machine import Machine

    # Beside a GPU, torch's work on the CPU is spread over threads by page.
    detector = Detector.load(path, None if device == "cpu" else Machine.prepare(device, jobs=1).device)
    if _hash_of(path) != content_hash:  # or the cache would hold one model under another's key
        raise DlaError("the model file changed while it was in use", "Run the command again.", path)
    return detector
