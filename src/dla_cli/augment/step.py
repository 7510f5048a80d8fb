"""`dla augment`: copies of a dataset's pages, stored as a new dataset."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from dla_cli import defaults
from dla_cli.augment.backgrounds import Background, find_backgrounds, hash_backgrounds, reduce_backgrounds
from dla_cli.augment.config import changes_as_json, load_config
from dla_cli.augment.copies import make_copy
from dla_cli.augment.original import Original
from dla_cli.augment.review import CAUSES
from dla_cli.augment.settings import DEFAULT_SIZE, Config
from dla_cli.augment.sources import Augmented, check_amounts, default_name, source_pages
from dla_cli.errors import UsageError
from dla_cli.images import encode, read_image
from dla_cli.overlay import SHEET_PAGES, contact_sheet
from dla_cli.page import Page
from dla_cli.parallel import cores, one_opencv_thread, parallel_map
from dla_cli.reporter import Reporter
from dla_cli.workspace import DatasetDraft, Recipe, Workspace, already_built, command_line
from dla_cli.workspace.drafts import SHEET
from dla_cli.workspace.resuming import resumable_draft
from dla_cli.workspace.shelf import Finished, NewPage, Shelf

DEFAULT_COPIES, DEFAULT_MOST = 8, 2000
_COPIES_A_TASK = 32
_WORTH_PROCESSES = 200
"""Fewer pages are done in threads before worker processes would have started."""


@dataclass(frozen=True)
class _Plan:
    """What all the pages of one run share."""

    preset: str
    config: Config
    size: int
    seed: int
    backgrounds: Sequence[Background]
    shelf: Shelf


@dataclass(frozen=True)
class _Task:
    """Copies of one source. Copy `k` is page `first + k` of the new dataset."""

    page: Page
    image: Path
    first: int
    copies: range


def augment(
    workspace: Workspace,
    source: str = defaults.TRAINING_PAGES,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    backgrounds: Sequence[Path] = (),
    count: int | None = None,
    size: int = DEFAULT_SIZE,
    seed: int = defaults.SEED,
    name: str | None = None,
    force: bool = False,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Augmented:
    """Make `count` copies, shared evenly among the pages of `source`. `config` is a file, or JSON text."""
    reporter = reporter or Reporter()
    preset, settings = load_config(preset, config)
    _check(settings, backgrounds)
    check_amounts(count, size)
    selection, inputs, pages = source_pages(workspace, source, lambda page: page.labels == "given", reporter)
    count = count or min(DEFAULT_COPIES * len(pages), DEFAULT_MOST)
    name = name or default_name(preset, selection)
    pictures = find_backgrounds(backgrounds)
    # The command spells out the config, so it still rebuilds the dataset once the file has changed or gone.
    options = {"config": changes_as_json(preset, settings), "backgrounds": [path.absolute() for path in backgrounds]}
    command = command_line("augment", [selection], preset=preset, **options, n=count, size=size, seed=seed, name=name)
    parameters = {"preset": preset, "n": count, "size": size, "config": settings}
    if pictures:
        parameters["backgrounds"] = hash_backgrounds(pictures)
    recipe = Recipe(step="augment", command=command, parameters=parameters, seed=seed, inputs=inputs)
    if existing := already_built(workspace, name, recipe, force=force):
        return Augmented(name, existing, is_new=False)
    classes = workspace.dataset(selection.dataset).classes
    with resumable_draft(workspace, name, recipe, reporter) as (draft, shelf), workspace.staging() as scratch:
        pictures = reduce_backgrounds(pictures, size, scratch, reporter, jobs)
        plan = _Plan(preset, settings, size, seed, pictures, shelf)
        rejected = _write(draft, plan, _tasks(workspace, pages, count, seed, jobs), count, classes, reporter, jobs)
        summary = {"sources": min(count, len(pages)), "rejected": {cause: rejected[cause] for cause in CAUSES}}
        return Augmented(name, draft.commit(classes, summary), is_new=True)


def _check(config: Config, backgrounds: Sequence[Path]) -> None:
    if backgrounds and not config["background"]["chance"]:
        remedy = "Use --preset scene, or give `background` a chance in --config."
        raise UsageError("these settings draw no background, so --backgrounds would do nothing", remedy)


def _tasks(workspace: Workspace, pages: Sequence[Page], count: int, seed: int, jobs: int | None) -> Iterator[_Task]:
    """A source's copies stay together, so that it is decoded once, unless that would leave workers idle."""
    shares = np.full(len(pages), count // len(pages))
    shares[np.random.default_rng(seed).permutation(len(pages))[: count % len(pages)]] += 1
    most, first = min(math.ceil(count / cores(jobs)), _COPIES_A_TASK), 0
    for page, share in zip(pages, shares.tolist(), strict=True):
        for start in range(0, share, most):
            yield _Task(page, workspace.image(page), first, range(start, min(start + most, share)))
        first += share


def _run(plan: _Plan, task: _Task) -> list[Finished]:
    """Put a task's copies on the shelf. A copy's `facts` are its rejections by cause."""
    original = cache(lambda: Original(task.page, read_image(task.image)))  # not if every copy is there already

    def make(index: int) -> NewPage:
        random = np.random.default_rng(np.random.SeedSequence(plan.seed, spawn_key=[index]))
        copy = make_copy(original(), plan.config, random, plan.size, plan.backgrounds)
        page = copy.page.but(id=f"{task.page.id}-{plan.preset}-{index - task.first + 1}")
        return NewPage(page, copy.suffix, copy.content, dict(copy.rejected))

    with one_opencv_thread():
        return plan.shelf.fill(range(task.first + task.copies.start, task.first + task.copies.stop), make)


def _write(
    draft: DatasetDraft,
    plan: _Plan,
    tasks: Iterator[_Task],
    count: int,
    classes: Sequence[str],
    reporter: Reporter,
    jobs: int | None,
) -> Counter[str]:
    """Fill the draft with pages and a contact sheet, and count the rejections."""
    shown = set(np.linspace(0, count - 1, SHEET_PAGES).round().tolist())
    rejected: Counter[str] = Counter()
    samples = []
    results = parallel_map(partial(_run, plan), tasks, jobs, threads=count < _WORTH_PROCESSES, portable=True)
    with one_opencv_thread(), closing(results):
        made = draft.add_finished(chain.from_iterable(results))
        for index, copy in enumerate(reporter.track(made, "Augmenting", count)):
            rejected.update(copy.facts)
            if index in shown:
                samples.append(copy)
        sheet = contact_sheet(((copy.page, read_image(draft.images / copy.file_name)) for copy in samples), classes)
    (draft.images / SHEET).write_bytes(encode(sheet))
    return rejected
