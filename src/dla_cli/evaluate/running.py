"""Running the models that are scored, all on the same images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.images import Pixels, read_image
from dla_cli.page import Page
from dla_cli.predict import OpenModel
from dla_cli.reporter import Reporter
from dla_cli.workspace.streams import Source

_Id = str | int | None
Images = dict[int, tuple[_Id, Path]]
"""The id and the image of each page of a dataset, by its position."""


def run_models(
    models: Sequence[OpenModel],
    images: Images,
    reporter: Reporter,
    *,
    min_score: float | None,
    refine: bool,
    jobs: int | None,
) -> list[dict[int, Page]]:
    """Each model's predictions, for the pages that all of them could read. A damaged image is named once.

    Detectors give blocks down to the floor that mAP needs, or to `min_score` if that is lower. Shape models have none.
    """
    if min_score is not None:
        from dla_cli.detect.predict import SCORING_FLOOR

        min_score = min(min_score, SCORING_FLOOR)
    positions, runs = {name: index for index, (name, _) in images.items()}, []
    for model in models:
        sources = [Source(partial(_blank_page, *named)) for named in images.values()]
        pages = model.pages(sources, reporter, min_score=min_score, refine=refine, jobs=jobs)
        runs.append({positions[page.id]: page for page in reporter.track(pages, model.name, len(sources))})
        images = {index: images[index] for index in runs[-1]}
        if not images:
            raise DlaError("none of the pages' images could be read", "Restore them as each message above says.")
    return [{index: found[index] for index in images} for found in runs]


def _blank_page(name: _Id, image: Path) -> tuple[Page, Pixels]:
    """Nothing of the truth reaches the model but its pixels, and its id for messages."""
    pixels = read_image(image)
    return Page(id=name, width=pixels.shape[1], height=pixels.shape[0], blocks=[]), pixels
