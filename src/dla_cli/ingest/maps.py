"""The user's maps. Each source keeps the one it was ingested with, so that it gives the same classes again."""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import PurePath

from dla_cli.classes import ClassMap
from dla_cli.files import as_utf8
from dla_cli.formats.entry import Findings
from dla_cli.ingest.arrivals import Arrival

Rules = dict[str, str | None]


class Renamer:
    """A map at work, which knows the rules that it has used."""

    def __init__(self, class_map: ClassMap) -> None:
        self.class_map = class_map
        self.targets = [name for name in class_map.rules.values() if name]
        self._used: set[str | None] = set()

    def __call__(self, label: str) -> str | None:
        """Accents are composed, so that a name typed on macOS is the same class as on Windows."""
        spelled = label if self.class_map.rule(label) else unicodedata.normalize("NFC", label)
        self._used.add(self.class_map.rule(spelled))
        name = self.class_map(spelled)
        return name and unicodedata.normalize("NFC", name)

    @property
    def unused_rules(self) -> list[str]:
        """The map's keys that matched no label."""
        return [key for key in self.class_map.rules if key not in self._used]


class Maps:
    """`given` is this command's map. `recorded` has the rules of earlier ones, by the path of their labels."""

    def __init__(self, given: ClassMap, recorded: Mapping[str, Rules]) -> None:
        self.given, self.recorded = Renamer(given), dict(recorded)

    def groups(self, source: str, arrivals: list[Arrival], findings: Findings) -> list[tuple[Renamer, list[Arrival]]]:
        """A source's pages by the map that applies to them: the given one, which is recorded, or else their last."""
        if source == "-" or not (self.given.class_map.rules or self.recorded):
            return [(self.given, arrivals)]
        place = source if source.startswith("demo:") else as_utf8(os.path.realpath(source))
        if self.given.class_map.rules:
            self._record(place, arrivals)
            return [(self.given, arrivals)]
        groups: dict[str | None, list[Arrival]] = {}
        for arrival in arrivals:
            file = PurePath(_label_file(arrival) or place)
            # An export has the mapped names already, even if it lies in a folder that was mapped.
            places = [place] if arrival.mark else [*map(str, (file, *file.parents)), place]
            groups.setdefault(next((key for key in places if key in self.recorded), None), []).append(arrival)
        for key in filter(None, groups):
            findings.add(
                "pages mapped as when they were last ingested (a new --map replaces that)", key, len(groups[key])
            )
        return [
            (self.given if key is None else Renamer(ClassMap(self.recorded[key])), own) for key, own in groups.items()
        ]

    def _record(self, place: str, arrivals: list[Arrival]) -> None:
        if place.lower().endswith((".yaml", ".yml")):  # YOLO's labels lie beside the file that names them
            place = os.path.commonpath([place, *filter(None, map(_label_file, arrivals))])
        self.recorded = {key: rules for key, rules in self.recorded.items() if not PurePath(key).is_relative_to(place)}
        self.recorded[place] = self.given.class_map.rules


def _label_file(arrival: Arrival) -> str | None:
    origin = arrival.page.origin
    return (origin.labels or origin.shapes) if origin else None
