"""A workspace's pages as the pictures that a shape model trains and validates on."""

from collections import Counter
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path

from dla_cli.augment.separators import View, reflections
from dla_cli.errors import DlaError, UsageError
from dla_cli.images import Pixels, read_image
from dla_cli.page import Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.shapes import SHAPES, are_known
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import refuse_masks, training_pages
from dla_cli.workspace.manifest import MASKS
from dla_cli.workspace.streams import Source, map_sources


def has_shape(page: Page) -> bool:
    """Whether it can be trained or scored on."""
    return page.given_shape is not None


def default_data(workspace: Workspace) -> list[str]:
    """`separators` if there is one."""
    return [MASKS if MASKS in workspace.manifest.datasets else "real"]


def settle_view(workspace: Workspace, data: Sequence[Selection], side: int | None, otherwise: View) -> View:
    """The view in which the data was stored, if any was; else `otherwise` at `side`."""
    recipes = (workspace.dataset(one.dataset).recipe for one in data)
    stored = {View(**recipe.parameters["view"]) for recipe in recipes if recipe.makes_masks}
    if len(stored) > 1:
        raise UsageError("the datasets of --data were masked in different ways", "Train on one of them.")
    view = next(iter(stored), View(otherwise.masked, side or otherwise.side))
    if side not in (None, view.side):
        remedy = f"Leave out --imgsz, or run `dla augment --preset {MASKS} --size {side}`."
        raise UsageError(f"the masks are of {view.side} px", remedy)
    return view


def training_pictures(
    workspace: Workspace, data: Sequence[Selection], view: View, jobs: int, reporter: Reporter
) -> tuple[list[tuple[Pixels, str]], frozenset[str]]:
    """Pictures with their classes, and the real pages behind them. Raw pages are masked and reflected here."""
    pictures: list[tuple[Pixels, str]] = []
    roots: set[str] = set()
    for selection in data:
        rooted = list(training_pages(workspace, selection, has_shape))
        if not rooted:
            remedy = "Ingest a folder per class or a CSV of shapes, or try `dla ingest demo:shapes`."
            raise DlaError(f"no page of {selection} has a given shape", remedy, workspace.root)
        roots.update(*(behind for _, behind in rooted))
        pages = [(page, workspace.image(page)) for page, _ in rooted]
        if workspace.dataset(selection.dataset).recipe.makes_masks:
            pictures += [(read_image(image), str(page.shape)) for page, image in pages]
            continue
        refuse_masks(workspace, selection)
        plain = viewed(pages, view, jobs, reporter)
        pictures += plain
        if are_known(shape for _, shape in plain):
            pictures += [
                (pixels, label) for picture, shape in plain for _, label, pixels in reflections(shape, picture)
            ]
    return pictures, frozenset(roots)


def viewed(pages: Sequence[tuple[Page, Path]], view: View, jobs: int, reporter: Reporter) -> list[tuple[Pixels, str]]:
    """Raw pages in a view, with their classes. Blank and damaged ones are named and left out."""

    def look(page: Page, pixels: Pixels) -> tuple[Pixels, str]:
        return view(pixels, page), str(page.shape)

    with one_opencv_thread():
        return list(map_sources(look, starmap(Source.stored, pages), reporter, jobs, threads=True))


def classes_of(workspace: Workspace, data: Sequence[Selection], shapes: Sequence[str], reporter: Reporter) -> list[str]:
    """The paper's classes in its order, then the others. A class that rests on one real page gets a note."""
    classes = sorted(set(shapes), key=lambda shape: (SHAPES.index(shape) if shape in SHAPES else len(SHAPES), shape))
    if len(classes) < 2:
        cause = f"the training pages have {f'only the shape {classes[0]!r}' if classes else 'no print'}"
        raise DlaError(cause, "Label pages of at least two shapes.", workspace.root)
    pages = (page for selection in data for page in workspace.pages(selection))
    behind = {(page.given_shape, *(page.derived_from or [str(page.id)])) for page in pages}
    counts = Counter(shape for shape, *_ in behind)
    for shape in classes:
        if counts[shape] == 1:
            reporter.note(f"Shape {shape!r} has one training page, too few to learn it from: label more pages of it.")
    return classes
