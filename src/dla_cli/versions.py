"""The versions of this install, for work that is shared between machines or between runs."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from dla_cli.files import digest

_LIBRARIES = (
    "distributed", "isal", "numba", "numpy", "onnxruntime", "opencv-python", "openvino", "pillow", "pydantic",
    "pymupdf", "shapely", "timm", "torch", "ultralytics",
)  # fmt: skip
_HEADLESS_TWINS = {"opencv-python": "opencv-python-headless", "ultralytics": "ultralytics-opencv-headless"}


def version(library: str) -> str:
    """Of an installed library, or of the headless twin that takes its place on a server."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(_HEADLESS_TWINS.get(library, library))
    return metadata.version(library)


@cache
def versions() -> dict[str, str]:
    """Of all that can change a result. That of `dla` has a hash of its files: two commits can share a number."""
    package = Path(__file__).parent
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".toml"))
    code = digest(b"".join(file.read_bytes() for file in files))[:8]
    found = {"Python": ".".join(platform.python_version_tuple()[:2]), "dla": f"{metadata.version('dla-cli')}+{code}"}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = version(name).partition("+")[0]  # a build for another device counts as the same
    return found
