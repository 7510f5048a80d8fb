"""The Python API: one function for each command, with its options as keyword arguments. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING

from dla_cli.api.calls import Reporter
from dla_cli.api.datasets import export, ingest, split
from dla_cli.api.making import augment, synth
from dla_cli.api.models import evaluate, export_mineru, train
from dla_cli.api.opened import Model, open_model, read_image
from dla_cli.api.streams import order, predict, suggest, xycut
from dla_cli.api.upkeep import remove, report, status
from dla_cli.errors import DlaError, GateError, SkippedInputs, UsageError
from dla_cli.page import Block, Page
from dla_cli.parallel import on_cluster

__all__ = [
    "Block", "Comparison", "DlaError", "GateError", "Model", "Page", "Removal", "Reporter", "SkippedInputs",
    "UsageError", "as_markdown", "as_text", "augment", "evaluate", "export", "export_mineru", "ingest", "on_cluster",
    "open_model", "order", "predict", "read_image", "remove", "report", "split", "status", "suggest", "synth", "train",
    "xycut",
]  # fmt: skip

# Every command imports this package, so these wait until they are asked for: they load NumPy or the workspace.
_HOMES = {"Comparison": "evaluate.results", "Removal": "remove", "as_markdown": "order.text", "as_text": "order.text"}

if TYPE_CHECKING:
    from dla_cli.evaluate.results import Comparison
    from dla_cli.order.text import as_markdown, as_text
    from dla_cli.remove import Removal
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"dla_cli.{_HOMES[name]}"), name)
