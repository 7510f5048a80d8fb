"""The schema of `manifest.yaml`, and what can be told from it alone."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from dla_cli.defaults import STARTER_NAME
from dla_cli.errors import DlaError, UsageError
from dla_cli.files import digest, read_yaml
from dla_cli.page import SPLITS, Split

FORMAT = 2
UNSPLIT = "none"
MASKS = "separators"
"""The preset of `augment` that makes masks for a shape model, and its dataset's default name."""
BUILT_IN_STARTS = ("published", "random", STARTER_NAME)
_NAME = re.compile(r"\w[\w.-]{0,63}")


def check_name(name: str) -> str:
    """A dataset's or model's name, which becomes a folder's."""
    if not _NAME.fullmatch(name):
        remedy = "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit."
        raise UsageError(f"{name!r} cannot be the name of a dataset or model", remedy)
    return name


def _inside(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts or "\\" in path:
        raise ValueError(f"{path} leads out of the workspace")
    return path


Inside = Annotated[str, AfterValidator(_inside)]
"""A path relative to the workspace, with forward slashes."""


@dataclass(frozen=True)
class Selection:
    """`DATASET[:SPLIT]`."""

    dataset: str
    split: Split | None = None

    @classmethod
    def parse(cls, text: str, default_split: Split | None = None) -> Selection:
        """Read `real:test`; a bare `real` gets `default_split`."""
        dataset, colon, split = text.partition(":")
        for known in SPLITS:
            if split == known:
                return cls(dataset, known)
        if colon:
            raise UsageError(f"{text!r} names no split", "Write DATASET, or DATASET:train, :val or :test.")
        return cls(dataset, default_split)

    def __str__(self) -> str:
        return f"{self.dataset}:{self.split}" if self.split else self.dataset


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Recipe(_Record):
    """How something was made. `command` makes it again; `inputs` maps each selection to its hash at the time."""

    step: str
    command: str
    parameters: dict[str, Any] = {}
    seed: int | None = None
    inputs: dict[str, str] = {}

    @property
    def key(self) -> str:
        """Equal for two runs that must give the same result."""
        return digest([self.step, self.parameters, self.seed, list(self.inputs.values())])

    @property
    def makes_masks(self) -> bool:
        """Whether its pages are masks, as a shape model sees a page."""
        return self.parameters.get("preset") == MASKS


class Part(_Record):
    """One split of a dataset: its pages, those of them with given labels, their blocks by class, and their hash.

    `shapes` counts the pages of each given shape, if there are any.
    """

    pages: int
    labelled: int
    blocks: dict[str, int]
    shapes: dict[str, int] | None = None
    hash: str


class Dataset(_Record):
    """`pages` is the JSON Lines file; `folders` hold its images; `summary` is what the step reported."""

    recipe: Recipe
    classes: list[str]
    splits: dict[str, Part]
    hash: str
    pages: Inside
    folders: list[Inside]
    sheet: Inside | None = None
    summary: dict[str, Any] = {}


class Model(_Record):
    """`file` is the checkpoint and `hash` its hash; `summary` holds what the trainer really did."""

    recipe: Recipe
    task: Literal["aabb", "obb", "shape"]
    classes: list[str]
    file: Inside
    hash: str
    summary: dict[str, Any] = {}

    @property
    def data(self) -> list[str]:
        """The selections that it was trained on."""
        return [text for text in self.recipe.inputs if Selection.parse(text).split != "val"]


class Evaluation(_Record):
    """A model's scores on one selection. `held_out` is False if it has seen any of the pages, None if unknown.

    `pages_hash` tells which pages were scored. `details` is the file of `evaluate.stored`, named by its hash.
    """

    recipe: Recipe
    model: str
    on: str
    held_out: bool | None = None
    classes: list[str]
    scores: dict[str, float]
    pages_hash: str | None = None
    details: Inside | None = None


class Export(_Record):
    """A model inside MinerU. `classes` maps its classes to MinerU's; `check` is what the export's own check found."""

    recipe: Recipe
    model: str
    mineru_version: int
    folder: str
    installed: bool
    classes: dict[str, str | None]
    check: dict[str, int | float]


class Manifest(_Record):
    """Models, evaluations and exports are in the order in which they were made."""

    format: int = FORMAT
    datasets: dict[str, Dataset] = {}
    models: dict[str, Model] = {}
    evaluations: list[Evaluation] = []
    exports: list[Export] = []

    @classmethod
    def read(cls, path: Path) -> Manifest:
        """Refuses a newer format before it looks at anything else."""
        content = read_yaml(path)
        version = content.get("format") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT:
            cause = f"the workspace has format {version}, and this dla reads up to format {FORMAT}"
            raise DlaError(cause, "Upgrade dla.", path)
        remedy = "Restore it from a backup, or name another workspace with -w."
        if not isinstance(version, int):
            raise DlaError("it is not a dla manifest: it gives no format", remedy, path)
        try:
            return cls.model_validate(content | {"format": FORMAT})  # format 2 only adds keys and values to format 1
        except ValidationError as failure:
            error = failure.errors()[0]
            cause = f"the manifest is damaged at {'.'.join(map(str, error['loc']))} ({error['msg']})"
            raise DlaError(cause, remedy, path) from None

    def to_yaml(self) -> bytes:
        """The file's content."""
        content = self.model_dump(mode="json", exclude_none=True)
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120, default_flow_style=None).encode()

    def hash_of(self, selection: Selection) -> str | None:
        """None if the selection has no pages."""
        dataset = self.datasets.get(selection.dataset)
        if dataset is None or selection.split is None:
            return dataset.hash if dataset else None
        part = dataset.splits.get(selection.split)
        return part.hash if part else None

    def why_stale(self, recipe: Recipe) -> str | None:
        """What has changed since `recipe` ran, directly or further up; None if nothing has."""
        for text, recorded in recipe.inputs.items():
            selection = Selection.parse(text)
            current = self.hash_of(selection)
            if current != recorded:
                return f"{text} has changed" if current else f"{text} is gone"
            if self.why_stale(self.datasets[selection.dataset].recipe):
                return f"{selection.dataset} is stale"
        return None

    def held_out_scores(self, model: str) -> list[Evaluation]:
        """A model's evaluations on pages that it has not seen, and that have not changed since."""
        own = (one for one in self.evaluations if one.model == model)
        return [one for one in own if one.held_out and not self.why_stale(one.recipe)]

    def rebuild_commands(self, name: str) -> list[str]:
        """The commands that bring a stale dataset up to date, its stale inputs first."""
        recipe = self.datasets[name].recipe
        sources = [source for source in sources_of(recipe) if source in self.datasets]
        stale = [source for source in sources if self.why_stale(self.datasets[source].recipe)]
        commands = [command for source in stale for command in self.rebuild_commands(source)]
        return list(dict.fromkeys([*commands, recipe.command + (" --force" if self.dependents(name) else "")]))

    def can_rebuild(self, recipe: Recipe) -> bool:
        """Whether the datasets and the model that a recipe's command names are still there, stale or not."""
        model = model_used_by(recipe)
        has_model = model is None or model in self.models or Path(model).is_file()
        return has_model and self.ancestors(recipe) <= self.datasets.keys()

    def dependents(self, name: str) -> list[str]:
        """The datasets and models made directly from a dataset."""
        made: list[tuple[str, Dataset | Model]] = [*self.datasets.items(), *self.models.items()]
        return [other for other, record in made if name in sources_of(record.recipe)]

    def ancestors(self, recipe: Recipe) -> set[str]:
        """Every dataset that a recipe's result is made from."""
        direct = sources_of(recipe)
        return set(direct).union(*(self.ancestors(self.datasets[n].recipe) for n in direct if n in self.datasets))


def model_used_by(recipe: Recipe) -> str | None:
    """The name or file of the model that a training run started from, or that made a dataset's predictions."""
    model = recipe.parameters.get("init" if recipe.step == "train" else "model")
    return None if model in (None, *BUILT_IN_STARTS) else str(model)


def sources_of(recipe: Recipe) -> list[str]:
    """The names of the datasets that a recipe reads."""
    return list(dict.fromkeys(Selection.parse(text).dataset for text in recipe.inputs))
