"""Choosing between the CPU and a GPU, without the seconds that it takes to load torch where there is no GPU."""

import ctypes
import platform
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from dla_cli.errors import UsageError

if TYPE_CHECKING:
    import torch


def choose_device(device: str | None) -> str:
    """`cpu`, or torch's name of a GPU: the one named, or by default the best there is."""
    if device == "cpu" or (device is None and not _may_have_gpu()):
        return "cpu"
    chosen = torch_device(device)
    return "cpu" if chosen.type == "cpu" else str(chosen)


def torch_device(device: str | None) -> torch.device:
    """The named or numbered device, or else a CUDA GPU, an Apple GPU or the CPU. This loads torch."""
    import torch

    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(1, device=f"cuda:{device}" if device and device.isdecimal() else device or best).device
    except RuntimeError, AssertionError, ImportError:
        raise UsageError(f"there is no device {device!r} here", f"Leave --device out to use {best}.") from None


def _may_have_gpu() -> bool:
    """Whether a driver has a device of a kind that the installed torch was built for."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    return (_torch_has("cuda") and _cuda_devices() > 0) or (_torch_has("hip") and Path("/dev/kfd").exists())


def _torch_has(backend: str) -> bool:
    spec = find_spec("torch")
    return spec is not None and any(Path(str(spec.origin)).parent.glob(f"lib/*torch_{backend}.*"))


def _cuda_devices() -> int:
    """As the driver counts them, so `CUDA_VISIBLE_DEVICES` applies."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value
