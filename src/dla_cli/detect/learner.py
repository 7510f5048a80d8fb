"""One stage of training: a network, its optimisers, and the running average of its weights."""

import copy
import math
from typing import Any

import torch
from torch import Tensor

from dla_cli.detect import yolo
from dla_cli.detect.batches import Batch
from dla_cli.detect.detector import as_input
from dla_cli.detect.optimisers import build_optimisers
from dla_cli.detect.presets import Stage
from dla_cli.errors import DlaError
from dla_cli.learning.machine import Machine

_MAX_GRADIENT = 10.0
_AVERAGED_SHARE = 0.05  # the average looks back over about this share of the updates so far


def learning_rate(stage: Stage, progress: float) -> float:
    """The rate at a share of the stage's length."""
    cosine = stage.final_lr + (stage.lr - stage.final_lr) * (1 + math.cos(math.pi * progress)) / 2
    return cosine * min(1.0, 0.02 + progress / stage.warmup) if stage.warmup else cosine


class Learner:
    """`average` is the network to keep."""

    def __init__(self, network: yolo.Network, stage: Stage, machine: Machine) -> None:
        self.stage, self.machine = stage, machine
        self.network = network.to(machine.device, memory_format=torch.channels_last).train()
        self.average = copy.deepcopy(self.network).eval()
        for name, weight in self.network.named_parameters():
            weight.requires_grad_(".dfl." not in name)  # a fixed layer that turns bins into distances
        self.optimisers = build_optimisers(self.network, stage, machine)
        self.updates = 0
        self._loss = yolo.Loss(self.network)
        self._live, self._averaged = _floats(self.network), _floats(self.average)
        self._pending = 0

    def learn(self, batch: Batch, progress: float) -> float:
        """Take in a batch, and update the weights if enough pages have come. Returns the loss a page."""
        with self.machine.autocast():
            output = self.network(as_input(batch.images, self.machine.device))
        loss = self._loss(output, batch.targets.to(self.machine.device))
        if not math.isfinite(value := loss.item()):
            raise DlaError("training diverged: the loss is no longer a number", "Train again with a lower --lr.")
        loss.backward()  # type: ignore[no-untyped-call]
        self._pending += len(batch.images)
        # As in Ultralytics, updates come more often during the warm-up.
        if self._pending >= self.stage.update_pages * min(1.0, progress / max(self.stage.warmup, 1e-9)):
            self._update(learning_rate(self.stage, progress))
        return value / len(batch.images)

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


def _floats(network: torch.nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
