"""The crops that can fill a layout's places: the user's own, and typeset ones in the user's classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from dla_cli.classes import Role, normal, roles_of
from dla_cli.geometry import Floats
from dla_cli.images import encode
from dla_cli.page import SPLITS, Page
from dla_cli.parallel import parallel_map
from dla_cli.synth.crops import CropFile
from dla_cli.synth.job import Job
from dla_cli.synth.layouts import Layout
from dla_cli.synth.lines import Lines
from dla_cli.synth.pieces import Piece
from dla_cli.synth.pool import Pool
from dla_cli.synth.sources import Ints, SourcePage

MOST_TYPESET = 200
"""Pages for one run."""

_TYPESET_FOR = {
    Role.TEXT: ("text", "footnote"),
    Role.ABSTRACT: ("text",),
    Role.FOOTNOTE: ("footnote",),
    Role.MARGIN_NOTE: ("footnote", "text"),
    Role.TITLE: ("title",),
    Role.HEADING: ("section-header",),
    Role.FIGURE: ("picture",),
    Role.TABLE: ("table",),
    Role.FORMULA: ("formula",),
    Role.HEADER: ("page-header",),
    Role.FOOTER: ("page-footer",),
    Role.PAGE_NUMBER: ("page-header", "page-footer"),
    **dict.fromkeys((Role.CAPTION, Role.FIGURE_CAPTION, Role.TABLE_CAPTION), ("caption",)),
}
"""The classes of typeset pages whose blocks can stand for a role."""

_NEVER_TYPESET = re.compile("handwrit|music|map|chem|form$|advert|photo|drawing")
"""Names that say more than their role does: printed prose would not do for handwriting, nor a plot for a map."""

_PICTURES = (Role.FIGURE, Role.CHART, Role.SEAL, Role.DROP_CAPITAL, Role.HEADER_IMAGE, Role.FOOTER_IMAGE)
_FAINT = 140  # typeset pages are worn, some so much that a block is lost once it is off its paper
_LEVEL = 0.025  # the slope up to which the sides of a label with four corners count as level and upright
_WORTH_PROCESSES = 50  # typeset pages
_TRIED = 24
_GOOD_FIT = 0.3  # the logarithms of the width's and the height's misses, together


@dataclass(frozen=True)
class Stock:
    """The first `real` source pages of the pool are the user's. `kin` has, for each of their classes, two sets of
    crops that can stand for it: their own, and typeset ones."""

    pool: Pool
    crops: CropFile
    real: int
    lines: list[Lines]
    pitches: Floats
    reaches: Floats
    kin: dict[int, tuple[Ints, Ints]]

    @classmethod
    def gather(cls, job: Job, real: Sequence[SourcePage], typeset_pages: int) -> Stock:
        """Cut all crops of the `real` pages, and of some newly typeset ones, into the job's scratch folder."""
        long_side = max(real[0].width, real[0].height)
        counts = Counter(label for page in real for label in page.labels)
        roles = roles_of([*job.classes, *counts])
        stand_ins = _typeset_classes(counts, roles)
        pool = Pool.of([*real, *(_typeset(job, typeset_pages, long_side) if stand_ins else ())], tiling=True)
        crops = CropFile.cut(pool, np.arange(len(pool)), job.scratch / "crops", job.reporter, job.jobs)
        leaders = [pool.label(crop) for crop in range(len(pool))]
        is_real, labels = pool.source < len(real), np.array(leaders)
        lines, typeset = [], ~is_real & (np.diff(pool.starts) == 1)
        with crops.path.open("rb") as file:
            for crop, label in enumerate(leaders):
                piece = _piece(pool, crops, file, crop)
                typeset[crop] = typeset[crop] and np.quantile(piece.pixels[::2, ::2], 0.03) < _FAINT
                is_picture = roles[label] in _PICTURES if is_real[crop] else label == "picture"
                stays_whole = is_picture or _is_tilted(piece.outlines[0])
                lines.append(Lines() if stays_whole else Lines.find(piece.pixels, piece.boxes(), long_side))
        kin = {}
        for number, crop in zip(*np.unique(pool.classes[is_real], return_index=True), strict=True):
            alike = np.isin(labels, stand_ins.get(leaders[crop], ()))
            kin[int(number)] = np.flatnonzero(is_real & (pool.classes == number)), np.flatnonzero(typeset & alike)
        reaches = np.array([one.reach(size) for one, size in zip(lines, pool.sizes(), strict=True)])
        return cls(pool, crops, len(real), lines, np.array([one.pitch for one in lines]), reaches, kin)

    def layouts(self) -> list[Layout]:
        """Those of the real pages."""
        layouts = []
        for number, page in enumerate(self.pool.sources[: self.real]):
            outer = self.pool.tiles(number)
            elastic = self.reaches[outer, 0] < self.reaches[outer, 1]
            size = np.array((page.width, page.height))
            layouts.append(Layout(size, outer, self.pool.rects[outer].astype(np.float64), elastic))
        return layouts

    def stand_in(
        self, crop: int, room: Ints, scale: float, typeset: bool, random: np.random.Generator
    ) -> tuple[int, float]:
        """A crop of the same class that can fill `room` with lines as far apart as `crop`'s at `scale`, and its scale.

        It is typeset if asked and if one fits, else real, and at worst `crop` itself.
        """
        real, made = self.kin[int(self.pool.classes[crop])]
        for kin in (made, real) if typeset and len(made) else (real,):
            tried = kin[random.integers(len(kin), size=_TRIED)]
            pitches, scales = self.pitches[tried], np.full(_TRIED, scale)
            if own := self.pitches[crop]:
                scales *= (own / np.where(pitches, pitches, own)).clip(0.55, 1.6)
            wanted = room / scales[:, None]
            misses = np.log(wanted.clip(self.reaches[tried, 0], self.reaches[tried, 1]) / wanted)
            if len(fitting := np.flatnonzero(np.abs(misses).sum(axis=1) < _GOOD_FIT)):
                return int(tried[fitting[0]]), float(scales[fitting[0]])
        return crop, scale

    def piece(self, file: BinaryIO, crop: int, in_place_of: int) -> Piece:
        """A crop from the opened file of `crops`, led by the class of the one that it stands for."""
        piece = _piece(self.pool, self.crops, file, crop)
        piece.labels[0] = self.pool.label(in_place_of)
        return piece


def _typeset_classes(counts: Counter[str], roles: dict[str, Role | None]) -> dict[str, tuple[str, ...]]:
    """Those that can stand for each of the user's. Of classes that would get the same, only the commonest does."""
    takers: dict[tuple[str, ...], str] = {}
    for label, _ in counts.most_common():
        if (role := roles[label]) in _TYPESET_FOR and not _NEVER_TYPESET.search(normal(label)):
            takers.setdefault(_TYPESET_FOR[role], label)
    return {label: classes for classes, label in takers.items()}


def _piece(pool: Pool, crops: CropFile, file: BinaryIO, crop: int) -> Piece:
    page, blocks = pool.sources[pool.source[crop]], pool.blocks(crop)
    outlines = [page.outline(block) - pool.rects[crop, :2] for block in blocks]
    return Piece(crops.read(file, crop), [page.labels[block] for block in blocks], outlines)


def _is_tilted(outline: Floats) -> bool:
    """A splice would break a tilted line into steps."""
    if len(outline) != 4:
        return False
    rise, run = np.sort(np.abs(np.roll(outline, 1, axis=0) - outline)).sum(axis=0)
    return bool(rise > _LEVEL * run)


def _typeset(job: Job, count: int, long_side: int) -> list[SourcePage]:
    """Each split has pages of its own, so that held-out pages share no block with training ones."""
    first, jobs = SPLITS.index(job.split) * MOST_TYPESET, job.jobs if count >= _WORTH_PROCESSES else 1
    made = parallel_map(partial(_typeset_page, job.seed + 1), range(first, first + count), jobs)
    pages = []
    for index, (page, content) in enumerate(job.reporter.track(made, "Typesetting blocks", count) if count else ()):
        (image := job.scratch / f"{index}.jpg").write_bytes(content)
        pages.append(SourcePage.of(page, image, long_side))
    return [page for page in pages if page.labels]


def _typeset_page(seed: int, index: int) -> tuple[Page, bytes]:
    from dla_cli.typeset import varied_page

    page, pixels = varied_page(index, seed)
    return page, encode(pixels)
