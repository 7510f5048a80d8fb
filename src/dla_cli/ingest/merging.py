"""Adding pages to a dataset: which are the same page, whose labels stand, and which split each has."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Findings
from dla_cli.formats.marks import version_of
from dla_cli.ingest.arrivals import Arrival
from dla_cli.ingest.history import blocks_key, replaced_by, replaced_on, shape_key
from dla_cli.page import SPLITS, Block, Origin, Page, Split
from dla_cli.split.assign import split_of_roots

_GIVEN = 3
_TOLERANCE = 0.5  # pixels by which a format may round a block that was not edited
_BEHIND_EXPORT = "pages corrected since this export, and not in it, kept (--replace takes the export's)"
_BEHIND_FILE = "pages corrected since these labels were read, kept (--replace takes these again)"


class Merger:
    """The dataset's pages by id, in order. `outcomes` counts arrivals as added, updated or unchanged."""

    def __init__(self, pages: Iterable[Page], findings: Findings, *, replace: bool, regroup: bool) -> None:
        self.pages = {str(page.id): page for page in pages}
        self.findings, self.replace, self.regroup = findings, replace, regroup
        self.outcomes = Counter(added=0, updated=0, unchanged=0)
        self._by_file = {_file_of(page): key for key, page in self.pages.items() if page.origin}
        self._had_split = {key for key, page in self.pages.items() if page.split}
        self._copies: Counter[str] = Counter()
        self._refused: dict[str, list[tuple[Page, str]]] = {}

    def add(self, arrivals: list[Arrival]) -> None:
        """Add one source's new pages, and update those that are known."""
        self._follow_moves(arrivals)
        for arrival in arrivals:
            self._add(arrival)

    def _follow_moves(self, arrivals: list[Arrival]) -> None:
        """A file that was moved into a class folder is the same page: that is how such labels are corrected."""
        files = {_file_of(arrival.page) for arrival in arrivals}
        strangers = {
            (page.fingerprint, Path(str(_file_of(page)[0])).name): page
            for arrival in arrivals
            if arrival.class_name and not arrival.row and _file_of(page := arrival.page) not in self._by_file
        }
        for file, key in list(self._by_file.items()) if strangers else []:
            old, path = self.pages[key], Path(str(file[0]))
            if file not in files and (old.fingerprint, path.name) in strangers and not os.path.lexists(path):
                moved = _file_of(strangers.pop((old.fingerprint, path.name)))
                self.pages[key] = old.but(origin=_origin(old).but(file=moved[0]))
                self._by_file[moved] = self._by_file.pop(file)

    def _add(self, arrival: Arrival) -> None:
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
            new = _with_shape_of(page if self._takes_shape(old, arrival, bool(exported)) else old, new)
            if new.origin or replaced_by(old, new):
                new = new.but(origin=_origin(new).but(replaced=replaced_by(old, new)))
            document = page.document if self.regroup or arrival.is_class(old.document) else old.document
            new = new.but(split=old.split or page.split, document=document, roots=old.roots or page.roots)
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
        if arrival.format == "coco" and _was_draft(arrival, old):
            differed = arrival.renamed or (arrival.mark and arrival.mark.version != version_of(old))
            page = page.but(labels="model" if unedited or (differed and arrival.same_boxes) else "given")
        untouched = arrival.untouched and not arrival.renamed
        if untouched or (unedited and page.labels == old.labels and arrival.format != "jsonl"):
            if _was_draft(arrival, old) and arrival.format != "shapes":
                self.findings.add("exported drafts that stay drafts, as they were not edited or saved", old.id)
            return old
        if self._outranks(old, page):
            return old
        if _is_behind(arrival, old) and not self.replace:
            self.findings.add(_BEHIND_EXPORT, old.id)
            return old
        labels = page.origin and page.origin.labels
        new = _updated(old, page.but(origin=old.origin))
        return old if new.to_json() == old.to_json() else new.but(origin=_origin(old).but(labels=labels))

    def _from_file(self, old: Page, page: Page) -> Page:
        if self._outranks(old, page):
            return old
        before, now = _origin(old).labels, _origin(page).labels
        if _standing(old) == _GIVEN and now != before and not self.replace:
            if old.fingerprint == page.fingerprint and _same(page.blocks, old.blocks):
                return old
            if blocks_key(page) in replaced_on(old):
                self.findings.add(_BEHIND_FILE, old.id)
            else:
                self._refused.setdefault(str(now), []).append((old, f"other labels, from {before}"))
            return old
        return _updated(old, page)

    def _takes_shape(self, old: Page, arrival: Arrival, exported: bool) -> bool:
        """The rules are those for blocks: a guess never replaces a given shape, and another source's needs a say."""
        page = arrival.page
        if page.shape is None or old.given_shape is None:
            return page.shape is not None
        if page.shape == old.shape or page.given_shape is None:
            return False
        before, now = _origin(old).shapes, _origin(page).shapes
        if self.replace or _is_own(before, now):
            return True
        if shape_key(page) in _replaced_since(arrival if exported else None, old):
            self.findings.add(_BEHIND_EXPORT if exported else _BEHIND_FILE, old.id)
            return False
        if not exported:
            source = f", from {before}" if before else ""
            self._refused.setdefault(str(now), []).append((old, f"the shape {old.shape!r}, not {page.shape!r}{source}"))
        return exported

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
            (page, what), more = pages[0], f", and {len(pages) - 1} more differ" if len(pages) > 1 else ""
            cause = f"page {page.id!r} has {what}{more}"
            errors.append(DlaError(cause, "They were kept; add --replace to take these instead.", Path(file)))
        return errors

    def share_splits(self, elsewhere: Mapping[str, Split]) -> None:
        """Give equal pixels one split: the one that they had in the workspace, or else the most held out.

        A page that was made from others takes the most held out of theirs.
        """
        settled = dict(elsewhere)
        for key, page in self.pages.items():
            if key in self._had_split and page.fingerprint and page.split:
                settled.setdefault(page.fingerprint, page.split)
        for split in reversed(SPLITS):
            for page in self.pages.values():
                if page.split == split and page.fingerprint:
                    settled.setdefault(page.fingerprint, split)
        for key, page in self.pages.items():
            inherited = split_of_roots(page, settled)
            if (shared := inherited or settled.get(page.fingerprint or "")) and shared != page.split:
                if page.split:
                    whose = "that they were made from" if inherited else "with the same pixels"
                    self.findings.add(f"pages moved to the split of a page {whose}", key)
                self.pages[key] = page.but(split=shared)


def _file_of(page: Page) -> tuple[str | None, int]:
    return (page.origin.file, page.origin.page or 1) if page.origin else (None, 1)


def _is_behind(arrival: Arrival, old: Page) -> bool:
    """Whether an export only repeats what the page was before another file corrected it. Its own file may undo."""
    if old.labels != "given" or _is_own(_origin(old).labels, _origin(arrival.page).labels):
        return False
    if arrival.format == "jsonl":
        key = blocks_key(arrival.page)
        return key in _replaced_since(arrival, old) and key != blocks_key(old)
    return arrival.same_boxes and arrival.mark is not None and arrival.mark.version != version_of(old)


def _replaced_since(export: Arrival | None, old: Page) -> list[str]:
    return replaced_on(old)[export.mark.revision if export and export.mark else 0 :]


def _is_own(before: str | None, now: str | None) -> bool:
    """Whether labels come from the file that gave the last ones. Standard input is never the same file twice."""
    return before == now and Path(now or "-").parts[0] != "-"


def _was_draft(arrival: Arrival, old: Page) -> bool:
    """Whether the export showed a draft: the workspace's, or that of the stream which chose the page."""
    return old.labels == "model" or (old.labels != "given" and bool(arrival.mark and arrival.mark.labels == "model"))


def _origin(page: Page) -> Origin:
    return page.origin or Origin()


def _with_shape_of(source: Page, page: Page) -> Page:
    shapes = _origin(source).shapes
    origin = _origin(page).but(shapes=shapes) if page.origin or shapes else None
    return page.but(shape=source.shape, shape_scores=source.shape_scores, origin=origin)


def _standing(page: Page) -> int:
    """0 unlabelled, 1 presumed empty for want of a label file, 2 drafted, 3 given."""
    if page.labels == "given":
        return _GIVEN if page.blocks or (page.origin and page.origin.labels) else 1
    return 2 if page.labels == "model" else 0


def _updated(old: Page, page: Page) -> Page:
    """`page`, with the id of `old`, and what else only `old` knows."""
    image = old.image if old.fingerprint == page.fingerprint else page.image
    known = {"id": old.id, "direction": page.direction or old.direction, "image": image}
    known |= old.model_dump(include={"shape", "shape_scores"})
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
