"""The `predict` step for shape models: pages in, pages with their shape out."""

from collections.abc import Iterable, Iterator

from dla_cli.images import Pixels
from dla_cli.learning.machine import one_thread_each
from dla_cli.page import Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.shape.classifier import Classifier
from dla_cli.workspace.streams import Source, map_sources


def predict_shapes(
    classifier: Classifier,
    sources: Iterable[Source],
    reporter: Reporter,
    *,
    min_score: float = 0.0,
    jobs: int | None = None,
) -> Iterator[Page]:
    """Each page with `shape` and `shape_scores`, less those whose best probability is under `min_score`."""

    def predict(page: Page, pixels: Pixels) -> Page:
        scores = classifier.predict(pixels, page)
        return page.but(shape=next(iter(scores)), shape_scores=scores)

    doubtful = 0
    with one_thread_each(), one_opencv_thread():
        for page in map_sources(predict, sources, reporter, jobs, threads=True):
            if max((page.shape_scores or {}).values()) >= min_score:
                yield page
            else:
                doubtful += 1
    if doubtful:
        reporter.note(f"Left out {doubtful} page{'s' * (doubtful > 1)} whose best shape scores under {min_score:g}.")
