"""The default order as ONNX nodes, recorded from the same code that `dla order` runs."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper

from dla_cli.order.arrays import Array, indices, own
from dla_cli.order.flow import rank_blocks
from dla_cli.order.tracing import Tape, Traced
from dla_cli.page import Direction

OPSET = 17


def order_nodes(
    boxes: str, kinds: str, valid: str, size: str, rank: str, direction: Direction = "ltr", opset: int = OPSET
) -> list[NodeProto]:
    """Nodes for one page, with no initialisers, that read and write the values of these names.

    `boxes` is float32 `[n, 4]` with n > 0, `kinds` int64 `[n]` from `kind_of`, `valid` bool `[n]`, and `size` float32
    `[2]`, the page's width and height. `rank` is int64 `[n]`: 0 to n - 1, with the rows that are not valid last.
    """
    tape = Tape(f"{rank}/", opset)
    declared = ((boxes, np.float32, 2), (kinds, np.int64, 1), (valid, np.bool_, 1), (size, np.float32, 1))
    inputs: list[Any] = [Traced(tape, name, np.dtype(dtype), ndim) for name, dtype, ndim in declared]
    result: Any = _rank_padded(inputs[0], inputs[1], inputs[2], inputs[3], direction)
    return [*tape.nodes, helper.make_node("Identity", [result.name], [rank])]


def order_model(direction: Direction = "ltr", opset: int = OPSET) -> ModelProto:
    """`order_nodes` as a model of its own, from `boxes`, `kinds`, `valid` and `size` to `rank`."""
    inputs = [
        helper.make_tensor_value_info("boxes", TensorProto.FLOAT, ["n", 4]),
        helper.make_tensor_value_info("kinds", TensorProto.INT64, ["n"]),
        helper.make_tensor_value_info("valid", TensorProto.BOOL, ["n"]),
        helper.make_tensor_value_info("size", TensorProto.FLOAT, [2]),
    ]
    output = helper.make_tensor_value_info("rank", TensorProto.INT64, ["n"])
    nodes = order_nodes("boxes", "kinds", "valid", "size", "rank", direction, opset)
    graph = helper.make_graph(nodes, "reading-order", inputs, [output])
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def _rank_padded(boxes: Array, kinds: Array, valid: Array, size: Array, direction: Direction) -> Array:
    kept = valid | (~valid.any() & (indices(valid) == 0))  # the rules need a block, also on a blank page
    boxes = np.where(own(valid), boxes, 0.0)[kept].astype(np.float64)
    rank, _ = rank_blocks(boxes, kinds[kept], size.astype(np.float64), direction)
    spread: Array = rank[np.maximum(np.cumsum(kept) - 1, 0)]
    padded: Array = np.where(kept, spread, kept.sum() + np.cumsum(~kept) - 1)
    return padded
