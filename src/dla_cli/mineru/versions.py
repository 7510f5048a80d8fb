"""What each generation of MinerU expects of a layout model."""

import re
from dataclasses import dataclass

from dla_cli.classes import MINERU_2, MINERU_4
from dla_cli.errors import DlaError, UsageError


@dataclass(frozen=True)
class Generation:
    """`files` lie in `folder`, under MinerU's model folder. A box that scores `threshold` is kept, whatever its class.

    `side` is the longest side, in pixels, at which a page reaches the model.
    """

    number: int
    name: str
    classes: tuple[str, ...]
    folder: str
    files: tuple[str, ...]
    threshold: float
    side: int

    @property
    def is_onnx(self) -> bool:
        """Whether it loads an ONNX graph, and not a checkpoint of DocLayout-YOLO."""
        return self.number == 4


_CHECKPOINT = ("doclayout_yolo_docstructbench_imgsz1280_2501.pt",)
_GRAPH = ("inference.onnx", "inference.yml")

GENERATIONS = {
    4: Generation(4, "MinerU 4", MINERU_4, "MinerU-4_models_onnx/Layout/PP-DocLayoutV2", _GRAPH, 0.5, 3500),
    2: Generation(2, "mineru 2", MINERU_2, "models/Layout/YOLO", _CHECKPOINT, 0.101, 1280),
    1: Generation(1, "magic-pdf 1", MINERU_2, "Layout/YOLO", _CHECKPOINT, 0.101, 1280),
}
_WORKING = "These work: MinerU 4 (--mineru-version 4), mineru 2.x (2) and magic-pdf 1.1 to 1.3 (1)."


def generation_of(version: str) -> Generation:
    """The generation of a version as users write it: `4`, `2.x`, `v2.7.6` or `magic-pdf 1.3`."""
    match = re.fullmatch(
        r"(?:mineru|magic.pdf)?[ =,-]*v?([0-9]{1,4})(?:\.([0-9]{1,4}))?(?:\.[\w*.]+)?", version.lower()
    )
    if match is None:
        raise UsageError(f"{version!r} is not a version of MinerU", _WORKING)
    major, minor = int(match[1]), int(match[2]) if match[2] else None
    if major == 3 or (major == 0 and (minor or 0) < 9):
        raise DlaError(f"MinerU {version} has no slot for another layout model", _WORKING)
    if major not in GENERATIONS or (major, minor) == (1, 0):
        raise DlaError(f"there is no export for MinerU {version}", _WORKING)
    return GENERATIONS[major]
