"""Detectors and shape models behind one face. Each kind's libraries load only when one of its models does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, cast

from dla_cli.defaults import STARTER_NAME
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.reporter import Reporter

if TYPE_CHECKING:
    from dla_cli.detect.predictor import Predictor
    from dla_cli.models import ModelFile
    from dla_cli.shape.predict import ShapePredictor
    from dla_cli.workspace.streams import Source


@dataclass(frozen=True)
class OpenModel:
    """Threads can share it, and it pickles as its path."""

    name: str
    is_shape: bool
    predictor: Predictor | ShapePredictor = field(repr=False)

    @classmethod
    def open(cls, found: ModelFile, device: str | None = None) -> Self:
        """On the named device, or else the best one."""
        if found.is_shape:
            from dla_cli.shape.predict import ShapePredictor

            return cls(found.name, True, ShapePredictor.open(found.path, device))
        from dla_cli.detect.predictor import Predictor

        return cls(found.name, False, Predictor.open(found.path, device))

    @property
    def classes(self) -> list[str]:
        """Of blocks, or of page shapes."""
        return self.predictor.classes

    @property
    def is_oriented(self) -> bool:
        """Whether its blocks are rotated boxes."""
        return self.predictor.task == "obb"

    @property
    def default_min_score(self) -> float:
        """A shape model gives every page a shape, however doubtful."""
        return 0.0 if self.is_shape else DEFAULT_MIN_SCORE

    @property
    def seen(self) -> frozenset[str] | None:
        """The fingerprints of the real pages behind its training and validation; None if it does not record them."""
        seen = self.predictor.trained_on | self.predictor.validated_on
        return seen if seen or self.name == STARTER_NAME else None

    def pages(
        self,
        sources: Iterable[Source],
        reporter: Reporter,
        *,
        min_score: float | None = None,
        refine: bool = True,
        jobs: int | None = None,
    ) -> Iterator[Page]:
        """Each page with a detector's blocks that reach `min_score`, or each whose best shape does."""
        least = self.default_min_score if min_score is None else min_score
        if self.is_shape:
            from dla_cli.shape.predict import predict_shapes

            return predict_shapes(cast("ShapePredictor", self.predictor), sources, reporter, min_score=least, jobs=jobs)
        from dla_cli.detect.predict import predict_pages

        detector = cast("Predictor", self.predictor)
        return predict_pages(detector, sources, reporter, min_score=least, refine=refine, jobs=jobs)
