"""Which pages to label next. The names here need no NumPy, so that the command line can list them."""

from typing import Literal

Strategy = Literal["random", "entropy", "margin"]
DEFAULT_STRATEGY: Strategy = "random"  # neither other beats it in benchmarks/suggest_study.py
