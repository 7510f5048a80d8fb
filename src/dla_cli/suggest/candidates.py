"""Which of a workspace's pages could be labelled next, and which are labelled already."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dla_cli.errors import DlaError
from dla_cli.page import HELD_OUT, Page
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import refuse_masks
from dla_cli.workspace.streams import Source


@dataclass(frozen=True)
class Candidates:
    """The pages that lack given shapes, or else given blocks. Each is known by its index, and only `images` is kept."""

    workspace: Workspace
    selection: Selection
    of_shapes: bool
    images: list[str]

    @classmethod
    def read(cls, workspace: Workspace, selection: Selection, of_shapes: bool) -> Candidates:
        """Refuses a selection that has none."""
        workspace.inputs([selection])
        refuse_masks(workspace, selection)
        found = cls(workspace, selection, of_shapes, [])
        found.images.extend(str(page.image) for page in found._stored())
        if not found.images:
            lacking = "a given shape" if of_shapes else "given blocks"
            remedy = "Add unlabelled pages with `dla ingest`, or name other pages with --on DATASET[:SPLIT]."
            where = "" if selection.split else " outside val and test"
            raise DlaError(f"{selection} has no page{where} that has an image and lacks {lacking}", remedy)
        return found

    def _is_labelled(self, page: Page) -> bool:
        return page.given_shape is not None if self.of_shapes else page.labels == "given"

    def _stored(self) -> Iterator[Page]:
        for page in self.workspace.pages(self.selection):
            if page.image and not self._is_labelled(page) and (self.selection.split or page.split not in HELD_OUT):
                yield page

    def bare(self, indices: Iterable[int]) -> Iterator[Source]:
        """Their pixels, on empty pages whose `id` is the index."""
        for index in map(int, indices):
            yield Source.stored(Page(id=index, image=str(self.workspace.root / self.images[index]), blocks=[]))

    def whole(self, indices: Iterable[int]) -> dict[int, Page]:
        """The stored pages, with `image` as the caller opens it."""
        wanted = set(indices)
        return {index: self.workspace.for_caller(page) for index, page in enumerate(self._stored()) if index in wanted}

    def labelled(self) -> Iterator[Source]:
        """The labelled pages of every split, in this dataset and then in all that are not made from another."""
        real = (name for name, dataset in self.workspace.manifest.datasets.items() if not dataset.recipe.inputs)
        for name in dict.fromkeys([self.selection.dataset, *real]):
            for page in self.workspace.pages(Selection(name)):
                if page.image and self._is_labelled(page):
                    yield Source.stored(self.workspace.for_caller(page))
