"""What every reader gives: one `Entry` a page, in the label file's own coordinates and names."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.formats.limits import MAX_BLOCKS, MAX_POINTS
from dla_cli.page import MAX_COORDINATE, Direction, Labels, Page, Split

Points = list[tuple[float, float]]
Size = tuple[float, float]


class Findings:
    """What was repaired, dropped or assumed: a count for each cause, and the first place where it was met."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}

    def add(self, cause: str, where: object, count: int = 1) -> None:
        """Count a cause, which is worded as a plural: "regions clipped to the page"."""
        if count:
            self.counts[cause] += count
            self.examples.setdefault(cause, str(where))

    def update(self, other: Findings) -> None:
        """Add another's counts."""
        for cause, count in other.counts.items():
            self.add(cause, other.examples[cause], count)


@dataclass(slots=True)
class Shape:
    """A region. Two points are opposite corners of a box; more are a polygon. `keys` are other keys of `Block`."""

    label: str
    points: Points
    keys: Mapping[str, Any]


@dataclass(slots=True)
class Entry:
    """What a label file says about one page."""

    file: Path
    image: str | None = None
    """The image or PDF as the file spells it."""
    stems: tuple[str, ...] = ()
    """What the image may be called, less its extension, if `image` is not found."""
    embedded: Callable[[], bytes] | None = None
    """Reads the image that the label file itself holds, which is too large to keep in memory."""
    number: int | None = None
    """The page of a PDF or TIFF, from 1."""
    size: Size | None = None
    """The declared width and height, in the unit of the shapes."""
    fractions: bool = False
    """Whether the shapes are in fractions of the page."""
    shapes: list[Shape] = field(default_factory=list)
    labels: Labels = "given"
    name: str | None = None
    document: str | None = None
    split: Split | None = None
    direction: Direction | None = None
    classes: Mapping[str, int] | None = None
    """The classes that the file declares, with their ids."""
    mark: Any = None
    """What our export wrote to identify the page."""
    page: Page | None = None
    """The page as page JSON gave it, for the keys that pass through."""
    byproducts: tuple[Path, ...] = ()
    """Files and folders of pictures that the tool made, which are not pages."""
    error: DlaError | None = None
    format: str = ""

    def add(self, label: object, points: Iterable[Iterable[Any]], /, **keys: Any) -> None:
        """Add a shape from unchecked values; keys that are None are left out."""
        if type(label) not in (str, int) or not (name := text_of(label).strip()):
            raise ValueError(f"region {len(self.shapes) + 1} has no class name")
        checked = [(number(x), number(y)) for x, y in points]
        if len(self.shapes) >= MAX_BLOCKS or len(checked) > MAX_POINTS:
            cause = f"the page is past the limit of {MAX_BLOCKS:,} regions, or {MAX_POINTS:,} points in one"
            raise DlaError(cause, "Label regions rather than words or characters.", self.file)
        self.shapes.append(Shape(name, checked, {key: value for key, value in keys.items() if value is not None}))

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """A fault in the block spoils this page, which `what` names, and not the file's other pages."""
        try:
            with malformed(self.file, what):
                yield
        except DlaError as error:
            self.error = error


@contextmanager
def malformed(file: Path, what: str) -> Iterator[None]:
    """Readers take the structure on trust; this turns what a wrong structure raises into a `DlaError`."""
    remedy = "Correct it, or export it again from the labelling tool."
    try:
        yield
    except KeyError as error:
        raise DlaError(f"{what} lacks {error}", remedy, file) from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise DlaError(f"{what} is malformed ({str(error)[:200]})", remedy, file) from None


def number(value: Any) -> float:
    """A coordinate, from a number or its text."""
    if value is None:
        raise ValueError("a number is missing")
    result = float(value)
    if not abs(result) <= MAX_COORDINATE:
        raise ValueError(f"{value} is not a coordinate")
    return result


def text_of(value: object) -> str:
    """A name as text that UTF-8 can hold."""
    if type(value) not in (str, int):
        raise ValueError(f"a name is a {type(value).__name__}")
    return str(value).encode(errors="replace").decode()


def size_of(width: Any, height: Any) -> Size | None:
    """None where a tool left the size out, or wrote zeros."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None


def pairs(values: Iterable[Any]) -> Points:
    """`x, y, x, y, ...` as points."""
    flat = [number(value) for value in values]
    if len(flat) % 2:
        raise ValueError("a polygon has an odd count of coordinates")
    return list(zip(flat[::2], flat[1::2], strict=True))


def rectangle(left: float, top: float, width: float, height: float, degrees: float = 0, pivot: float = 0.5) -> Points:
    """A box, turned clockwise about its centre, or with `pivot` 0 about its top left corner."""
    if degrees % 360 == 0:
        return [(left, top), (left + width, top + height)]
    corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
    return turned(corners, degrees, (left + pivot * width, top + pivot * height))


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Points:
    """A 32-sided polygon that touches the ellipse at the ends of its axes."""
    angles = [step * math.pi / 16 for step in range(32)]
    return turned([(x + radius_x * math.cos(a), y + radius_y * math.sin(a)) for a in angles], degrees, (x, y))


def turned(points: Points, degrees: float, centre: tuple[float, float]) -> Points:
    """Points turned clockwise, as seen with y running down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    cx, cy = centre
    return [(cx + (x - cx) * cos - (y - cy) * sin, cy + (x - cx) * sin + (y - cy) * cos) for x, y in points]
