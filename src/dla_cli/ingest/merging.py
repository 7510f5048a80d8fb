"""Adding pages to a dataset: which are the same page, whose labels stand, and which split each has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Findings
from dla_cli.ingest.arrivals import Arrival
from dla_cli.page import SPLITS, Block, Origin, Page, Split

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
        if exported and mark and exported.fingerprint != mark.fingerprint:  # that id, but in another workspace
            exported = None
        old = exported or self.pages.get(self._by_file.get(_file_of(page), ""))
        if old is None:
            new = page.but(id=self._free_id(str(page.id)))
            self._by_file[_file_of(new)] = str(new.id)
        else:
            new = self._relabelled(old, arrival, exported is not None)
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

    def _relabelled(self, old: Page, arrival: Arrival, exported: bool) -> Page:
        page = arrival.page
        before, now = old.origin or Origin(), page.origin or Origin()
        same_pixels = old.fingerprint == page.fingerprint
        if exported and arrival.untouched:
            if old.labels == "model":
                self.findings.add("exported drafts that stay drafts, as their file was never saved", old.id)
            return old
        if _standing(page) < _standing(old) and (old.labels == "given" or same_pixels or old.size != page.size):
            if not same_pixels or page.labels == "model":
                self.findings.add("labelled pages kept as they are, against drafts or changed pixels", old.id)
            return old
        blocks = _with_what_formats_lose(page.blocks, old.blocks, arrival.format) if exported else page.blocks
        if same_pixels and old.labels == page.labels and (blocks == old.blocks or _same(blocks, old.blocks)):
            if now.labels != before.labels or blocks == old.blocks:
                return old
        elif _standing(old) == 3 and not (exported or self.replace or now.labels == before.labels):
            self._refused.setdefault(str(now.labels), []).append(old)
            return old
        kept = {"id": old.id, "direction": page.direction or old.direction, "blocks": blocks}
        origin = before.but(labels=now.labels) if exported else now
        return page.but(**{**(old.model_extra or {}), **(page.model_extra or {})}, **kept, origin=origin).but(
            image=old.image if same_pixels else page.image
        )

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


def _standing(page: Page) -> int:
    """0 unlabelled, 1 presumed empty for want of a label file, 2 drafted, 3 given."""
    if page.labels == "given":
        return 3 if page.blocks or (page.origin and page.origin.labels) else 1
    return 2 if page.labels == "model" else 0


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
    unused = list(before)
    result = []
    for block in blocks:
        old = next((old for old in unused if _unmoved(block, old, kind)), None)
        if old is not None:
            unused.remove(old)
            order = old.order if kind == "yolo" and len(blocks) == len(before) else block.order
            block = old.but(id=block.id, label=block.label, order=order, score=block.score, text=block.text or old.text)
        result.append(block)
    if _same(result, before) and all(new.order == old.order for new, old in zip(result, before, strict=True)):
        return [new.but(id=old.id) for new, old in zip(result, before, strict=True)]
    return result


def _unmoved(block: Block, old: Block, kind: str) -> bool:
    if kind != "yolo" or old.polygon is None:
        return _close(block, old)
    from dla_cli.polygons import oriented_box

    outline = None if block.polygon is None else [tuple(corner) for corner in oriented_box(old.outline).tolist()]
    return _close(block, Block(bbox=old.box, polygon=outline))
