"""The one place outside the workspace that `dla` writes to. Everything in it can be made again."""

import os
from contextlib import suppress
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A subfolder of `$DLA_CACHE`, by default `$XDG_CACHE_HOME/dla` or `~/.cache/dla`. It may not exist yet."""
    base = os.environ.get("DLA_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dla")
    return Path(base).expanduser().absolute() / name


def keep_compiled_code() -> None:
    """Give Numba and torch folders in the cache, if it can be written. Call it before they compile anything.

    They would otherwise write beside the source and into the temporary folder.
    """
    for variable, name in (("NUMBA_CACHE_DIR", "numba"), ("TORCHINDUCTOR_CACHE_DIR", "torch")):
        with suppress(OSError):
            cache_folder(name).mkdir(parents=True, exist_ok=True)
            os.environ.setdefault(variable, str(cache_folder(name)))
