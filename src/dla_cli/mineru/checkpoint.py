"""mineru 2 and magic-pdf 1: a `.pt` file that their fork of Ultralytics, `doclayout_yolo`, takes for its own.

It is the fork's `BaseModel` with one layer, a TorchScript module that gives final boxes. Writing it does not need
the fork, and loading it needs neither Ultralytics nor `dla`.
"""

import io
import pickle
import pkgutil
import zipfile
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dla_cli.images import Pixels, to_colour
from dla_cli.mineru.finder import BlockFinder
from dla_cli.runtime.tracing import load_script, to_script, traced, tracing

_BASE_MODEL = "doclayout_yolo.nn.tasks:BaseModel"
_BORDER = 114
_STRIDE = 32


def build(finder: BlockFinder) -> bytes:
    """The file's content."""
    layer = nn.Sequential()
    vars(layer).update(f=-1, i=0, _modules={"0": _Call(load_script, _Call(io.BytesIO, _scripted(finder)))})
    state = vars(nn.Module()) | {
        "_modules": {"model": nn.Sequential(layer)},
        "_parameters": {"marker": nn.Parameter(torch.zeros(1), requires_grad=False)},  # the fork asks it for the device
        "names": dict(enumerate(finder.generation.classes)),
        "stride": torch.tensor([float(_STRIDE)]),
        "save": [],
    }
    model = _Call(_Call(pkgutil.resolve_name, _BASE_MODEL), state=state)
    arguments = {"task": "detect", "imgsz": finder.generation.side}
    buffer = io.BytesIO()
    torch.save({"model": model, "train_args": arguments, "license": "AGPL-3.0"}, buffer, pickle_protocol=4)
    return buffer.getvalue()


class _Call:
    """Unpickles as the result of a call, with `state` set on it."""

    def __init__(self, function: Any, *arguments: Any, state: dict[str, Any] | None = None) -> None:
        self._reduced = (function, arguments, state)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced

    def __call__(self) -> None:
        raise TypeError("pickle only asks that a function be callable")


class _OnePage(nn.Module):
    def __init__(self, finder: BlockFinder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, image: Tensor) -> Tensor:
        """The fork centres the page between grey borders, and does not say how wide they are."""
        levels = (image * 255).round()
        on_page = (levels != _BORDER).any(dim=0)
        (left, right), (top, bottom) = _extent(on_page.any(dim=0)), _extent(on_page.any(dim=1))
        found: Tensor = self.finder(levels[:, top:bottom, left:right])[0]
        return torch.cat([found[:, :4] + torch.stack([left, top, left, top]), found[:, 4:]], dim=1)


def _extent(on_page: Tensor) -> tuple[Tensor, Tensor]:
    marks = on_page.float()
    return marks.argmax(), marks.shape[0] - marks.flip(0).argmax()


class _Batch(nn.Module):
    def __init__(self, page: nn.Module) -> None:
        super().__init__()
        self.page = page

    def forward(self, images: Tensor) -> Tensor:
        found = [self.page(image) for image in images.cpu().float().unbind(0)]
        return pad_sequence(found, batch_first=True)


def _scripted(finder: BlockFinder) -> bytes:
    """A trace fixes the device. Frozen, the weights stay on the CPU too when MinerU moves the model to a GPU."""
    page = traced(_OnePage(finder), torch.ones(3, 320, 256))
    return _without_sources(io.BytesIO(to_script(_Batch(page))))


def _without_sources(archive: io.BytesIO) -> bytes:
    """TorchScript keeps the path and the text of each source file, for its error messages."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                target.writestr(zipfile.ZipInfo(name), source.read(name))
    return buffer.getvalue()


class _WithoutTheFork(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("pkgutil", "resolve_name"):
            return {_BASE_MODEL: nn.Module}.get
        return super().find_class(module, name)


class Runner:
    """Feeds a file from `build` a page as MinerU does."""

    def __init__(self, content: bytes) -> None:
        loader = SimpleNamespace(Unpickler=_WithoutTheFork, __name__="pickle")
        with tracing():
            loaded = torch.load(io.BytesIO(content), pickle_module=loader, weights_only=False)
        self.layers, self.side = loaded["model"].model, loaded["train_args"]["imgsz"]

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        """`[n, 6]` of left, top, right, bottom, score and id."""
        gain = self.side / max(pixels.shape[:2])
        height, width = (max(1, round(side * gain)) for side in pixels.shape[:2])
        page = cv2.resize(to_colour(pixels), (width, height), interpolation=cv2.INTER_LINEAR)
        across, down = -width % _STRIDE, -height % _STRIDE
        borders = ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0))
        image = torch.from_numpy(np.pad(page[..., ::-1], borders, constant_values=_BORDER).transpose(2, 0, 1).copy())
        with torch.inference_mode():
            rows: NDArray[np.float32] = self.layers(image[None] / 255)[0].numpy()
        rows[:, :4] = (rows[:, :4] - [across // 2, down // 2] * 2) / gain
        return rows[rows[:, 4] > 0]
