"""Deleting what the manifest no longer names, and what killed commands left. Only our own patterns are touched."""

import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dla_cli.errors import DlaError
from dla_cli.workspace.folders import delete, holding, set_aside
from dla_cli.workspace.manifest import Manifest
from dla_cli.workspace.partials import Partial

FIRST_COMMIT = ".first-commit"
"""A file which says that there has never been a manifest, so that datasets without one are leftovers."""

COMMITTING = ".committing"
"""The same for a later commit: while it is there, pages that the manifest does not name are that commit's leftovers."""

_HEX = "[0-9a-f]"
_PAGES, _IMAGES = f"datasets/*/pages-{_HEX * 10}.jsonl", f"datasets/*/images-{_HEX * 10}"
_DETAILS = f"evaluations/details-{_HEX * 16}.npz"
_DRAFTS = (".manifest.yaml.[0-9]*", "models/.*.pt.[0-9]*", "models/.*.safetensors.[0-9]*")
_DOOMED = ".removed"
_OF_A_RUN = {"recipe.json", "state.pt"}
_SETTLED_SECONDS = 3600  # what is younger may be a folder or lock that its maker is about to take


def doom(model_file: Path) -> None:
    """Have the sweep delete a model's file once the manifest no longer names it. It deletes no other in `models`."""
    with suppress(FileNotFoundError):  # the whole folder is gone
        model_file.with_name(f".{model_file.name}{_DOOMED}").touch()


def refuse_strays(root: Path, manifest: Manifest) -> None:
    """Under the lock, before a sweep. With a manifest from an older backup, that would delete the newest labels."""
    if not (root / FIRST_COMMIT).exists() and not (root / COMMITTING).exists():
        for file in _unnamed(root, manifest, _PAGES):
            cause = "the manifest does not name these pages, so it may be older than the datasets"
            remedy = "Restore the manifest that goes with them, or the whole workspace. Or move this file away."
            raise DlaError(cause, remedy, file)


def sweep(root: Path, manifest: Manifest) -> None:
    """The quick part, under the workspace's lock and with the manifest on the disk. `sweep_staging` does the rest."""
    for path in _unnamed(root, manifest, _PAGES, _IMAGES, _DETAILS, *_DRAFTS, FIRST_COMMIT, COMMITTING):
        set_aside(root, path)
    for marker in root.glob(f"models/.*{_DOOMED}"):
        file = marker.with_name(marker.name[1:].removesuffix(_DOOMED))
        if _spelling(file) not in _named(root, manifest):
            delete(file)
        delete(marker)
    _sweep_runs(root, manifest)
    for folder in (*root.glob("datasets/*"), root / "models", root / "evaluations"):
        with suppress(OSError):  # not empty
            folder.rmdir()


def sweep_staging(root: Path, manifest: Manifest) -> None:
    """Delete the folders of `.staging` that nobody holds, other than the pages that a step can go on from."""
    of_use = {partial.folder for partial in Partial.all_in(root) if partial.recipe(manifest)}
    for path in set(root.glob(".staging/*")) - of_use:
        is_stray_lock = path.suffix == ".lock" and not path.with_suffix("").exists() and _is_settled(path)
        if path.is_dir() or is_stray_lock:
            folder = path.with_suffix("") if is_stray_lock else path
            with suppress(Timeout, OSError), holding(folder, 0):
                delete(folder)


def is_run(folder: Path) -> bool:
    """Whether a folder of `runs` holds only our files. Other trainers write to a folder of that name too."""
    return folder.is_dir() and {file.name for file in folder.glob("[!.]*")} <= _OF_A_RUN


def _named(root: Path, manifest: Manifest) -> set[str]:
    paths = [path for record in manifest.datasets.values() for path in (record.pages, *record.folders)]
    paths += [model.file for model in manifest.models.values()]
    paths += [evaluation.details for evaluation in manifest.evaluations if evaluation.details]
    return {_spelling(root / path) for path in paths}


def _unnamed(root: Path, manifest: Manifest, *patterns: str) -> Iterator[Path]:
    named = _named(root, manifest)
    return (path for pattern in patterns for path in sorted(root.glob(pattern)) if _spelling(path) not in named)


def _spelling(path: Path) -> str:
    """macOS and Windows may list a name in another case, and macOS with its accents taken apart."""
    return unicodedata.normalize("NFD", str(path)).casefold()


def _sweep_runs(root: Path, manifest: Manifest) -> None:
    """A kill may come after a run's model is committed, or before its recipe is written."""
    for run in filter(is_run, root.glob("runs/*")):
        lock = run / ".lock"
        if run.name in manifest.models or (_is_settled(lock) and not any(run.glob("[!.]*"))):
            with suppress(Timeout, OSError), FileLock(lock, timeout=0):
                set_aside(root, run)


def _is_settled(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > _SETTLED_SECONDS
    except OSError:
        return False
