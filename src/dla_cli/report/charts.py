"""Small charts as plain geometry, which a template turns into SVG. No label is drawn into pixels."""

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dla_cli.geometry import Floats
from dla_cli.images import encode

SQUARE, WIDE = (180, 180), (270, 150)
"""Width and height of a chart's plot, in SVG units."""

_CELLS = 32
_BARS = 20
_DOTTED_UP_TO = 15
# Blue, green, red, from the emptiest cell that holds anything to the fullest.
_HEAT = np.array([(250, 236, 222), (228, 182, 125), (190, 112, 44), (92, 38, 18)])


@dataclass(frozen=True)
class Axis:
    """From `start`, at the left or the bottom, to `end`, in `steps` equal steps."""

    title: str
    start: float = 0.0
    end: float = 1.0
    steps: int = 4

    @classmethod
    def up_to(cls, title: str, highest: float, *, whole: bool = False) -> Axis:
        """From 0 to a round number, in at most five round steps. With `whole`, no step is under 1."""
        least = max(highest / 5, 1.0 if whole else 1e-6)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        steps = max(1, math.ceil(highest / step))
        return cls(title, 0.0, step * steps, steps)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.start) / (self.end - self.start)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The `share` and label of each step."""
        shares = [index / self.steps for index in range(self.steps + 1)]
        return [(share, _short(self.start + share * (self.end - self.start))) for share in shares]


@dataclass(frozen=True)
class Series:
    """Points in the units of the axes."""

    label: str
    colour: str
    points: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Line:
    """A series as SVG paths: the line, and a dot on each point if they are few."""

    label: str
    colour: str
    path: str
    dots: str


@dataclass(frozen=True)
class Chart:
    """Axes round `lines`, a filled path `bars`, or a `picture` (a data URL)."""

    title: str
    x: Axis
    y: Axis
    size: tuple[int, int]
    note: str = ""
    lines: list[Line] = field(default_factory=list)
    bars: str = ""
    picture: str = ""


def curves(title: str, x: Axis, y: Axis, series: Iterable[Series], note: str = "") -> Chart:
    """A line for each series."""
    width, height = WIDE
    lines = []
    for one in series:
        places = [f"{x.share(a) * width:.1f} {(1 - y.share(b)) * height:.1f}" for a, b in _corners(one.points)]
        dots = "".join(f"M{place}h0" for place in places) if len(one.points) <= _DOTTED_UP_TO else ""
        lines.append(Line(one.label, one.colour, "M" + " ".join(places), dots))
    return Chart(title, x, y, WIDE, note, lines=lines)


def histogram(title: str, x: Axis, values: Floats, note: str, *, whole: bool = False) -> Chart:
    """Pages by a value of theirs. With `whole`, the values are counts, and each bar spans as many as the next."""
    bars = _BARS
    if whole:
        bars = next(count for count in range(_BARS, 0, -1) if round(x.end) % count == 0)
    counts = np.histogram(values, bars, (x.start, x.end))[0].tolist()
    y, (width, height) = Axis.up_to("pages", max(counts), whole=True), SQUARE
    across = width / bars
    path = "".join(
        f"M{index * across + 0.5:.1f} {height}v-{max(1, y.share(count) * height):.1f}h{across - 1:.1f}V{height}z"
        for index, count in enumerate(counts)
        if count
    )
    return Chart(title, x, y, SQUARE, note, bars=path)


def heat_map(title: str, x: Axis, y: Axis, points: Floats) -> Chart:
    """Where `[n, 2]` points of the unit square fall. Shades follow the root of the count, so that rare ones show."""
    columns, rows = (points * _CELLS).astype(np.intp).clip(0, _CELLS - 1).T
    counts = np.bincount(rows * _CELLS + columns, minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    if y.start < y.end:
        counts = counts[::-1]
    shade, stops = np.sqrt(counts / counts.max(initial=1)), np.linspace(0, 1, len(_HEAT))
    pixels = np.stack([np.interp(shade, stops, channel) for channel in _HEAT.T], axis=-1).astype(np.uint8)
    pixels[counts == 0] = 255
    note = f"darkest cell: {counts.max():,} of {len(points):,}"
    return Chart(title, x, y, SQUARE, note, picture=data_url(encode(pixels, ".png"), "png"))


def data_url(content: bytes, kind: str) -> str:
    """An image of the given `kind`, such as `png`, as an address that holds it."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _corners(points: Sequence[Sequence[float]]) -> list[Sequence[float]]:
    """Without the inner points of level runs, which are most of a precision-recall curve."""
    last = len(points) - 1
    return [p for at, p in enumerate(points) if at in (0, last) or not points[at - 1][1] == p[1] == points[at + 1][1]]


def _short(value: float) -> str:
    for unit, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:.4g}{suffix}"
    return f"{value:.4g}"
