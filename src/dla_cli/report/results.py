"""Recorded evaluations, sorted into groups within which scores compare."""

from dataclasses import dataclass, field
from functools import partial

from dla_cli.errors import DlaError, or_error
from dla_cli.evaluate.differences import Difference
from dla_cli.evaluate.stored import read_details, stored_difference
from dla_cli.files import digest
from dla_cli.page import Page
from dla_cli.parallel import parallel_map
from dla_cli.report.album import LARGE, Album, Photo
from dla_cli.report.drawings import MOST_CLASSES, Palette
from dla_cli.report.findings import Findings, findings
from dla_cli.reporter import Reporter
from dla_cli.workspace import Evaluation, Selection, Workspace
from dla_cli.workspace.manifest import Manifest

_BLOCK_METRICS = {
    "map50_95": "mAP50-95", "map75": "mAP75", "map50": "mAP50", "precision": "precision", "recall": "recall",
}  # fmt: skip
_SHAPE_METRICS = {"macro_f1": "macro-F1", "accuracy": "accuracy"}
_MOST_DETAILED = 24
_MOST_PICTURES = 72
# Resampling takes time for each true block, and as long for each class as for 500 blocks. This is some seconds' worth.
_MOST_RESAMPLED, _CLASS_AS_BLOCKS = 80_000, 500


@dataclass(eq=False)
class Row:
    """One model's evaluation, with `age` newer ones after it.

    `difference` is from its group's first row; `stale` is about the model's own data.
    """

    record: Evaluation
    age: int
    stale: str | None
    findings: Findings | None = None
    difference: Difference | None = None
    lost: bool = False


@dataclass(eq=False)
class Group:
    """Evaluations on the same pages and labels with the same settings: held-out ones first, and the best first."""

    stale: str | None
    rows: list[Row] = field(default_factory=list)

    @property
    def first(self) -> Evaluation:
        """Stands for all in what they share."""
        return self.rows[0].record

    @property
    def is_shape(self) -> bool:
        """Whether shape models were scored."""
        return "macro_f1" in self.first.scores

    @property
    def metrics(self) -> dict[str, str]:
        """Each score's key and title."""
        return _SHAPE_METRICS if self.is_shape else _BLOCK_METRICS

    @property
    def ranked_by(self) -> str:
        """The key of the main score."""
        return next(iter(self.metrics))

    @property
    def is_evidence(self) -> bool:
        """Whether the first row's score is current, and of pages that its model has never seen."""
        return bool(self.first.held_out) and not self.stale and not self.rows[0].stale

    @property
    def detailed(self) -> list[Row]:
        """The rows with findings."""
        return [row for row in self.rows if row.findings]

    @property
    def classes(self) -> list[str]:
        """Those of the detailed rows, for a table of models by class."""
        labels = (label for row in self.rows if row.findings for label in row.findings.classes)
        return list(dict.fromkeys(labels))[:MOST_CLASSES]


def result_groups(
    workspace: Workspace, album: Album, palette: Palette, reporter: Reporter, jobs: int | None
) -> list[Group]:
    """Every evaluation. Of very many, each group's best and then the newest get findings."""
    groups = _grouped(workspace.manifest)
    leaders = [(group, group.rows[0]) for group in groups]
    rest = sorted(((group, row) for group in groups for row in group.rows[1:]), key=lambda pair: pair[1].age)
    chosen = [(group, row) for group, row in leaders + rest if row.record.details][:_MOST_DETAILED]
    pictures = 6 if 6 * len(chosen) <= _MOST_PICTURES else 3  # whole rows of three

    def photo_of(page: Page, stale: bool) -> Photo | None:
        """The images of a replaced dataset are gone, and that is no fault."""
        if page.image is None or (stale and not workspace.image(page).exists()):
            return None
        return album.add(workspace.image(page), LARGE)

    room, compared = _MOST_RESAMPLED, []
    for group, row in chosen:
        try:
            details = read_details(workspace, row.record)
            assert details is not None
            row.findings = findings(details, pictures, partial(photo_of, stale=bool(group.stale)), palette)
            work = sum(one.true + _CLASS_AS_BLOCKS for one in details.scores.per_class.values())
            if row is not group.rows[0] and group.rows[0].findings and work <= room:
                compared.append((group, row))
                room -= work
        except DlaError as error:
            reporter.skip(error)
            row.lost = True
    _compare(workspace, compared, reporter, jobs)
    return groups


def _compare(workspace: Workspace, rows: list[tuple[Group, Row]], reporter: Reporter, jobs: int | None) -> None:
    """Give each row its difference from the first of its group."""

    def compare(pair: tuple[Group, Row]) -> Difference | DlaError | None:
        return or_error(stored_difference, workspace, pair[0].first, pair[1].record)

    results = reporter.track(parallel_map(compare, rows, jobs, threads=True), "Comparing models", len(rows))
    for (_, row), result in zip(rows, results, strict=True):
        if isinstance(result, DlaError):
            reporter.skip(result)
            row.lost = True
        else:
            row.difference = result


def _grouped(manifest: Manifest) -> list[Group]:
    """Current groups first; among them those that are held out, on ingested pages, with refinement, and newest."""
    groups: dict[str, Group] = {}
    for age, record in enumerate(reversed(manifest.evaluations)):
        recipe, model = record.recipe, manifest.models.get(record.model)
        key = digest([record.on, recipe.inputs, recipe.parameters, _pages(manifest, record), [*record.scores]])
        group = groups.setdefault(key, Group(manifest.why_stale(recipe)))
        group.rows.append(Row(record, age, manifest.why_stale(model.recipe) if model else None))
    for group in groups.values():
        metric = group.ranked_by
        group.rows = sorted(group.rows, key=lambda row: (not row.record.held_out, -row.record.scores[metric]))

    def standing(group: Group) -> tuple[bool, ...]:
        recipe = group.first.recipe
        derived = len(manifest.ancestors(recipe)) > 1
        return bool(group.stale), not group.first.held_out, derived, recipe.parameters.get("refine") is False

    return sorted(groups.values(), key=standing)


def _pages(manifest: Manifest, record: Evaluation) -> str:
    """Equal for the same scored pages. An older record has only their count, which settles it if none was left out."""
    if record.pages_hash:
        return record.pages_hash
    on = Selection.parse(record.on)
    splits = manifest.datasets[on.dataset].splits if on.dataset in manifest.datasets else {}
    labelled = sum(part.labelled for split, part in splits.items() if on.split in (None, split))
    return "all" if record.recipe.parameters.get("pages") == labelled else record.recipe.command
