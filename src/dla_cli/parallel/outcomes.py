"""How a worker in another process hands back a result or an exception."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any

import cloudpickle


def pack(work: Callable[[], Any]) -> bytes:
    """What `work` returns or raises."""
    try:
        return bytes(cloudpickle.dumps((work(), None)))
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")  # a traceback does not pickle
        return bytes(cloudpickle.dumps((None, error)))


def unpack(outcome: bytes) -> Any:
    """Return or raise what was packed."""
    result, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return result
