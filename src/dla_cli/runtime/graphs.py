"""ONNX graphs as functions of arrays.

A call computes on the caller's thread alone, and several threads may call at once. So work is spread by page, and a
page's result does not depend on the number of workers.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dla_cli.parallel.memory import keep_freed_memory
from dla_cli.runtime.store import cached

Graph = Callable[..., Sequence[NDArray[Any]]]
"""From a graph's inputs to its outputs, each in their order."""

_CONVERTER = "openvino.tools.ovc"
_FIRST_RUN = threading.Lock()  # OpenVINO's bindings set up on first use, and two threads that meet there deadlock
_WITH_AVX2 = "X86_V3"  # as NumPy names it


def compiled(key: Any, build: Callable[[], bytes], *, exact: bool = False) -> Graph:
    """A network or other work on whole images, in OpenVINO: in bf16 where the processor has it, unless `exact`.

    `build` gives the ONNX file's content, and is called only if the cache has nothing for `key`. That is plain data
    which covers all that goes into the graph: see `store.made_with`.
    """
    openvino, core = _openvino()
    # Arm's default is fp16, whose range a network that was trained in bf16 can overflow.
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if _has_bf16() and not exact else "f32",
        "INFERENCE_NUM_THREADS": 1,
        "NUM_STREAMS": 1,
        "ENABLE_CPU_PINNING": False,
    }

    def make() -> bytes:
        return bytes(core.compile_model(core.read_model(build()), "CPU", settings).export_model().getvalue())

    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    content = cached([key, openvino.__version__, processor, settings], make)
    idle: list[Any] = []
    has_run = threading.Event()

    def run(*inputs: NDArray[Any]) -> Sequence[NDArray[Any]]:
        try:
            request = idle.pop()
        except IndexError:  # requests of one compiled model would wait for each other
            request = core.import_model(content, "CPU", settings).create_infer_request()
        with nullcontext() if has_run.is_set() else _FIRST_RUN:
            outputs: Sequence[NDArray[Any]] = request.infer(inputs, share_inputs=True).to_tuple()
            has_run.set()
        idle.append(request)
        return outputs

    keep_freed_memory()
    return run


def prefers_eight_bits() -> bool:
    """Whether the processor is an x86 that lacks bf16 but has AVX2."""
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    return not _has_bf16() and _WITH_AVX2 in [*simd.get("baseline", ()), *simd.get("found", ())]


def interpreted(key: Any, build: Callable[[], bytes]) -> Graph:
    """`compiled` for small steps whose shapes change with each page, in ONNX Runtime and always in 32 bits."""
    return session(cached(key, build))


def session(content: bytes, threads: int = 1) -> Graph:
    """An ONNX file's content, in ONNX Runtime."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    opened = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    names = [value.name for value in opened.get_inputs()]
    return lambda *inputs: opened.run(None, dict(zip(names, inputs, strict=True)))


def _has_bf16() -> bool:
    openvino, core = _openvino()
    return bool(core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16)


@cache
def _openvino() -> tuple[Any, Any]:
    """The module and its core. Its model converter reports each import to Intel, so that is made to look absent."""
    hidden = _CONVERTER not in sys.modules
    if hidden:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules[_CONVERTER]
    return openvino, openvino.Core()
