"""What the options may be: their choices and ranges, for the functions here and for the command line."""

from typing import Literal, NotRequired, TypedDict

LabelFormat = Literal[
    "jsonl", "page", "alto", "coco", "labelme", "label-studio", "cvat", "voc", "yolo", "docbank", "mineru",
    "shapes", "images",
]  # fmt: skip
Frame = Literal["upright", "stored"]
ExportFormat = Literal["jsonl", "coco", "yolo", "yolo-obb", "labelme", "page", "shapes"]
AugmentPreset = Literal["scene", "scan", "separators"]
TrainTask = Literal["aabb", "obb", "shape"]
EvalTask = Literal["detect", "shape"]
Geometry = Literal["box", "obb", "polygon"]
OrderMethod = Literal["flow", "xycut", "sort"]
Headers = Literal["keep", "drop"]
Kind = Literal["dataset", "model", "run", "partial"]


class Range(TypedDict):
    """Both ends are allowed. It serves as `Annotated` metadata for `checked`, and as keywords for Typer."""

    min: float
    max: NotRequired[float]


POSITIVE = Range(min=1)
SHARE = Range(min=0, max=1)
JOBS = Range(min=1, max=1024)
SEED = Range(min=0, max=2**32 - 1)
DPI = Range(min=20, max=1200)

SYNTH_PAGES = Range(min=1, max=10_000_000)
SYNTH_SIZE = Range(min=64, max=8192)
CANDIDATES = Range(min=1, max=2000)
SMALL_BLOCKS = Range(min=0, max=2000)
SPACING = Range(min=0, max=0.25)

MINUTES = Range(min=0.01, max=1e6)
IMGSZ = Range(min=64, max=4096)
BATCH = Range(min=1, max=1024)
LEARNING_RATE = Range(min=1e-8, max=1)

GAP = Range(min=1, max=100_000)
SUGGESTIONS = Range(min=1, max=10**9)
