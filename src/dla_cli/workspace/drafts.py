"""Writing a dataset: built in a staging folder, committed by rename."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from dla_cli.errors import DlaError, UsageError
from dla_cli.files import digest
from dla_cli.page import SPLITS, Page
from dla_cli.workspace.manifest import UNSPLIT, Dataset, Part, Recipe, check_name
from dla_cli.workspace.store import Workspace

SHEET = "sheet.jpg"


@dataclass
class _Tally:
    pages: int = 0
    labelled: int = 0
    blocks: Counter[str] = field(default_factory=Counter)
    shapes: Counter[str] = field(default_factory=Counter)
    hash: "hashlib._Hash" = field(default_factory=hashlib.sha256)


class DatasetDraft:
    """The next version of a dataset. Write new images into `images`, `add` every page in order, then `commit`."""

    def __init__(self, workspace: Workspace, name: str, recipe: Recipe, staging: Path, lines: BinaryIO) -> None:
        self.workspace, self.name, self.recipe = workspace, name, recipe
        self.previous = workspace.manifest.datasets.get(name)
        self.images = staging / "images"
        self.images.mkdir()
        # A derived dataset's folder follows from its recipe. One that grows needs a new folder each time.
        history = None if recipe.inputs or self.previous is None else self.previous.hash
        self._folder = f"datasets/{name}/images-{digest([recipe.key, history])[:10]}"
        self._lines, self._lines_file = lines, staging / "pages.jsonl"
        self._tallies: dict[str, _Tally] = {}
        self._folders: set[str] = set()
        self._hash = hashlib.sha256()

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace, name: str, recipe: Recipe) -> Iterator["DatasetDraft"]:
        """Leaving the block without `commit` changes nothing."""
        check_name(name)
        for other in workspace.manifest.datasets:
            if other != name and other.casefold() == name.casefold():  # one folder on macOS and Windows
                raise UsageError(f"the name {name!r} differs from {other!r} only in case", "Choose another --name.")
        with workspace.staging() as staging, (staging / "pages.jsonl").open("wb") as lines:
            yield cls(workspace, name, recipe, staging, lines)

    def stored(self, file_name: str) -> str:
        """A page's `image`, for a file written as `images / file_name`."""
        return f"{self._folder}/{file_name}"

    def add(self, page: Page) -> None:
        """Append a page. Its `image` is from `stored`, or is one that the workspace already holds."""
        line = page.to_json().encode() + b"\n"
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

    def commit(self, classes: Sequence[str] | None = None, summary: dict[str, Any] | None = None) -> Dataset:
        """Make the draft the dataset. `classes` defaults to the labels seen, sorted; `images / SHEET` is recorded."""
        self._lines.close()
        record = self._record(classes, summary or {})
        previous = self.previous
        same_pages = previous and (previous.hash, previous.classes) == (record.hash, record.classes)
        repairs = same_pages and self.workspace.needs_repair(self.name)
        same_recipe = previous and (not self.recipe.inputs or previous.recipe.key == self.recipe.key)
        if previous and same_pages and same_recipe and not repairs:
            return previous
        root = self.workspace.root
        with self.workspace.edit() as manifest:
            current = manifest.datasets.get(self.name)
            if current and (current.hash, current.recipe) == (record.hash, record.recipe) and not repairs:
                return current
            missing = [f for f in record.folders if f != self._folder and not (root / f).is_dir()]
            if current != self.previous or missing:
                cause = f"another command changed dataset {self.name!r} while this one ran"
                raise DlaError(cause, "Nothing was written; run this command again.", root)
            self._move_into_place(record, {f for other in manifest.datasets.values() for f in other.folders})
            manifest.datasets[self.name] = record
        return record

    def _move_into_place(self, record: Dataset, in_use: set[str]) -> None:
        root = self.workspace.root
        (root / "datasets" / self.name).mkdir(parents=True, exist_ok=True)
        target = root / self._folder
        if self._folder in record.folders:
            if self._folder in in_use and target.is_dir():  # the same recipe again: the same names and bytes
                for file in self.images.iterdir():
                    file.replace(target / file.name)
            else:
                if target.exists():  # left by a kill between this rename and the manifest's
                    target.rename(self.images.with_name("leftover"))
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
        return None if workspace.needs_repair(name) else existing
    if not force:
        refuse_if_needed(workspace, name)
    return None


def refuse_if_needed(workspace: Workspace, name: str) -> None:
    """Raise if something depends on a dataset that is about to be replaced."""
    if dependents := workspace.dependents(name):
        cause = f"replacing dataset {name!r} would make {', '.join(dependents)} stale"
        raise DlaError(cause, "Add --force, or choose another --name.", workspace.root)
