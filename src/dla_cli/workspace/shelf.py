"""Where workers put a long step's pages one by one, so that a later run finds those that were finished."""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dla_cli.page import Page
from dla_cli.workspace.checksums import checksum

_NOTES_A_FILE = 32


@dataclass(frozen=True, slots=True)
class NewPage:
    """A page with no `image` yet, that file's suffix and bytes, and plain data for the step's summary."""

    page: Page
    suffix: str
    content: bytes
    facts: Any


@dataclass(frozen=True, slots=True)
class Finished:
    """A page whose image is on the shelf as `file_name`. `line` is the page as it is stored."""

    page: Page
    line: bytes
    file_name: str
    checksum: str
    facts: Any


@dataclass(frozen=True)
class Shelf:
    """Page `index` must follow from the index alone. It may then be made twice, also by two machines at once.

    A page counts as finished only if its note and its image both match their checksums, so nothing needs flushing.
    `stored_in` is the workspace's folder that `images` will become.
    """

    images: Path
    notes: Path
    stored_in: str
    is_resumed: bool

    def fill(self, indices: range, make: Callable[[int], NewPage]) -> list[Finished]:
        """The pages with these indices, calling `make` for those that no earlier run finished."""
        kept = dict(self._kept(indices)) if self.is_resumed else {}
        return [kept.get(index) or self._put(index, make(index)) for index in indices]

    def _put(self, index: int, new: NewPage) -> Finished:
        file_name, mark = f"{index:06d}{new.suffix}", checksum(new.content)
        page = new.page.but(image=f"{self.stored_in}/{file_name}")
        line = page.to_json().encode()
        draft = self.notes / uuid.uuid4().hex
        draft.write_bytes(new.content)
        draft.replace(self.images / file_name)
        note = b"%b\t%b" % (json.dumps([index, file_name, mark, new.facts]).encode(), line)
        with (self.notes / str(index // _NOTES_A_FILE)).open("ab") as notes:
            notes.write(b"\n%b%b" % (checksum(note).encode(), note))  # the line end first: the last may be cut short
        return Finished(page, line, file_name, mark, new.facts)

    def _kept(self, indices: range) -> Iterator[tuple[int, Finished]]:
        for note in self._notes_about(indices):
            head, _, line = note.partition(b"\t")
            index, file_name, mark, facts = json.loads(head)
            with suppress(FileNotFoundError):
                if index in indices and checksum((self.images / file_name).read_bytes()) == mark:
                    yield index, Finished(Page.model_validate_json(line), line, file_name, mark, facts)

    def _notes_about(self, indices: range) -> Iterator[bytes]:
        for number in range(indices[0] // _NOTES_A_FILE, indices[-1] // _NOTES_A_FILE + 1):
            with suppress(FileNotFoundError):
                lines = (self.notes / str(number)).read_bytes().split(b"\n")
                yield from (line[8:] for line in lines if line[8:] and checksum(line[8:]).encode() == line[:8])
