"""Ultralytics' networks, losses and checkpoint format.

Its trainer, data loader and predictor are never run, and with them go its telemetry, its font and self-test
downloads, its label caches and its rewriting of images. What its import alone does is undone here.
"""

import copy
import io
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import torch
from PIL import Image
from torch import Tensor, nn

from dla_cli.cache import cache_folder, keep_compiled_code
from dla_cli.classes import normal
from dla_cli.detect.boxes import turned
from dla_cli.detect.presets import Task
from dla_cli.errors import DlaError, UsageError
from dla_cli.files import unreadable

Network = Any
"""Ultralytics' `DetectionModel` or `OBBModel`, a `torch.nn.Module` without types."""


@contextmanager
def _contained() -> Iterator[None]:
    settings = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(cache_folder("ultralytics")),
        "ULTRALYTICS_SAFE_LOAD": "true",
        "ULTRALYTICS_API_KEY": "",
    }
    environment, opener, save, threads = dict(os.environ), Image.open, torch.save, cv2.getNumThreads()
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        Image.open, torch.save = opener, save  # its opener runs pip when an image will not open
        cv2.setNumThreads(threads)


keep_compiled_code()
with _contained():
    import ultralytics.models.yolo  # loading a checkpoint imports it
    from ultralytics.nn import tasks
    from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES

# `dla` suppresses duplicates itself, so it reads the one-to-many head and has no use for these.
_NMS_FREE_HEADS = ("one2one_cv2", "one2one_cv3", "one2one_cv4")
_RAW = ("boxes", "scores", "angle")
_LOSS_GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5, angle=1.0)


def layout_of(architecture: str, task: Task) -> dict[str, Any]:
    """The layers of a YOLO detector such as `yolo11n` or `yolo26s-p2`, from the files that Ultralytics ships."""
    name = re.fullmatch(r"(yolov?\d+)([a-z]?)((?:-[a-z0-9]+)*)", architecture)
    shipped = {path.stem: path for path in Path(ultralytics.__file__).parent.glob("cfg/models/*/*.yaml")}
    if name:
        family, size, variant = name.groups()
        variant += "-obb" if task == "obb" else ""
        if file := shipped.get(family + size + variant) or shipped.get(family + variant):
            layout: dict[str, Any] = ultralytics.utils.YAML.load(file) | {"scale": size}
            heads = ("OBB", "OBB26") if task == "obb" else ("Detect", "v10Detect")
            if layout["head"][-1][2] in heads and size in layout.get("scales", [size]):
                return layout | {"yaml_file": f"{family}{size}{variant}.yaml", "end2end": False}
    families = "yolov8, yolo11, yolo12 or yolo26"
    kind = "an oriented" if task == "obb" else "a"
    remedy = f"Name a family ({families}) and a size (n, s, m, l or x), such as yolo11n; --task obb makes it oriented."
    raise UsageError(f"{architecture!r} is not {kind} YOLO detector", remedy)


def architecture_of(network: Network) -> str:
    """The name that `layout_of` takes, as far as the network records it."""
    return Path(str(network.yaml.get("yaml_file", "custom"))).stem.removesuffix("-obb")


def task_of(network: Network) -> Task:
    """Whether the head gives upright or oriented boxes."""
    return "obb" if hasattr(network.model[-1], "cv4") else "aabb"


def build_network(layout: dict[str, Any], classes: Sequence[str], start: Network | None = None) -> Network:
    """A network with random weights, or those of `start` wherever they fit. Classes carry over by name."""
    oriented = layout["head"][-1][2].startswith("OBB")
    network = (tasks.OBBModel if oriented else tasks.DetectionModel)(layout, nc=len(classes), verbose=False)
    head = network.model[-1]
    _drop_nms_free_heads(head)
    if head.reg_max > 1:  # start small: the stock boxes are 15 cells wide, and so too poor a match for a page number
        for branch in head.cv2:
            branch[-1].bias.data = -0.5 * torch.arange(head.reg_max).repeat(4).float()
    if oriented:  # start upright, where the stock start is 45 degrees for the heads that bound their angle
        for branch in head.cv4:
            torch.nn.init.zeros_(branch[-1].weight)
            torch.nn.init.constant_(branch[-1].bias, 0.0 if type(head).__name__ == "OBB26" else -1.0986)
    if start is not None:
        known = {normal(str(name)): name for name in start.names.values()}
        network.names = {index: known.get(normal(name), name) for index, name in enumerate(classes)}
        network.load(start, verbose=False)
        # With equally many classes, Ultralytics keeps the rows of unknown classes by position.
        new = [index for index, name in enumerate(classes) if normal(name) not in known]
        with torch.no_grad():
            for branch, stride in zip(head.cv3, head.stride, strict=True):
                branch[-1].weight[new] = 0.01 * torch.randn_like(branch[-1].weight[new])
                branch[-1].bias[new] = torch.log(5 / len(classes) / (640 / stride) ** 2)
    network.names = dict(enumerate(classes))  # last: `load` takes 0, 1, 2 for placeholders, and replaces them
    return network.requires_grad_(False)


def _drop_nms_free_heads(head: Any) -> None:
    if head.cv2 is None:
        raise ValueError("it was fused for inference")
    for name in _NMS_FREE_HEADS:
        if hasattr(head, name):
            delattr(head, name)
    head.end2end = False


def frozen_copy(network: Network) -> Network:
    """A copy for `raw_output`, with batch norms folded into the convolutions."""
    frozen = copy.deepcopy(network).eval().requires_grad_(False).fuse(verbose=False)
    frozen.model[-1].training = True  # raw output: its own decoding keeps anchors in the head, which threads would mix
    return frozen


def raw_output(network: Network, images: Tensor) -> tuple[Tensor, ...]:
    """Box bins, class logits and, if oriented, angles, each `[batch, n, anchors]`. It is frozen or in training."""
    output = network(images)
    return tuple(output[key] for key in _RAW if key in output)


class Decoder(nn.Module):
    """Reads `raw_output` on the CPU. It is apart from the network so that it stays in 32 bits."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        head = network.model[-1]
        self.dfl, self.strides = copy.deepcopy(head.dfl).cpu(), [int(stride) for stride in head.stride]

    def forward(self, raw: Sequence[Tensor], size: Tensor, min_score: Tensor) -> Tensor:
        """The anchors that are `at_least` a score, as `detect.boxes` on an image of this width and height."""
        logit, label = raw[1][0].max(dim=0)
        score = logit.sigmoid().clamp(min=1e-6)  # suppression takes a score of 0 for a duplicate
        chosen = at_least(score, min_score).nonzero()[:, 0]
        anchors = torch.cat([_anchors(size, stride) for stride in self.strides])[chosen]
        reach = self.dfl(raw[0].index_select(2, chosen))[0].T
        angle = raw[2][0, 0][chosen] if len(raw) > 2 else torch.zeros_like(reach[:, 0])
        centre = anchors[:, :2] + turned((reach[:, 2:] - reach[:, :2]) / 2, angle)
        box = torch.cat([centre, reach[:, :2] + reach[:, 2:]], dim=1) * anchors[:, 2:]
        return torch.cat([box, torch.stack([angle, score[chosen], label[chosen].float()], dim=1)], dim=1)


def at_least(score: Tensor, min_score: Tensor) -> Tensor:
    """Which reach a score, or else the best alone: runtimes fail on some empty tensors."""
    return (score >= min_score) | (torch.arange(score.shape[0]) == score.argmax())


def _anchors(size: Tensor, stride: int) -> Tensor:
    """`[n, 3]`: the centres of one level's cells, row by row and counted in cells, and the stride."""
    columns = size[0] // stride
    cell = torch.arange(columns * (size[1] // stride))  # type: ignore[call-overload]
    row = cell // columns
    return torch.stack([cell - row * columns + 0.5, row + 0.5, torch.full_like(cell, stride).float()], dim=1)


class Loss:
    """Ultralytics' loss, always in 32 bits: at 16, coordinates are only good to two pixels."""

    def __init__(self, network: Network) -> None:
        network.args = _LOSS_GAINS
        self._criterion, self._columns = network.init_criterion(), 5 if task_of(network) == "obb" else 4
        self._strides = [int(stride) for stride in network.model[-1].stride]
        del network.args

    def __call__(self, raw: Sequence[Tensor], images: Tensor, targets: Tensor) -> Tensor:
        """Summed over the batch. A target is image, class, centre and size as shares of the image, and angle."""
        output: dict[str, Any] = {key: value.float() for key, value in zip(_RAW, raw, strict=False)}
        # It lays out its anchors by the sizes and type of these. In bf16 they would be off past 1024 px.
        output["feats"] = [images[:, :, ::stride, ::stride] for stride in self._strides]
        batch = {"batch_idx": targets[:, 0], "cls": targets[:, 1], "bboxes": targets[:, 2 : 2 + self._columns]}
        total: Tensor = self._criterion(output, batch)[0].sum()
        return total


def read_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """A `.pt` file's network and its other entries. Only Ultralytics' own classes load, so no code runs."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise unreadable(path, error) from None
    with tempfile.TemporaryDirectory() as folder:
        # Ultralytics rewrites some names, and then asks GitHub for the "missing" file.
        return _load(shutil.copyfile(path, Path(folder, "model.pt")), path)


def _load(file: Path, path: Path) -> tuple[Network, dict[str, Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            content = tasks.torch_safe_load(file, safe_only=True)[0]
        network = (content.get("ema") or content["model"]).float()
        if type(network.model[-1]).__name__ not in ("Detect", "v10Detect", "OBB", "OBB26"):
            raise ValueError("it is not a box detector")
        _drop_nms_free_heads(network.model[-1])
    except Exception as error:  # a damaged pickle fails in any way at all
        cause = str(error) if type(error) is ValueError else "it is damaged, or holds code from outside Ultralytics"
        remedy = "Give a `.pt` file from `dla train` or from Ultralytics' own training."
        raise DlaError(f"the model cannot be loaded: {cause}", remedy, path) from None
    return network.eval().requires_grad_(False), content


def checkpoint_bytes(network: Network, imgsz: int, extra: dict[str, Any]) -> bytes:
    """A file that Ultralytics opens too. It holds no paths, dates or git details."""
    stored = copy.deepcopy(network).cpu().to(memory_format=torch.contiguous_format).half()
    stored.pt_path, stored.model[-1].shape = None, None
    arguments = {"task": "obb" if task_of(network) == "obb" else "detect", "imgsz": imgsz}
    buffer = io.BytesIO()
    torch.save({"model": stored, "train_args": arguments, "license": "AGPL-3.0", **extra}, buffer)
    return buffer.getvalue()


def published_name(architecture: str, task: Task) -> str | None:
    """The file name of Ultralytics' own weights: the oriented ones where there are some, else the upright ones."""
    names = [f"{architecture}-obb.pt"] * (task == "obb") + [f"{architecture}.pt", f"{architecture}u.pt"]
    return next((name for name in names if name in GITHUB_ASSETS_NAMES), None)
