"""The allocator's setting for work on one page after another."""

import ctypes
import platform
from functools import cache


@cache
def keep_freed_memory() -> None:
    """glibc hands each large array back to the kernel, and the next page then pays to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
