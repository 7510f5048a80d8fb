"""The two kinds of model as `suggest` uses them: to doubt pages, and to draft their labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dla_cli.images import Pixels
from dla_cli.models import ModelFile
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.suggest import Strategy
from dla_cli.suggest.ink import doubt_of_blocks, ink_of, thumbnail
from dla_cli.suggest.ranking import DOUBT_FLOOR, class_doubt
from dla_cli.workspace.streams import Source


@dataclass(frozen=True)
class Adviser:
    """An opened model."""

    model: Any
    is_shape: bool
    jobs: int | None

    @classmethod
    def open(cls, found: ModelFile, workspace: Path, device: str | None, jobs: int | None) -> "Adviser":
        """On the named device, or else the best one."""
        if found.is_shape:
            from dla_cli.shape.predict import ShapePredictor

            return cls(ShapePredictor.open(found.path, device), True, jobs)
        from dla_cli.detect.predict import open_detector

        return cls(open_detector(found.name, workspace, device)[1], False, jobs)

    def drafts(self, sources: Iterable[Source], reporter: Reporter, **options: Any) -> Iterator[Page]:
        """The pages as `dla predict` gives them. `options` are those of a detector."""
        if self.is_shape:
            from dla_cli.shape.predict import predict_shapes

            return predict_shapes(self.model, sources, reporter, jobs=self.jobs)
        from dla_cli.detect.predict import predict_pages

        return predict_pages(self.model, sources, reporter, jobs=self.jobs, **options)

    def doubts(
        self, sources: Iterable[Source], strategy: Strategy, usual: float, reporter: Reporter
    ) -> Iterator[tuple[Page, float]]:
        """Each page with its doubt. A blank one is skipped as a `BlankPage`. `usual` is an `ink.usual_share`."""
        inked = (Source(partial(_with_ink, source)) for source in sources)
        for page in self.drafts(inked, reporter, min_score=DOUBT_FLOOR, refine=False):
            if self.is_shape:
                yield page, float(class_doubt(list((page.shape_scores or {}).values()), strategy))
            else:
                yield page, doubt_of_blocks(page, (page.model_extra or {})["ink"], usual, strategy)


def _with_ink(source: Source) -> tuple[Page, Pixels]:
    """The ink travels through prediction on the page, so that the image is decoded once."""
    page, pixels = source.read()
    return page.but(ink=ink_of(thumbnail(pixels)), width=pixels.shape[1], height=pixels.shape[0]), pixels
