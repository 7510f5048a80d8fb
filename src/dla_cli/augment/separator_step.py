"""`dla augment --preset separators`: masks of a dataset's pages and their reflections, stored as a new dataset."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from dla_cli import defaults
from dla_cli.augment.separators import SIDE, View, reflections
from dla_cli.augment.sources import Augmented, check_amounts, default_name, source_pages
from dla_cli.errors import DlaError, or_error
from dla_cli.images import Pixels, encode, fit, read_image, resize
from dla_cli.overlay import SHEET_PAGES, contact_sheet
from dla_cli.page import Block, Page
from dla_cli.parallel import one_opencv_thread, parallel_map, write_again
from dla_cli.reporter import Reporter
from dla_cli.shapes import SHAPES, are_known
from dla_cli.workspace import DatasetDraft, Recipe, Workspace, already_built, command_line
from dla_cli.workspace.drafts import SHEET
from dla_cli.workspace.lineage import refuse_masks
from dla_cli.workspace.manifest import MASKS

_TILE = 448


def mask_pages(
    workspace: Workspace,
    source: str = defaults.TRAINING_PAGES,
    *,
    mask: bool = True,
    reflect: bool = True,
    count: int | None = None,
    size: int = SIDE,
    seed: int = defaults.SEED,
    name: str | None = None,
    force: bool = False,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Augmented:
    """Each page as a shape model sees it, and each reflection whose class is known. `count` keeps only that many."""
    reporter, view = reporter or Reporter(), View(mask, size)
    check_amounts(count, size)
    selection, inputs, pages = source_pages(workspace, source, lambda page: page.given_shape is not None, reporter)
    refuse_masks(workspace, selection)
    name = name or default_name(MASKS, selection)
    flags = {"no_mask": not mask, "no_reflect": not reflect, "n": count}
    command = command_line("augment", [selection], preset=MASKS, **flags, size=size, seed=seed, name=name)
    parameters = {"preset": MASKS, "view": asdict(view), "reflect": reflect, "n": count}
    recipe = Recipe(step="augment", command=command, parameters=parameters, seed=seed, inputs=inputs)
    if existing := already_built(workspace, name, recipe, force=force):
        return Augmented(name, existing, is_new=False)
    if reflect and not are_known(filter(None, (page.given_shape for page in pages))):
        reporter.note(f"No page is reflected: it is only known what that does to the classes {', '.join(SHAPES)}.")
        reflect = False
    with DatasetDraft.open(workspace, name, recipe) as draft, one_opencv_thread():
        tasks = ((index, page, workspace.image(page)) for index, page in enumerate(pages))
        work = partial(or_error, _copies, view, reflect, draft.images)
        results = reporter.track(parallel_map(work, tasks, jobs, threads=True, portable=True), "Masking", len(pages))
        made = [page for copies in reporter.usable(results) for page in copies]
        if not made:
            raise DlaError(f"no page of {selection} could be masked", "Correct them as each message above says.")
        kept = _chosen(made, count, seed, draft.images, reporter)
        for page in kept:
            draft.add(page.but(image=draft.stored(str(page.image))))
        (draft.images / SHEET).write_bytes(encode(_sheet(workspace, pages, kept, draft.images)))
        kinds = Counter(_reflection(page) for page in kept)
        summary = {"sources": kinds.pop(None), "reflections": dict(kinds)}
        return Augmented(name, draft.commit(summary=summary), is_new=True)


def _copies(view: View, reflect: bool, folder: Path, task: tuple[int, Page, Path]) -> list[Page]:
    """Write one page's images. Each page's `image` is the bare file name."""
    index, source, image = task
    picture = view(read_image(image), source)
    shape, pages = source.given_shape, []
    for reflection, label, pixels in [
        (None, shape, picture),
        *(reflections(shape, picture) if shape and reflect else ()),
    ]:
        suffix = f"-{reflection}" if reflection else ""
        page = Page(
            id=f"{source.id}-{MASKS}{suffix}",
            document=source.document,
            image=f"{index:06d}{suffix}.png",
            width=view.side,
            height=view.side,
            split=source.split,
            labels="none",
            derived_from=[str(source.id)],
            shape=label,
            blocks=[],
        )
        write_again(folder / str(page.image), encode(pixels, ".png"))
        pages.append(page.but(reflection=reflection) if reflection else page)
    return pages


def _reflection(page: Page) -> str | None:
    return (page.model_extra or {}).get("reflection")


def _chosen(made: list[Page], count: int | None, seed: int, folder: Path, reporter: Reporter) -> list[Page]:
    """`count` of the pages, unreflected ones first. The others' images are deleted."""
    if count is not None and count > len(made):
        reporter.note(f"The pages and their reflections are only {len(made)}, so that many are made.")
    luck = np.random.default_rng(seed).random(len(made)) + [_reflection(page) is not None for page in made]
    ranked = np.argsort(luck)
    for index in ranked[count or len(made) :]:
        (folder / str(made[index].image)).unlink()
    return [made[index] for index in sorted(ranked[:count])]


def _sheet(workspace: Workspace, sources: list[Page], made: list[Page], folder: Path) -> Pixels:
    """Pages, each beside its mask, which is stretched back to the page's proportions and tagged with the class."""
    by_id, plain = {str(page.id): page for page in sources}, [page for page in made if not _reflection(page)]
    tiles = []
    for index in np.unique(np.linspace(0, len(plain) - 1, SHEET_PAGES).astype(int)):
        page = plain[index]
        pixels = fit(read_image(workspace.image(by_id[(page.derived_from or [])[0]])), _TILE)
        height, width = pixels.shape[:2]
        tag = Block(label=page.shape, bbox=(0, 0, width - 1, height - 1))
        tiles += [
            (Page(blocks=[]), pixels),
            (Page(blocks=[tag]), resize(read_image(folder / str(page.image)), width, height)),
        ]
    return contact_sheet(tiles, SHAPES, _TILE)
