"""A network whose convolutions work on 8-bit integers, for processors that are fast at those but lack bf16."""

import copy
import re
from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from dla_cli.detect import yolo
from dla_cli.detect.detector import Detector
from dla_cli.detect.pipeline import canvas_of
from dla_cli.detect.resampling import resampled
from dla_cli.detect.stages import NetworkStage
from dla_cli.parallel import PDF_LOCK
from dla_cli.typeset import varied_page

_MEASURED = ("yolo11n",)
_KEPT = 3  # the first convolutions: rounding faint print costs more accuracy than all later layers together
_MOST_WEIGHT = 63  # without VNNI, products are added in pairs at 16 bits, which larger weights can overflow
_OUTPUT = re.compile(r"\.cv\d\.\d\.2$")  # the last convolution of each branch of the head
_PAGES, _SEED = 8, 7
_TINY = 1e-8
_CANDIDATE, _MOST_DRIFT = 0.1, 0.04  # a score that matters, and how far such scores may move on average


class _Rounded(nn.Module):
    """A convolution whose input, from `low` to `high`, and weights are rounded. ONNX has operators for just that."""

    def __init__(self, convolution: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        self.convolution, self.step = convolution, max(high - low, _TINY) / 255
        self.zero = round(-low / self.step)
        self.steps = convolution.weight.abs().amax(dim=(1, 2, 3)).clamp(min=_TINY) / _MOST_WEIGHT
        self.zeros = torch.zeros(len(self.steps), dtype=torch.int32)

    def forward(self, features: Tensor) -> Tensor:
        layer = self.convolution
        features = torch.fake_quantize_per_tensor_affine(features, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(layer.weight, self.steps, self.zeros, 0, -128, 127)
        return torch.conv2d(features, weight, layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups)


@torch.no_grad()
def in_eight_bits(detector: Detector) -> NetworkStage | None:
    """None if the loss of accuracy is not known for its architecture, or if its scores on built-in pages drift."""
    if yolo.architecture_of(detector.network) not in _MEASURED:
        return None
    stage, canvases = NetworkStage(detector.network), list(_canvases(detector))
    rounded = copy.deepcopy(stage)
    ranges, expected = _ranges(stage, canvases)
    for name, (low, high) in list(ranges.items())[_KEPT:]:
        layer = cast(nn.Conv2d, rounded.get_submodule(name))
        if layer.groups == 1 and not _OUTPUT.search(name):  # the others are cheap, and lose the most
            rounded.set_submodule(name, _Rounded(layer, low, high))
    found = torch.cat([_scores(rounded, canvas) for canvas in canvases])
    drift = (found - expected).abs()[torch.maximum(found, expected) >= _CANDIDATE].mean()
    return rounded if drift <= _MOST_DRIFT else None  # without any candidate it is NaN, and nothing is known


def _canvases(detector: Detector) -> Iterator[Tensor]:
    """Built-in pages of many kinds. The last is inverted, for dark pages and for the desk round a photo."""
    for index in range(_PAGES):
        with PDF_LOCK:
            small = resampled(varied_page(index, _SEED)[1], detector.imgsz)
        yield torch.from_numpy(canvas_of(~small if index == _PAGES - 1 else small, detector.stride))


def _scores(stage: NetworkStage, canvas: Tensor) -> Tensor:
    scores: Tensor = stage(canvas)[1].sigmoid().flatten()
    return scores


def _ranges(stage: NetworkStage, canvases: Sequence[Tensor]) -> tuple[dict[str, tuple[float, float]], Tensor]:
    """The least and greatest input of each convolution, in the order in which they run, and the stage's scores."""
    names = {layer: name for name, layer in stage.named_modules() if isinstance(layer, nn.Conv2d)}
    ranges: dict[str, tuple[float, float]] = {}

    def widen(layer: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
        low, high = ranges.get(names[layer], (0.0, 0.0))
        ranges[names[layer]] = min(low, float(inputs[0].min())), max(high, float(inputs[0].max()))

    for layer in names:
        layer.register_forward_pre_hook(widen)
    return ranges, torch.cat([_scores(stage, canvas) for canvas in canvases])
