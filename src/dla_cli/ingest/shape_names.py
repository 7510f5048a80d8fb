"""Shapes' names: the user's map, one spelling for each class, and a table's slips."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from dla_cli.classes import normal
from dla_cli.errors import DlaError
from dla_cli.ingest.arrivals import Arrival
from dla_cli.ingest.maps import Renamer
from dla_cli.reporter import Reporter
from dla_cli.shapes import REST, SHAPES, known_shape

_MOST = 2 / 3


class ShapeNames:
    """`known` are the dataset's shapes so far. With `replace`, a table that shares none may bring a new scheme."""

    def __init__(self, known: Iterable[str], reporter: Reporter, *, replace: bool) -> None:
        self.known = {normal(name): name for name in known}
        self.reporter, self.replace = reporter, replace
        self.renamed: dict[str, str | None] = {}

    def apply(self, arrivals: list[Arrival], mapped: Renamer) -> None:
        """Rename one source's shapes in place."""
        shaped = [arrival for arrival in arrivals if arrival.page.shape]
        names = {label: mapped(label) for label in dict.fromkeys(str(arrival.page.shape) for arrival in shaped)}
        counts = Counter(normal(name) for arrival in shaped if (name := names[str(arrival.page.shape)]))
        classes, closed = self._scheme(counts, {normal(name): name for name in mapped.targets})
        slips: dict[str, list[str]] = {}
        for arrival in shaped:
            page, label = arrival.page, str(arrival.page.shape)
            name = names[label]
            if name and closed and arrival.row and normal(name) not in classes:
                slips.setdefault(name, []).append(arrival.row)
                arrival.page = page.but(shape=None)
                continue
            name = name and classes.setdefault(normal(name), name)
            if name and page.given_shape:
                self.known.setdefault(normal(name), name)
            if name != label:
                self.renamed[label] = name
                # A guess must stay the best of its scores, or it would pass for a correction.
                scores = None if page.given_shape or not name else {name: (page.shape_scores or {})[label]}
                arrival.page = page.but(shape=name, shape_scores=scores)
        for name, rows in slips.items():
            self.reporter.skip(_unknown(name, classes, rows))

    def _scheme(self, counts: Counter[str], targets: dict[str, str]) -> tuple[dict[str, str], bool]:
        """The classes by their normal names, and whether any other name is a slip rather than a class of one's own."""
        known = {} if self.replace and self.known.keys().isdisjoint(counts) else self.known
        classes = targets | known
        paper = {normal(shape): shape for shape in SHAPES}
        if _mostly(Counter(known.keys()) or counts, paper):
            return classes | paper | known, True
        return classes, bool(known) or _mostly(counts, classes)


def _mostly(counts: Counter[str], classes: dict[str, str]) -> bool:
    """Whether most names, or most pages, are of these classes. `Y` beside one other name is more likely yes and no."""
    inside = counts.keys() & classes.keys()
    if not inside or (inside == {normal(REST)} and len(counts) > 1):
        return False
    return 2 * len(inside) > len(counts) or sum(counts[name] for name in inside) >= _MOST * counts.total()


def _unknown(name: str, classes: dict[str, str], rows: list[str]) -> DlaError:
    close = get_close_matches(normal(name), classes, 1)
    meant = f"Write {classes[close[0]]!r} if that was meant" if close else "Correct it"
    listed = sorted(classes.values(), key=lambda shape: (not known_shape(shape), shape))
    more = f", here and on {len(rows) - 1} more pages," if len(rows) > 1 else ""
    cause = f"{name[:80]!r}{more} is not one of the shapes {', '.join(listed)}"
    return DlaError(cause, f'{meant}. To add a class, name it in a --map file: "{name[:80]}": "{name[:80]}".', rows[0])
