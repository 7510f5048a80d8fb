"""Which pages to label next. The names here need no NumPy, so that the command line can list them."""

from typing import Literal

Strategy = Literal["random", "entropy", "margin"]

# The winners of `benchmarks/suggest_study.py`.
FOR_DETECTORS: Strategy = "random"
FOR_SHAPES: Strategy = "entropy"
