"""Whether stored files are still what was committed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Literal

from dla_cli.errors import DlaError
from dla_cli.page import Page
from dla_cli.workspace.checksums import checksum, read_checksums
from dla_cli.workspace.manifest import Selection
from dla_cli.workspace.store import Workspace

State = Literal["whole", "plausible", "missing", "changed", "unreadable"]
"""`plausible` is an image that has no checksum or fingerprint, and decodes to its page's size."""


@dataclass(frozen=True, slots=True)
class Check:
    """`file` is relative to the workspace. `page` is set for a page's image."""

    file: str
    state: State
    page: Page | None = None

    @property
    def is_damage(self) -> bool:
        """Whether the file needs a repair."""
        return self.state not in ("whole", "plausible")


def check_file(workspace: Workspace, file: str, recorded: str) -> Check:
    """Compare a file with the `digest` that the manifest holds."""
    try:
        with (workspace.root / file).open("rb") as content:
            is_whole = hashlib.file_digest(content, "sha256").hexdigest().startswith(recorded)
    except OSError as error:
        return Check(file, _why_unread(error))
    return Check(file, "whole" if is_whole else "changed")


def _why_unread(error: OSError) -> State:
    return "missing" if isinstance(error, FileNotFoundError | NotADirectoryError) else "unreadable"


class ImageChecker:
    """Checks stored images, reading each folder's checksums once."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._checksums = cache(lambda folder: read_checksums(workspace.root / folder))

    def check(self, file: str, page: Page | None = None) -> Check:
        """By its checksum; failing that by the page's fingerprint or size."""
        try:
            content = (self._root / file).read_bytes()
        except OSError as error:
            return Check(file, _why_unread(error), page)
        folder, _, name = file.rpartition("/")
        if recorded := self._checksums(folder).get(name):
            return Check(file, "whole" if checksum(content) == recorded else "changed", page)
        return Check(file, self._by_pixels(file, content, page), page)

    def _by_pixels(self, file: str, content: bytes, page: Page | None) -> State:
        from dla_cli.images import fingerprint, read_image

        try:
            pixels = read_image(self._root / file, content=content)
        except DlaError:
            return "changed"
        if page and page.fingerprint:
            return "whole" if fingerprint(pixels) == page.fingerprint else "changed"
        return "changed" if page and page.width and page.size != pixels.shape[1::-1] else "plausible"


def check_dataset(workspace: Workspace, name: str) -> Iterator[Check]:
    """The file of pages and, if that is whole, each page's image and the contact sheet."""
    dataset, images = workspace.dataset(name), ImageChecker(workspace)
    pages = check_file(workspace, dataset.pages, dataset.hash)
    yield pages
    if pages.is_damage:
        return
    yield from (images.check(page.image, page) for page in workspace.pages(Selection(name)) if page.image)
    if dataset.sheet:
        yield images.check(dataset.sheet)


def belongs_to(file: str, name: str) -> bool:
    """Whether dataset `name` wrote the file, and does not just share it with the dataset that it was made from."""
    return PurePosixPath(file).parts[:2] == ("datasets", name)


def needs_repair(workspace: Workspace, name: str) -> bool:
    """Whether a dataset that is made from others has lost a file of its own, or one has changed."""
    if not workspace.dataset(name).recipe.inputs:
        return False
    return any(check.is_damage and belongs_to(check.file, name) for check in check_dataset(workspace, name))
