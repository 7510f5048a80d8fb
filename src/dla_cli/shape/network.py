"""A backbone from timm with a linear head, and its published weights. The only user of timm and Hugging Face."""

import logging
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dla_cli.cache import cache_folder
from dla_cli.errors import DlaError, UsageError
from dla_cli.reporter import Reporter
from dla_cli.runtime.tracing import to_onnx
from dla_cli.shape.options import BACKBONE

# Read as the hub's client is imported. Xet would keep a cache and logs of its own in the user's home.
for _variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_PROGRESS_BARS"):
    os.environ.setdefault(_variable, "1")

import huggingface_hub  # noqa: E402
import timm  # noqa: E402

_WEIGHTS = "model.safetensors"
_MEAN, _DEVIATION = 114.0, 58.0  # ImageNet's, in grey


class ShapeNetwork(nn.Module):
    """Takes `[batch, side, side]` bytes. Without a file of timm's `weights` it starts at random."""

    def __init__(self, backbone: str, classes: int, side: int, weights: Path | None = None) -> None:
        super().__init__()
        overlay = {"file": str(weights), "custom_load": False} if weights else None
        try:
            body: Any = timm.create_model(
                full_name(backbone), pretrained=bool(weights), pretrained_cfg_overlay=overlay, num_classes=0, in_chans=1
            )
        except DlaError:
            raise
        except Exception:  # a damaged file fails in many ways
            if weights is None:
                raise
            raise DlaError(
                f"these are not weights of {backbone}", "Delete the file to fetch it again.", weights
            ) from None
        if body.pretrained_cfg.get("fixed_input_size") and (fixed := body.pretrained_cfg["input_size"][-1]) != side:
            raise UsageError(f"{backbone} only takes pictures of {fixed} px", f"Mask with --size {fixed}.")
        self.backbone, self.head = body, nn.Linear(getattr(body, "head_hidden_size", body.num_features), classes)

    def features(self, pictures: Tensor) -> Tensor:
        """What the head reads."""
        images = (pictures[:, None].float() - _MEAN) / _DEVIATION
        features: Tensor = self.backbone(images.to(memory_format=torch.channels_last))
        return features

    def forward(self, pictures: Tensor) -> Tensor:
        """Each picture's logits."""
        logits: Tensor = self.head(self.features(pictures))
        return logits

    def to_onnx(self, side: int) -> bytes:
        """The graph for one picture."""
        return to_onnx(self, {"pictures": torch.zeros(1, side, side, dtype=torch.uint8)}, {})


def full_name(backbone: str) -> str:
    """With the tag of its weights, if it has any. Only timm's own list counts: other forms of name fetch code."""
    if backbone == BACKBONE.partition(".")[0]:
        return BACKBONE
    try:
        known = timm.is_model(backbone) and timm.get_pretrained_cfg(backbone, allow_unregistered=True)
    except RuntimeError:  # an unknown tag
        known = False
    if known is False:
        remedy = "Name one such as convnext_tiny, resnet18 or efficientnet_b0; `timm.list_models()` has them all."
        raise UsageError(f"{backbone!r} is not a backbone of timm", remedy)
    return f"{backbone.partition('.')[0]}.{known.tag}" if known and known.tag else backbone


def published_weights(backbone: str, reporter: Reporter) -> Path:
    """The cached file, fetched first if need be."""
    name = full_name(backbone)
    repository = getattr(timm.get_pretrained_cfg(name, allow_unregistered=True), "hf_hub_id", None)
    if not repository:
        raise DlaError(f"timm publishes no weights for {backbone}", "Add `--init random`, or choose another --model.")
    path = cache_folder("weights") / name / _WEIGHTS
    if path.is_file():
        return path
    url = huggingface_hub.hf_hub_url(repository, _WEIGHTS)
    reporter.announce(f"Downloading the published weights from {url} to {path}")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        huggingface_hub.hf_hub_download(repository, _WEIGHTS, local_dir=path.parent, token=False)
    except Exception as error:  # from any of three HTTP libraries, by the client's version
        remedy = f"Copy the file to {path}, or add `--init random`, which needs far more pages."
        raise DlaError(f"the published weights cannot be fetched ({type(error).__name__})", remedy, url) from None
    return path
