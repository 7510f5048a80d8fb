"""The command lines that recipes record."""

import shlex
from collections.abc import Iterable

from dla_cli.files import as_utf8


def command_line(step: str, arguments: Iterable[object] = (), **options: object) -> str:
    """`dla STEP ...`, quoted for a shell. None and False are left out, True is a flag, and a list repeats."""
    words = ["dla", step, *map(str, arguments)]
    for key, value in options.items():
        flag = f"-{key}" if len(key) == 1 else f"--{key.replace('_', '-')}"
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                words += [flag] if item is True else [flag, str(item)]
    return as_utf8(shlex.join(words))
