"""Finding the predicted page that belongs to each true page."""

import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from dla_cli.errors import DlaError
from dla_cli.page import Page, page_id

# What two pages can have in common, strongest first.
_PATH, _FOLDER_AND_NAME, _ID, _NAME = _KINDS = range(4)
_REMEDY = "Give each page a unique `id`, the same in the predictions and the truth."

_Clue = tuple[int, str]


def pair_pages(truth: Sequence[Page], predicted: Sequence[Page], where: str) -> dict[int, int]:
    """The position of each true page's prediction, where it has one. `where` names the predictions in errors.

    Pages pair by their file's path, their id or their file's name, and those with none of these by position.
    """
    true_clues, predicted_clues = [_clues(page) for page in truth], [_clues(page) for page in predicted]
    holders: dict[_Clue, set[int]] = {}
    for index, clues in enumerate(true_clues):
        for clue in clues:
            holders.setdefault(clue, set()).add(index)
    claims: dict[int, list[tuple[list[bool], int]]] = {}
    for index, clues in enumerate(predicted_clues):
        by_kind = [set().union(*(holders.get(clue, ()) for clue in clues if clue[0] == kind)) for kind in _KINDS]
        if any(by_kind):
            chosen = _choose(by_kind, f"page {name_of(predicted[index], index)}", where)
            claims.setdefault(chosen, []).append(([chosen in found for found in by_kind], index))
    pairs = {}
    for chosen, rivals in claims.items():
        rivals.sort(reverse=True)
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            raise DlaError(f"several pages fit the true page {name_of(truth[chosen], chosen)}", _REMEDY, where)
        pairs[chosen] = rivals[0][1]
    if predicted and not all(true_clues + predicted_clues):
        pairs |= _by_position(true_clues, predicted_clues, pairs, where)
    if predicted and not pairs:
        examples = f"its first is {name_of(predicted[0], 0)}, and the truth's is {name_of(truth[0], 0)}"
        raise DlaError(f"none of its pages is a page of the truth: {examples}", _REMEDY, where)
    return pairs


def name_of(page: Page, position: int) -> str:
    """Words for a page in a message."""
    name = page.id if page.id is not None else (page.origin and page.origin.file) or page.image
    return f"number {position + 1}" if name is None else repr(name)


def _clues(page: Page) -> set[_Clue]:
    files = [(page.image, None), *([(page.origin.file, page.origin.page)] if page.origin else [])]
    clues = set()
    for file, number in files:
        if file:
            path = PurePosixPath(file.replace("\\", "/"))
            name = page_id(path.stem, number)
            clues |= {(_FOLDER_AND_NAME, f"{path.parent.name}/{name}"), (_NAME, name), (_PATH, f"{path}#{number}")}
    if page.id is not None:
        clues |= {(_ID, str(page.id))} if clues else {(_ID, str(page.id)), (_NAME, str(page.id))}
    return {(kind, unicodedata.normalize("NFC", text)) for kind, text in clues}  # macOS splits accents off in names


def _choose(by_kind: list[set[int]], page: str, where: str) -> int:
    """The one true page that the strongest clue names; weaker clues settle ties."""
    by_id, by_name = by_kind[_ID], by_kind[_NAME]
    if not by_kind[_PATH] and by_id and by_name and by_id.isdisjoint(by_name):
        raise DlaError(f"{page} has the id of one true page and the image of another", _REMEDY, where)
    candidates: set[int] = set()
    for found in by_kind:
        candidates = candidates & found or candidates or found
    if len(candidates) > 1:
        raise DlaError(f"{page} fits {len(candidates)} pages of the truth", _REMEDY, where)
    return min(candidates)


def _by_position(
    truth: list[set[_Clue]], predicted: list[set[_Clue]], pairs: dict[int, int], where: str
) -> dict[int, int]:
    if len(truth) != len(predicted):
        cause = f"pages without an id or image pair by position, but it has {len(predicted)} and the truth {len(truth)}"
        raise DlaError(cause, _REMEDY, where)
    if any(true != other for true, other in pairs.items()):
        cause = "pages without an id or image pair by position, but its other pages are not in the truth's order"
        raise DlaError(cause, _REMEDY, where)
    return {index: index for index in range(len(truth)) if not (truth[index] and predicted[index])}
