"""Training recipes. Free of torch, so that the command line can list them."""

from dataclasses import dataclass, replace
from typing import Literal

from dla_cli.learning.schedule import Schedule

Task = Literal["aabb", "obb"]
PresetName = Literal["default", "paper", "paper-finetune", "khmer"]


@dataclass(frozen=True)
class Variation:
    """Random changes to a training page. `scale` and `shift` are shares, the others chances or strengths."""

    mosaic: float = 0.0
    flip: float = 0.0
    scale: float = 0.0
    shift: float = 0.0
    tone: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Stage(Schedule):
    """A schedule, and how its pages are varied. Mosaics stop for the last `calm` of it."""

    optimiser: Literal["muon", "sgd"]
    variation: Variation
    calm: float = 0.0


@dataclass(frozen=True)
class Mixing:
    """The stages for synthetic pages with lifelike layouts, which go on into the main stage as `share` of its draws."""

    pretrain: Stage
    main: Stage
    share: float


@dataclass(frozen=True)
class Preset:
    """A whole recipe. With `epochs`, each stage makes that many passes; otherwise they share a budget."""

    architecture: str
    imgsz: int
    pretrain: Stage
    main: Stage
    task: Task = "aabb"
    epochs: int | None = None
    pretrain_share: float = 0.5
    augmented_share: float = 0.2
    mixing: Mixing | None = None


_GENTLE = Variation(mosaic=0.0, flip=0.5, scale=0.2, shift=0.03, tone=0.2)
_STOCK = Variation(mosaic=1.0, flip=0.5, scale=0.5, shift=0.1, tone=0.4)
_PRETRAIN = Stage(
    optimiser="muon", lr=0.003, final_lr=0.0015, batch=4, variation=_GENTLE, momentum=0.9, weight_decay=0.05
)
_MAIN = replace(_PRETRAIN, final_lr=0.00003, variation=replace(_GENTLE, mosaic=0.6, scale=0.3, shift=0.1), calm=0.1)
# With so many layouts there is no need for flips, and little for mosaics. Both hide where on a page a class stands.
_MIXING = Mixing(
    replace(_PRETRAIN, variation=replace(_PRETRAIN.variation, flip=0)),
    replace(_MAIN, variation=replace(_MAIN.variation, flip=0, mosaic=0.3)),
    share=0.5,
)
_SYNTHESIS_PAPER = Stage(
    optimiser="sgd", lr=0.002, final_lr=0.0001, batch=16, variation=_STOCK, update_pages=64, warmup=0.15, calm=0.5
)
_KHMER_PAPER = replace(_SYNTHESIS_PAPER, lr=0.01, batch=8, warmup=0.03, calm=0.1)

PRESETS: dict[PresetName, Preset] = {
    "default": Preset("yolo11n", 512, _PRETRAIN, _MAIN, pretrain_share=0.4, mixing=_MIXING),
    "paper": Preset("yolo11m", 640, _SYNTHESIS_PAPER, _SYNTHESIS_PAPER, epochs=20),
    "paper-finetune": Preset("yolo11m", 640, _SYNTHESIS_PAPER, replace(_SYNTHESIS_PAPER, lr=0.05, batch=1), epochs=20),
    "khmer": Preset("yolo12n", 640, _KHMER_PAPER, _KHMER_PAPER, task="obb", epochs=100),
}
