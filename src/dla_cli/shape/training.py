"""Training a shape model on pictures: the head alone, then the whole network at a lower rate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dla_cli.images import Pixels
from dla_cli.learning.learner import Batch, Learner, decay_groups
from dla_cli.learning.loop import Judge, Loop, Save
from dla_cli.learning.machine import made_ahead
from dla_cli.learning.schedule import Schedule
from dla_cli.metrics.classification import score_classes
from dla_cli.reporter import Reporter
from dla_cli.shape import head
from dla_cli.shape.batches import draw_evenly, stretched
from dla_cli.shape.classifier import Classifier
from dla_cli.shape.network import ShapeNetwork
from dla_cli.shape.options import HEAD_RATE, HEAD_SHARE

_SMOOTHING = 0.05

Labelled = Sequence[tuple[Pixels, str]]
"""Pictures in a classifier's view, each with its class."""


@dataclass(frozen=True)
class Plan:
    """`classifier` holds the first weights. The run ends after `pages` or `seconds`, whichever is first."""

    classifier: Classifier
    training: Labelled
    validation: Labelled
    schedule: Schedule
    pages: int | None
    seconds: float | None
    seed: int = 0
    pretrained: bool = False

    @property
    def labels(self) -> list[int]:
        """The class index of each training picture."""
        return [self.classifier.facts.classes.index(shape) for _, shape in self.training]


def train_classifier(
    plan: Plan, reporter: Reporter, started: float, save: Save, state: dict[str, Any] | None = None
) -> tuple[Classifier, dict[str, Any]]:
    """Train, from the beginning or from a state that `save` got. Returns the classifier and what was really done."""
    torch.manual_seed(plan.seed)
    guess = 0.05 * len(plan.validation)
    judge = Judge("macro-F1", lambda network: _macro_f1(plan, network), guess) if plan.validation else None
    loop = Loop(plan.seconds, judge, reporter, started, save, state)
    if state is None:
        with reporter.progress("Head", None):
            loop.at.reports.append(_fit_head(plan, loop))
    learner = _learner(plan)
    left = plan.pages and max(1, plan.pages - loop.at.reports[0]["pages_seen"])
    loop.follow("whole network", learner, _batches(plan, loop.at.pages), left)
    summary: dict[str, Any] = {"machine": str(plan.classifier.machine), "stages": loop.at.reports}
    if loop.at.best is not None:
        learner.average.load_state_dict(loop.at.best)
        summary["validation"] = {"pages": len(plan.validation), "macro_f1_by_pages_seen": loop.at.scores}
    assert isinstance(learner.average, ShapeNetwork)
    return replace(plan.classifier, network=learner.average), summary | {"seconds": loop.close()}


def _fit_head(plan: Plan, loop: Loop) -> dict[str, Any]:
    """The backbone is frozen, so each picture goes through it once."""
    classifier, labels = plan.classifier, plan.labels
    network, ends = classifier.network.eval(), loop.elapsed() + HEAD_SHARE * (plan.seconds or math.inf)
    drawn = islice(draw_evenly(labels, np.random.default_rng(plan.seed)), len(labels))
    order = list(dict.fromkeys(drawn))[: plan.pages and math.ceil(HEAD_SHARE * plan.pages)]
    features: list[Tensor] = []
    for start in range(0, len(order), plan.schedule.batch):
        pictures = np.stack([plan.training[index][0] for index in order[start : start + plan.schedule.batch]])
        with torch.no_grad():
            features += classifier.features(pictures).cpu()
        if loop.elapsed() > ends:
            break
    seen = torch.tensor([labels[index] for index in order[: len(features)]])
    fitted, loss = head.fit_head(torch.stack(features), seen, len(classifier.facts.classes))
    network.head.load_state_dict(fitted.state_dict())
    done = {"name": "head", "pages_seen": len(features), "updates": head.STEPS, "loss": round(loss, 3)}
    return done | {"optimiser": "adam", "lr": HEAD_RATE}


def _learner(plan: Plan) -> Learner:
    network, machine, schedule = plan.classifier.network.requires_grad_(True), plan.classifier.machine, plan.schedule
    groups = decay_groups(list(network.parameters()), schedule.weight_decay)
    optimiser = torch.optim.AdamW(groups, schedule.lr, (schedule.momentum, 0.99), fused=True)

    def loss(batch: Batch) -> Tensor:
        logits, labels = network.head(plan.classifier.features(batch.images)), batch.targets.to(machine.device)
        return torch.nn.functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=_SMOOTHING)

    learner = Learner(network, [optimiser], loss, schedule)
    network.train(not plan.pretrained)  # batch norms keep the statistics that the head was fitted under
    return learner


def _batches(plan: Plan, pages_seen: int) -> Iterator[Batch]:
    random, labels = np.random.default_rng([plan.seed, pages_seen]), plan.labels
    drawn = draw_evenly(labels, random)

    def paint(order: tuple[list[int], np.random.Generator]) -> Batch:
        indices, chance = order
        pictures = np.stack([stretched(plan.training[index][0], chance) for index in indices])
        return Batch(pictures, torch.tensor([labels[index] for index in indices]))

    orders = iter(lambda: (list(islice(drawn, plan.schedule.batch)), random.spawn(1)[0]), None)
    return made_ahead(paint, orders, plan.classifier.machine)


def _macro_f1(plan: Plan, network: ShapeNetwork) -> float:
    classifier = replace(plan.classifier, network=network)
    best = [int(classifier.logits(picture[None]).argmax()) for picture, _ in plan.validation]
    return score_classes([shape for _, shape in plan.validation], [classifier.facts.classes[i] for i in best]).macro_f1
