"""From torch modules to TorchScript and to ONNX.

Torch 2.16 keeps TorchScript in private modules, which only this file imports. It is the one format that mineru 2 can
load with its loops, and the exporter that replaces it needs to know each shape before it sees the data.
"""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.jit import _freeze, _script, _serialization, _trace

OPSET = 17

load_script = _serialization.load


@contextmanager
def tracing() -> Iterator[None]:
    """Torch warns of each constant that it records, and that TorchScript is deprecated."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def traced(module: nn.Module, *example: Tensor) -> nn.Module:
    """What a module does with an example, as TorchScript."""
    with tracing():
        result: nn.Module = _trace.trace(module.eval(), example, check_trace=False)  # type: ignore[no-untyped-call]
    return result


def scripted(module: nn.Module) -> nn.Module:
    """A module compiled from its source, so that its loops keep their free lengths."""
    with tracing():
        result: nn.Module = _script.script(module.eval())
    return result


def to_script(module: nn.Module) -> bytes:
    """The content of a file for `load_script`, with the weights frozen into constants."""
    buffer = io.BytesIO()
    with tracing():
        _serialization.save(_freeze.freeze(scripted(module), optimize_numerics=False), buffer)
    return buffer.getvalue()


def to_onnx(
    module: nn.Module,
    example: Mapping[str, Tensor],
    free_axes: Mapping[str, Sequence[int]],
    outputs: Sequence[str] | None = None,
) -> bytes:
    """The content of an ONNX file. `example` names the inputs; `free_axes` are those of any length."""
    buffer = io.BytesIO()
    with tracing(), _stable_sorting():
        torch.onnx.export(
            traced(module, *example.values()),
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={name: list(axes) for name, axes in free_axes.items()},
            opset_version=OPSET,
            do_constant_folding=False,  # the runtimes do that, and one warns about the copies that torch would leave
            dynamo=False,
        )
    return buffer.getvalue()


@contextmanager
def _stable_sorting() -> Iterator[None]:
    """The exporter refuses `argsort(stable=True)`, though ONNX's `TopK` is stable. This is it for one dimension."""

    def argsort(graph: Any, values: Any, stable: Any, dim: Any, descending: Any) -> Any:
        largest = int(descending.node().t("value"))
        return graph.op("TopK", values, graph.op("Shape", values), largest_i=largest, outputs=2)[1]

    torch.onnx.register_custom_op_symbolic("aten::argsort", argsort, OPSET)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.onnx.unregister_custom_op_symbolic("aten::argsort", OPSET)  # type: ignore[attr-defined]
