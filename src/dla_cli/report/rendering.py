"""Filling the report's templates. Every value is escaped, and the page may load and run nothing."""

import re
import shlex
from pathlib import PurePath
from typing import Any

import jinja2

from dla_cli.report.drawings import MOST_CLASSES, labels_in

SIGNATURE = b'<!doctype html>\n<html lang="en" data-dla-report>'
"""How every report starts, so that a later one may take its place."""

_LEADING_SPACE = re.compile(r"^ +", re.MULTILINE)


class _Templates(jinja2.PackageLoader):
    def get_source(self, environment: jinja2.Environment, template: str) -> Any:
        source, *rest = super().get_source(environment, template)
        return _LEADING_SPACE.sub("", source), *rest  # indentation would be repeated for every row and cell


def render(**content: Any) -> bytes:
    """The whole file."""
    templates = jinja2.Environment(
        loader=_Templates("dla_cli.report"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"figure": _figure, "counted": _counted, "private": _private, "command": _command}
    templates.globals |= content | {"labels_in": labels_in, "most_classes": MOST_CLASSES}
    return SIGNATURE + templates.get_template("report.html").render().encode(errors="backslashreplace")


def _figure(value: float | None, form: str | None = None) -> str:
    """A count with commas, a score to three places, and None as a dash."""
    return "\N{EN DASH}" if value is None else format(value, form or ("," if isinstance(value, int) else ".3f"))


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _private(word: str) -> str:
    """A report is sent to others, so it does not tell where on this machine a file lies."""
    path = PurePath(word)
    return f"\N{HORIZONTAL ELLIPSIS}/{path.name}" if path.is_absolute() else word


def _command(line: str) -> str:
    return shlex.join(map(_private, shlex.split(line)))
