"""Saving the given labels of a dataset that is being removed: corrections may exist nowhere else."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.files import digest, write_atomically
from dla_cli.page import Page
from dla_cli.workspace.manifest import Selection
from dla_cli.workspace.store import Workspace
from dla_cli.workspace.streams import source_of

_PAGES = "pages.jsonl"


@contextmanager
def salvage(workspace: Workspace, name: str) -> Iterator[Path | None]:
    """A staged folder with the labelled pages, and the images that their originals lack; None if none is."""
    dataset = workspace.dataset(name)
    if dataset.recipe.inputs:
        yield None
        return
    with workspace.staging() as staging:
        folder = staging / "labels"
        folder.mkdir()
        try:
            pages = enumerate(filter(_is_users_work, workspace.pages(Selection(name))))
            alone = (_standing_alone(workspace, page, folder / f"{number:06d}") for number, page in pages)
            content = "".join(page.to_json() + "\n" for page in alone).encode()
        except DlaError:  # damaged: whatever is left of it is kept as it is
            file = workspace.root / dataset.pages
            content = file.read_bytes() if file.is_file() else b""
        if content:
            write_atomically(folder / _PAGES, content)
        yield folder.rename(staging / f"{name}-{digest(content)[:10]}") if content else None


def keep_labels(workspace: Workspace, staged: Path) -> Path:
    """Move a folder from `salvage` to `removed/`, which nothing cleans up; its file of pages."""
    target = workspace.root / "removed" / staged.name
    if not (target / _PAGES).exists():
        target.mkdir(parents=True, exist_ok=True)
        for file in sorted(staged.iterdir(), key=lambda file: file.name == _PAGES):  # last, to mark it complete
            file.replace(target / file.name)
    return target / _PAGES


def _is_users_work(page: Page) -> bool:
    is_demo = page.origin is not None and page.origin.labels == "demo:"
    return not is_demo and (page.labels == "given" or page.given_shape is not None)


def _standing_alone(workspace: Workspace, page: Page, stem: Path) -> Page:
    """The page with its pixels in its `origin`, or else in a file at `stem`."""
    if page.image is None or _original_has_its_pixels(workspace, page):
        return page.but(image=None)
    image = workspace.image(page)
    kept = stem.with_suffix(image.suffix)
    with suppress(FileNotFoundError):  # lost already
        _link_or_copy(image, kept)
    return page.but(image=kept.name)


def _original_has_its_pixels(workspace: Workspace, page: Page) -> bool:
    """A scanner writes each new scan under the old name, and the labels must not come back on that."""
    from dla_cli.images import fingerprint

    original, source = original_of(page), source_of(page.but(image=None))
    if original is None or source is None or original.resolve().is_relative_to(workspace.root.resolve() / "datasets"):
        return False
    with suppress(OSError):
        if filecmp.cmp(original, workspace.image(page), shallow=False):
            return True
    try:
        return fingerprint(source.read()[1]) == page.fingerprint
    except DlaError:
        return False


def original_of(page: Page) -> Path | None:
    """The user's own image or PDF, if it still lies where it was ingested from, and not inside another file."""
    from dla_cli.formats.scans import SCAN_SUFFIXES

    file = Path(page.origin.file) if page.origin and page.origin.file else None
    return file if file and file.suffix.lower() in SCAN_SUFFIXES and file.is_file() else None


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no links
        shutil.copyfile(source, target)
