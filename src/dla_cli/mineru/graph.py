"""MinerU 4: an ONNX graph, and the YAML that says how to feed it."""

from collections.abc import Sequence

import cv2
import numpy as np
import onnx
import torch
import yaml
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from dla_cli.images import Pixels, to_colour
from dla_cli.mineru.finder import BlockFinder
from dla_cli.order.graph import order_nodes
from dla_cli.order.kinds import kind_of
from dla_cli.page import Direction
from dla_cli.runtime.graphs import session
from dla_cli.runtime.tracing import OPSET, to_onnx

_NEAREST = 0
_IR_VERSION = 8  # the oldest that has the operator set, so that old runtimes load the graph
_FLOAT, _INT64, _BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def build(finder: BlockFinder, classes: Sequence[str], direction: Direction) -> tuple[bytes, bytes]:
    """The content of `inference.onnx` and `inference.yml`.

    MinerU stretches each page to the square that the YAML names. This one is as large as its largest page, and
    repeats pixels, so the graph gets every pixel back.
    """
    side = finder.generation.side
    resize = {"type": "Resize", "target_size": [side, side], "interp": _NEAREST, "keep_ratio": False}
    settings = {"Preprocess": [resize], "label_list": list(finder.generation.classes)}
    model = _for_each_page(_ordered(_traced(_OnePage(finder, classes)), direction))
    return model.SerializeToString(), yaml.safe_dump(settings, sort_keys=False, default_flow_style=None).encode()


class _OnePage(nn.Module):
    def __init__(self, finder: BlockFinder, classes: Sequence[str]) -> None:
        super().__init__()
        self.finder, self.kinds = finder, torch.tensor([kind_of(name) for name in classes])

    def forward(self, image: Tensor, scale_factor: Tensor, index: Tensor) -> tuple[Tensor, ...]:
        stretched = torch._shape_as_tensor(image)[2:]
        size = (stretched.float() / scale_factor[index]).round().long()
        rows, columns = (((torch.arange(size[axis]) + 1) * stretched[axis] - 1) // size[axis] for axis in (0, 1))  # type: ignore[call-overload]
        planes = (3 * index + torch.arange(3))[:, None] * stretched[0]
        page = (image.flatten(0, 2)[planes + rows].index_select(2, columns) * 255).round()
        found, labels, real = self.finder(page)
        return (
            found[:, [5, 4, 0, 1, 2, 3]],
            found[:, 4] > 0,
            found[:, :4],
            self.kinds[labels],
            real,
            size[[1, 0]].float(),
        )


def _traced(page: _OnePage) -> onnx.GraphProto:
    example = {
        "image": torch.ones(2, 3, 300, 300),
        "scale_factor": torch.tensor([[1.1, 1.5], [1.2, 1.3]]),
        "index": torch.tensor(1),
    }
    outputs = ["found", "kept", "boxes", "kinds", "real", "size"]
    return onnx.load_from_string(to_onnx(page, example, {"image": (0, 2, 3), "scale_factor": (0,)}, outputs)).graph


def _ordered(page: onnx.GraphProto, direction: Direction) -> onnx.GraphProto:
    """The body of a loop over pages: it appends a page's rows to those before, and gives their count."""
    node = helper.make_node
    nodes = [
        *page.node,
        *order_nodes("boxes", "kinds", "real", "size", "rank", direction, OPSET),
        node("Cast", ["rank"], ["place"], to=_FLOAT),
        node("Unsqueeze", ["place", "second_axis"], ["key"]),
        node("Concat", ["found", "key", "key"], ["keyed"], axis=1),
        node("Compress", ["keyed", "kept"], ["page_rows"], axis=0),
        node("Concat", ["rows_before", "page_rows"], ["rows_after"], axis=0),
        node("Cast", ["kept"], ["ones"], to=TensorProto.INT32),
        node("ReduceSum", ["ones"], ["count"], keepdims=0),
        node("Identity", ["go_on"], ["went_on"]),
    ]
    value = helper.make_tensor_value_info
    inputs = [value("index", _INT64, []), value("go_on", _BOOL, []), value("rows_before", _FLOAT, [None, 8])]
    outputs = [
        value("went_on", _BOOL, []),
        value("rows_after", _FLOAT, [None, 8]),
        value("count", TensorProto.INT32, []),
    ]
    constants = [*page.initializer, numpy_helper.from_array(np.array([1]), "second_axis")]
    return helper.make_graph(nodes, "page", inputs, outputs, constants)


def _for_each_page(body: onnx.GraphProto) -> onnx.ModelProto:
    node, value = helper.make_node, helper.make_tensor_value_info
    nodes = [
        node("Shape", ["image"], ["batch"], end=1),
        node("Squeeze", ["batch"], ["pages"]),
        node("Loop", ["pages", "", "no_rows"], ["rows", "counts"], body=body),
    ]
    inputs = [value("image", _FLOAT, ["pages", 3, "height", "width"]), value("scale_factor", _FLOAT, ["pages", 2])]
    outputs = [value("rows", _FLOAT, ["blocks", 8]), value("counts", TensorProto.INT32, ["pages"])]
    no_rows = numpy_helper.from_array(np.zeros((0, 8), np.float32), "no_rows")
    graph = helper.make_graph(nodes, "layout", inputs, outputs, [no_rows])
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="dla")


class Runner:
    """Feeds the two files a page as MinerU does."""

    def __init__(self, graph: bytes, settings: bytes) -> None:
        self.run = session(graph, torch.get_num_threads())
        self.resize = next(step for step in yaml.safe_load(settings)["Preprocess"] if step["type"] == "Resize")

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        """`[n, 6]` of left, top, right, bottom, score and id, in reading order."""
        height, width = self.resize["target_size"]
        planes = cv2.split(to_colour(pixels))[::-1]
        stretched = np.stack([cv2.resize(p, (width, height), interpolation=self.resize["interp"]) for p in planes])
        scale = np.array([[height / pixels.shape[0], width / pixels.shape[1]]], np.float32)
        rows, _ = self.run(stretched[None] * np.float32(1 / 255), scale)
        ordered: NDArray[np.float32] = rows[np.lexsort((-rows[:, 7], rows[:, 6]))]
        return ordered[:, [2, 3, 4, 5, 1, 0]]
