"""Keeping a stream of pages as a dataset, as `--name` asks of `predict`, `xycut` and `order`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.files import digest
from dla_cli.page import Page
from dla_cli.workspace.drafts import DatasetDraft, already_built, refuse_if_needed
from dla_cli.workspace.manifest import Recipe, Selection
from dla_cli.workspace.store import Workspace
from dla_cli.workspace.streams import source_of


def storing(
    pages: Iterable[Page], workspace: Workspace, name: str, recipe: Recipe, *, force: bool = False
) -> Iterator[Page]:
    """Pass pages on, and commit them as dataset `name` once the last has passed.

    With `recipe.inputs`, the pages are that selection's and share its images. Otherwise their pixels are copied
    in, from `image` or `origin` where those open, and they carry no split: only `split` hands those out.
    """
    existing = already_built(workspace, name, recipe, force=force)
    # Files can change under one recipe, so finished work is recognised by its result.
    earlier = [_content(page) for page in workspace.pages(Selection(name))] if existing and not force else None
    with DatasetDraft.open(workspace, name, recipe) as draft:
        taken: set[str] = set()
        contents = []
        for index, page in enumerate(pages):
            if recipe.inputs:
                image = page.image and Path(page.image).relative_to(workspace.root).as_posix()
                stored = page.but(image=image, derived_from=[str(page.id)])
            else:
                stored = _copied_in(page, index, draft, taken)
            draft.add(stored)
            contents.append(_content(stored))
            yield page
        if contents and contents != earlier:
            if earlier is not None:
                refuse_if_needed(workspace, name)
            draft.commit()
        elif earlier:
            draft.mend(workspace.pages(Selection(name)))


def _content(page: Page) -> str:
    """A hash of a stored page, less the folder of its image and the split that it may have been given since."""
    return digest(page.but(image=None, split=None).to_json())


def _copied_in(page: Page, index: int, draft: DatasetDraft, taken: set[str]) -> Page:
    from dla_cli.images import encode, fingerprint

    key = f"page-{index + 1:04d}" if page.id is None else str(page.id)
    while key in taken:
        key += f"-{index + 1}"
    taken.add(key)
    page = page.but(id=key, split=None, derived_from=None)
    source = source_of(page)
    if source is None:
        return page.but(image=None)
    found, pixels = source.read()
    if page.width and page.height and page.size != found.size:
        cause = "it is {}x{} px, but its page says {}x{}".format(*found.size, *page.size)
        file = found.origin.file if found.origin else None
        raise DlaError(cause, "Correct the page's width and height, or its image.", file)
    mark = fingerprint(pixels)
    (draft.images / f"{mark}.png").write_bytes(encode(pixels, ".png"))
    return page.but(image=draft.stored(f"{mark}.png"), fingerprint=mark, width=found.width, height=found.height)
