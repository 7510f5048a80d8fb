"""Deleting what the manifest no longer names, and what killed commands left. Only our own patterns are touched."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dla_cli.workspace.folders import delete, holding, set_aside
from dla_cli.workspace.manifest import Manifest
from dla_cli.workspace.partials import Partial

FIRST_COMMIT = ".first-commit"
"""A file which says that there has never been a manifest, so that datasets without one are leftovers."""

_NAMED_BY_THE_MANIFEST = ("datasets/*/pages-*.jsonl", "datasets/*/images-*", "evaluations/details-*.npz")
_DRAFTS = (".manifest.yaml.[0-9]*", "models/.*.pt.[0-9]*", "models/.*.safetensors.[0-9]*")
_DOOMED = ".removed"
_SETTLED_SECONDS = 3600  # what is younger may be a folder or lock that its maker is about to take


def doom(model_file: Path) -> None:
    """Have the sweep delete a model's file once the manifest no longer names it. It deletes no other in `models`."""
    with suppress(FileNotFoundError):  # the whole folder is gone
        model_file.with_name(f".{model_file.name}{_DOOMED}").touch()


def sweep(root: Path, manifest: Manifest) -> None:
    """The quick part, under the workspace's lock and with the manifest on the disk. `sweep_staging` does the rest."""
    named = [path for record in manifest.datasets.values() for path in (record.pages, *record.folders)]
    named += [model.file for model in manifest.models.values()]
    named += [evaluation.details for evaluation in manifest.evaluations if evaluation.details]
    kept = {str(root / path).casefold() for path in named}  # macOS and Windows may list a name in another case
    for pattern in (*_NAMED_BY_THE_MANIFEST, *_DRAFTS, FIRST_COMMIT):
        for path in list(root.glob(pattern)):
            if str(path).casefold() not in kept:
                set_aside(root, path)
    for marker in root.glob(f"models/.*{_DOOMED}"):
        file = marker.with_name(marker.name[1:].removesuffix(_DOOMED))
        if str(file).casefold() not in kept:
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


def _sweep_runs(root: Path, manifest: Manifest) -> None:
    """A kill may come after a run's model is committed, or before its recipe is written."""
    for run in root.glob("runs/*"):
        lock = run / ".lock"
        if run.name in manifest.models or (_is_settled(lock) and not any(run.glob("[!.]*"))):
            with suppress(Timeout, OSError), FileLock(lock, timeout=0):
                set_aside(root, run)


def _is_settled(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > _SETTLED_SECONDS
    except OSError:
        return False
