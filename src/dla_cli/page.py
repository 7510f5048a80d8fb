"""The page type that flows through every command. Pixels, origin top left, on the upright image."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, model_validator

from dla_cli.errors import DlaError

Split = Literal["train", "val", "test"]
Direction = Literal["ltr", "rtl", "vertical"]
Labels = Literal["none", "model", "given"]
SPLITS: tuple[Split, ...] = get_args(Split)
HELD_OUT: tuple[Split, ...] = ("val", "test")

MAX_COORDINATE = 1e9
DEFAULT_DPI = 150
DEFAULT_MIN_SCORE = 0.25
"""The score from which a predicted block counts as found."""

# Whole numbers stay whole, so a page passes through a pipe unchanged.
Number = StrictInt | StrictFloat
Box = tuple[Number, Number, Number, Number]
Point = tuple[Number, Number]


def page_id(stem: str, number: int | None) -> str:
    """The id of a file's page: `report-0003`, or the bare stem for a file that is one image."""
    return stem if number is None else f"{stem}-{number:04d}"


class _Open(BaseModel):
    """Unknown keys pass through."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A shallow copy with some keys changed."""
        return self.model_copy(update=changes)


class Block(_Open):
    """One region. Where there is a polygon it is the truth, and `box` is its upright hull."""

    id: str | StrictInt | None = None
    label: str | None = None
    bbox: Box | None = None
    polygon: Annotated[list[Point], Field(min_length=3)] | None = None
    order: int | None = None  # not strict: a table with gaps saves 3 as 3.0
    score: float | None = None
    text: str | None = None

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.bbox is None and self.polygon is None:
            raise ValueError("it has neither bbox nor polygon")
        if self.bbox is not None and (self.bbox[0] > self.bbox[2] or self.bbox[1] > self.bbox[3]):
            raise ValueError(f"bbox {list(self.bbox)} is inverted; it must be [left, top, right, bottom]")
        box = self.box
        if min(box) < -MAX_COORDINATE or max(box) > MAX_COORDINATE:
            raise ValueError(f"it has a coordinate past the limit of {MAX_COORDINATE:.0e}")
        return self

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right, bottom."""
        if self.polygon is None:
            assert self.bbox is not None
            return self.bbox
        xs, ys = zip(*self.polygon, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def outline(self) -> list[tuple[float, float]]:
        """The polygon, or else the box's corners clockwise from the top left."""
        if self.polygon is not None:
            return list(self.polygon)
        left, top, right, bottom = self.box
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    def stretched(self, across: float, down: float) -> Self:
        """The block with its coordinates multiplied."""
        left, top, right, bottom = self.box
        polygon = self.polygon and [(x * across, y * down) for x, y in self.polygon]
        return self.but(bbox=(left * across, top * down, right * across, bottom * down), polygon=polygon)


class Origin(_Open):
    """The user's file that a page came from. `page` counts from 1; `labels` and `shapes` are the label files.

    `replaced` hashes the given blocks and shapes that corrections have replaced, oldest first.
    """

    file: str | None = None
    page: int | None = None
    dpi: Number | None = None
    labels: str | None = None
    shapes: str | None = None
    replaced: list[str] | None = None


class Page(_Open):
    """A page and its blocks. `fingerprint` hashes its pixels; `docs/formats.md` defines the other keys."""

    id: str | StrictInt | None = None
    document: str | None = None
    image: str | None = None
    width: Annotated[Number, Field(gt=0)] | None = None
    height: Annotated[Number, Field(gt=0)] | None = None
    split: Split | None = None
    labels: Labels | None = None
    direction: Direction | None = None
    origin: Origin | None = None
    fingerprint: str | None = None
    derived_from: list[str] | None = None
    roots: list[str] | None = None
    shape: str | None = None
    shape_scores: dict[str, float] | None = None
    blocks: list[Block]

    @property
    def given_shape(self) -> str | None:
        """`shape`, unless it is a model's guess: the best of `shape_scores`. Any other has been corrected."""
        scores = self.shape_scores
        return None if scores and scores.get(self.shape or "") == max(scores.values()) else self.shape

    @model_validator(mode="after")
    def _has_unique_ids(self) -> Self:
        seen: dict[str | int, int] = {}
        for index, block in enumerate(self.blocks):
            if block.id is not None and seen.setdefault(block.id, index) != index:
                raise ValueError(f"blocks {seen[block.id]} and {index} share the id {block.id!r}")
        return self

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of a page that has them, as every page with pixels does."""
        assert self.width is not None and self.height is not None
        return round(self.width), round(self.height)

    def to_json(self) -> str:
        """One line of JSON, without the known keys that are unset."""
        try:
            return self.model_dump_json(exclude_defaults=True)
        except ValueError as error:  # half of a surrogate pair, or an unknown key nested hundreds deep
            raise DlaError(f"page {self.id!a} cannot be written ({error})", "Correct its text or keys.") from None
