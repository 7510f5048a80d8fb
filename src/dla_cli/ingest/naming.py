"""Blocks' class names: one spelling across sources, and the order and ids that label files declare."""

from collections import Counter
from collections.abc import Iterable, Mapping

from dla_cli.classes import normal
from dla_cli.formats.entry import Findings
from dla_cli.ingest.arrivals import Arrival
from dla_cli.ingest.maps import Renamer


class ClassNames:
    """`known` are the dataset's classes so far, and `ids` the numbers that their label files gave them."""

    def __init__(self, known: Iterable[str], ids: Mapping[str, int]) -> None:
        self.known, self.ids = list(known), dict(ids)
        self.renamed: dict[str, str | None] = {}

    def apply(self, arrivals: list[Arrival], mapped: Renamer, findings: Findings) -> list[str]:
        """Rename the blocks of one source's pages, in place, and return the classes that it labels or declares."""
        counts = Counter(str(block.label) for arrival in arrivals for block in arrival.page.blocks)
        lists = {id(arrival.classes): arrival.classes for arrival in arrivals if arrival.classes}
        declared = {name: number for classes in lists.values() for name, number in classes.items()}
        names = self._names({label: mapped(label) for label in [*declared, *sorted(counts.keys() - declared.keys())]})
        for label, count in counts.items():
            if names[label] != label:
                self.renamed[label] = names[label]
            if names[label] is None:
                findings.add("regions dropped by --map", label, count)
        for label, number in declared.items():
            if label not in counts:
                findings.add("declared classes with no regions left out", label)
            if names[label] == label:
                self.ids.setdefault(label, number)
        if any(names[label] != label for label in counts):
            for arrival in arrivals:
                renamed = [block.but(label=names[str(block.label)]) for block in arrival.page.blocks]
                kept = [block for block in renamed if block.label is not None]
                ranks = {order: rank for rank, order in enumerate(sorted(b.order for b in kept if b.order is not None))}
                blocks = [block if block.order is None else block.but(order=ranks[block.order]) for block in kept]
                arrival.renamed = any(names[str(block.label)] != block.label for block in arrival.page.blocks)
                arrival.page = arrival.page.but(blocks=blocks)
        classes = list(dict.fromkeys(name for name in names.values() if name is not None))
        self.known += [name for name in (classes if declared else sorted(classes)) if name not in self.known]
        return classes

    def _names(self, mapped: dict[str, str | None]) -> dict[str, str | None]:
        """`Title` joins a known `title`, unless its own source tells two such spellings apart."""
        own = Counter(normal(name) for name in set(mapped.values()) if name is not None)
        for label, name in mapped.items():
            if name is not None and name not in self.known and own[normal(name)] == 1:
                twins = [known for known in self.known if normal(known) == normal(name)]
                mapped[label] = twins[0] if len(twins) == 1 else name
        return mapped
