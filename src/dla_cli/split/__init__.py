"""Train, val and test splits. `step.split` is the Python API of `dla split`."""

from typing import Literal

By = Literal["document", "page"]
Ratios = tuple[float, float, float]
"""Train, val and test."""
