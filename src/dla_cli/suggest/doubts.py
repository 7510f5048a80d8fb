"""How much a model doubts each of some pages."""

from collections.abc import Iterable, Iterator
from functools import partial

from dla_cli.images import Pixels
from dla_cli.page import Page
from dla_cli.predict import OpenModel
from dla_cli.reporter import Reporter
from dla_cli.suggest import Strategy
from dla_cli.suggest.ink import doubt_of_blocks, ink_of, thumbnail
from dla_cli.suggest.ranking import DOUBT_FLOOR, class_doubt
from dla_cli.workspace.streams import Source


def doubted(
    model: OpenModel, sources: Iterable[Source], strategy: Strategy, usual: float, reporter: Reporter, jobs: int | None
) -> Iterator[tuple[Page, float]]:
    """Each page with its doubt. A blank one is skipped as a `BlankPage`. `usual` is an `ink.usual_share`."""
    inked = (Source(partial(_with_ink, source)) for source in sources)
    for page in model.pages(inked, reporter, min_score=0 if model.is_shape else DOUBT_FLOOR, refine=False, jobs=jobs):
        if model.is_shape:
            yield page, float(class_doubt(list((page.shape_scores or {}).values()), strategy))
        else:
            yield page, doubt_of_blocks(page, (page.model_extra or {})["ink"], usual, strategy)


def _with_ink(source: Source) -> tuple[Page, Pixels]:
    """The ink travels through prediction on the page, so that the image is decoded once."""
    page, pixels = source.read()
    return page.but(ink=ink_of(thumbnail(pixels)), width=pixels.shape[1], height=pixels.shape[0]), pixels
