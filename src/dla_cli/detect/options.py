"""What a user can ask of a detector's training. Free of torch."""

from dla_cli.detect.presets import PresetName, Task
from dla_cli.learning.options import RunOptions


class TrainOptions(RunOptions):
    """The options of `dla train` for a detector. `pretrain` lists `DATASET[:SPLIT]`."""

    preset: PresetName = "default"
    task: Task | None = None
    pretrain: list[str] | None = None
    drafts: bool = False
    augmented_share: float | None = None
