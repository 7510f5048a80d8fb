"""What an interrupted `synth` or `augment` leaves in `.staging/NAME.partial/`, for its next run to go on from."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout
from pydantic import ValidationError

from dla_cli.errors import DlaError
from dla_cli.workspace.folders import holding
from dla_cli.workspace.manifest import Manifest, Recipe

KEPT_DAYS = 7
_SUFFIX = ".partial"
_WAIT_SECONDS = 1.0  # another command's sweep holds the lock for a moment


@dataclass(frozen=True)
class Partial:
    """The folder for the finished pages of dataset `name`. It need not exist."""

    root: Path
    name: str

    @classmethod
    def all_in(cls, root: Path) -> Iterator[Partial]:
        """Those whose folders exist, whether they can go on or not."""
        return (cls(root, path.name.removesuffix(_SUFFIX)) for path in sorted(root.glob(f".staging/*{_SUFFIX}")))

    @property
    def folder(self) -> Path:
        """Holds `recipe.json`, and `images` and `notes` in a folder named after the work."""
        return self.root / ".staging" / f"{self.name}{_SUFFIX}"

    @contextmanager
    def owned(self, remedy: str) -> Iterator[None]:
        """Keep other commands out of the folder, or raise with `remedy` if one is at work in it."""
        with ExitStack() as stack:
            try:
                stack.enter_context(holding(self.folder, _WAIT_SECONDS))
            except Timeout:
                raise DlaError(f"another command is making dataset {self.name!r}", remedy, self.root) from None
            yield

    def recipe(self, manifest: Manifest) -> Recipe | None:
        """None if it is of no use: committed already, made from data that has changed, or left for too long."""
        try:
            recipe = Recipe.model_validate_json((self.folder / "recipe.json").read_bytes())
            idle = time.time() - max(images.stat().st_mtime for images in self.folder.glob("*/images"))
        except OSError, ValidationError, ValueError:
            return None
        return None if idle > KEPT_DAYS * 86400 or manifest.why_stale(recipe) else recipe

    def pages(self) -> int:
        """How many images it holds."""
        try:
            return sum(file.name[0].isdigit() for images in self.folder.glob("*/images") for file in os.scandir(images))
        except FileNotFoundError:  # it has just been committed
            return 0
