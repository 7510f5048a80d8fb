"""Calling a command's function in `dla_cli.api`, whose keywords are the names of the command's parameters."""

import inspect
from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from typing import Any

from dla_cli.cli.output import reporting
from dla_cli.errors import DlaError

_FOR_THE_TERMINAL = ("as_json", "quiet", "yes")


def call[R](function: Callable[..., R], parameters: dict[str, Any], show: Callable[[R], None]) -> None:
    """Call it with a command's `locals()`, and show the result, also one that comes with a failure."""
    arguments = {key: value for key, value in parameters.items() if key not in _FOR_THE_TERMINAL}
    with reporting(parameters["quiet"]) as reporter:
        if "reporter" in inspect.signature(function).parameters:
            arguments["reporter"] = reporter
        try:
            result = function(**arguments)
        except DlaError as error:
            if error.result is not None:
                show(error.result)
            raise
        with closing(result) if isinstance(result, Generator) else nullcontext():  # a closed pipe stops the work
            show(result)
