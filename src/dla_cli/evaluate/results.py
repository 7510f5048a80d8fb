"""What an evaluation gives, and the gates that it can be held to."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from dla_cli.classes import normal
from dla_cli.errors import DlaError, GateError, UsageError
from dla_cli.metrics.detection import DetectionScores
from dla_cli.metrics.matching import Geometry
from dla_cli.page import Page

HEADLINE = ("precision", "recall", "map50", "map75", "map50_95")
# The order scores in which more is better.
_ORDER_GATES = ("order_tau", "order_bleu", "order_matched")

Pairs = list[tuple[Page, Page]]
"""Each true page with its predicted page, in the same coordinates."""


@dataclass(frozen=True)
class Result:
    """The scores of one model or file of predictions.

    `seen_pages` counts the scored pages that the model was trained or validated on; it is None where that is not
    known, as for a file. `missing_pages` counts the true pages for which a file has no prediction.
    """

    name: str
    scores: DetectionScores
    pairs: Pairs = field(repr=False)
    order: dict[str, float] = field(default_factory=dict)
    seen_pages: int | None = None
    missing_pages: int = 0

    @property
    def held_out(self) -> bool | None:
        """Whether the model has seen none of the scored pages; None if that is not known."""
        return None if self.seen_pages is None else self.seen_pages == 0

    @property
    def headline(self) -> dict[str, float]:
        """The overall detection scores by name."""
        return {metric: getattr(self.scores, metric) for metric in HEADLINE}

    def summary(self) -> dict[str, Any]:
        """One item of `models` in `eval --json`."""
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
    """Results against one truth, `on`, under one geometry. `left_out_pages` were seen by a model, and not scored."""

    on: str
    geometry: Geometry
    min_score: float
    results: list[Result]
    left_out_pages: int = 0

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        return {
            "on": self.on,
            "geometry": self.geometry,
            "min_score": self.min_score,
            "left_out_pages": self.left_out_pages,
            "models": [result.summary() for result in self.results],
        }


@dataclass(frozen=True)
class Gate:
    """The least that a score may be."""

    metric: str
    least: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `map50_95=0.7`, also spelled `mAP50-95=0.7`."""
        name, _, value = text.partition("=")
        metric, known = normal(name).replace("-", "_"), HEADLINE + _ORDER_GATES
        if metric not in known:
            raise UsageError(f"--fail-under {text} names no metric", f"Write METRIC=VALUE with {', '.join(known)}.")
        try:
            least = float(value)
        except ValueError:
            least = math.nan
        if not 0 <= least <= 1:
            raise UsageError(f"--fail-under {text} gives no value from 0 to 1", f"Write it as {metric}=0.8.")
        return cls(metric, least)


def check_gates(results: Iterable[Result], gates: Sequence[Gate]) -> None:
    """Raise `GateError`, naming every miss, unless each result passes each gate."""
    misses = []
    for result in results:
        values = result.headline | result.order
        for gate in gates:
            if gate.metric not in values:
                remedy = "Order is scored for --pred, against a truth whose blocks have an `order`."
                raise DlaError(f"{result.name} has no {gate.metric} to hold to --fail-under", remedy)
            if values[gate.metric] < gate.least - 1e-12:  # a mean of equal scores can round to just under them
                misses.append(f"{result.name} has {gate.metric} {values[gate.metric]:.6g}, under {gate.least:g}")
    if misses:
        raise GateError("; ".join(misses), "Improve the model, or lower --fail-under.")
