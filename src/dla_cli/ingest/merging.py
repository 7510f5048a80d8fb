"""Adding pages to a dataset: which are the same page, whose labels stand, and which split each has."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Findings
from dla_cli.formats.marks import version_of
from dla_cli.ingest.arrivals import Arrival
from dla_cli.ingest.edits import plain, same_blocks, with_what_formats_lose
from dla_cli.ingest.history import blocks_key, replaced_by, replaced_on, shape_key
from dla_cli.page import SPLITS, Origin, Page, Split
from dla_cli.split.assign import split_of_roots

_GIVEN = 3
_EMPTY = "images with no label file taken as empty pages, as YOLO has it"
_NOT_EMPTY = "images with no YOLO label file not taken as empty pages, since they have a shape"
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
        strangers: dict[tuple[str | None, int], list[Page]] = {}
        for arrival in arrivals:
            if arrival.class_name and not arrival.row and (file := _file_of(arrival.page)) not in self._by_file:
                strangers.setdefault((arrival.page.fingerprint, file[1]), []).append(arrival.page)
        for file, key in list(self._by_file.items()) if strangers else []:
            old = self.pages[key]
            twins = strangers.get((old.fingerprint, file[1]), [])
            moved = next((page for page in twins if _may_be_moved(old, page)), None)
            if moved and file not in files and not os.path.lexists(str(file[0])):
                twins.remove(moved)
                self.pages[key] = old.but(origin=_origin(old).but(file=_file_of(moved)[0]))
                self._by_file[_file_of(moved)] = self._by_file.pop(file)

    def _add(self, arrival: Arrival) -> None:
        page, mark = arrival.page, arrival.mark
        exported = self.pages.get(mark.id) if mark else None
        if exported and mark and exported.fingerprint not in (mark.fingerprint, page.fingerprint):
            exported = None  # that id, but in another workspace
        old = exported or self.pages.get(self._by_file.get(_file_of(page), ""))
        if arrival.presumed_empty:
            has_print = page.given_shape or (old and old.given_shape)
            page = page.but(labels="none") if has_print else page
            self.findings.add(_NOT_EMPTY if has_print else _EMPTY, page.id)
        if old is None:
            key = self._free_id(str(page.id))
            new = page.but(id=key, document=key if arrival.alone and not self.regroup else page.document)
            self._by_file[_file_of(new)] = str(new.id)
        else:
            new = self._from_export(old, arrival) if exported else self._from_file(old, page)
            new = _with_shape_of(page if self._takes_shape(old, arrival, bool(exported)) else old, new)
            if new.origin or replaced_by(old, new):
                new = new.but(origin=_origin(new).but(replaced=replaced_by(old, new)))
            document = self._document(old, arrival)
            new = new.but(split=old.split or page.split, document=document, roots=_roots(old, new, page))
            if old.split and page.split not in (None, old.split):
                self.findings.add("pages that keep the split they have, not the source's", old.id)
        self.outcomes["added" if old is None else "unchanged" if new.to_json() == old.to_json() else "updated"] += 1
        self.pages[str(new.id)] = new

    def _document(self, old: Page, arrival: Arrival) -> str | None:
        """A page keeps its own, but for the book that comes with its first shape, and for a class taken for one."""
        if self.regroup or (arrival.book and not old.given_shape):
            return arrival.page.document
        if arrival.is_class(old.document):
            return str(old.id) if arrival.alone else arrival.page.document
        return old.document

    def _free_id(self, wish: str) -> str:
        key = wish
        while key in self.pages:
            self._copies[wish] += 1
            key = f"{wish}~{self._copies[wish] + 1}"
        return key

    def _from_export(self, old: Page, arrival: Arrival) -> Page:
        """A draft becomes given when its own file is saved; in COCO, one file for all, when its regions change."""
        page = arrival.page
        page = page.but(blocks=with_what_formats_lose(page.blocks, old.blocks, arrival.format))
        unedited = old.fingerprint == page.fingerprint and plain(page.blocks) == plain(old.blocks)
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
            if old.fingerprint == page.fingerprint and same_blocks(page.blocks, old.blocks):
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
        if page.given_shape is None and not arrival.withdraws:
            return page.shape is not None and old.given_shape is None
        if page.given_shape == old.given_shape:
            return False
        before, now = _origin(old).shapes, _origin(page).shapes
        if self.replace or _is_own(before, now):
            return True
        if shape_key(page) in _replaced_since(arrival if exported else None, old):
            self.findings.add(_BEHIND_EXPORT if exported else _BEHIND_FILE, old.id)
            return False
        if exported or old.given_shape is None:
            return True
        what = f"the shape {old.shape!r}, not {page.shape or 'unlabelled'!r}{f', from {before}' if before else ''}"
        self._refused.setdefault(str(now), []).append((old, what))
        return False

    def _outranks(self, old: Page, page: Page) -> bool:
        """Whether `old` has labels that `page` must not replace. Drafts for pixels that have changed are void."""
        same_pixels = old.fingerprint == page.fingerprint
        higher = _standing(old) > _standing(page) and (old.labels == "given" or same_pixels or old.size != page.size)
        # The file may now hold another page, which the shape is not true of.
        shape_at_risk = old.given_shape and not (same_pixels or page.given_shape or page.labels == "given")
        if not (higher or shape_at_risk):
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


def _roots(old: Page, new: Page, arrived: Page) -> list[str] | None:
    """A model knows its pages by their pixels, so a PDF's page at another dpi keeps the old ones in its lineage."""
    roots = set(old.roots or arrived.roots or ())
    if old.split and old.fingerprint and _origin(old).dpi != _origin(new).dpi:
        roots.add(old.fingerprint)
    return sorted(roots - {new.fingerprint}) or None


def _may_be_moved(old: Page, page: Page) -> bool:
    """Within one tree of class folders a file may also be renamed, as it must be if each has a `001.png`."""
    same_name = Path(str(_file_of(old)[0])).name == Path(str(_file_of(page)[0])).name
    return same_name or _origin(old).shapes == _origin(page).shapes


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
