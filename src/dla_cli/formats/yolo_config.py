"""What describes a YOLO dataset: its YAML, `classes.txt` and their like. A YAML's `download` is never looked at."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.files import read_yaml
from dla_cli.formats.entry import malformed, text_of
from dla_cli.formats.folders import bare, folded
from dla_cli.formats.parsing import check_length, read_json, read_lines
from dla_cli.formats.scans import SCAN_SUFFIXES, walk
from dla_cli.page import SPLITS, Split

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_YAML_BYTES = 10**7


@dataclass
class YoloConfig:
    """`names` by class id. `splits` is keyed by the folded name of an image that a list holds, or of a folder."""

    file: Path
    names: dict[int, str]
    splits: dict[str, Split | None] = field(default_factory=dict)
    has_keypoints: bool = False

    @cached_property
    def ids(self) -> dict[str, int]:
        """Class ids by name."""
        return {name: number for number, name in sorted(self.names.items())}

    def split_of(self, label_file: Path) -> Split | None:
        """The split that the YAML gives the label file's image."""
        folder = _own_folder(label_file.parent.parts)
        keys = f"{folder}/{folded(label_file.stem)}", f"{folder}/"
        return next((self.splits[key] for key in keys if key in self.splits), None)


class YoloConfigs:
    """Finds the description that is nearest to each label file."""

    def __init__(self, root: Path, files: Sequence[Path], *, sealed: bool = False) -> None:
        self._top = len(root.parts) - (0 if sealed else 2)  # the user may have named labels/train
        self._files = files
        self._found: dict[Path, YoloConfig | DlaError | None] = {}

    @cached_property
    def _only_place(self) -> set[Path]:
        places = {file.parent for file in self._files if _may_describe(file.name)}
        return places if len(places) == 1 else set()

    @cached_property
    def _image_names(self) -> set[str]:
        return {folded(bare(file.name)) for file in self._files if file.suffix.lower() in SCAN_SUFFIXES}

    def has_image(self, file: Path) -> bool:
        """Whether the source has an image of the file's name, or of that name as DocBank extends it."""
        return not self._image_names.isdisjoint([folded(file.stem), f"{folded(file.stem)}_ori"])

    def above(self, label_file: Path) -> YoloConfig | None:
        """The nearest above the file, or else the source's only one, as when only `train` has a `classes.txt`."""
        for folder in (*(f for f in label_file.parents if len(f.parts) >= self._top), *self._only_place):
            if folder not in self._found:
                try:
                    self._found[folder] = _config_in(folder, self._files)
                except DlaError as error:
                    self._found[folder] = error
            if isinstance(found := self._found[folder], DlaError):
                raise found.with_traceback(None)
            if found:
                return found
        return None


def dataset_files(description: Path) -> tuple[Path, list[Path]]:
    """The folder of the dataset that a YAML describes, and the files of its splits."""
    content = _read_description(description)
    if content is None:
        raise DlaError("it is not a YOLO dataset's YAML: it has no `names`", "Name the labels' folder.", description)
    with malformed(description, "it"):
        places = [place for _, written in _listed(content) if (place := _place(description, content, written))]
    if not places or any(place.is_file() for place in places):
        return description.parent, [description, *walk(description.parent)]
    root = description.parent
    twins = [
        root.joinpath(*("labels" if p == "images" else p for p in place.relative_to(root).parts)) for place in places
    ]
    files = dict.fromkeys(file for folder in places + twins for file in walk(folder))
    return root, [description, *files]


def _config_in(folder: Path, files: Sequence[Path]) -> YoloConfig | None:
    """Every file here that names the classes must name them alike."""
    try:
        here = sorted(Path(entry.path) for entry in os.scandir(folder) if _may_describe(entry.name))
    except OSError:
        return None
    named = [file for file in files[:1] if file.suffix in (".yaml", ".yml") and file in here]
    configs: list[YoloConfig] = []
    for file in named or here:
        with malformed(file, "it"):
            configs += _configs_of(file)
    configs.sort(key=lambda config: config.file.suffix not in (".yaml", ".yml"))
    for other in configs[1:]:
        if other.names != configs[0].names:
            cause = f"it and {other.file.name} number the classes differently"
            raise DlaError(
                cause, "Delete or correct the wrong one, or name the right YAML as the source.", configs[0].file
            )
    return configs[0] if configs else None


def _may_describe(name: str) -> bool:
    return not name.startswith(".") and (
        name.lower() in (*NAME_LISTS, "notes.json") or name.endswith((".yaml", ".yml"))
    )


def _configs_of(file: Path) -> Iterator[YoloConfig]:
    if file.name.lower() in NAME_LISTS:
        if names := [line.strip() for line in read_lines(file) if line.strip()]:
            yield YoloConfig(file, dict(enumerate(names)))
    elif file.name.lower() == "notes.json":  # Label Studio's second list
        if isinstance(notes := read_json(file), dict) and "categories" in notes:
            yield YoloConfig(file, {int(item["id"]): text_of(item["name"]).strip() for item in notes["categories"]})
    elif (content := _read_description(file)) is not None:
        listed = content["names"].items() if isinstance(content["names"], dict) else enumerate(content["names"])
        # Names are read as text, or YAML would make False of `no` and 1.1 of `1.10`.
        yield YoloConfig(
            file, {int(k): text_of(v).strip() for k, v in listed}, _splits(file, content), "kpt_shape" in content
        )


def _read_description(file: Path) -> dict[str, Any] | None:
    check_length(file, _YAML_BYTES)
    with file.open("rb") as stream:
        if b"names" not in stream.read():  # some other YAML, whose faults are not ours to report
            return None
    content = read_yaml(file, as_text=True)
    return content if isinstance(content, dict) and isinstance(content.get("names"), dict | list) else None


def _listed(content: dict[str, Any]) -> Iterator[tuple[Split, str]]:
    for split in SPLITS:
        value = content.get(split) or content.get("valid" if split == "val" else split) or []
        for written in value if isinstance(value, list) else [value]:
            yield split, text_of(written).replace("\\", "/")


def _place(description: Path, content: dict[str, Any], written: str) -> Path | None:
    """The folder or list below the YAML that a path means, even if it is stale or, as Roboflow's, starts with `..`."""
    parts = [
        part
        for part in f"{text_of(content.get('path') or '')}/{written}".replace("\\", "/").split("/")
        if part.strip(".")
    ]
    tails = (description.parent.joinpath(*parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if os.path.exists(tail)), None)  # noqa: PTH110


def _splits(description: Path, content: dict[str, Any]) -> dict[str, Split | None]:
    """What two splits both list, as when `val` repeats `train`, has none."""
    splits: dict[str, Split | None] = {}
    for split, written in _listed(content):
        place = _place(description, content, written)
        if place is None:
            continue
        keys = [f"{_own_folder(place.parts)}/"]
        if place.is_file():
            images = [Path(line.strip().replace("\\", "/")) for line in read_lines(place)]
            keys = [
                f"{_own_folder(p.parent.parts)}/{folded(bare(p.name))}"
                for p in images
                if p.suffix.lower() in SCAN_SUFFIXES
            ]
        for key in keys:
            splits[key] = split if splits.get(key, split) == split else None
    return splits


def _own_folder(parts: Sequence[str]) -> str:
    """What tells a folder of images, and its folder of labels, from the others: `a` for `images/a` and `a/labels`."""
    return next((folded(part) for part in reversed(parts) if folded(part) not in ("images", "labels")), "")
