"""Array idioms of the ordering rules.

The rules are plain NumPy, which `tracing` also records as an ONNX graph. So they never branch on a value, assign to
an element or read a shape, and they loop only through `iterate`. A relation is an `[n, n]` mask: `above[a, b]` says
that a is above b, and a vector that meets it describes b, unless `own` makes it describe a.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
State = tuple[Array, ...]

FAR = 1e6


def own(values: Array) -> Array:
    """`[n]` as `[n, 1]`: each row's own value."""
    return values[:, None]


def least(relation: Array, values: Array) -> Array:
    """For each block, the least value among those it relates to; `FAR` if there are none."""
    result: Array = np.where(relation, values, FAR).min(axis=1)
    return result


def most(relation: Array, values: Array) -> Array:
    """For each block, the greatest value among those it relates to; `-FAR` if there are none."""
    result: Array = np.where(relation, values, -FAR).max(axis=1)
    return result


def some(relation: Array) -> Array:
    """Whether each block relates to any."""
    return relation.any(axis=1)


def total(values: Array) -> Array:
    """The sum of each row."""
    result: Array = values.sum(axis=1)
    return result


def chain(first: Array, second: Array) -> Array:
    """The relation of a to c where some b has `first[a, b]` and `second[b, c]`."""
    result: Array = first.astype(np.float32) @ second.astype(np.float32) > 0
    return result


def indices(like: Array) -> Array:
    """0 to n - 1."""
    index: Array = np.cumsum(like == like) - 1
    return index


def places(*keys: Array) -> Array:
    """Each block's place from 0, sorted by the first key, then the next, and last by index."""
    index = indices(keys[0])
    earlier = index < own(index)
    for key in reversed(keys):
        earlier = (key < own(key)) | ((key == own(key)) & earlier)
    return total(earlier)


@singledispatch
def iterate(like: Any, step: Callable[..., State], state: State) -> State:
    """Apply `step` to `state` once for each element of `like`."""
    for _ in range(len(like)):
        state = step(*state)
    return state
