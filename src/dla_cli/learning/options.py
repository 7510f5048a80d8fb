"""What a user can ask of any training. Free of torch."""

from pydantic import BaseModel, ConfigDict


class RunOptions(BaseModel):
    """None leaves the choice to the recipe, the starting model or the workspace.

    `data` and `val` list `DATASET[:SPLIT]`. Of `minutes`, `epochs` and `pages`, the first reached counts.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    model: str | None = None
    init: str = "published"
    data: list[str] | None = None
    val: list[str] | None = None
    minutes: float | None = None
    epochs: int | None = None
    pages: int | None = None
    imgsz: int | None = None
    batch: int | None = None
    lr: float | None = None
    seed: int = 0

    @property
    def budget(self) -> str:
        """The limits in words; empty if there are none."""
        limits = {"minutes": self.minutes, "epochs": self.epochs, "pages": self.pages}
        return " or ".join(f"{limit:g} {unit}" for unit, limit in limits.items() if limit)
