"""A trained shape model: its file, and the path from a page's pixels to its class probabilities."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import NDArray

from dla_cli.augment.separators import View
from dla_cli.errors import DlaError
from dla_cli.files import unreadable
from dla_cli.images import Pixels
from dla_cli.learning.machine import Machine
from dla_cli.page import Page
from dla_cli.shape.network import ShapeNetwork, as_input

_FORMAT = 1


@dataclass
class Classifier:
    """`view` is its preprocessing. `trained_on` and `validated_on` hold the fingerprints of its real pages."""

    network: ShapeNetwork
    backbone: str
    classes: list[str]
    view: View
    machine: Machine
    trained_on: frozenset[str] = frozenset()
    validated_on: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path, device: str | Machine | None = None) -> "Classifier":
        """Open a file from `dla train --task shape`. It holds only numbers and JSON, so no code runs."""
        machine = device if isinstance(device, Machine) else Machine.prepare(device)
        try:
            path.open("rb").close()
            with safetensors.safe_open(path, "pt") as file:
                own = json.loads(file.metadata()["dla"])
            if own["format"] > _FORMAT:
                raise DlaError("the model was made by a newer dla", "Upgrade dla.", path)
            view = View(**own["view"])
            network = ShapeNetwork(own["backbone"], len(own["classes"]), view.side)
            network.load_state_dict(safetensors.torch.load_file(path))
            seen = frozenset(own["trained_on"]), frozenset(own["validated_on"])
        except OSError as error:
            raise unreadable(path, error) from None
        except (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError, RuntimeError):
            remedy = "Give a `.safetensors` file from `dla train --task shape`."
            raise DlaError("the model cannot be loaded: it is damaged, or not a shape model", remedy, path) from None
        return cls(machine.hold(network).eval(), own["backbone"], own["classes"], view, machine, *seen)

    def to_bytes(self) -> bytes:
        """The content of a `.safetensors` file."""
        own = {"format": _FORMAT, "backbone": self.backbone, "classes": self.classes, "view": asdict(self.view)}
        own |= {"trained_on": sorted(self.trained_on), "validated_on": sorted(self.validated_on)}
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        return safetensors.torch.save(weights, {"dla": json.dumps(own)})

    def predict(self, pixels: Pixels, page: Page | None = None) -> dict[str, float]:
        """A raw page's probability for each class, best first. A blank one raises `BlankPage`, which names `page`."""
        chances = self.chances(self.view(pixels, page)[None])[0]
        return {self.classes[index]: round(float(chances[index]), 4) for index in np.argsort(-chances, kind="stable")}

    @torch.inference_mode()
    def chances(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """`[batch, classes]`, for `[batch, side, side]` pictures in its `view`."""
        with self.machine.autocast():
            features = self.network.backbone(as_input(pictures, self.machine.device))
        chances: NDArray[np.float32] = self.network.head(features.float()).softmax(dim=1).cpu().numpy()
        return chances
