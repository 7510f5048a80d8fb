"""A model's file as a value that threads share and processes can be sent."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from dla_cli.errors import DlaError
from dla_cli.files import digest, unreadable
from dla_cli.runtime.devices import choose_device

_OPENING = threading.Lock()  # a Dask worker runs its tasks in threads


@dataclass(frozen=True)
class ModelOnDevice[Opened](ABC):
    """Several threads may use it at once. It pickles as its three fields, and each process opens it once."""

    path: Path
    content_hash: str
    device: str

    @classmethod
    def open(cls, path: Path, device: str | None = None) -> Self:
        """On the named device, or else the best one. Whatever must be compiled is compiled now, and not by workers."""
        model = cls(path, _hash_of(path), choose_device(device))
        model._opened  # noqa: B018
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path.absolute(), self.content_hash, self.device)

    @abstractmethod
    def _open(self) -> Opened:
        """What predicts."""

    @cached_property
    def _opened(self) -> Opened:
        with _OPENING:
            opened: Opened = _open_once(self)
        return opened

    def _read[Loaded](self, load: Callable[[Path], Loaded]) -> Loaded:
        """`load` the file. If it has changed since `open`, the cache would hold one model under another's key."""
        loaded = load(self.path)
        if _hash_of(self.path) != self.content_hash:
            raise DlaError("the model file changed while it was in use", "Run the command again.", self.path)
        return loaded


@lru_cache(maxsize=2)
def _open_once(model: ModelOnDevice[Any]) -> Any:
    return model._open()


def _hash_of(path: Path) -> str:
    try:
        return digest(path.read_bytes())
    except OSError as error:
        raise unreadable(path, error) from None
