"""Reading-order scores. Blocks are matched by geometry, and what is missed or invented counts as an error."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

import numpy as np
from rapidfuzz.distance import Levenshtein

from dla_cli.geometry import boxes_of, inside, iou
from dla_cli.page import Block, Page

_MATCH = 0.5
_LONGEST_GRAM = 4


def score_order(pairs: Iterable[tuple[Page, Page]]) -> dict[str, float]:
    """Means over the (truth, predicted) pairs whose truth has an order; empty if none has.

    The keys are `order_edit`, `order_tau`, `order_ard`, `order_bleu`, `order_matched` and, if both sides have text,
    `text_edit`. Predicted blocks are read by their `order`, or else as listed. Labels play no part.
    """
    scores: defaultdict[str, list[float]] = defaultdict(list)
    has_text = False
    for truth, predicted in pairs:
        if any(block.order is not None for block in truth.blocks):
            has_text = has_text or any(block.text for block in predicted.blocks)
            for key, value in _score_page(truth.blocks, predicted.blocks).items():
                scores[key].append(value)
    return {key: fmean(values) for key, values in scores.items() if has_text or key != "text_edit"}


def _score_page(truth: Sequence[Block], predicted: Sequence[Block]) -> dict[str, float]:
    predicted = sorted(predicted, key=lambda block: math.inf if block.order is None else block.order)
    # A true block with no order, such as a figure, is outside the test, and so is whatever was found on it.
    found = [
        (owner, block)
        for owner, block in zip(_owners(truth, predicted), predicted, strict=True)
        if owner < 0 or truth[owner].order is not None
    ]
    read = [owner for index, (owner, _) in enumerate(found) if index == 0 or owner != found[index - 1][0]]
    place = {owner: index for index, owner in reversed(list(enumerate(read)))}
    expected = _expected(truth, place)
    places = [place.get(index) for index in expected]
    scores = {
        "order_edit": Levenshtein.normalized_distance(expected, read),
        "order_tau": _kendall_tau(places),
        "order_ard": fmean(len(places) if at is None else min(abs(at - k), len(places)) for k, at in enumerate(places)),
        "order_bleu": _bleu(expected, read),
        "order_matched": fmean(at is not None for at in places),
    }
    if true_text := _text(truth[index] for index in expected):
        text = _text(block for owner, block in found if owner < 0 or truth[owner].text is not None)
        scores["text_edit"] = Levenshtein.normalized_distance(true_text, text)
    return scores


def _owners(truth: Sequence[Block], predicted: Sequence[Block]) -> list[int]:
    """For each predicted block the index of the true block that it is, or is a piece of; else a negative of its own."""
    true_boxes, boxes = boxes_of(truth), boxes_of(predicted)
    overlap = iou(boxes, true_boxes)
    overlap[(boxes[:, None] == true_boxes[None]).all(axis=2)] = 1  # also where they have no area
    owners = [-1 - index for index in range(len(predicted))]
    matched: set[int] = set()
    candidates = np.argwhere(overlap >= _MATCH).tolist()
    for mine, true in sorted(candidates, key=lambda c: (-overlap[c[0], c[1]], predicted[c[0]].id != truth[c[1]].id)):
        if owners[mine] < 0 and true not in matched:
            owners[mine] = true
            matched.add(true)

    # A block that was cut up is still read, if its pieces cover it. A box on top of another is no piece.
    within, cover = inside(boxes, true_boxes), inside(true_boxes, boxes)
    pieces: defaultdict[int, list[int]] = defaultdict(list)
    for mine, owner in enumerate(owners):
        if owner < 0 and within[mine].max() > _MATCH and (inside(boxes[[mine]], boxes) > _MATCH).sum() == 1:
            pieces[int(np.where(within[mine] > _MATCH, overlap[mine], 0).argmax())].append(mine)
    for true, parts in pieces.items():
        if true in matched or truth[true].order is None or cover[true, parts].sum() >= _MATCH:
            for mine in parts:
                owners[mine] = true
    return owners


def _expected(truth: Sequence[Block], place: dict[int, int]) -> list[int]:
    """The true sequence. Blocks may name a `group`, such as an article; the groups may then come in any order."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for _, index in sorted((block.order, i) for i, block in enumerate(truth) if block.order is not None):
        groups[repr(getattr(truth[index], "group", None))].append(index)
    last = max(sum(map(len, groups.values())), len(place))

    def position(group: list[int]) -> tuple[float, int]:
        spots = [place.get(index, last) for index in group]
        return median(spots), min(spots)

    return [index for group in sorted(groups.values(), key=position) for index in group]


def _kendall_tau(places: list[int | None]) -> float:
    """A pair with a missed block is discordant, so that leaving out a hard block never pays."""
    found = np.array([at for at in places if at is not None])
    if len(places) == 1:
        return 1.0 if len(found) else -1.0
    concordant = sum(int((found[index + 1 :] > at).sum()) for index, at in enumerate(found))
    return 2 * concordant / math.comb(len(places), 2) - 1


def _bleu(expected: list[int], read: list[int]) -> float:
    """BLEU-4 with the brevity penalty and no smoothing; a page of under four blocks uses the lengths that it has."""
    precisions = []
    for length in range(1, min(_LONGEST_GRAM, len(expected)) + 1):
        wanted, given = (Counter(zip(*(s[i:] for i in range(length)), strict=False)) for s in (expected, read))
        precisions.append((wanted & given).total() / max(given.total(), 1))
    if not all(precisions):
        return 0.0
    return math.exp(min(0, 1 - len(expected) / len(read)) + fmean(map(math.log, precisions)))


def _text(blocks: Iterable[Block]) -> str:
    return unicodedata.normalize("NFC", " ".join(word for block in blocks for word in (block.text or "").split()))
