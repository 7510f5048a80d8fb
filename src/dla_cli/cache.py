"""The one place outside the workspace that `dla` writes to. Everything in it can be made again."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A subfolder of `$DLA_CACHE`, by default `$XDG_CACHE_HOME/dla` or `~/.cache/dla`. It may not exist yet."""
    base = os.environ.get("DLA_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dla")
    return Path(base).expanduser().absolute() / name


def keep_compiled_code() -> None:
    """Send Numba's compiled functions to the cache, not beside the source. Call it before importing Numba."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder("numba")))
