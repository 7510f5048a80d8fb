"""Callers' arguments: checked as the command line checks its options, and put in the form that the steps take."""

import functools
import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from dla_cli.api import choices
from dla_cli.errors import UsageError, explaining
from dla_cli.page import Page

AS_GIVEN = "as given"
"""Marks an annotation that `checked` leaves to the function: iterators must not be used up, nor arrays copied."""

StrPath = str | Path
Several = Annotated[StrPath | Iterable[StrPath] | None, AS_GIVEN]
"""One name or path, or any number of them. `texts` and `paths` check it."""

Jobs = Annotated[int | None, choices.JOBS]
Seed = Annotated[int, choices.SEED]
Dpi = Annotated[int, choices.DPI]
Share = Annotated[float | None, choices.SHARE]
Positive = Annotated[int | None, choices.POSITIVE]


def checked[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Refuse an argument that its annotation does not allow, and raise the machine's failures as `DlaError`."""

    @functools.wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*arguments, **options)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        for name, value in bound.arguments.items():
            if name != "self" and value is not signature.parameters[name].default:
                bound.arguments[name] = _valid(function, name, value)
        with explaining():
            return function(*bound.args, **bound.kwargs)

    return call


def _valid(function: Callable[..., Any], name: str, value: object) -> Any:
    try:
        return _adapter(function, name).validate_python(value)
    except ValidationError as failure:
        raise _refusal(name, value, f"{failure.errors()[0]['msg']}.") from None


@functools.cache
def _adapter(function: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    annotation = function.__annotations__[name]
    for mark in getattr(annotation, "__metadata__", ()):
        span = mark != AS_GIVEN and Field(ge=mark["min"], le=mark.get("max"))
        annotation = Annotated[annotation.__origin__, span] if span else Any
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _refusal(name: str, value: object, remedy: str) -> UsageError:
    return UsageError(f"{name} cannot be {reprlib.repr(value)}", remedy)


def each(value: object) -> Iterable[Any]:
    """The items of an argument that takes one or more. A string is one item, and so is a page."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Page):
        return value
    return [] if value is None else [value]


def texts(name: str, value: object) -> list[str]:
    """A `Several`, as strings."""
    items = list(each(value))
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise _refusal(name, item, "Give a string or a path, or a list of them.")
    return list(map(os.fspath, items))


def paths(name: str, value: object) -> list[Path]:
    """A `Several`, as paths."""
    return list(map(Path, texts(name, value)))


def path(value: StrPath | None) -> Path | None:
    """An optional path."""
    return None if value is None else Path(value)


def text(value: object) -> str | None:
    """An optional name, which may be a file's."""
    return None if value is None else str(value)


def given(**options: object) -> dict[str, Any]:
    """The options that are not None, so that a step's own defaults hold for the others."""
    return {key: value for key, value in options.items() if value is not None}
