"""Which model a command means, and where its file is. Nothing here loads one."""

from dataclasses import dataclass
from pathlib import Path

from dla_cli.defaults import STARTER_NAME
from dla_cli.errors import DlaError
from dla_cli.files import as_utf8
from dla_cli.workspace import Workspace

STARTER = Path(__file__).parent / "detect" / "starter.pt"
"""The detector that comes with `dla`. It has DocLayNet's classes, and has seen only pages that `dla` typeset."""

_DETECTOR_SUFFIX, _SHAPE_SUFFIX = ".pt", ".safetensors"


@dataclass(frozen=True)
class ModelFile:
    """`name` is the model's name in the workspace, the starter's, or the path as the user gave it."""

    name: str
    path: Path

    @property
    def is_shape(self) -> bool:
        """Whether it classifies whole pages by their shape; otherwise it is a detector."""
        return self.path.suffix.lower() == _SHAPE_SUFFIX


def names_a_file(model: str) -> bool:
    """Whether it is a path, and not the name of a model in the workspace."""
    return model.lower().endswith((_DETECTOR_SUFFIX, _SHAPE_SUFFIX)) or Path(model).name != model


def find_model(model: str | None, workspace: Path) -> ModelFile:
    """A model of the workspace, the starter or a file. By default the newest detector, or else the newest model."""
    if model == STARTER_NAME:
        return ModelFile(model, STARTER)
    if model is not None and names_a_file(model):
        if not Path(model).is_file():
            raise DlaError("there is no such model file", "Check the path, or name a model from `dla status`.", model)
        return ModelFile(as_utf8(model), Path(model))
    try:
        opened = Workspace(workspace)
        detectors = (name for name, record in reversed(opened.manifest.models.items()) if record.task != "shape")
        name, record = opened.model(model or next(detectors, None))
    except DlaError as error:
        starter = f"The built-in detector is named {STARTER_NAME}, as in `dla predict FILE --model {STARTER_NAME}`."
        raise DlaError(error.cause, f"{error.remedy} {starter}", error.file) from None
    return ModelFile(name, opened.root / record.file)


def find_detector(model: str | None, workspace: Path) -> ModelFile:
    """`find_model`, for work that needs blocks."""
    found = find_model(model, workspace)
    if found.is_shape:
        cause = f"{found.name!r} is a shape model, which finds no blocks"
        raise DlaError(cause, "Name a detector from `dla status`, or make one with `dla train`.")
    return found
