"""The training loop: stages inside a budget, saved as they go, with the choice of checkpoint."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from torch import Tensor

from dla_cli.learning.learner import Batch, Learner
from dla_cli.reporter import Reporter

SAVE_SECONDS = 30.0
_SAVE_SHARE = 0.02  # of the time: a large network is saved less often
_VALIDATE_AT = (0.6, 0.8, 0.9)  # shares of the last stage, and then its end
_VALIDATION_SHARE = 0.03  # of the time, at most, for each early validation
_EXIT_SECONDS = 2.5  # to write the model and leave Python
_CLOSING_VALIDATIONS = 2.2  # the time of the last one, and of the work on its result
_LOSS_POINTS = 30

Save = Callable[[dict[str, Any]], None]


@dataclass
class Position:
    """How far training has come. With the learner's state, it is all that resuming needs.

    `scores` and `losses` pair the stage's pages seen with a value.
    """

    course: int = 0
    progress: float = 0.0
    pages: int = 0
    seconds: float = 0.0
    reports: list[dict[str, Any]] = field(default_factory=list)
    scores: list[tuple[int, float]] = field(default_factory=list)
    losses: list[tuple[int, float]] = field(default_factory=list)
    best: dict[str, Tensor] | None = None

    @property
    def best_pages(self) -> int:
        """The pages seen at the best checkpoint; of equals, the later."""
        return max((score, pages) for pages, score in self.scores)[1]


@dataclass
class Judge:
    """`score` rates a network on the validation pages, higher being better. `seconds` is a guess until it is timed."""

    metric: str
    score: Callable[[Any], float]
    seconds: float


class Loop:
    """One run of `seconds`, counted from `started`, a `time.monotonic()`. It goes on from a `state` that `save` got."""

    def __init__(
        self,
        seconds: float | None,
        judge: Judge | None,
        reporter: Reporter,
        started: float,
        save: Save,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.at = Position(**state["position"]) if state else Position()
        self._seconds, self._judge, self._reporter = seconds, judge, reporter
        self._started, self._save = started - self.at.seconds, save
        self._saved_learner = state["learner"] if state else None
        self._save_seconds = 0.0

    def elapsed(self) -> float:
        """Seconds of the budget that are spent."""
        return time.monotonic() - self._started

    def follow(
        self, name: str, learner: Learner, batches: Iterable[Batch], pages: int | None, until: float = 1.0
    ) -> dict[str, Any]:
        """Train one stage, for `pages` or to `until`, a share of the time. The stage that ends at 1 is validated.

        Returns the stage's report, which is also in `at.reports`.
        """
        if self._saved_learner is not None:
            learner.restore(self._saved_learner)
            self._saved_learner = None
        at = self.at
        try:
            self._steps(name, learner, batches, pages, until)
        except KeyboardInterrupt:
            self._keep(learner)
            raise
        report = {"name": name, "pages_seen": at.pages, "updates": learner.updates, "loss": at.losses[-1][1]}
        report |= {"loss_by_pages_seen": at.losses} | asdict(learner.schedule)
        at.reports.append(report)
        at.course, at.progress, at.pages, at.losses = at.course + 1, 0.0, 0, []
        return report

    def _steps(self, name: str, learner: Learner, batches: Iterable[Batch], pages: int | None, until: float) -> None:
        at, judge = self.at, self._judge if until == 1 else None
        saved = stepped = self.elapsed()
        recent: list[float] = []
        with self._reporter.progress(name.capitalize(), 1.0) as update:
            for batch in batches:
                recent.append(learner.learn(batch, at.progress))
                at.pages += batch.pages
                at.progress = self._advanced(pages, until, self.elapsed() - stepped)
                update(at.progress)
                if at.progress >= min(1.0, (len(at.losses) + 1) / _LOSS_POINTS):
                    at.losses.append((at.pages, round(sum(recent) / len(recent), 3)))
                    recent.clear()
                if at.progress >= 1:
                    break
                if judge and self._validation_is_due(judge):
                    self._validate(judge, learner)
                if self.elapsed() - saved > max(SAVE_SECONDS, self._save_seconds / _SAVE_SHARE):
                    self._keep(learner)
                    saved = self.elapsed()
                stepped = self.elapsed()
            if judge:
                self._validate(judge, learner)

    def _advanced(self, pages: int | None, until: float, step_seconds: float) -> float:
        """The progress after a step. By time it spreads what is left of the schedule over what is left of the time."""
        progress = self.at.progress
        if self._seconds is not None:
            closing = _EXIT_SECONDS + _CLOSING_VALIDATIONS * (self._judge.seconds if self._judge else 0)
            left = (self._seconds - closing) * until - self.elapsed()
            progress += (1 - progress) * step_seconds / (step_seconds + left) if left > step_seconds else 1
        return min(1.0, max(progress, self.at.pages / pages if pages else 0))

    def _validation_is_due(self, judge: Judge) -> bool:
        affordable = judge.seconds < _VALIDATION_SHARE * (self._seconds or math.inf)
        return affordable and len(self.at.scores) < sum(self.at.progress >= share for share in _VALIDATE_AT)

    def _validate(self, judge: Judge, learner: Learner) -> None:
        at, started = self.at, time.monotonic()
        score = round(judge.score(learner.average), 4)
        if not at.scores:  # the first one decodes the pages
            judge.seconds = time.monotonic() - started
        if all(score >= earlier for _, earlier in at.scores):
            at.best = copy.deepcopy(learner.average.state_dict())
        at.scores.append((at.pages, score))
        self._reporter.note(f"  {at.progress:4.0%}  validation {judge.metric}: {score:.3f}")

    def _keep(self, learner: Learner) -> None:
        self.at.seconds = self.elapsed()
        self._save({"position": vars(self.at), "learner": learner.state()})
        self._save_seconds = self.elapsed() - self.at.seconds

    def close(self) -> float:
        """The seconds that the run took, with a note if that is over its budget."""
        if self.elapsed() > (self._seconds or math.inf):
            self._reporter.note("The budget was too short to load the pages, take a step a stage and validate.")
        return round(self.elapsed(), 1)
