"""One thing that a user names, a folder, file or zip, as its label files and images."""

import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.files import unreadable
from dla_cli.formats.archive import unpack
from dla_cli.formats.entry import Entry, Findings
from dla_cli.formats.finder import ImageFinder
from dla_cli.formats.registry import LABEL_SUFFIXES, LabelReader
from dla_cli.formats.scans import SCAN_SUFFIXES, walk
from dla_cli.formats.yolo_config import dataset_files
from dla_cli.reporter import Reporter
from dla_cli.shapes import known_shape

SPREADSHEETS = frozenset({".xlsx", ".xls", ".ods"})
_NOT_READ = SPREADSHEETS | {".zip", ".heic", ".heif", ".avif", ".djvu", ".ndjson", ".hocr"}


@dataclass
class Source:
    """`root` is the folder that is read, and `files` are those in it that belong to the source."""

    given: Path
    root: Path
    files: list[Path]
    packed: Path | None = None
    """The zip that `root` was unpacked from."""
    broken: list[Path] = field(default_factory=list)
    """The label files that `entries` could not read."""
    sorted_before: bool = False
    """Whether the user has said before that its folders are classes of page shapes."""
    shapes: frozenset[str] = frozenset()
    """The `normal` names of the shapes that the dataset has so far."""

    @classmethod
    def open(cls, given: Path, scratch: Path) -> Source:
        """`scratch` is made if a zip, or standard input for `-`, needs a place on disk."""
        if str(given) == "-":
            scratch.mkdir(parents=True)
            with (scratch / "stdin.jsonl").open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            return cls(given, scratch.resolve(), [scratch.resolve() / "stdin.jsonl"], Path("-"))
        try:
            given.stat()
        except OSError as error:
            raise unreadable(given, error) from None
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if path.is_dir():
            return cls(given, path, walk(path))
        if path.suffix.lower() == ".zip":
            scratch = scratch.resolve() / path.stem
            unpack(given, scratch)
            return cls(given, scratch, walk(scratch), path)
        if path.suffix.lower() in (".yaml", ".yml"):  # a YOLO dataset, by its description
            return cls(given, *dataset_files(path))
        return cls(given, path.parent, [path])

    @property
    def images(self) -> list[Path]:
        """The source's images and PDFs."""
        return [file for file in self.files if file.suffix.lower() in SCAN_SUFFIXES]

    def is_shape(self, name: str) -> bool:
        """Whether it names one of the paper's classes, or of the dataset's. A number may as well be a volume's."""
        return bool(known_shape(name)) or (normal(name) in self.shapes and not name.isdecimal())

    def finder(self) -> ImageFinder:
        """Finds the images of the source's entries."""
        return ImageFinder(self.root, self.images, sealed=self.packed not in (None, Path("-")))

    def shown(self, text: object) -> str:
        """A path or message that names files as the user knows them."""
        here = Path.cwd()
        return self._outside(text).replace(f"{here}{os.sep}", "") if here.parent != here else self._outside(text)

    def _outside(self, text: object) -> str:
        """A path or message with the user's zip in place of the folder that it was unpacked to."""
        text = str(text) if self.packed is None else str(text).replace(str(self.root), str(self.packed))
        return text.encode(errors="backslashreplace").decode()  # two names that are not UTF-8 must stay two

    def identity(self, file: Path) -> str:
        """The same text for the same file, from whatever folder and through whatever link it is named."""
        return self._outside(os.path.realpath(file))

    def explained(self, error: DlaError) -> DlaError:
        """An error that names files as the user knows them."""
        return DlaError(self.shown(error.cause), error.remedy, error.file and self.shown(error.file))

    def entries(self, only: str | None, findings: Findings, reporter: Reporter) -> list[Entry]:
        """What the label files say; with `only`, those of one format. A broken file is skipped and named."""
        reader = LabelReader(self.root, self.files, only, sealed=self.packed is not None)
        found: list[Entry] = []
        for file in self.files:
            suffix = file.suffix.lower()
            if suffix in _NOT_READ:
                findings.add(f"{suffix} files ignored", file)
            if suffix not in LABEL_SUFFIXES or only in ("images", "shapes"):
                continue
            try:
                found += reader.read(file, findings)
            except DlaError as error:
                self.broken.append(file)
                if str(self.explained(error)) not in map(str, reporter.skipped[-1:]):  # as for a broken class list
                    reporter.skip(self.explained(error))
        return found
