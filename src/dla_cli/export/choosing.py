"""Which pages are exported: a dataset's, or those of the workspace that a stream of page JSON names."""

import os
from collections.abc import Hashable, Iterator
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.page_json import read_pages
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import with_roots


def names_a_stream(selection: str, workspace: Workspace) -> bool:
    """Whether it is `-` or a file. A dataset of the same name comes first."""
    if selection.partition(":")[0] in workspace.manifest.datasets:
        return False
    return selection == "-" or selection.endswith((".json", ".jsonl")) or os.path.exists(selection)  # noqa: PTH110


def selected_pages(workspace: Workspace, selection: Selection) -> Iterator[Page]:
    """The pages of a fresh selection. Derived ones get their `roots`, and so keep their lineage outside."""
    workspace.inputs([selection])
    return (
        page.but(roots=sorted(roots - {page.fingerprint}) or page.roots)
        for page, roots in with_roots(workspace, selection)
    )


def streamed_pages(workspace: Workspace, stream: str | list[Page], reporter: Reporter) -> tuple[str, list[Page]]:
    """The dataset of real pages that holds most of a stream's, and those pages in its order, with its drafts."""
    if isinstance(stream, str):
        name, wanted = "<stdin>" if stream == "-" else stream, list(read_pages(Path(stream)))
    else:
        name, wanted = "<pages>", stream
    real = [dataset for dataset, record in workspace.manifest.datasets.items() if not record.recipe.inputs]
    real.sort(key=lambda dataset: workspace.dataset(dataset).recipe.step != "ingest")
    matches = {dataset: _matches(wanted, workspace, dataset) for dataset in real}
    dataset = max(matches, key=lambda own: sum(page is not None for page in matches[own]), default=None)
    remedy = f"Add the files with `{workspace.here('dla ingest FILE...')}` first."
    if not wanted:
        raise DlaError("it has no pages", "Give page JSON, such as the output of `dla suggest`.", name)
    if dataset is None or not any(matches[dataset]):
        raise DlaError("none of its pages is in the workspace", remedy, name)
    pages: dict[str, Page] = {}
    for streamed, stored in zip(wanted, matches[dataset], strict=True):
        if stored is None:
            reporter.skip(DlaError(f"page {streamed.id!r} is not in dataset {dataset!r}", remedy, name))
        else:
            pages.setdefault(str(stored.id), _with_drafts(stored, streamed))
    return dataset, list(pages.values())


def _matches(wanted: list[Page], workspace: Workspace, dataset: str) -> list[Page | None]:
    stored: dict[Hashable, Page] = {}
    for page in workspace.pages(Selection(dataset)):
        for key in _keys(page):
            stored.setdefault(key, page)
        stored["id", str(page.id)] = page
    return [
        next((stored[key] for key in _keys(page) or [("id", str(page.id))] if key in stored), None) for page in wanted
    ]


def _keys(page: Page) -> list[Hashable]:
    """What a page is known by, surest first. An id alone counts only for a page that says nothing else."""
    keys: list[Hashable] = [("pixels", str(page.id), page.fingerprint)] if page.fingerprint else []
    file = (page.origin and page.origin.file) or page.image
    if file and "\0" not in file:
        keys.append(("file", os.path.realpath(file.encode(errors="replace")), (page.origin and page.origin.page) or 1))
    return keys


def _with_drafts(stored: Page, streamed: Page) -> Page:
    """Given labels stay. Otherwise the stream's blocks go out as a draft, and a model's shape as a guess."""
    if streamed.blocks and stored.labels != "given":
        across = stored.size[0] / streamed.width if stored.width and streamed.width else 1
        down = stored.size[1] / streamed.height if stored.height and streamed.height else 1
        blocks = [block.stretched(across, down) for block in streamed.blocks]  # as for a PDF at another --dpi
        stored = stored.but(labels="model", blocks=streamed.blocks if across == down == 1 else blocks)
    if streamed.shape and not streamed.given_shape and not stored.given_shape:
        stored = stored.but(shape=streamed.shape, shape_scores=streamed.shape_scores)
    return stored
