"""The `synth` step: labelled pages of a workspace in, a dataset of new pages out."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dla_cli import defaults
from dla_cli.errors import DlaError, UsageError
from dla_cli.images import encode, read_image
from dla_cli.overlay import SHEET_PAGES, contact_sheet
from dla_cli.page import Page, Split
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.synth.job import Job
from dla_cli.synth.settings import DEFAULT_PAGES, DEFAULT_SIZE, Balance, Engine, Mix, Remix
from dla_cli.synth.sources import SourcePage
from dla_cli.workspace import Dataset, DatasetDraft, Recipe, Selection, Workspace, already_built, command_line
from dla_cli.workspace.drafts import SHEET
from dla_cli.workspace.lineage import training_pages
from dla_cli.workspace.resuming import resumable_draft
from dla_cli.workspace.shelf import Finished


def synthesise(
    workspace: Workspace,
    datasets: Sequence[str] = (defaults.DATASET,),
    engine: Engine | None = None,
    *,
    count: int | None = None,
    size: int = DEFAULT_SIZE,
    seed: int = defaults.SEED,
    name: str | None = None,
    force: bool = False,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> tuple[str, Dataset]:
    """Make `count` pages with a long side of `size` pixels; the dataset's name and record.

    Each of `datasets` is `DATASET[:SPLIT]`, by default its training pages. The new pages get the split of their
    sources. `count` defaults to `DEFAULT_PAGES`, and for `Balance` to the number of labelled source pages.
    """
    engine, reporter = engine or Mix(), reporter or Reporter()
    selections = list(dict.fromkeys(Selection.parse(text, "train") for text in datasets))
    split = _common_split(selections)
    name = name if name is not None else "synth" if split == "train" else f"synth-{split}"
    inputs = workspace.inputs(selections)
    if count is None:
        labelled = sum(workspace.dataset(selection.dataset).splits[split].labelled for selection in selections)
        count = labelled if isinstance(engine, Balance) else DEFAULT_PAGES
    parameters: dict[str, Any] = {"engine": engine.name, **asdict(engine), "n": count, "size": size}
    command = command_line("synth", selections, **parameters, seed=seed, name=name)
    recipe = Recipe(step="synth", command=command, parameters=parameters, seed=seed, inputs=inputs)
    if existing := already_built(workspace, name, recipe, force=force):
        reporter.note(f"Dataset {name!r} is up to date.")
        return name, existing
    sources = _read_sources(workspace, selections, size)
    known = dict.fromkeys(label for selection in selections for label in workspace.dataset(selection.dataset).classes)
    with (
        resumable_draft(workspace, name, recipe, reporter) as (draft, shelf),
        workspace.staging() as scratch,
        one_opencv_thread(),
    ):
        job = Job(sources, count, seed, name, split, list(known), shelf, scratch, reporter, jobs)
        with closing(_run(engine, job)) as pages:
            summary = _store(draft, pages, job)
        return name, draft.commit(job.classes, summary)


def _common_split(selections: Sequence[Selection]) -> Split:
    splits = {selection.split or "train" for selection in selections}
    if len(splits) != 1:
        cause = f"the sources ({', '.join(map(str, selections))}) are not of one split"
        raise UsageError(cause, "Held-out pages are never mixed with others: run `dla synth` once for each split.")
    return splits.pop()


def _read_sources(workspace: Workspace, selections: Sequence[Selection], size: int) -> list[SourcePage]:
    sources = []
    for selection in selections:
        if selection.split == "train":
            pages = (page for page, _ in training_pages(workspace, selection))
        else:
            pages = (page for page in workspace.pages(selection) if page.labels == "given")
        found = [SourcePage.of(page, workspace.image(page), size) for page in pages]
        if not found:
            remedy = "Ingest pages together with their label files; labels drafted by a model are not used."
            raise DlaError(f"no page of {selection} has given labels", remedy, workspace.root)
        if not any(source.labels for source in found):
            cause = f"{selection} has no usable block: none on its {len(found)} pages has both a label and an area"
            raise DlaError(cause, "Check the label files and any --map, and ingest them again.", workspace.root)
        sources += [source for source in found if source.labels]
    return sources


def _run(engine: Engine, job: Job) -> Generator[Finished]:
    """Engines are imported when chosen: one of them loads a compiler."""
    if isinstance(engine, Balance):
        from dla_cli.synth import balance

        return balance.make_pages(job, engine)
    if isinstance(engine, Remix):
        from dla_cli.synth import remix

        return remix.make_pages(job, engine)
    from dla_cli.synth import bestfit

    return bestfit.make_pages(job, engine)


def _store(draft: DatasetDraft, pages: Iterable[Finished], job: Job) -> dict[str, Any]:
    """Add the pages and their contact sheet to the draft; the summary."""
    cover, blocks = 0.0, 0
    samples: list[tuple[Page, Path]] = []
    for index, made in enumerate(job.reporter.track(draft.add_finished(pages), "Making pages", job.count)):
        cover, blocks = cover + made.facts, blocks + len(made.page.blocks)
        if index % max(1, job.count // SHEET_PAGES) == 0 and len(samples) < SHEET_PAGES:
            samples.append((made.page, draft.images / made.file_name))
    sheet = contact_sheet(((page, read_image(file)) for page, file in samples), job.classes)
    (draft.images / SHEET).write_bytes(encode(sheet))
    return {
        "pages": job.count,
        "cover": round(cover / job.count, 4),
        "blocks_per_page": round(blocks / job.count, 2),
        "source_pages": len(job.sources),
        "source_blocks": sum(len(source.labels) for source in job.sources),
    }
