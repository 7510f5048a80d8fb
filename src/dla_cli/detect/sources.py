"""Which of a workspace's pages a run trains and validates on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dla_cli.classes import normal
from dla_cli.detect.batches import Pool
from dla_cli.detect.samples import Sample
from dla_cli.errors import DlaError
from dla_cli.synth.settings import ENGINES, Remix
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import training_pages

_MIXED_IN = ("scene", "scan")


def default_data(workspace: Workspace) -> list[str]:
    """`real`, and the training pages of `scene` and `scan` that have its classes."""
    known = {normal(name) for name in workspace.dataset("real").classes}
    usable = [name for name in _MIXED_IN if _has_labelled_training_pages(workspace, name)]
    return ["real", *(name for name in usable if known >= set(map(normal, workspace.dataset(name).classes)))]


def _has_labelled_training_pages(workspace: Workspace, name: str) -> bool:
    dataset = workspace.manifest.datasets.get(name)
    return dataset is not None and "train" in dataset.splits and dataset.splits["train"].labelled > 0


def default_pretraining(workspace: Workspace, data: Sequence[str]) -> list[str]:
    """`synth`, if there is one and it is not the main data."""
    is_main = any(Selection.parse(text).dataset == "synth" for text in data)
    return ["synth"] if _has_labelled_training_pages(workspace, "synth") and not is_main else []


def is_lifelike(workspace: Workspace, selections: Sequence[Selection]) -> bool:
    """Whether all are synthetic pages that keep each class in its place, as the paper's packing does not."""
    recipes = [workspace.dataset(selection.dataset).recipe for selection in selections]
    return all(recipe.step == "synth" and issubclass(ENGINES[recipe.parameters["engine"]], Remix) for recipe in recipes)


@dataclass(frozen=True)
class TrainingSet:
    """Pages from `augment` apart from the others, their classes, and the real pages behind them all."""

    plain: list[Sample]
    augmented: list[Sample]
    classes: list[str]
    roots: frozenset[str]

    @classmethod
    def read(cls, workspace: Workspace, selections: Sequence[Selection], drafts: bool) -> TrainingSet:
        """The labelled training pages, checked against leaks. Classes that have no block are left out."""
        samples: dict[bool, list[Sample]] = {False: [], True: []}
        roots: set[str] = set()
        usable = ("given", "model") if drafts else ("given",)
        for selection in selections:
            is_augmented = workspace.dataset(selection.dataset).recipe.step == "augment"
            before = len(samples[is_augmented])
            for page, behind in training_pages(workspace, selection, lambda page: page.labels in usable):
                samples[is_augmented].append(Sample.of(page, workspace.image(page)))
                roots |= behind
            if not any(sample.labels for sample in samples[is_augmented][before:]):
                remedy = "Ingest pages with their labels, or add --drafts to learn from a model's uncorrected ones."
                raise DlaError(f"{selection} has no labelled blocks", remedy, workspace.root)
        seen = {label for group in samples.values() for sample in group for label in sample.labels}
        names = [name for selection in selections for name in workspace.dataset(selection.dataset).classes]
        return cls(samples[False], samples[True], _one_spelling(names, seen), frozenset(roots))

    def pools(self, augmented_share: float) -> list[Pool]:
        """Where there are both kinds, augmented pages make up their share however many there are."""
        if self.plain and self.augmented:
            return [Pool(self.plain, 1 - augmented_share), Pool(self.augmented, augmented_share)]
        return [Pool(self.plain or self.augmented)]

    def __len__(self) -> int:
        return len(self.plain) + len(self.augmented)


def _one_spelling(names: Iterable[str], wanted: set[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(normal(name), name)
    return [name for key, name in spellings.items() if key in wanted]
