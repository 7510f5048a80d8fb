"""The versions of this install, for work that is shared between machines or between runs."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from dla_cli.files import digest

_LIBRARIES = (
    "distributed", "isal", "numba", "numpy", "onnxruntime", "opencv-python", "opencv-python-headless", "openvino",
    "pillow", "pydantic", "pymupdf", "shapely", "timm", "torch", "ultralytics", "ultralytics-opencv-headless",
)  # fmt: skip


@cache
def versions() -> dict[str, str]:
    """Of all that can change a result. That of `dla` has a hash of its files: two commits can share a number."""
    package = Path(__file__).parent
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".toml"))
    code = digest(b"".join(file.read_bytes() for file in files))[:8]
    found = {"Python": ".".join(platform.python_version_tuple()[:2]), "dla": f"{metadata.version('dla-cli')}+{code}"}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            # A headless twin, or a build for another device, counts as the same library.
            found[name.removesuffix("-headless").removesuffix("-opencv")] = metadata.version(name).partition("+")[0]
    return found
