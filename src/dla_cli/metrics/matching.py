"""Which predicted block stands for which true one: COCO's greedy matching, for any geometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dla_cli.geometry import Floats, Indices, areas, boxes_of, overlapping, shared_areas
from dla_cli.metrics.names import index_classes
from dla_cli.page import Block, Page

Geometry = Literal["box", "obb", "polygon"]
THRESHOLDS = np.linspace(0.5, 0.95, 10)
AT_50, AT_75 = 0, 5
UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Overlaps:
    """Pairs of a true and a predicted block on one page. Indices count the blocks of all pages in turn.

    `covered` is the share of the true block that lies in the predicted one.
    """

    true: Indices
    predicted: Indices
    iou: Floats
    covered: Floats

    def __getitem__(self, which: Indices | NDArray[np.bool_]) -> Overlaps:
        return Overlaps(self.true[which], self.predicted[which], self.iou[which], self.covered[which])


@dataclass(frozen=True)
class Matching:
    """The blocks of all pages in turn. `true` and `predicted` give each one's class, as an index into `names`.

    `hits` says whether a prediction matches within its class, `[predictions, len(THRESHOLDS)]`. `shown` marks those
    that reach the score threshold, and `found` holds their matches at IoU 0.5.
    """

    pages: int
    names: list[str]
    true: Indices
    predicted: Indices
    true_page: Indices
    predicted_page: Indices
    scores: Floats
    shown: NDArray[np.bool_]
    hits: NDArray[np.bool_]
    overlaps: Overlaps
    found: Overlaps

    def ranked(self, index: int) -> Indices:
        """The predictions of a class, best score first."""
        own = (self.predicted == index).nonzero()[0]
        ranked: Indices = own[np.argsort(-self.scores[own], kind="stable")]
        return ranked

    def errors(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which true blocks are missed, and which predictions are shown but false."""
        missed, false = np.ones(len(self.true), dtype=np.bool_), self.shown.copy()
        missed[self.found.true] = false[self.found.predicted] = False
        return missed, false


def match_pages(pairs: Sequence[tuple[Page, Page]], geometry: Geometry, min_score: float) -> Matching:
    """Match the blocks of `(truth, predicted)` pages. A prediction with no score counts as certain."""
    sides = [page.blocks for page, _ in pairs], [page.blocks for _, page in pairs]
    labels = ([block.label or UNLABELLED for page in side for block in page] for side in sides)
    names, true, predicted = index_classes(*labels)
    true_page, predicted_page = (np.repeat(np.arange(len(side)), [len(page) for page in side]) for side in sides)
    scores = np.array([1.0 if block.score is None else block.score for page in sides[1] for block in page])
    shown = scores >= min_score

    overlaps = find_overlaps(*sides, geometry)
    alike = overlaps[true[overlaps.true] == predicted[overlaps.predicted]]
    matches = match(alike, scores)
    hits = np.zeros((len(scores), len(THRESHOLDS)), dtype=np.bool_)
    pair, threshold = matches.nonzero()
    hits[alike.predicted[pair], threshold] = True
    found = alike[matches[:, AT_50] & shown[alike.predicted]]
    return Matching(len(pairs), names, true, predicted, true_page, predicted_page, scores, shown, hits, overlaps, found)


def find_overlaps(
    true: Sequence[Sequence[Block]], predicted: Sequence[Sequence[Block]], geometry: Geometry
) -> Overlaps:
    """Every pair that reaches the lowest IoU threshold, whatever its classes, given each page's blocks."""
    sides = [[block for page in pages for block in page] for pages in (true, predicted)]
    counts = [(len(a), len(b)) for a, b in zip(true, predicted, strict=True)]
    if geometry == "box":
        a, b = map(boxes_of, sides)
        rows, columns = _on_one_page(a, b, counts)
        shared, area_a, area_b = shared_areas(a[rows], b[columns]), areas(a)[rows], areas(b)[columns]
    else:
        rows, columns, shared, area_a, area_b = _outline_overlaps(sides[0], sides[1], counts, geometry)
    near = (shared > 0).nonzero()[0]
    shared, area_a, area_b = shared[near], area_a[near], area_b[near]
    found = Overlaps(rows[near], columns[near], shared / (area_a + area_b - shared), shared / area_a)
    return found[found.iou >= THRESHOLDS[0]]


def _on_one_page(a: Floats, b: Floats, counts: Sequence[tuple[int, int]]) -> tuple[Indices, Indices]:
    rows, columns = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    start_a = start_b = 0
    for count_a, count_b in counts:
        row, column = overlapping(a[start_a : start_a + count_a], b[start_b : start_b + count_b])
        rows.append(row + start_a)
        columns.append(column + start_b)
        start_a, start_b = start_a + count_a, start_b + count_b
    return np.concatenate(rows), np.concatenate(columns)


def _outline_overlaps(
    true: list[Block], predicted: list[Block], counts: Sequence[tuple[int, int]], geometry: Geometry
) -> tuple[Indices, Indices, Floats, Floats, Floats]:
    from dla_cli import polygons  # Shapely loads only when outlines are scored

    a, b = (
        polygons.shapes_of(
            polygons.oriented_box(block.polygon) if geometry == "obb" and block.polygon else block.outline
            for block in blocks
        )
        for blocks in (true, predicted)
    )
    boxes_a, boxes_b = polygons.shape_boxes(a), polygons.shape_boxes(b)
    rows, columns = _on_one_page(boxes_a, boxes_b, counts)
    area_a, area_b = polygons.shape_areas(a)[rows], polygons.shape_areas(b)[columns]
    # Intersecting is the costly part, so it is spared where even the most that could be shared is too little.
    most = np.minimum(shared_areas(boxes_a[rows], boxes_b[columns]), np.minimum(area_a, area_b))
    near = most >= (THRESHOLDS[0] - 1e-6) * (area_a + area_b - most)
    rows, columns = rows[near], columns[near]
    return rows, columns, polygons.shared_shape_areas(a[rows], b[columns]), area_a[near], area_b[near]


def match(overlaps: Overlaps, scores: Floats) -> NDArray[np.bool_]:
    """Whether each pair is a match at each threshold, `[pairs, len(THRESHOLDS)]`.

    Predictions choose in the order of their `scores`; each takes the free true block with the highest IoU.
    Ties fall as in pycocotools: the earlier prediction chooses first, and it takes the later true block.
    """
    order = np.lexsort((-overlaps.true, -overlaps.iou, overlaps.predicted, -scores[overlaps.predicted]))
    pairs = overlaps[order]
    # One bit for each threshold, so that a single pass over the pairs settles all of them.
    reached = (1 << np.searchsorted(THRESHOLDS, pairs.iou, side="right")) - 1
    taken = [0] * (int(pairs.true.max(initial=0)) + 1)
    settled = [0] * len(scores)
    won = []
    for true, predicted, bits in zip(pairs.true.tolist(), pairs.predicted.tolist(), reached.tolist(), strict=True):
        free = bits & ~(taken[true] | settled[predicted])
        taken[true] |= free
        settled[predicted] |= free
        won.append(free)
    matches = np.empty((len(order), len(THRESHOLDS)), dtype=np.bool_)
    matches[order] = np.array(won, dtype=np.intp)[:, None] >> np.arange(len(THRESHOLDS)) & 1
    return matches
