"""Writing a dataset: built in a staging folder, committed by rename."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from dla_cli.errors import DlaError, NeedsForce, UsageError
from dla_cli.files import digest
from dla_cli.page import SPLITS, Page
from dla_cli.workspace.checksums import CHECKSUMS, checksum, entry, list_checksums, move_in
from dla_cli.workspace.folders import set_aside
from dla_cli.workspace.integrity import ImageChecker, needs_repair
from dla_cli.workspace.manifest import UNSPLIT, Dataset, Part, Recipe, check_name
from dla_cli.workspace.shelf import Finished
from dla_cli.workspace.store import Workspace

SHEET = "sheet.jpg"


@dataclass
class _Tally:
    pages: int = 0
    labelled: int = 0
    blocks: Counter[str] = field(default_factory=Counter)
    shapes: Counter[str] = field(default_factory=Counter)
    hash: hashlib._Hash = field(default_factory=hashlib.sha256)


class DatasetDraft:
    """The next version of a dataset. Write new images into `images`, `add` every page in order, then `commit`."""

    def __init__(self, workspace: Workspace, name: str, recipe: Recipe, lines: BinaryIO, images: Path) -> None:
        self.workspace, self.name, self.recipe, self.images = workspace, name, recipe, images
        self.previous = workspace.manifest.datasets.get(name)
        # A derived dataset's folder follows from its recipe. One that grows needs a new folder each time.
        history = None if recipe.inputs or self.previous is None else self.previous.hash
        self.folder = f"datasets/{name}/images-{digest([recipe.key, history])[:10]}"
        self._lines, self._lines_file = lines, Path(lines.name)
        self._tallies: dict[str, _Tally] = {}
        self._folders: set[str] = set()
        self._hash = hashlib.sha256()

    @classmethod
    @contextmanager
    def open(
        cls, workspace: Workspace, name: str, recipe: Recipe, images: Path | None = None
    ) -> Iterator[DatasetDraft]:
        """Leaving the block without `commit` changes nothing. `images` is a folder of `.staging` to use."""
        check_name(name)
        for other in workspace.manifest.datasets:
            if other != name and other.casefold() == name.casefold():  # one folder on macOS and Windows
                raise UsageError(f"the name {name!r} differs from {other!r} only in case", "Choose another --name.")
        workspace.tidy()
        with workspace.staging() as staging, (staging / "pages.jsonl").open("wb") as lines:
            images = images or staging / "images"
            images.mkdir(exist_ok=True)
            yield cls(workspace, name, recipe, lines, images)

    def stored(self, file_name: str) -> str:
        """A page's `image`, for a file written as `images / file_name`."""
        return f"{self.folder}/{file_name}"

    def add(self, page: Page) -> None:
        """Append a page. Its `image` is from `stored`, or is one that the workspace already holds."""
        self._append(page, page.to_json().encode() + b"\n")

    def add_finished(self, pages: Iterable[Finished]) -> Iterator[Finished]:
        """Append each of a shelf's pages as it passes. Their checksums are known, so `commit` reads no image."""
        with (self.images / CHECKSUMS).open("wb") as checksums:
            for finished in pages:
                self._append(finished.page, finished.line + b"\n")
                checksums.write(entry(finished.file_name, finished.checksum))
                yield finished

    def _append(self, page: Page, line: bytes) -> None:
        self._lines.write(line)
        self._hash.update(line)
        tally = self._tallies.setdefault(page.split or UNSPLIT, _Tally())
        tally.pages += 1
        tally.labelled += page.labels == "given"
        tally.blocks.update(block.label for block in page.blocks if block.label is not None)
        tally.shapes.update(filter(None, [page.given_shape]))
        tally.hash.update(line)
        if page.image is not None:
            self._folders.add("/".join(page.image.split("/", 3)[:3]))

    def mend(self, stored: Iterable[Page]) -> None:
        """Restore the lost or changed images of stored pages from those in `images` that have their pixels.

        Such a file is known by its name, which ends in the fingerprint.
        """
        fresh = {file.name.rpartition("-")[2]: file for file in self.images.iterdir()}
        checker, mended = ImageChecker(self.workspace), self._lines_file.with_name("mended")
        folders = set()
        for page in stored:
            image = PurePosixPath(page.image or "")
            file = fresh.get(f"{page.fingerprint}{image.suffix}")
            if file and str(image.parent) != self.folder and checker.check(str(image), page).is_damage:
                folders.add(image.parent)
                (mended / image.parent).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, mended / image)
        for folder in folders:
            list_checksums(mended / folder)
            with self.workspace.edit():
                move_in(mended / folder, self.workspace.root / folder)

    def commit(self, classes: Sequence[str] | None = None, summary: dict[str, Any] | None = None) -> Dataset:
        """Make the draft the dataset. `classes` defaults to the labels seen, sorted; `images / SHEET` is recorded."""
        if not self.recipe.inputs:  # the labels that these replace may exist nowhere else: outlast a power cut
            self._lines.flush()
            os.fsync(self._lines.fileno())
        self._lines.close()
        record = self._record(classes, summary or {})
        previous = self.previous
        same_pages = previous and (previous.hash, previous.classes) == (record.hash, record.classes)
        repairs = same_pages and needs_repair(self.workspace, self.name)
        same_recipe = previous and (not self.recipe.inputs or previous.recipe.key == self.recipe.key)
        if previous and same_pages and same_recipe and not repairs:
            return previous
        self._list_images()
        root = self.workspace.root
        with self.workspace.edit() as manifest:
            current = manifest.datasets.get(self.name)
            if current and (current.hash, current.recipe) == (record.hash, record.recipe) and not repairs:
                return current
            shared = set(record.folders) - {self.folder, *(previous.folders if previous else ())}
            missing = [folder for folder in shared if not (root / folder).is_dir()]
            if current != self.previous or missing:
                cause = f"another command changed dataset {self.name!r} while this one ran"
                raise DlaError(cause, "Nothing was written; run this command again.", root)
            self._move_into_place(record, {f for other in manifest.datasets.values() for f in other.folders})
            manifest.datasets[self.name] = record
        return record

    def _list_images(self) -> None:
        if not (self.images / CHECKSUMS).exists():
            list_checksums(self.images)
        elif (self.images / SHEET).exists():
            with (self.images / CHECKSUMS).open("ab") as checksums:
                checksums.write(entry(SHEET, checksum((self.images / SHEET).read_bytes())))

    def _move_into_place(self, record: Dataset, in_use: set[str]) -> None:
        root = self.workspace.root
        (root / "datasets" / self.name).mkdir(parents=True, exist_ok=True)
        target = root / self.folder
        if self.folder in record.folders:
            if self.folder in in_use and target.is_dir():  # the same recipe again: the same names and bytes
                move_in(self.images, target)
            else:
                set_aside(root, target)  # left by a kill between this rename and the manifest's
                self.images.rename(target)
        self._lines_file.replace(root / record.pages)

    def _record(self, classes: Sequence[str] | None, summary: dict[str, Any]) -> Dataset:
        splits = {
            split: Part(
                pages=tally.pages,
                labelled=tally.labelled,
                blocks=dict(sorted(tally.blocks.items())),
                shapes=dict(sorted(tally.shapes.items())) or None,
                hash=tally.hash.hexdigest()[:16],
            )
            for split in (*SPLITS, UNSPLIT)
            if (tally := self._tallies.get(split))
        }
        sheet = self.stored(SHEET) if (self.images / SHEET).exists() else None
        content = self._hash.hexdigest()[:16]
        return Dataset(
            recipe=Recipe.model_validate_json(self.recipe.model_dump_json()),
            classes=list(classes or sorted({label for part in splits.values() for label in part.blocks})),
            splits=splits,
            hash=content,
            pages=f"datasets/{self.name}/pages-{content[:10]}.jsonl",
            folders=sorted(self._folders | ({str(PurePosixPath(sheet).parent)} if sheet else set())),
            sheet=sheet,
            summary=json.loads(json.dumps(summary)),
        )


def already_built(workspace: Workspace, name: str, recipe: Recipe, *, force: bool = False) -> Dataset | None:
    """For a step that replaces dataset `name`: its record if this very recipe made it and it is whole, else None.

    Refuses to replace ingested pages, the step's own input or, without `force`, what something depends on.
    """
    manifest = workspace.manifest
    existing = manifest.datasets.get(check_name(name))
    if existing is None:
        return None
    if name in manifest.ancestors(recipe):
        raise UsageError(f"dataset {name!r} is an input of this step", "Choose another --name.")
    if existing.recipe.step == "ingest":
        raise DlaError(f"dataset {name!r} holds ingested pages", "Choose another --name.", workspace.root)
    if existing.recipe.key == recipe.key and existing.recipe.inputs == recipe.inputs:
        workspace.tidy()
        return None if needs_repair(workspace, name) else existing
    if not force:
        refuse_if_needed(workspace, name, NeedsForce)
    return None


def refuse_if_needed(workspace: Workspace, name: str, error: type[DlaError] = DlaError) -> None:
    """Raise if something depends on a dataset that is about to be replaced."""
    if dependents := workspace.dependents(name):
        cause = f"replacing dataset {name!r} would make {', '.join(dependents)} stale"
        raise error(cause, "Add --force, or choose another --name.", workspace.root)
