"""What an evaluation gives."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from dla_cli.evaluate.differences import Difference, Sample, difference
from dla_cli.evaluate.tasks import HEADLINES, Task
from dla_cli.metrics.classification import ClassScores, score_classes, tally_classes
from dla_cli.metrics.detection import DetectionScores, score_matching
from dla_cli.metrics.matching import Geometry, match_pages
from dla_cli.metrics.tallies import BlockTally, Tally
from dla_cli.page import DEFAULT_MIN_SCORE, Page

Pairs = list[tuple[Page, Page]]
"""Each true page with its predicted page, in the same coordinates."""


@dataclass(frozen=True)
class Result:
    """The scores of one model or file of predictions.

    `seen_pages` counts the scored pages that the model was trained or validated on; it is None where that is not
    known, as for a file. `missing_pages` counts the true pages for which a file has no prediction.
    """

    name: str
    scores: DetectionScores | ClassScores
    pairs: Pairs = field(repr=False)
    tally: Tally = field(repr=False, compare=False)
    order: dict[str, float] = field(default_factory=dict)
    seen_pages: int | None = None
    missing_pages: int = 0

    @classmethod
    def of_blocks(
        cls,
        name: str,
        pairs: Pairs,
        geometry: Geometry = "box",
        min_score: float = DEFAULT_MIN_SCORE,
        seen_pages: int | None = None,
    ) -> Self:
        """Score the pages' blocks."""
        matching = match_pages(pairs, geometry, min_score)
        return cls(name, score_matching(matching), pairs, BlockTally.of(matching), seen_pages=seen_pages)

    @classmethod
    def of_shapes(cls, name: str, pairs: Pairs, seen_pages: int | None = None) -> Self:
        """Score the pages' shapes. Every true page has one."""
        shapes = [str(truth.shape) for truth, _ in pairs], [page.shape or None for _, page in pairs]
        return cls(name, score_classes(*shapes), pairs, tally_classes(*shapes)[1], seen_pages=seen_pages)

    @property
    def task(self) -> Task:
        """Whether blocks or shapes were scored."""
        return "shape" if isinstance(self.scores, ClassScores) else "detect"

    @property
    def held_out(self) -> bool | None:
        """Whether the model has seen none of the scored pages; None if that is not known."""
        return None if self.seen_pages is None else self.seen_pages == 0

    @property
    def headline(self) -> dict[str, float]:
        """The overall scores by name."""
        return {metric: getattr(self.scores, metric) for metric in HEADLINES[self.task]}

    @property
    def true_classes(self) -> list[str]:
        """The classes that occur in the truth."""
        return [name for name, row in self.scores.per_class.items() if row.true]

    @cached_property
    def sample(self) -> Sample:
        """What a comparison with another result needs."""
        return Sample.of(self.name, self.true_classes, self.tally, [truth for truth, _ in self.pairs])

    def summary(self) -> dict[str, Any]:
        """One item of `models` in `eval --json`, but for its `difference`."""
        return {
            "name": self.name,
            "held_out": self.held_out,
            "seen_pages": self.seen_pages,
            "missing_pages": self.missing_pages,
            **asdict(self.scores),
            **({"order": self.order} if self.order else {}),
        }


@dataclass(frozen=True)
class Comparison:
    """Results against one truth, `on`. `left_out_pages` were seen by a model, and not scored.

    For shapes, `geometry` and `min_score` are None. `seed` is that of the bootstrap.
    """

    on: str
    geometry: Geometry | None
    min_score: float | None
    results: list[Result]
    left_out_pages: int = 0
    seed: int = 0

    @cached_property
    def differences(self) -> list[Difference | None]:
        """Each later result less the first. None where only one of the two was scored regardless of class."""
        return [difference(self.results[0].sample, other.sample, self.seed) for other in self.results[1:]]

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        models = [result.summary() for result in self.results]
        for model, found in zip(models[1:], self.differences, strict=True):
            model["difference"] = found and found.summary()
        return {
            "on": self.on,
            "task": self.results[0].task,
            "geometry": self.geometry,
            "min_score": self.min_score,
            "left_out_pages": self.left_out_pages,
            "models": models,
        }
