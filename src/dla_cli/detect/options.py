"""What a user can ask of `train`. Free of torch."""

from pydantic import BaseModel, ConfigDict

from dla_cli.detect.presets import PresetName, Task


class TrainOptions(BaseModel):
    """The options of `dla train`. None leaves the choice to the preset, the starting model or the workspace.

    `data`, `pretrain` and `val` list `DATASET[:SPLIT]`. Of `minutes`, `epochs` and `pages`, the first reached counts.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    preset: PresetName = "default"
    task: Task | None = None
    model: str | None = None
    init: str = "published"
    data: list[str] | None = None
    pretrain: list[str] | None = None
    val: list[str] | None = None
    drafts: bool = False
    minutes: float | None = None
    epochs: int | None = None
    pages: int | None = None
    imgsz: int | None = None
    batch: int | None = None
    lr: float | None = None
    augmented_share: float | None = None
    seed: int = 0
