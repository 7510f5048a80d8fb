"""`--fail-under`: the least that a score may be."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from dla_cli.classes import normal
from dla_cli.errors import DlaError, GateError, UsageError
from dla_cli.evaluate.results import Result
from dla_cli.evaluate.tasks import HEADLINES

# The order scores in which more is better.
_ORDER_GATES = ("order_tau", "order_bleu", "order_matched")


@dataclass(frozen=True)
class Gate:
    """A metric as `eval --json` names it, and its least value."""

    metric: str
    least: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `map50_95=0.7`, also spelled `mAP50-95=0.7`."""
        name, _, value = text.partition("=")
        metric, known = normal(name).replace("-", "_"), (*HEADLINES["detect"], *HEADLINES["shape"], *_ORDER_GATES)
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
