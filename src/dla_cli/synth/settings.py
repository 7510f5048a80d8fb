"""Each engine's settings. A field is the command-line option of the same name."""

from dataclasses import dataclass, fields
from typing import ClassVar, Literal

from dla_cli.errors import UsageError

EngineName = Literal["mix", "remix", "typeset", "bestfit", "balance"]
SplitRule = Literal["median", "constant"]
SampleRule = Literal["shuffle", "threshold"]

DEFAULT_PAGES = 2000
DEFAULT_SIZE = 1024
CONSTANT = 0.05


@dataclass(frozen=True)
class BestFit:
    """The paper's packing. `margin` and `gap` are shares of the page's long side."""

    name: ClassVar[EngineName] = "bestfit"

    split: SplitRule = "median"
    sample: SampleRule = "shuffle"
    candidates: int = 100
    max_small: int = 15
    small_below: float | None = None
    small_share: float = 1.0
    threshold: int | None = None
    margin: float = 0.015
    gap: float = 0.008

    def __post_init__(self) -> None:
        if self.small_below is not None and self.split != "constant":
            raise UsageError("--small-below has no effect with --split median", "Add --split constant.")
        if self.threshold is not None and self.sample != "threshold":
            raise UsageError("--threshold has no effect with --sample shuffle", "Add --sample threshold.")
        for key in ("small_below", "small_share", "margin", "gap"):
            if not 0 <= (getattr(self, key) or 0) <= 1:
                raise UsageError(f"{_flag(key)} is {getattr(self, key)}", "Give a share from 0 to 1.")


@dataclass(frozen=True)
class Balance:
    """The paper's baseline. `threshold` is the number of blocks of each class that one pass keeps."""

    name: ClassVar[EngineName] = "balance"

    threshold: int | None = None


@dataclass(frozen=True)
class Remix:
    """Real layouts, varied and refilled with other real blocks. `typeset` is the share of pages with new content."""

    name: ClassVar[EngineName] = "remix"
    typeset: ClassVar[float] = 0.0


@dataclass(frozen=True)
class Typeset(Remix):
    """The same layouts, filled with typeset blocks wherever a class has a known role."""

    name: ClassVar[EngineName] = "typeset"
    typeset: ClassVar[float] = 1.0


@dataclass(frozen=True)
class Mix(Remix):
    """The default."""

    name: ClassVar[EngineName] = "mix"
    typeset: ClassVar[float] = 0.25


Engine = Remix | BestFit | Balance
ENGINES: dict[str, type[Engine]] = {kind.name: kind for kind in (Mix, Remix, Typeset, BestFit, Balance)}


def engine_from(name: EngineName | None, **options: object) -> Engine:
    """An engine's settings from the options that are not None. Refuses those of another engine.

    Without a name it is `Mix`, or the paper's packing if any option is given.
    """
    given = {key: value for key, value in options.items() if value is not None}
    name = name or (BestFit.name if given else Mix.name)
    kind = ENGINES[name]
    if foreign := sorted(given.keys() - {field.name for field in fields(kind)}):
        raise UsageError(f"{_flag(foreign[0])} has no effect with --engine {name}", "Leave one of them out.")
    return kind(**given)  # type: ignore[arg-type]


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")
