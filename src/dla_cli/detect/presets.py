"""Training recipes. Free of torch, so that the command line can list them."""

from dataclasses import dataclass, replace
from typing import Literal

Task = Literal["aabb", "obb"]
PresetName = Literal["default", "paper", "paper-finetune", "khmer"]
OptimiserName = Literal["muon", "adamw", "sgd"]


@dataclass(frozen=True)
class Variation:
    """Random changes to a training page. `scale` and `shift` are shares, the others chances or strengths."""

    mosaic: float = 0.0
    flip: float = 0.0
    scale: float = 0.0
    shift: float = 0.0
    tone: float = 0.0


@dataclass(frozen=True)
class Stage:
    """One stage's schedule: a linear warm-up over `warmup` of its length, and a cosine from `lr` to `final_lr`.

    Gradients add up until `update_pages` pages have been seen. Mosaics stop for the last `calm` of the stage.
    """

    optimiser: OptimiserName
    lr: float
    final_lr: float
    batch: int
    variation: Variation
    update_pages: int = 1
    momentum: float = 0.937
    weight_decay: float = 0.0005
    warmup: float = 0.05
    calm: float = 0.0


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


_PRETRAIN = Stage("muon", 0.003, 0.0015, 4, Variation(0.0, 0.5, 0.2, 0.03, 0.2), momentum=0.9, weight_decay=0.05)
_MAIN = replace(_PRETRAIN, final_lr=0.00003, variation=Variation(0.6, 0.5, 0.3, 0.1, 0.2), calm=0.1)
_STOCK = Variation(mosaic=1.0, flip=0.5, scale=0.5, shift=0.1, tone=0.4)
_SYNTHESIS_PAPER = Stage("sgd", 0.002, 0.0001, 16, _STOCK, update_pages=64, warmup=0.15, calm=0.5)
_KHMER_PAPER = Stage("sgd", 0.01, 0.0001, 8, _STOCK, update_pages=64, warmup=0.03, calm=0.1)

PRESETS: dict[PresetName, Preset] = {
    "default": Preset("yolo11n", 512, _PRETRAIN, _MAIN, pretrain_share=0.4),
    "paper": Preset("yolo11m", 640, _SYNTHESIS_PAPER, _SYNTHESIS_PAPER, epochs=20),
    "paper-finetune": Preset("yolo11m", 640, _SYNTHESIS_PAPER, replace(_SYNTHESIS_PAPER, lr=0.05, batch=1), epochs=20),
    "khmer": Preset("yolo12n", 640, _KHMER_PAPER, _KHMER_PAPER, task="obb", epochs=100),
}
