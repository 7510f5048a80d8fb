"""Records NumPy code as ONNX nodes. It knows just the operations that the ordering rules use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import NodeProto, ValueInfoProto, helper, numpy_helper

from dla_cli.order.arrays import Array, iterate

_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg", "absolute": "Abs",
    "minimum": "Min", "maximum": "Max", "floor": "Floor", "matmul": "MatMul", "less": "Less", "greater": "Greater",
    "less_equal": "LessOrEqual", "greater_equal": "GreaterOrEqual", "equal": "Equal",
    "bitwise_and": "And", "bitwise_or": "Or", "invert": "Not",
}  # fmt: skip
_AXES_BECOME_AN_INPUT = {"ReduceSum": 13, "ReduceMin": 18, "ReduceMax": 18}


@dataclass
class Tape:
    """The nodes so far, for operator set `opset` (13 or later). Their values' names start with `prefix`."""

    prefix: str
    opset: int
    nodes: list[NodeProto] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def new(self, dtype: Any, ndim: int) -> Traced:
        """A value with a fresh name."""
        return Traced(self, f"{self.prefix}{next(self._numbers)}", np.dtype(dtype), ndim)

    def record(self, operator: str, inputs: list[Traced], dtype: Any, ndim: int, **attributes: Any) -> Traced:
        """Add a node with one output."""
        output = self.new(dtype, ndim)
        names = [value.name for value in inputs]
        # Some versions of ONNX Runtime refuse a model in which they fused nodes that have no name.
        self.nodes.append(helper.make_node(operator, names, [output.name], output.name, **attributes))
        return output

    def lift(self, value: Any, dtype: Any) -> Traced:
        """A traced value or a constant, as a traced value of `dtype`."""
        if isinstance(value, Traced):
            return value.astype(dtype)
        array = np.asarray(value, dtype)
        return self.record("Constant", [], dtype, array.ndim, value=numpy_helper.from_array(array))


class Traced(NDArrayOperatorsMixin):
    """A value in the graph that stands in for a NumPy array, and follows NumPy's rules for types."""

    def __init__(self, tape: Tape, name: str, dtype: np.dtype[Any], ndim: int) -> None:
        self.tape, self.name, self.dtype, self.ndim = tape, name, dtype, ndim

    def __bool__(self) -> bool:
        raise TypeError("a graph cannot branch on a value")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        if ufunc is np.not_equal:
            return ~np.equal(*operands)
        dtype = np.result_type(*map(_example, operands), *([1.0] if ufunc is np.divide else []))
        inputs = [self.tape.lift(operand, dtype) for operand in operands]
        result = ufunc(*(np.ones(1, dtype) for _ in operands)).dtype
        return self.tape.record(_OPERATORS[ufunc.__name__], inputs, result, max(value.ndim for value in inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.cumsum:
            return self.tape.record("CumSum", [self.astype(np.int64), self.tape.lift(0, np.int64)], np.int64, 1)
        if function is not np.where:
            return NotImplemented
        dtype = np.result_type(*map(_example, arguments[1:]))
        inputs = [arguments[0], *(self.tape.lift(value, dtype) for value in arguments[1:])]
        return self.tape.record("Where", inputs, dtype, max(value.ndim for value in inputs))

    def __getitem__(self, key: Any) -> Traced:
        """`[:, None]`, or along the first axis an index, indices or a mask."""
        if isinstance(key, tuple):
            assert key == (slice(None), None)
            return self.tape.record("Unsqueeze", [self, self.tape.lift([1], np.int64)], self.dtype, self.ndim + 1)
        if isinstance(key, Traced) and key.dtype == np.bool_:
            return self.tape.record("Compress", [self, key], self.dtype, self.ndim, axis=0)
        index = self.tape.lift(key, np.int64)
        return self.tape.record("Gather", [self, index], self.dtype, self.ndim - 1 + index.ndim, axis=0)

    @property
    def T(self) -> Traced:
        return self.tape.record("Transpose", [self], self.dtype, 2, perm=[1, 0])

    def astype(self, dtype: Any) -> Traced:
        if self.dtype == dtype:
            return self
        return self.tape.record("Cast", [self], dtype, self.ndim, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def min(self, axis: int = 0) -> Traced:
        return self._reduce("ReduceMin", axis)

    def max(self, axis: int = 0) -> Traced:
        return self._reduce("ReduceMax", axis)

    def sum(self, axis: int = 0) -> Traced:
        return self.astype(np.result_type(self.dtype, np.int64))._reduce("ReduceSum", axis)

    def any(self, axis: int = 0) -> Any:
        return self.astype(np.float32).max(axis) > 0

    def argmin(self, axis: int = 0) -> Traced:
        return self.tape.record("ArgMin", [self], np.int64, self.ndim - 1, axis=axis, keepdims=0)

    def argmax(self, axis: int = 0) -> Traced:
        return self.tape.record("ArgMax", [self.astype(np.float64)], np.int64, self.ndim - 1, axis=axis, keepdims=0)

    def _reduce(self, operator: str, axis: int) -> Traced:
        if self.tape.opset < _AXES_BECOME_AN_INPUT[operator]:
            return self.tape.record(operator, [self], self.dtype, self.ndim - 1, axes=[axis], keepdims=0)
        return self.tape.record(
            operator, [self, self.tape.lift([axis], np.int64)], self.dtype, self.ndim - 1, keepdims=0
        )

    def describe(self) -> ValueInfoProto:
        """Its name, type and rank, as a graph declares an input or output."""
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), [None] * self.ndim)


def _example(value: Any) -> Array:
    return np.ones(1, value.dtype) if isinstance(value, Traced) else value


@iterate.register(Traced)
def _loop(like: Traced, step: Callable[..., tuple[Traced, ...]], state: tuple[Traced, ...]) -> tuple[Traced, ...]:
    tape = like.tape
    times = tape.record("Size", [like], np.int64, 0)
    outer, tape.nodes = tape.nodes, []
    counter, go_on = tape.new(np.int64, 0), tape.new(np.bool_, 0)
    before = [tape.new(value.dtype, value.ndim) for value in state]
    after = [tape.record("Identity", [go_on], np.bool_, 0), *step(*before)]
    inputs, outputs = [value.describe() for value in (counter, go_on, *before)], [value.describe() for value in after]
    body, tape.nodes = helper.make_graph(tape.nodes, f"{counter.name}-loop", inputs, outputs), outer
    results = tuple(tape.new(value.dtype, value.ndim) for value in state)
    names = [value.name for value in (times, tape.lift(True, np.bool_), *state)]
    tape.nodes.append(helper.make_node("Loop", names, [value.name for value in results], body=body))
    return results
