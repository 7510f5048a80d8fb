"""The options of `dla ingest`, checked."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from dla_cli import defaults
from dla_cli.errors import UsageError
from dla_cli.page import DEFAULT_DPI


@dataclass(frozen=True)
class IngestOptions:
    """Each is the command-line option of the same name."""

    name: str = defaults.DATASET
    format: str | None = None
    document: str | None = None
    map: Path | None = None
    prelabel: str | None = None
    replace: bool = False
    dpi: int = DEFAULT_DPI
    pages: str | None = None
    frame: Literal["upright", "stored"] | None = None

    @cached_property
    def document_pattern(self) -> re.Pattern[str] | None:
        """`document`, compiled."""
        try:
            return re.compile(self.document) if self.document else None
        except re.error as error:
            remedy = "Write a regular expression whose first group is the document, such as '(.*)_p\\d+'."
            raise UsageError(f"--document {self.document!r} is malformed ({error})", remedy) from None

    @cached_property
    def page_ranges(self) -> list[range]:
        """The page numbers of `pages`; without it, all."""
        ranges = []
        for part in (self.pages or "1-").replace(" ", "").split(","):
            match = re.fullmatch(r"(\d{1,9})(-(\d{0,9}))?", part)
            numbers = match and range(int(match[1]), int(match[3] or 10**9 if match[2] else match[1]) + 1)
            if not numbers or numbers[0] < 1:
                raise UsageError(f"--pages {self.pages!r} is malformed", "Write pages from 1, such as 1-5,8,20-.")
            ranges.append(numbers)
        return ranges
