"""Unfinished training runs, kept in `runs/NAME/` of the workspace until their model is committed."""

import io
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from filelock import FileLock, Timeout

from dla_cli.errors import DlaError
from dla_cli.files import write_atomically
from dla_cli.workspace import Recipe, Workspace, command_line
from dla_cli.workspace.leftovers import is_run


class Run:
    """A run's recipe, and its last saved state."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self._folder = name, workspace.root / "runs" / name
        self._workspace = workspace
        self._recipe, self._state = self._folder / "recipe.json", self._folder / "state.pt"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Own the run. A failure keeps it only if there is training to lose; an interruption always does."""
        is_new = not self._recipe.exists()
        if is_new and self._folder.exists() and not is_run(self._folder):  # it would be deleted at the end
            raise DlaError("it holds files that are not dla's", "Train under another --name.", self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._folder / ".lock").acquire(timeout=0)
        except Timeout:
            cause = f"another command is training {self.name!r}"
            raise DlaError(cause, "Wait for it to end, or train under another --name.", self._folder) from None
        with lock:
            try:
                yield
            except Exception:
                if is_new and not self._state.exists():
                    self._delete()
                raise
            self._delete()

    def _delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            self._folder.parent.rmdir()

    def begin(self, recipe: Recipe) -> None:
        """Record what is being trained."""
        write_atomically(self._recipe, recipe.model_dump_json(indent=1).encode())

    def recipe(self) -> Recipe:
        """What `begin` recorded."""
        try:
            return Recipe.model_validate_json(self._recipe.read_bytes())
        except ValueError:
            raise self.lost("is damaged") from None

    def save(self, state: dict[str, Any]) -> None:
        """Replace the saved state, whole or not at all."""
        buffer = io.BytesIO()
        torch.save(state, buffer)
        write_atomically(self._state, buffer.getvalue())

    def state(self) -> dict[str, Any] | None:
        """None if the run ended before its first save."""
        try:
            return torch.load(self._state, "cpu", weights_only=True) if self._state.exists() else None
        except RuntimeError, EOFError, pickle.UnpicklingError:
            raise self.lost("is damaged") from None

    def lost(self, why: str) -> DlaError:
        """The error for a run that cannot be resumed."""
        kind = "run" if self.name in self._workspace.manifest.datasets else None
        remove = self._workspace.here(command_line("remove", [self.name], kind=kind))
        return DlaError(f"the saved run {why}", f"Run `{remove}`, and train again without --resume.", self._folder)
