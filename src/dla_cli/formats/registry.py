"""The label formats, and telling them apart by their content."""

from pathlib import Path

from dla_cli.formats import alto
from dla_cli.formats.entry import Entry, Findings, malformed
from dla_cli.formats.parsing import read_xml

LABEL_SUFFIXES = frozenset({".json", ".jsonl", ".xml", ".txt"})
FORMATS = ("alto",)


class LabelReader:
    def __init__(self, root: Path, findings: Findings, only: str | None = None, sealed: bool = False) -> None:
        self.findings = findings

    def read(self, file: Path) -> list[Entry] | None:
        if file.suffix != ".xml":
            return None
        with malformed(file, "it"):
            entries = list(alto.read(file, read_xml(file), self.findings))
        for entry in entries:
            entry.format = "alto"
        return entries
