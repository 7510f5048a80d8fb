"""A shape model in torch, as training holds it, and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from dla_cli.learning.machine import Machine
from dla_cli.shape.facts import Facts, damaged
from dla_cli.shape.network import ShapeNetwork


@dataclass(frozen=True)
class Classifier:
    """The network is on the machine's device."""

    network: ShapeNetwork
    facts: Facts
    machine: Machine

    @classmethod
    def load(cls, path: Path, machine: Machine) -> Classifier:
        """Open a file from `dla train --task shape`. It holds only numbers and JSON, so no code runs."""
        facts = Facts.read(path)
        network = ShapeNetwork(facts.backbone, len(facts.classes), facts.view.side)
        try:
            network.load_state_dict(safetensors.torch.load_file(path))
        except RuntimeError:
            raise damaged(path) from None
        return cls(machine.hold(network).eval().requires_grad_(False), facts, machine)

    def to_bytes(self) -> bytes:
        """The content of a `.safetensors` file."""
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        return safetensors.torch.save(weights, self.facts.to_header())

    def features(self, pictures: NDArray[np.uint8]) -> torch.Tensor:
        """What the head reads, in 32 bits, for `[batch, side, side]` pictures in the model's view."""
        with self.machine.autocast():
            return self.network.features(torch.from_numpy(pictures).to(self.machine.device)).float()

    @torch.inference_mode()
    def logits(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """`[batch, classes]`."""
        logits: NDArray[np.float32] = self.network.head(self.features(pictures)).cpu().numpy()
        return logits
