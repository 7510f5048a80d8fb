"""What a user can ask of a shape model's training, and the recipe's two stages. Free of torch."""

from typing import Literal

from dla_cli.learning.options import RunOptions
from dla_cli.learning.schedule import Schedule

BACKBONE = "convnext_tiny.fb_in1k"

HEAD_SHARE = 0.2
"""Of the budget, at most: the head's stage ends sooner if it has seen every page."""

WHOLE = Schedule(optimiser="adamw", lr=1.5e-4, final_lr=1.5e-6, batch=8, momentum=0.9, weight_decay=0.05, warmup=0.1)
HEAD_RATE = 0.01


class ShapeOptions(RunOptions):
    """The options of `dla train --task shape`. `model` is a name from timm; `lr` is the whole network's rate."""

    task: Literal["shape"] = "shape"
