"""The label formats, and telling them apart by their content."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dla_cli.formats import alto, coco, cvat, docbank, label_studio, labelme, mineru, page_entries, page_xml, voc, yolo
from dla_cli.formats.entry import Entry, Findings, malformed
from dla_cli.formats.parsing import first_line, read_json, read_xml, tag_of
from dla_cli.formats.yolo_config import YoloConfigs

LABEL_SUFFIXES = frozenset({".json", ".jsonl", ".xml", ".txt"})
# Where two formats label one page, the earlier, which can hold more, is read.
FORMATS = ("jsonl", "page", "alto", "coco", "labelme", "label-studio", "cvat", "voc", "yolo", "docbank", "mineru")

Recognised = tuple[str, Callable[[Findings], Iterable[Entry]]]
_XML = {"PcGts": ("page", page_xml.read), "alto": ("alto", alto.read), "annotations": ("cvat", cvat.read)}


class LabelReader:
    """Reads the label files of one source. A `sealed` source, a zip, takes nothing from outside `root`."""

    def __init__(self, root: Path, files: Sequence[Path], only: str | None = None, *, sealed: bool = False) -> None:
        self.only = only
        self._files = frozenset(files)
        self._yolo = YoloConfigs(root, files, sealed=sealed)
        self._voc = voc.ImageSets()

    def read(self, file: Path, findings: Findings) -> list[Entry]:
        """The file's entries; none if it is not a label file, or not of the format that was asked for."""
        with malformed(file, "it"):
            recognised = self._recognise(file)
            if recognised is None:
                could_label = self._yolo.has_image(file) if file.suffix.lower() == ".txt" else file.name != "notes.json"
                if could_label and self.only is None:
                    findings.add("files in no known label format ignored", file)
                return []
            name, read = recognised
            entries = list(read(findings)) if self.only in (None, name) else []
        for entry in entries:
            entry.format = name
        return entries

    def _recognise(self, file: Path) -> Recognised | None:
        suffix = file.suffix.lower()
        if suffix == ".txt":
            return self._text(file) if self.only in (None, "yolo", "docbank") else None
        if suffix == ".xml":
            return self._xml(file) if self.only in (None, "page", "alto", "cvat", "voc") else None
        return None if self.only in ("page", "alto", "cvat", "voc", "yolo", "docbank") else self._json(file)

    def _text(self, file: Path) -> Recognised | None:
        line = first_line(file)
        if docbank.is_token(line):
            return "docbank", partial(docbank.read, file)
        if yolo.is_labels(file, line, self._yolo):
            return "yolo", partial(yolo.read, file, self._yolo)
        return None

    def _xml(self, file: Path) -> Recognised | None:
        root = read_xml(file)
        if tag_of(root) == "annotation":
            return "voc", partial(voc.read, file, root, self._voc)
        name, read = _XML.get(tag_of(root), ("", None))
        return (name, partial(read, file, root)) if read else None

    def _json(self, file: Path) -> Recognised | None:
        value = read_json(file)
        first: Any = value[0] if isinstance(value, list) and value else value
        keys = first.keys() if isinstance(first, dict) else set()
        if "blocks" in keys and "page_idx" not in keys:
            return "jsonl", partial(page_entries.read, file, value)
        if mineru.recognises(file, value):
            return "mineru", partial(mineru.read, file, value, self._files)
        if "shapes" in keys:
            return "labelme", partial(labelme.read, file, value)
        if {"image_id", "category_id"} <= keys or ("images" in keys and keys & {"annotations", "categories"}):
            return "coco", partial(coco.read, file, value)
        if label_studio.recognises(value):
            return "label-studio", partial(label_studio.read, file, value)
        return None
