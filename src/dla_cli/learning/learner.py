"""One stage of training: a network, its optimisers, and the running average of its weights."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dla_cli.errors import DlaError
from dla_cli.learning.schedule import Schedule
from dla_cli.learning.team import Team

_MAX_GRADIENT = 10.0
_AVERAGED_SHARE = 0.05  # the average looks back over about this share of the updates so far


@dataclass(frozen=True)
class Batch:
    """`images` is `[batch, height, width]`, or with 3 channels after that. The loss knows the form of `targets`.

    `others` are the batches that a team's devices learn at the same time.
    """

    images: NDArray[np.uint8]
    targets: Tensor
    others: Sequence[Batch] = ()

    @property
    def pages(self) -> int:
        """On all devices."""
        return sum(len(batch.images) for batch in (self, *self.others))


def decay_groups(weights: Sequence[nn.Parameter], decay: float) -> list[dict[str, Any]]:
    """An optimiser's groups, in which biases and norms are not decayed."""
    return [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": decay},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]


class Learner:
    """`loss` runs the network on a batch, and sums over its pages. `average` is the network to keep."""

    def __init__(
        self,
        network: nn.Module,
        optimisers: Sequence[torch.optim.Optimizer],
        loss: Callable[[Batch], Tensor],
        schedule: Schedule,
    ) -> None:
        self.network, self.optimisers, self.schedule = network.train(), optimisers, schedule
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self.updates = 0
        self.team: Team | None = None
        self._loss = loss
        self._live, self._averaged = _floats(self.network), _floats(self.average)
        self._pending = 0

    def learn(self, batch: Batch, progress: float) -> float:
        """Take in a batch, and update the weights if enough pages have come. Returns the loss a page."""
        if self.team:
            self.team.hand_out(batch.others)
        loss = self._loss(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        if not math.isfinite(value := loss.item() + (self.team.collect() if self.team else 0)):
            raise DlaError("training diverged: the loss is no longer a number", "Train again with a lower --lr.")
        self._pending += batch.pages
        # As in Ultralytics, updates come more often during the warm-up.
        if self._pending >= self.schedule.update_pages * min(1.0, progress / max(self.schedule.warmup, 1e-9)):
            self._update(self.schedule.rate(progress))
        return value / batch.pages

    def _update(self, rate: float) -> None:
        torch.nn.utils.clip_grad_norm_([live for live in self._live if live.requires_grad], _MAX_GRADIENT, foreach=True)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        self.updates, self._pending = self.updates + 1, 0
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged, self._live, min(1.0, 1 / (_AVERAGED_SHARE * self.updates)))

    def state(self) -> dict[str, Any]:
        """What `restore` needs, as tensors and plain data."""
        return {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "updates": self.updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`."""
        self.network.load_state_dict(state["network"])
        self.average.load_state_dict(state["average"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.updates = state["updates"]


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
