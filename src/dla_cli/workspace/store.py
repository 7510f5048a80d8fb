"""A workspace's files: reading them, and changing them so that a crash leaves the last good state."""

import shlex
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from dla_cli import defaults
from dla_cli.errors import DlaError
from dla_cli.files import write_atomically, writing_to
from dla_cli.page import Page
from dla_cli.workspace.folders import delete, holding, set_aside
from dla_cli.workspace.leftovers import COMMITTING, FIRST_COMMIT, refuse_strays, sweep, sweep_staging
from dla_cli.workspace.manifest import UNSPLIT, Dataset, Evaluation, Manifest, Model, Recipe, Selection
from dla_cli.workspace.partials import Partial

LOCK_SECONDS = 10.0
_OWN = {"manifest.yaml", "datasets", "models", "evaluations", "runs", ".staging", ".lock"}
_MAKERS = {
    "real": "dla ingest SRC",
    "synth": "dla synth",
    "synth-test": "dla synth real:test",
    "scene": "dla augment",
    "scene-test": "dla augment real:test",
    "separators": "dla augment --preset separators",
    "scan": "dla augment --preset scan",
    "scan-test": "dla augment real:test --preset scan",
}


class Workspace:
    """`manifest` is the state as last read. Only `edit` changes it; readers take no lock."""

    def __init__(self, root: Path | str = defaults.WORKSPACE, *, create: bool = False) -> None:
        """Open a workspace. With `create` it may be missing, and the first commit makes it."""
        self.root = Path(root)
        self.manifest = self._read()
        if self.exists:
            return
        self._refuse_if_the_manifest_is_lost()
        if not create:
            raise DlaError("there is no workspace here", "Run `dla ingest SRC`, or name one with -w.", self.root)
        if self.root.exists() and not self.root.is_dir():
            raise DlaError("it is a file, not a workspace", "Name a folder with -w.", self.root)
        # Leftovers in our own folders get deleted, so they must never be somebody else's.
        taken = sorted(name for name in _OWN if (self.root / name).exists())
        if taken and ".staging" not in taken:
            cause = f"it is not a workspace, and already holds `{taken[0]}`"
            raise DlaError(cause, "Name a new or empty folder with -w.", self.root)

    @property
    def exists(self) -> bool:
        """Whether anything has ever been committed."""
        return self._manifest_file.exists()

    @property
    def _manifest_file(self) -> Path:
        return self.root / "manifest.yaml"

    def _refuse_if_the_manifest_is_lost(self) -> None:
        """A new manifest would name none of the datasets, and so have them all deleted."""
        has_pages = any(self.root.glob("datasets/*/pages-*.jsonl"))
        if has_pages and not (self.root / FIRST_COMMIT).exists() and not self.exists:
            remedy = "Restore it from a backup, or name another workspace with -w."
            raise DlaError("it is missing, though the workspace holds datasets", remedy, self._manifest_file)

    def _read(self) -> Manifest:
        return Manifest.read(self._manifest_file) if self.exists else Manifest()

    def dataset(self, name: str) -> Dataset:
        """A dataset's record, stale or not."""
        if name not in self.manifest.datasets:
            make = f"Run `{self.here(_MAKERS[name])}` first. " if name in _MAKERS else ""
            known = ", ".join(self.manifest.datasets) or "none"
            raise DlaError(f"there is no dataset {name!r}", f"{make}The datasets are: {known}.", self.root)
        return self.manifest.datasets[name]

    def model(self, name: str | None = None) -> tuple[str, Model]:
        """A model's name and record; by default the newest."""
        models = self.manifest.models
        if not models:
            raise DlaError("there is no model yet", f"Run `{self.here('dla train')}` first.", self.root)
        name = name or next(reversed(models))
        if name not in models:
            raise DlaError(f"there is no model {name!r}", f"The models are: {', '.join(models)}.", self.root)
        return name, models[name]

    def here(self, command: str) -> str:
        """A command line to show the user, with `-w` if it would otherwise open another workspace."""
        return command if self.root == defaults.workspace_root() else f"{command} -w {shlex.quote(str(self.root))}"

    def unfinished_runs(self) -> list[str]:
        """The names of training runs that have not ended in a model, oldest first."""
        recipes = sorted(self.root.glob("runs/*/recipe.json"), key=lambda path: path.stat().st_mtime)
        return [path.parent.name for path in recipes if path.parent.name not in self.manifest.models]

    def run_recipes(self) -> dict[str, Recipe]:
        """The recipe of each unfinished run."""
        recipes = {}
        for run in self.unfinished_runs():
            with suppress(OSError, ValidationError):  # it has just ended, or is past resuming anyway
                recipes[run] = Recipe.model_validate_json((self.root / "runs" / run / "recipe.json").read_bytes())
        return recipes

    def resumable_runs(self) -> dict[str, Recipe]:
        """The unfinished runs whose data is unchanged, with their recipes."""
        return {run: recipe for run, recipe in self.run_recipes().items() if not self.manifest.why_stale(recipe)}

    def partials(self) -> dict[str, Recipe]:
        """The datasets that are being made, or whose interrupted step can go on, with their recipes."""
        return {one.name: recipe for one in Partial.all_in(self.root) if (recipe := one.recipe(self.manifest))}

    def dependents(self, name: str) -> list[str]:
        """What replacing a dataset would make stale: datasets and models, and the unfinished runs that can go on."""
        runs = [run for run, recipe in self.resumable_runs().items() if name in self.manifest.ancestors(recipe)]
        return self.manifest.dependents(name) + [f"the unfinished run {run}" for run in runs]

    def inputs(self, selections: Iterable[Selection]) -> dict[str, str]:
        """A recipe's `inputs`. Refuses a selection that is missing, empty or stale."""
        hashes = {}
        for selection in selections:
            dataset = self.dataset(selection.dataset)
            if reason := self.manifest.why_stale(dataset.recipe):
                commands = "`, then `".join(map(self.here, self.manifest.rebuild_commands(selection.dataset)))
                raise DlaError(f"dataset {selection.dataset!r} is stale: {reason}", f"Run `{commands}`.", self.root)
            current = self.manifest.hash_of(selection)
            if current is None:
                remedy = f"Its splits are: {', '.join(dataset.splits)}."
                if not dataset.recipe.inputs:
                    name = "" if selection.dataset == "real" else f" {selection.dataset}"
                    again = "" if UNSPLIT in dataset.splits or selection.split == "test" else " --reassign"
                    remedy = f"Run `{self.here(f'dla split{name}{again}')}` first."
                raise DlaError(f"dataset {selection.dataset!r} has no {selection.split} pages", remedy, self.root)
            hashes[str(selection)] = current
        return hashes

    def pages(self, selection: Selection) -> Iterator[Page]:
        """Stream stored pages, stale or not: `inputs` is the check. `image` is relative to the workspace."""
        dataset = self.dataset(selection.dataset)
        path, left = self.root / dataset.pages, sum(part.pages for part in dataset.splits.values())
        repair = f"run `{self.here(dataset.recipe.command if dataset.recipe.inputs else 'dla status --verify')}`"
        remedy = f"If another command replaced the dataset just now, run this one again; otherwise {repair}."
        damaged = DlaError("the dataset's pages are missing or damaged", remedy, path)
        try:
            with path.open("rb") as file:
                for line in file:
                    page, left = Page.model_validate_json(line), left - 1
                    if selection.split in (None, page.split):
                        yield page
        except FileNotFoundError, ValidationError:
            raise damaged from None
        if left:
            raise damaged

    def image(self, page: Page) -> Path:
        """The file with a stored page's pixels."""
        if page.image is None:
            raise DlaError(f"page {page.id!r} was stored without an image", "Ingest the image or PDF.", self.root)
        return self.root / page.image

    def for_caller(self, page: Page) -> Page:
        """A stored page whose `image` opens from the caller's folder."""
        return page if page.image is None else page.but(image=str(self.image(page)))

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A private folder on the workspace's disk, deleted afterwards. Its lock tells others that it is in use."""
        is_new = not self.root.exists()
        folder = self.root / ".staging" / uuid.uuid4().hex
        try:
            with writing_to(self.root), holding(folder):
                folder.mkdir()
                try:
                    yield folder
                finally:
                    delete(set_aside(self.root, folder))  # moved first, away from any worker that is late
        finally:
            # After a first commit that failed, `.staging` stays: it is what marks the leftovers as ours.
            if is_new and not any((self.root / name).exists() for name in _OWN - {".staging"}):
                with suppress(OSError):  # not empty: another command is making the same workspace
                    folder.parent.rmdir()
                    self.root.rmdir()

    @contextmanager
    def edit(self) -> Iterator[Manifest]:
        """The current manifest, under the lock. Rename files into place inside the block; leaving it commits."""
        lock = FileLock(self.root / ".lock")
        try:
            lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            cause = "another command is holding the workspace's lock"
            raise DlaError(cause, "Wait for it to end, then run this one again.", lock.lock_file) from None
        try:
            self._refuse_if_the_manifest_is_lost()
            manifest = self._read()
            refuse_strays(self.root, manifest)
            (self.root / (COMMITTING if self.exists else FIRST_COMMIT)).touch()
            evaluations = list(manifest.evaluations)
            try:
                yield manifest
                self._require_same_models([one for one in manifest.evaluations if one not in evaluations], manifest)
                write_atomically(self._manifest_file, manifest.to_yaml())
            finally:
                self.manifest = self._read()
                sweep(self.root, self.manifest)
        finally:
            lock.release()
            sweep_staging(self.root, self.manifest)

    def _require_same_models(self, evaluations: Iterable[Evaluation], current: Manifest) -> None:
        """A removed model's name can be used again, and its scores must not pass to the model that takes it."""
        for name in {evaluation.model for evaluation in evaluations} & self.manifest.models.keys():
            if current.models.get(name) != self.manifest.models[name]:
                cause = f"another command removed model {name!r} while this one ran"
                raise DlaError(cause, "Its scores were not recorded.", self.root)

    def tidy(self) -> None:
        """Delete what killed commands left, unless another command is committing or the workspace is read-only."""
        if self.exists:
            with suppress(Timeout, OSError):
                with FileLock(self.root / ".lock", timeout=0):
                    manifest = self._read()
                    refuse_strays(self.root, manifest)
                    sweep(self.root, manifest)
                sweep_staging(self.root, manifest)
