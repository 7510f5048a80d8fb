"""How one result differs from another on the same pages, and which of those pages belong together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from dla_cli.geometry import Indices
from dla_cli.metrics import bootstrap
from dla_cli.metrics.bootstrap import CONFIDENCE, FEWEST_UNITS, RESAMPLES, Interval, Unit, group_numbers
from dla_cli.metrics.tallies import ClassTally, Tally
from dla_cli.page import Page

_MOST_LISTED = 12


@dataclass(frozen=True)
class Sample:
    """A result without its pages. `classes` are those of the truth.

    For each page, `documents` names its document if that is known, and `originals` numbers the page that it is, or
    is a copy of.
    """

    name: str
    classes: list[str]
    documents: list[str | None]
    originals: list[int]
    tally: Tally

    @classmethod
    def of(cls, name: str, classes: list[str], tally: Tally, truth: Sequence[Page]) -> Self:
        """`truth` holds the pages of the tally."""
        sources = [page.derived_from or [] for page in truth]
        originals = group_numbers([ids[0] if len(ids) == 1 else index for index, ids in enumerate(sources)])
        return cls(name, classes, [page.document for page in truth], originals.tolist(), tally)

    def groupings(self) -> dict[Unit, Indices]:
        """The units to resample, coarsest first. Among documents, a page that names none is one of its own."""
        pages: dict[Unit, Indices] = {"page": np.array(self.originals)}
        documents = [name or number for name, number in zip(self.documents, self.originals, strict=True)]
        return {"document": group_numbers(documents), **pages} if any(self.documents) else pages


@dataclass(frozen=True)
class Difference:
    """The scores of `name` less those of `first`. `per_class` is of `class_metric`.

    Where the documents are too few to resample, `by_document` has the difference in `metric` on each alone.
    """

    name: str
    first: str
    metric: str
    class_metric: str
    overall: dict[str, Interval]
    per_class: dict[str, Interval]
    by_document: dict[str, float]
    seed: int

    @property
    def worse(self) -> list[str]:
        """The classes whose whole interval is under 0."""
        return [name for name, interval in self.per_class.items() if interval.verdict == "worse"]

    @property
    def explanation(self) -> str:
        """What the intervals say and do not say, for readers."""
        units = {interval.unit for interval in (*self.overall.values(), *self.per_class.values())}
        sentences = [
            f"Intervals are {CONFIDENCE:.0%}, from {RESAMPLES} paired resamples. They cover the choice of pages, and "
            "not the luck of training: another seed of the same recipe can differ by more."
        ]
        if "page" in units:
            sentences.append(
                "Where pages are resampled, the documents are too few or unknown: that interval holds for more pages "
                "of these documents, and not for other documents."
            )
        if None in units:
            sentences.append(f"A score that rests on fewer than about {FEWEST_UNITS} pages has no interval.")
        return " ".join(sentences)

    def summary(self) -> dict[str, Any]:
        """A model's `difference` in `eval --json`."""

        def plain(intervals: dict[str, Interval]) -> dict[str, Any]:
            return {name: asdict(interval) | {"verdict": interval.verdict} for name, interval in intervals.items()}

        return {
            "from": self.first,
            "overall": plain(self.overall),
            "class_metric": self.class_metric,
            "per_class": plain(self.per_class),
            "worse": self.worse,
            "by_document": self.by_document,
            "confidence": CONFIDENCE,
            "resamples": RESAMPLES,
            "seed": self.seed,
            "explanation": self.explanation,
        }


def difference(first: Sample, other: Sample, seed: int = 0) -> Difference | None:
    """`other` less `first`, on the same pages. None if their truths are in different classes."""
    if first.classes != other.classes:
        return None
    overall, per_class = bootstrap.paired_intervals(first.tally, other.tally, first.groupings(), seed)
    metric, class_metric = ("macro_f1", "f1") if isinstance(first.tally, ClassTally) else ("map50_95", "map50_95")
    by_document = {} if overall[metric].unit == "document" else _by_document(first, other, metric)
    by_class = dict(zip(first.classes, per_class, strict=True))
    return Difference(other.name, first.name, metric, class_metric, overall, by_class, by_document, seed)


def _by_document(first: Sample, other: Sample, metric: str) -> dict[str, float]:
    """The documents with the most truth, if there are several."""
    sizes: dict[str, int] = {}
    for name, size in zip(first.documents, first.tally.true.sum(axis=1).tolist(), strict=True):
        if name and size:
            sizes[name] = sizes.get(name, 0) + size
    names = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_LISTED]
    if len(names) < 2:
        return {}
    weights = np.array([[own == name for own in first.documents] for name in names], dtype=np.intp)
    values = bootstrap.differences(first.tally, other.tally, weights).overall[metric]
    return dict(zip(names, values.tolist(), strict=True))
