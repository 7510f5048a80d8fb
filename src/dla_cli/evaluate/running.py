"""Detectors and shape models behind one face. Each kind's libraries load only when one of its models does."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.images import Pixels, read_image
from dla_cli.models import STARTER, ModelFile
from dla_cli.page import Page
from dla_cli.reporter import Reporter
from dla_cli.workspace.streams import Source

_Id = str | int | None
Images = dict[int, tuple[_Id, Path]]
"""The id and the image of each page of a dataset, by its position."""


@dataclass(frozen=True)
class Runner:
    """`seen` holds the fingerprints of the real pages behind the model's training and validation, if known."""

    name: str
    classes: Collection[str]
    seen: frozenset[str] | None
    predict: Callable[[Sequence[Source], Reporter], Iterator[Page]]
    is_oriented: bool = False

    def run(self, images: Images, reporter: Reporter) -> dict[int, Page]:
        """The prediction for each image that could be read."""
        sources = [Source(partial(_blank_page, *named)) for named in images.values()]
        pages = reporter.track(self.predict(sources, reporter), self.name, len(sources))
        positions = {name: index for index, (name, _) in images.items()}
        found = {positions[page.id]: page for page in pages}
        if not found:
            raise DlaError("none of the pages' images could be read", "Restore them as each message above says.")
        return found


def detector_runner(
    model: ModelFile, workspace: Path, device: str | None, jobs: int | None, min_score: float, refine: bool
) -> Runner:
    """It gives blocks down to the floor that mAP needs, or to `min_score` if that is lower."""
    from dla_cli.detect.predict import SCORING_FLOOR, open_detector, predict_pages

    _, detector = open_detector(model.name, workspace, device)
    predict = partial(predict_pages, detector, min_score=min(min_score, SCORING_FLOOR), refine=refine, jobs=jobs)
    seen = frozenset([*detector.trained_on, *detector.validated_on]) or (frozenset() if model.path == STARTER else None)
    return Runner(model.name, detector.classes, seen, predict, detector.task == "obb")


def shape_runner(model: ModelFile, device: str | None, jobs: int | None) -> Runner:
    """It gives every page a shape, however doubtful."""
    from dla_cli.shape.predict import ShapePredictor, predict_shapes

    classifier = ShapePredictor.open(model.path, device)
    seen = frozenset([*classifier.facts.trained_on, *classifier.facts.validated_on]) or None
    return Runner(model.name, classifier.facts.classes, seen, partial(predict_shapes, classifier, jobs=jobs))


def _blank_page(name: _Id, image: Path) -> tuple[Page, Pixels]:
    """Nothing of the truth reaches the model but its pixels, and its id for messages."""
    pixels = read_image(image)
    return Page(id=name, width=pixels.shape[1], height=pixels.shape[0], blocks=[]), pixels
