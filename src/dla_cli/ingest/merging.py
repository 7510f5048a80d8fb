"""Adding pages to a dataset: which are the same page, whose labels stand, and which split each has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Findings
from dla_cli.formats.marks import version_of
from dla_cli.ingest.arrivals import Arrival
from dla_cli.page import SPLITS, Block, Origin, Page, Split

_GIVEN = 3
_TOLERANCE = 0.5  # pixels by which a format may round a block that was not edited


class Merger:
    """The dataset's pages by id, in order. `outcomes` counts arrivals as added, updated or unchanged."""

    def __init__(self, pages: Iterable[Page], findings: Findings, *, replace: bool, regroup: bool) -> None:
        self.pages = {str(page.id): page for page in pages}
        self.findings, self.replace, self.regroup = findings, replace, regroup
        self.outcomes = Counter(added=0, updated=0, unchanged=0)
        self._by_file = {_file_of(page): key for key, page in self.pages.items() if page.origin}
        self._had_split = {key for key, page in self.pages.items() if page.split}
        self._copies: Counter[str] = Counter()
        self._refused: dict[str, list[Page]] = {}

    def add(self, arrival: Arrival) -> None:
        """Add a new page, or update the one that it is."""
        page, mark = arrival.page, arrival.mark
        exported = self.pages.get(mark.id) if mark else None
        if exported and mark and exported.fingerprint not in (mark.fingerprint, page.fingerprint):
            exported = None  # that id, but in another workspace
        old = exported or self.pages.get(self._by_file.get(_file_of(page), ""))
        if old is None:
            new = page.but(id=self._free_id(str(page.id)))
            self._by_file[_file_of(new)] = str(new.id)
        else:
            new = self._from_export(old, arrival) if exported else self._from_file(old, page)
            new = new.but(split=old.split or page.split, document=page.document if self.regroup else old.document)
            if old.split and page.split not in (None, old.split):
                self.findings.add("pages that keep the split they have, not the source's", old.id)
        self.outcomes["added" if old is None else "unchanged" if new.to_json() == old.to_json() else "updated"] += 1
        self.pages[str(new.id)] = new

    def _free_id(self, wish: str) -> str:
        key = wish
        while key in self.pages:
            self._copies[wish] += 1
            key = f"{wish}~{self._copies[wish] + 1}"
        return key

    def _from_export(self, old: Page, arrival: Arrival) -> Page:
        """A draft becomes given when its own file is saved; in COCO, one file for all, when its regions change."""
        page = arrival.page
        page = page.but(blocks=_with_what_formats_lose(page.blocks, old.blocks, arrival.format))
        unedited = old.fingerprint == page.fingerprint and _plain(page.blocks) == _plain(old.blocks)
        if old.labels == "model" and arrival.format == "coco":
            page = page.but(labels="model" if unedited or (arrival.renamed and arrival.same_boxes) else "given")
        untouched = arrival.untouched and not arrival.renamed
        if untouched or (unedited and page.labels == old.labels and arrival.format != "jsonl"):
            if old.labels == "model":
                self.findings.add("exported drafts that stay drafts, as they were not edited or saved", old.id)
            return old
        if self._outranks(old, page):
            return old
        if _is_behind(arrival, old) and not self.replace:
            cause = "pages corrected since this export, and not in it, kept (--replace takes the export's)"
            self.findings.add(cause, old.id)
            return old
        labels = page.origin and page.origin.labels
        new = _updated(old, page.but(origin=old.origin))
        return old if new.to_json() == old.to_json() else new.but(origin=(old.origin or Origin()).but(labels=labels))

    def _from_file(self, old: Page, page: Page) -> Page:
        if self._outranks(old, page):
            return old
        before, now = (old.origin or Origin()).labels, (page.origin or Origin()).labels
        if _standing(old) == _GIVEN and now != before and not self.replace:
            if old.fingerprint != page.fingerprint or not _same(page.blocks, old.blocks):
                self._refused.setdefault(str(now), []).append(old)
            return old
        return _updated(old, page)

    def _outranks(self, old: Page, page: Page) -> bool:
        """Whether `old` has labels that `page` must not replace. Drafts for pixels that have changed are void."""
        same_pixels = old.fingerprint == page.fingerprint
        if _standing(page) >= _standing(old) or not (old.labels == "given" or same_pixels or old.size != page.size):
            return False
        if not same_pixels or page.labels == "model":
            self.findings.add("labelled pages kept as they are, against drafts or changed pixels", old.id)
        return True

    def refusals(self) -> list[DlaError]:
        """One error for each label file that would have replaced another's labels."""
        errors = []
        for file, pages in self._refused.items():
            more = f" and {len(pages) - 1} more have" if len(pages) > 1 else " has"
            cause = f"page {pages[0].id!r}{more} other labels, from {pages[0].origin and pages[0].origin.labels}"
            errors.append(DlaError(cause, "They were kept; add --replace to take these instead.", Path(file)))
        return errors

    def share_splits(self, elsewhere: Mapping[str, Split]) -> None:
        """Give equal pixels one split: the one that they had in the workspace, or else the most held out."""
        settled = dict(elsewhere)
        for key, page in self.pages.items():
            if key in self._had_split and page.fingerprint and page.split:
                settled.setdefault(page.fingerprint, page.split)
        for split in reversed(SPLITS):
            for page in self.pages.values():
                if page.split == split and page.fingerprint:
                    settled.setdefault(page.fingerprint, split)
        for key, page in self.pages.items():
            if (shared := settled.get(page.fingerprint or "")) and shared != page.split:
                if page.split:
                    self.findings.add("pages moved to the split of a page with the same pixels", key)
                self.pages[key] = page.but(split=shared)


def _file_of(page: Page) -> tuple[str | None, int]:
    return (page.origin.file, page.origin.page or 1) if page.origin else (None, 1)


def _is_behind(arrival: Arrival, old: Page) -> bool:
    """Whether an export only repeats what the page was before another file corrected it. Its own file may undo."""
    changed = arrival.mark is not None and arrival.mark.version != version_of(old)
    elsewhere = (old.origin or Origin()).labels != (arrival.page.origin or Origin()).labels
    return arrival.same_boxes and changed and elsewhere and old.labels == "given"


def _standing(page: Page) -> int:
    """0 unlabelled, 1 presumed empty for want of a label file, 2 drafted, 3 given."""
    if page.labels == "given":
        return _GIVEN if page.blocks or (page.origin and page.origin.labels) else 1
    return 2 if page.labels == "model" else 0


def _updated(old: Page, page: Page) -> Page:
    """`page`, with the id of `old`, and what else only `old` knows."""
    image = old.image if old.fingerprint == page.fingerprint else page.image
    known = {"id": old.id, "direction": page.direction or old.direction, "image": image}
    return page.model_copy(update={**(old.model_extra or {}), **(page.model_extra or {}), **known})


def _plain(blocks: list[Block]) -> list[dict[str, object]]:
    return [block.model_dump(exclude={"id", "score"}) for block in blocks]


def _same(a: list[Block], b: list[Block]) -> bool:
    return len(a) == len(b) and all(x.label == y.label and _close(x, y) for x, y in zip(a, b, strict=True))


def _close(a: Block, b: Block) -> bool:
    if len(a.outline) != len(b.outline):
        return False
    corners = zip(a.outline, b.outline, strict=True)
    return all(abs(p - q) <= _TOLERANCE for one, other in corners for p, q in zip(one, other, strict=True))


def _with_what_formats_lose(blocks: list[Block], before: list[Block], kind: str) -> list[Block]:
    """Blocks that come back from an export unmoved get back their text, and an outline that YOLO made a box of."""
    if kind == "jsonl":
        return blocks
    unused = dict(enumerate(before))
    result, edited = [], len(blocks) != len(before)
    for block in blocks:
        index = next((index for index, old in unused.items() if _unmoved(block, old, kind)), None)
        if index is not None:
            old = unused.pop(index)
            own = {"label": block.label, "order": old.order if kind == "yolo" else block.order}
            block = old.but(**own, text=block.text or old.text, id=block.id)
            edited |= _plain([block]) != _plain([old])
        result.append(block.but(score=None))
    return result if edited or unused else [block.but(score=None) for block in before]


def _unmoved(block: Block, old: Block, kind: str) -> bool:
    if kind != "yolo" or old.polygon is None:
        return _close(block, old)
    from dla_cli.polygons import oriented_box

    outline = None if block.polygon is None else [tuple(corner) for corner in oriented_box(old.outline).tolist()]
    return _close(block, Block(bbox=old.box, polygon=outline))
