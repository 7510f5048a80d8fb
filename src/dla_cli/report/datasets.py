"""What the report says of each dataset."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dla_cli.errors import DlaError
from dla_cli.overlay import SHEET_PAGES
from dla_cli.page import Page
from dla_cli.report.album import SMALL, Album
from dla_cli.report.charts import Axis, Chart, heat_map, histogram
from dla_cli.report.drawings import Drawing
from dla_cli.report.survey import Survey, survey
from dla_cli.reporter import Reporter
from dla_cli.workspace import Dataset, Selection, Workspace

_MOST_PICTURES = 120  # on all contact sheets together: decoding them is most of the report's time
_MOST_ROWS = 60
_MOST_CLASS_MAPS, _DATASETS_WITH_CLASS_MAPS = 12, 40
_ACROSS, _DOWN = Axis("across the page"), Axis("down the page", 1.0, 0.0)


@dataclass(frozen=True)
class Counts:
    """Each row has a class's count in each of `splits`. `left_out` counts the rarest classes, which have no row."""

    splits: list[str]
    rows: dict[str, list[int]]
    left_out: int


@dataclass
class DatasetView:
    """`stale` is a reason, and `rebuild` the commands that mend it. If the pages are `lost`, only counts are known."""

    name: str
    record: Dataset
    stale: str | None
    rebuild: list[str]
    blocks: Counts | None
    shapes: Counts | None
    lost: bool = False
    drafts: int = 0
    blocks_a_page: float | None = None
    cover: float | None = None
    sheet: list[Drawing] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    class_maps: list[Chart] = field(default_factory=list)

    @property
    def pages(self) -> int:
        """In all splits."""
        return sum(part.pages for part in self.record.splits.values())

    @property
    def labelled(self) -> int:
        """The pages whose blocks were given."""
        return sum(part.labelled for part in self.record.splits.values())


def dataset_views(workspace: Workspace, album: Album, reporter: Reporter) -> list[DatasetView]:
    """Every dataset, stale or not. The more there are, the fewer pages each contact sheet has."""
    names = list(workspace.manifest.datasets)
    each, spare = divmod(_MOST_PICTURES, max(1, len(names)))
    views = []
    for index, name in enumerate(reporter.track(names, "Datasets", len(names))):
        view = _from_manifest(workspace, name)
        try:
            found = _read_pages(workspace, view, min(SHEET_PAGES, each + (index < spare)), album)
        except DlaError as error:
            reporter.skip(error)
            view.lost = True
        else:
            if len(found.boxes):
                view.blocks_a_page, view.cover = float(found.blocks.mean()), float(found.cover.mean())
                view.charts = _diagnostics(found)
                view.class_maps = _class_maps(found) if index < _DATASETS_WITH_CLASS_MAPS else []
        views.append(view)
    return views


def _from_manifest(workspace: Workspace, name: str) -> DatasetView:
    manifest, record = workspace.manifest, workspace.dataset(name)
    stale = manifest.why_stale(record.recipe)
    blocks = _counts({split: part.blocks for split, part in record.splits.items()}, record.classes)
    shapes = _counts({split: part.shapes or {} for split, part in record.splits.items()}, [])
    return DatasetView(name, record, stale, manifest.rebuild_commands(name) if stale else [], blocks, shapes)


def _counts(by_split: dict[str, dict[str, int]], classes: list[str]) -> Counts | None:
    totals = Counter(dict.fromkeys(classes, 0))
    for counts in by_split.values():
        totals.update(counts)
    if not totals.total():
        return None
    shown = [label for label, _ in totals.most_common(_MOST_ROWS)]
    rows = {label: [counts.get(label, 0) for counts in by_split.values()] for label in shown}
    return Counts(list(by_split), rows, len(totals) - len(rows))


def _read_pages(workspace: Workspace, view: DatasetView, pictures: int, album: Album) -> Survey:
    """One pass: measure all pages, and keep those for the contact sheet, which are spread evenly."""
    wanted = {index * view.pages // pictures for index in range(pictures)}
    shown: list[Page] = []

    def pages() -> Iterator[Page]:
        for index, page in enumerate(workspace.pages(Selection(view.name))):
            view.drafts += page.labels == "model"
            if index in wanted:
                shown.append(page)
            yield page

    found = survey(pages())
    for page in shown:
        view.sheet.append(Drawing.of(page, album.add(workspace.image(page), SMALL) if page.image else None))
        view.sheet[-1].draw("label", page.blocks)
    return found


def _diagnostics(found: Survey) -> list[Chart]:
    count = Axis.up_to("blocks", found.blocks.max() + 1, whole=True)
    return [
        heat_map("Centres", _ACROSS, _DOWN, found.centres),
        heat_map("Sizes", Axis("share of the page's width"), Axis("share of its height"), found.sizes),
        histogram("Blocks a page", count, found.blocks, f"mean {found.blocks.mean():.1f}", whole=True),
        histogram("Cover", Axis("share of the page under blocks"), found.cover, f"mean {found.cover.mean():.0%}"),
    ]


def _class_maps(found: Survey) -> list[Chart]:
    commonest = np.argsort(-np.bincount(found.labels), kind="stable")[:_MOST_CLASS_MAPS]
    centres = found.centres
    return [heat_map(found.classes[index], _ACROSS, _DOWN, centres[found.labels == index]) for index in commonest]
