"""Our own page JSON: one page, a list of pages, or JSON Lines."""

import io
import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from pydantic import ValidationError

from dla_cli.errors import DlaError
from dla_cli.files import unreadable
from dla_cli.page import Page

_REMEDY = "Correct it: a page is an object with `blocks`, each with a `bbox` or `polygon` of finite numbers."


def read_pages(path: Path | None) -> Iterator[Page]:
    """Stream the pages of a file, or of standard input for None or `-`."""
    if path is None or str(path) == "-":
        stream = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
        try:
            yield from parse_pages(stream, "<stdin>")
        finally:
            stream.detach()
        return
    try:
        file = path.open(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from None
    with file:
        yield from parse_pages(file, str(path))


def parse_pages(stream: TextIO, name: str) -> Iterator[Page]:
    """Yield each page of JSON Lines as its line arrives; values that span lines are read whole."""
    try:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            try:
                value = json.loads(line)
            except json.JSONDecodeError:
                yield from _parse_rest("".join(chain([line], stream)), name, number)
                return
            yield from _pages_of(value, f"{name}:{number}")
    except UnicodeDecodeError:
        raise DlaError("it is not UTF-8 text", "Give page JSON, saved as UTF-8.", name) from None
    except (RecursionError, ValueError) as error:
        raise DlaError(f"the JSON cannot be read ({error})", _REMEDY, name) from None


def _parse_rest(text: str, name: str, line: int) -> Iterator[Page]:
    decoder = json.JSONDecoder()
    first_line, start = line, 0
    while True:
        position = start
        while position < len(text) and text[position].isspace():
            position += 1
        if position == len(text):
            return
        line += text.count("\n", start, position)
        try:
            value, start = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            begun = f", in the value that starts on line {line}" if error.lineno > 1 else ""
            cause = f"the JSON is broken at column {error.colno}{begun} ({error.msg})"
            raise DlaError(cause, "Correct it or write it again.", f"{name}:{first_line + error.lineno - 1}") from None
        yield from _pages_of(value, f"{name}:{line}")
        line += text.count("\n", position, start)


def _pages_of(value: Any, where: str) -> Iterator[Page]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield to_page(item, f"{where}, page {index}")
    else:
        yield to_page(value, where)


def to_page(value: Any, where: str) -> Page:
    """Check plain data as a page; the error names the block."""
    try:
        return Page.model_validate(value)
    except ValidationError as failure:
        errors = failure.errors()
    error = next((error for error in errors if error["loc"][-1:] != ("int",)), errors[0])  # a number fails as int first
    keys = list(error["loc"])
    subject = []
    if keys[:1] == ["blocks"] and len(keys) > 1:
        block = value["blocks"][keys[1]]
        named = f" (id {block['id']!r})" if isinstance(block, dict) and "id" in block else ""
        subject.append(f"block {keys[1]}{named}")
        keys = keys[2:]
    subject += [f"`{key}`" for key in keys[:1]]
    message = error["msg"].removeprefix("Value error, ").replace("dictionary or instance of", "object:")
    if keys[:1] == ["bbox"] and error["type"] in ("missing", "too_long"):
        message = "it needs four numbers"
    raise DlaError(": ".join([*subject, message[0].lower() + message[1:]]), _REMEDY, where)
