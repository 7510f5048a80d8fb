"""Label files as JSON values, XML trees or lines, within the limits and with nothing fetched or expanded."""

import codecs
import json
from pathlib import Path
from typing import Any

from lxml import etree

from dla_cli.errors import DlaError
from dla_cli.files import read_text, unreadable
from dla_cli.formats.limits import MAX_JSON_BYTES, MAX_TEXT_BYTES

Element = Any
"""An lxml element."""

_AGAIN = "Correct it, or export it again from the labelling tool."


def check_length(path: Path, limit: int = MAX_TEXT_BYTES) -> None:
    """Refuse a file of more than `limit` bytes before it is read."""
    try:
        length = path.stat().st_size
    except OSError as error:
        raise unreadable(path, error) from None
    if length > limit:
        raise DlaError(f"it is past the limit of {limit // 10**6:,} MB", "Export it in several parts.", path)


def read_json(path: Path) -> Any:
    """The file's value. JSON Lines give a list of the lines' values."""
    check_length(path, MAX_JSON_BYTES)
    text = read_text(path)
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        return _json_values(text)
    except json.JSONDecodeError as error:
        raise DlaError(
            f"the JSON is broken at line {error.lineno}, column {error.colno} ({error.msg})", _AGAIN, path
        ) from None
    except RecursionError:
        raise DlaError("the JSON is past the limit on nesting", _AGAIN, path) from None
    except ValueError as error:
        raise DlaError(f"the JSON is broken ({error})", _AGAIN, path) from None


def _json_values(text: str) -> list[Any]:
    decoder, values, position = json.JSONDecoder(), [], 0
    while position < len(text):
        if text[position].isspace():
            position += 1
        else:
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    return values


def read_xml(path: Path) -> Element:
    """The root element."""
    check_length(path)
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    except OSError as error:
        raise unreadable(path, error) from None
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise DlaError(f"the XML is broken ({error.msg})", _AGAIN, path) from None
    declarations: Any = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise DlaError("the XML declares entities, which are never expanded", "Remove its DOCTYPE.", path)
    return root


def read_lines(path: Path) -> list[str]:
    """The file's lines."""
    check_length(path)
    return read_text(path).split("\n")


def first_line(path: Path) -> str:
    """The start of the first line that is not blank, enough to tell a text file's format."""
    return head_of(path, 8192).lstrip().partition("\n")[0]


def head_of(path: Path, length: int) -> str:
    """The start of a file of unknown kind, which need not be text."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(length)
    except OSError as error:
        raise unreadable(path, error) from None


def tag_of(element: Element) -> str:
    """An element's name without its namespace, which changes with each version of a schema."""
    return str(element.tag).rpartition("}")[2]
