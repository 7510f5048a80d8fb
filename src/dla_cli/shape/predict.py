"""The `predict` step for shape models: pages in, pages with their shape out. A CPU needs torch only to compile."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from dla_cli.images import Pixels
from dla_cli.page import Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.runtime.graphs import Graph, compiled
from dla_cli.runtime.model_file import ModelOnDevice
from dla_cli.runtime.store import made_with
from dla_cli.shape.facts import Facts
from dla_cli.workspace.streams import Source, map_sources

if TYPE_CHECKING:
    from dla_cli.shape.classifier import Classifier


class ShapePredictor(ModelOnDevice[tuple[Facts, Graph]]):
    """A shape model's file, opened for prediction. It tells of itself what a detector's `Predictor` does."""

    task = "shape"

    @property
    def facts(self) -> Facts:
        """Its classes, its preprocessing and the pages behind it."""
        return self._opened[0]

    @property
    def classes(self) -> list[str]:
        """Names, by class index."""
        return self.facts.classes

    @property
    def trained_on(self) -> frozenset[str]:
        """The fingerprints of all real pages behind the weights."""
        return self.facts.trained_on

    @property
    def validated_on(self) -> frozenset[str]:
        """The fingerprints of the real pages that chose the weights."""
        return self.facts.validated_on

    def predict(self, pixels: Pixels, page: Page | None = None) -> dict[str, float]:
        """A raw page's probability for each class, best first. A blank one raises `BlankPage`, which names `page`."""
        facts, network = self._opened
        logits = network(facts.view(pixels, page)[None])[0][0].astype(np.float64)
        odds = np.exp(logits - logits.max())
        return {facts.classes[i]: round(float(odds[i] / odds.sum()), 4) for i in np.argsort(-odds, kind="stable")}

    def _open(self) -> tuple[Facts, Graph]:
        facts = self._read(Facts.read)
        if self.device != "cpu":
            classifier = self._classifier()
            return facts, lambda pictures: [classifier.logits(pictures)]
        key = ["shape", self.content_hash, made_with("shape", "timm")]
        return facts, compiled(key, lambda: self._classifier().network.to_onnx(facts.view.side))

    def _classifier(self) -> Classifier:
        from dla_cli.learning.machine import Machine
        from dla_cli.shape.classifier import Classifier

        return self._read(partial(Classifier.load, machine=Machine.prepare(self.device, jobs=1)))


def predict_shapes(
    model: ShapePredictor,
    sources: Iterable[Source],
    reporter: Reporter,
    *,
    min_score: float = 0.0,
    jobs: int | None = None,
) -> Iterator[Page]:
    """Each page with `shape` and `shape_scores`, less those whose best probability is under `min_score`."""
    doubtful = 0
    with one_opencv_thread():
        # The network takes far longer than rendering a PDF's page, so processes would gain nothing over threads.
        for page in map_sources(partial(with_shape, model), sources, reporter, jobs, threads=True, portable=True):
            if max((page.shape_scores or {}).values()) >= min_score:
                yield page
            else:
                doubtful += 1
    if doubtful:
        reporter.note(f"Left out {doubtful} page{'s' * (doubtful > 1)} whose best shape scores under {min_score:g}.")


def with_shape(model: ShapePredictor, page: Page, pixels: Pixels) -> Page:
    """The page with the model's `shape` and `shape_scores`."""
    scores = model.predict(pixels, page)
    return page.but(shape=next(iter(scores)), shape_scores=scores)
