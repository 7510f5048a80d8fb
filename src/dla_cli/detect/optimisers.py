"""The optimisers that a stage can name. Each takes the rate it is given: none chooses its own."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from dla_cli.detect.presets import Stage
from dla_cli.learning.learner import decay_groups
from dla_cli.learning.machine import Machine


class Muon(torch.optim.Optimizer):
    """Momentum whose update to each weight matrix is made orthogonal (Jordan and others, 2024).

    Every direction of a layer then learns at one pace, which counts most in short runs. Updates are scaled to the
    size of AdamW's, so the two share a learning rate. Matrices of one shape are processed together.
    """

    def __init__(self, weights: Iterable[nn.Parameter], stage: Stage, dtype: torch.dtype) -> None:
        shapes = defaultdict(list)
        for weight in weights:
            shapes[weight.shape].append(weight)
        settings = {"lr": stage.lr, "momentum": stage.momentum, "weight_decay": stage.weight_decay}
        super().__init__([{"params": group} for group in shapes.values()], settings)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update the weights, which must be convolutions' in channels-last order."""
        for group in self.param_groups:
            weights = [weight.permute(0, 2, 3, 1).view(len(weight), -1) for weight in group["params"]]
            slopes = torch.stack([weight.grad.permute(0, 2, 3, 1).flatten(1) for weight in group["params"]])
            state = self.state[group["params"][0]]
            if not state:
                state["momentum"] = torch.zeros_like(slopes)
            state["momentum"].lerp_(slopes, 1 - group["momentum"])
            update = _orthogonal(slopes.lerp_(state["momentum"], group["momentum"]).to(self._dtype)).float()
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, update.unbind(), alpha=-0.2 * group["lr"] * max(update.shape[1:]) ** 0.5)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring all singular values near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    wide = wide / torch.linalg.vector_norm(wide, dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.mT if tall else wide


def build_optimisers(network: nn.Module, stage: Stage, machine: Machine) -> list[torch.optim.Optimizer]:
    """Optimisers that cover the trainable weights between them. Biases and norms are not decayed."""
    hidden = [
        layer.weight
        for layer in network.modules()
        # Depthwise layers are no matrices, and the layers with a bias are the outputs.
        if stage.optimiser == "muon" and isinstance(layer, nn.Conv2d) and layer.groups == 1 and layer.bias is None
        if layer.weight.requires_grad
    ]
    taken = set(hidden)
    rest = [weight for weight in network.parameters() if weight.requires_grad and weight not in taken]
    groups = decay_groups(rest, stage.weight_decay)
    if stage.optimiser == "sgd":
        return [torch.optim.SGD(groups, stage.lr, stage.momentum, nesterov=True, foreach=True)]
    adamw = torch.optim.AdamW(groups, stage.lr, (stage.momentum, 0.99), fused=True)
    dtype = torch.bfloat16 if machine.bf16 else torch.float32
    return [adamw, Muon(hidden, stage, dtype)] if hidden else [adamw]  # type: ignore[arg-type]
