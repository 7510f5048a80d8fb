"""The first stage: a linear head, fitted to the frozen backbone's features."""

import torch
from torch import Tensor, nn

from dla_cli.shape.options import HEAD_RATE

STEPS = 100
_PENALTY = 1.0  # a head that fits its few pages closely has large weights, whose gradients then wreck the backbone


def fit_head(features: Tensor, labels: Tensor, classes: int) -> tuple[nn.Linear, float]:
    """Logistic regression in which every class that has pages counts the same. Returns the head and its loss."""
    # Pages differ little beside ImageNet's pictures, so the fit is on centred features of unit spread.
    centre = features.mean(dim=0)
    spread = (features - centre).square().mean().sqrt().clamp(min=1e-6)
    scaled, weights = (features - centre) / spread, 1 / labels.bincount(minlength=classes).clamp(min=1)
    head = nn.Linear(features.shape[1], classes)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.Adam(head.parameters(), weight_decay=_PENALTY)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = HEAD_RATE * (1 - step / STEPS)
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(head(scaled), labels, weights)
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    with torch.no_grad():
        head.weight.div_(spread)
        head.bias.sub_(head.weight @ centre)
    return head.requires_grad_(False), loss.item()
