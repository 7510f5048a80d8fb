"""Which split each page gets. Pages of one document, and those of or from the same pixels, stay together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from dla_cli.errors import DlaError
from dla_cli.geometry import Floats
from dla_cli.page import SPLITS, Page, Split
from dla_cli.split import By, Ratios, is_labelled
from dla_cli.split.balance import deal


def assign(
    pages: Sequence[Page], ratios: Ratios, by: By, seed: int, elsewhere: Mapping[str, Split]
) -> tuple[list[Split], list[str]]:
    """The split of each page, and remarks. A page keeps a split that it has, or that `elsewhere` gives its pixels.

    The exception: where the pages came with train and val only, whole training documents become test.
    """
    known = {page.fingerprint: page.split for page in pages if page.split and page.fingerprint} | dict(elsewhere)
    splits = [page.split or split_of_roots(page, known) or known.get(page.fingerprint or "") for page in pages]
    had_test = "test" in splits
    groups = groups_of(pages, by)
    _follow_documents(groups, splits)
    free = [group for group in groups if splits[group[0]] is None]
    labelled = list(map(is_labelled, pages))
    # With no labels anywhere the pages are split all the same, for the labels that they will get.
    if first := [group for group in free if any(labelled[index] for index in group)] if any(labelled) else free:
        _require_enough(len(first), pages, splits, ratios, by)
    # The scarcest go first, so that each split gets some: pages with blocks, then those with a shape, then the rest.
    for counted in ([page.labels == "given" for page in pages], labelled, [True] * len(pages)):
        if turn := [group for group in free if splits[group[0]] is None and any(counted[index] for index in group)]:
            _deal_out(turn, pages, counted, splits, ratios, seed)
    remarks = []
    tested = any(split == "test" and own for own, split in zip(labelled, splits, strict=True))
    if any(labelled) and ratios[2] and not had_test and not tested:
        movable = _movable(groups, pages, splits, elsewhere)
        if not movable:
            raise DlaError(f"the pages have no test split, and too few labelled training {by}s to spare one", _more(by))
        remarks.append(_hold_out(movable, pages, splits, ratios, by, seed))
    return [split or "train" for split in splits], remarks


def split_of_roots(page: Page, known: Mapping[str, Split]) -> Split | None:
    """The most held-out split among the real pages that an ingested page was made from; `known` is by fingerprint."""
    return max((known[root] for root in page.roots or () if root in known), key=SPLITS.index, default=None)


def _hold_out(
    groups: list[list[int]], pages: Sequence[Page], splits: list[Split | None], ratios: Ratios, by: By, seed: int
) -> str:
    """Move some of the groups to test, and to val if there is none."""
    dealt = splits.copy()
    for index in (index for group in groups for index in group):
        dealt[index] = None
    needs_val = "val" not in splits and len(groups) > 2
    counted = [is_labelled(page) and dealt[index] != "val" for index, page in enumerate(pages)]
    _deal_out(groups, pages, counted, dealt, (ratios[0], ratios[1] * needs_val, ratios[2]), seed)
    moved = [index for group in groups for index in group if dealt[index] != "train"]
    for index in moved:
        splits[index] = dealt[index]
    test = [pages[index] for index in moved if splits[index] == "test"]
    documents = ", ".join(list(dict.fromkeys(str(page.document) for page in test))[:10])
    what = f"whole training documents ({documents})" if by == "document" else "training pages"
    return f"The pages came with no test split, so {what} are held out as test: {len(test)} pages."


def groups_of(pages: Sequence[Page], by: By) -> list[list[int]]:
    """The indices of the pages that must share a split."""
    parent = list(range(len(pages)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first: dict[tuple[str, str], int] = {}
    for index, page in enumerate(pages):
        ties = [("pixels", mark) for mark in (page.fingerprint, *(page.roots or ()))]
        for kind, value in (*ties, ("document", page.document if by == "document" else None)):
            if value is not None:
                parent[root(index)] = root(first.setdefault((kind, value), index))
    groups = defaultdict(list)
    for index in range(len(pages)):
        groups[root(index)].append(index)
    return list(groups.values())


def _follow_documents(groups: Iterable[list[int]], splits: list[Split | None]) -> None:
    """New pages of a document that has a split join the split that holds most of it."""
    for group in groups:
        if counts := Counter(splits[index] for index in group if splits[index]):
            for index in group:
                splits[index] = splits[index] or counts.most_common(1)[0][0]


def _require_enough(count: int, pages: Sequence[Page], splits: list[Split | None], ratios: Ratios, by: By) -> None:
    empty = [split for split, ratio in zip(SPLITS, ratios, strict=True) if ratio and split not in splits]
    if count < len(empty):
        labelled = "labelled " if any(map(is_labelled, pages)) else ""
        cause = f"there are too few {labelled}{by}s: {count} to share among {', '.join(empty)}"
        raise DlaError(cause, _more(by if len(pages) >= len(empty) else "page"))


def _more(by: By) -> str:
    if by == "page":
        return "Ingest more pages (those with the same pixels count as one), or hold none out with `--ratios 1,0,0`."
    return (
        "Ingest more documents, regroup them with `dla ingest --document REGEX`, or add `--by page`, "
        "which scores on pages of the documents that were trained on."
    )


def _deal_out(
    groups: list[list[int]],
    pages: Sequence[Page],
    counted: Sequence[bool],
    splits: list[Split | None],
    ratios: Ratios,
    seed: int,
) -> None:
    """Give `groups` their splits, balancing the `counted` pages, their given regions and their given shapes."""
    labels = sorted({str(block.label) for page in pages for block in page.blocks})
    columns = {label: column for column, label in enumerate(labels, 1)}
    names = sorted({shape for page in pages if (shape := page.given_shape)})
    shapes = {shape: column for column, shape in enumerate(names, 1 + len(labels))}

    def tally(indices: Iterable[int]) -> Floats:
        row = np.zeros(1 + len(labels) + len(shapes))
        for index in indices:
            row[0] += counted[index]
            if counted[index] and pages[index].labels == "given":
                for block in pages[index].blocks:
                    row[columns[str(block.label)]] += 1
            if counted[index] and (shape := pages[index].given_shape):
                row[shapes[shape]] += 1
        return row

    placed = np.array([tally(i for i, own in enumerate(splits) if own == split) for split in SPLITS])
    shares = np.array(ratios) / sum(ratios)
    choices = deal(np.array([tally(group) for group in groups]), placed, shares, seed, len(shapes))
    for group, choice in zip(groups, choices, strict=True):
        for index in group:
            splits[index] = SPLITS[choice]


def _movable(
    groups: list[list[int]], pages: Sequence[Page], splits: list[Split | None], elsewhere: Mapping[str, Split]
) -> list[list[int]]:
    """The training groups that can become test.

    One with val pages takes them along, or the checkpoint would be chosen on a test document; so those without are
    preferred, and one with val pages always stays.
    """
    training = [
        group
        for group in groups
        if any(splits[index] == "train" and is_labelled(pages[index]) for index in group)
        and not any(pages[index].fingerprint in elsewhere for index in group)
    ]
    pure = [group for group in training if all(splits[index] == "train" for index in group)]
    if len(pure) > 1 or (pure and len(training) > 1):
        return pure
    stays = max(training, key=lambda group: sum(splits[index] == "val" for index in group), default=None)
    return [group for group in training if group is not stays]
