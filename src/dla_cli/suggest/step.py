"""`dla suggest`: a workspace's unlabelled pages, best to label first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from dla_cli import defaults
from dla_cli.augment.separators import BlankPage
from dla_cli.errors import DlaError, UsageError
from dla_cli.images import Pixels
from dla_cli.models import find_model
from dla_cli.page import Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.predict import OpenModel
from dla_cli.reporter import Reporter
from dla_cli.suggest import DEFAULT_STRATEGY, Strategy
from dla_cli.suggest.candidates import Candidates
from dla_cli.suggest.doubts import doubted
from dla_cli.suggest.ink import explained_by, ink_of, thumbnail, usual_share
from dla_cli.suggest.likeness import Look, Seen, Values, sketch_of
from dla_cli.suggest.ranking import best_first, representatives
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.streams import Source, map_sources

SAMPLE = 400
"""With no model, the spread of layouts is judged on this many candidates."""

MAX_LOOKS = 5000
"""The most pages that are chosen, and the most labelled ones that they are compared with. Each stays in memory."""

Ranked = Iterable[tuple[int, float]]
"""Candidates' indices with their scores, best first."""


def suggest(
    workspace: Path | str = defaults.WORKSPACE,
    on: str = defaults.DATASET,
    *,
    model: str | None = None,
    strategy: Strategy | None = None,
    count: int = defaults.SUGGESTIONS,
    seed: int = defaults.SEED,
    device: str | None = None,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> list[Page]:
    """Up to `count` pages, each with its `rank` and `score` and the model's labels as a draft. Nothing is stored."""
    opened, selection, reporter = Workspace(workspace), Selection.parse(on), reporter or Reporter()
    found = find_model(model, opened.root) if model or opened.manifest.models else None
    candidates = Candidates.read(opened, selection, found.is_shape if found else _wants_shapes(opened, selection))
    if min(count, len(candidates.images)) > MAX_LOOKS:
        raise UsageError(f"-n is past the limit of {MAX_LOOKS:,} pages", "Ask for fewer, label them, and ask again.")
    adviser = found and OpenModel.open(found, device)
    strategy = strategy or (DEFAULT_STRATEGY if adviser else None)
    with one_opencv_thread():
        choice = _Choice(candidates, seed, jobs, reporter)
        if strategy == "random":
            ranked, how = choice.at_random(), "at random"
        elif adviser and strategy:
            ranked, how = choice.by_doubt(adviser, strategy), f"by the {strategy} of {adviser.name}"
        else:
            ranked, how = choice.by_spread(), "to cover their layouts, as there is no model yet"
        chosen = dict(islice(choice.distinct(ranked), count))
    kind = "shapes" if candidates.of_shapes else "blocks"
    passed = " and ".join(f"{number} {what}" for what, number in choice.passed.items())
    if not chosen:
        cause = f"none of the pages of {selection} without given {kind} is worth labelling ({passed})"
        raise DlaError(cause, "Add other pages with `dla ingest`.")
    reporter.note(f"Chose {len(chosen)} of the {len(candidates.images)} pages without given {kind}, {how}.")
    if passed:
        reporter.note(f"Passed over {passed}.")
    stored = candidates.whole(chosen)
    pages = [stored[index].but(rank=rank, score=round(chosen[index], 4)) for rank, index in enumerate(chosen, 1)]
    return list(adviser.pages(map(Source.stored, pages), reporter, jobs=jobs)) if adviser else pages


def _wants_shapes(workspace: Workspace, selection: Selection) -> bool:
    """With no model to tell: whether the user has begun to give shapes, and is not partway through giving blocks."""
    parts = workspace.dataset(selection.dataset).splits.values()
    with_blocks, pages = sum(part.labelled for part in parts), sum(part.pages for part in parts)
    return any(part.shapes for part in parts) and with_blocks in (0, pages)


class _Choice(Reporter):
    """The orders in which candidates can come. As the reporter of their pages, it counts those that it `passed`."""

    def __init__(self, candidates: Candidates, seed: int, jobs: int | None, reporter: Reporter) -> None:
        super().__init__()
        self.passed: Counter[str] = Counter()
        self._candidates, self._seed, self._jobs, self._reporter = candidates, seed, jobs, reporter
        self._seen, shares = Seen(), []
        sources = candidates.labelled()
        labelled = map_sources(_examined, islice(sources, MAX_LOOKS), reporter, jobs, threads=True)
        for look, share in filter(None, reporter.track(labelled, "Labelled pages")):
            self._seen.add(look)
            shares.append(share)
        if next(sources, None):
            reporter.note(f"Only the first {MAX_LOOKS:,} labelled pages are searched for repeats.")
        self._usual = usual_share(shares)

    def skip(self, error: DlaError) -> None:
        if isinstance(error, BlankPage):
            self.passed["blank"] += 1
        else:
            self.passed["unreadable"] += 1
            self._reporter.skip(error)

    def at_random(self) -> Ranked:
        return ((int(index), 0.0) for index in best_first(np.zeros(len(self._candidates.images)), self._seed))

    def by_doubt(self, model: OpenModel, strategy: Strategy) -> Ranked:
        total = len(self._candidates.images)
        doubts = np.full(total, -1.0)
        judged = doubted(model, self._candidates.bare(range(total)), strategy, self._usual, self, self._jobs)
        for page, doubt in self._reporter.track(judged, "Candidates", total):
            doubts[int(page.id or 0)] = doubt
        return ((int(index), float(doubts[index])) for index in best_first(doubts, self._seed) if doubts[index] >= 0)

    def by_spread(self) -> Iterator[tuple[int, float]]:
        """A random sample in the order of `representatives`, and then the rest at random."""
        rest = iter(self.at_random())
        sample = [index for index, _ in islice(rest, SAMPLE)]
        sketched = map_sources(_sketched, self._candidates.bare(sample), self, self._jobs, threads=True)
        sketches = dict(self._reporter.track(sketched, "Candidates", len(sample)))
        if sketches:
            order, gains = representatives(np.array(list(sketches.values())), self._seen.sketches)
            yield from zip(np.array(list(sketches))[order].tolist(), gains.tolist(), strict=True)
        yield from rest

    def distinct(self, ranked: Ranked) -> Iterator[tuple[int, float]]:
        """Those that are not blank, and repeat neither a labelled page nor a better one. Only these are decoded."""
        for index, score in ranked:
            for look in map_sources(_look, self._candidates.bare([index]), self, 1):
                if self._seen.has(look):
                    self.passed["repeated"] += 1
                else:
                    self._seen.add(look)
                    yield index, score


def _look(page: Page, pixels: Pixels) -> Look:
    small = thumbnail(pixels)
    return Look.of(small, ink_of(small))


def _sketched(page: Page, pixels: Pixels) -> tuple[int, Values]:
    return int(page.id or 0), sketch_of(ink_of(thumbnail(pixels)))


def _examined(page: Page, pixels: Pixels) -> tuple[Look, float] | None:
    """A labelled page's look, and the share of its ink that lies in its blocks; None if it is blank."""
    small = thumbnail(pixels)
    try:
        ink = ink_of(small)
    except BlankPage:
        return None
    return Look.of(small, ink), explained_by(page, ink)
