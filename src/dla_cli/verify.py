"""`status --verify`: every stored file checked, and for each damaged one the commands that repair it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dla_cli.defaults import STARTER_NAME
from dla_cli.errors import DlaError
from dla_cli.page import Page
from dla_cli.remove import Kind, dependents_of
from dla_cli.reporter import Reporter
from dla_cli.workspace import Evaluation, Recipe, Workspace, command_line
from dla_cli.workspace.integrity import Check, State, belongs_to, check_dataset, check_file
from dla_cli.workspace.manifest import sources_of
from dla_cli.workspace.salvage import original_of

_FEW_ORIGINALS = 20  # up to this many are ingested again one by one, which reads nothing else
_BACKUP = "Restore it from a backup."


@dataclass(frozen=True)
class Repair:
    """`commands` run in order. They may be none, if `advice` is all that can be done."""

    advice: str
    commands: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    """A file that is `missing`, `changed` or `unreadable`. `owner` is words such as "dataset real"."""

    file: Path
    state: State
    owner: str
    repair: Repair


@dataclass(frozen=True)
class Verification:
    """`problems` are in the order in which to repair them. `without_checksum` images could only be decoded."""

    files: int
    without_checksum: int
    problems: list[Problem]


def verify(workspace: Workspace, reporter: Reporter | None = None) -> Verification:
    """Read every file that the manifest stands for. Nothing is written."""
    states: Counter[State] = Counter()
    damage: dict[tuple[str, str | int], list[Check]] = defaultdict(list)
    damaged: set[str] = set()
    for owner, check in (reporter or Reporter()).track(_checks(workspace), "Verifying"):
        states[check.state] += 1
        if check.is_damage and check.file not in damaged:
            damaged.add(check.file)
            damage[owner].append(check)
    if damage and Workspace(workspace.root).manifest != workspace.manifest:
        raise DlaError("another command changed the workspace meanwhile", "Run this one again.", workspace.root)
    problems = [problem for owner, checks in damage.items() for problem in _problems(workspace, *owner, checks)]
    return Verification(states.total(), states["plausible"], problems)


def _checks(workspace: Workspace) -> Iterator[tuple[tuple[str, str | int], Check]]:
    """Each with the kind of its owner and that one's name or index. What others are made from comes first."""
    manifest = workspace.manifest
    for name in sorted(manifest.datasets, key=lambda name: len(manifest.ancestors(manifest.datasets[name].recipe))):
        is_stale = manifest.why_stale(manifest.datasets[name].recipe)  # then it may be the last to hold a shared image
        checks = check_dataset(workspace, name)
        yield from ((("dataset", name), check) for check in checks if is_stale or belongs_to(check.file, name))
    for name, model in manifest.models.items():
        yield ("model", name), check_file(workspace, model.file, model.hash)
    for index, evaluation in enumerate(manifest.evaluations):
        if evaluation.details:  # it is named by its hash
            recorded = Path(evaluation.details).stem.rpartition("-")[2]
            yield ("evaluation", index), check_file(workspace, evaluation.details, recorded)


def _problems(workspace: Workspace, kind: str, key: str | int, checks: list[Check]) -> Iterator[Problem]:
    if isinstance(key, int):
        evaluation = workspace.manifest.evaluations[key]
        owner, repairs = f"the scores of {evaluation.model} on {evaluation.on}", [_rescore(workspace, evaluation)]
    else:
        owner = f"{kind} {key}"
        repairs = [_retrain(workspace, key)] if kind == "model" else _dataset_repairs(workspace, key, checks)
    for check, repair in zip(checks, repairs, strict=True):
        if check.state == "unreadable":
            repair = Repair("Check its permissions, and the disk.")
        commands = tuple(map(workspace.here, repair.commands))
        yield Problem(workspace.root / check.file, check.state, owner, Repair(repair.advice, commands))


def _removal(workspace: Workspace, kind: Kind, name: str) -> str:
    return command_line("remove", [name], kind=kind, force=bool(dependents_of(workspace, kind, name)))


def _refreshing_inputs(workspace: Workspace, recipe: Recipe) -> list[str]:
    manifest = workspace.manifest
    stale = [name for name in sources_of(recipe) if manifest.why_stale(manifest.datasets[name].recipe)]
    return list(dict.fromkeys(command for name in stale for command in manifest.rebuild_commands(name)))


def _retrain(workspace: Workspace, name: str) -> Repair:
    recipe, removal = workspace.manifest.models[name].recipe, _removal(workspace, "model", name)
    if not workspace.manifest.can_rebuild(recipe):
        return Repair(f"{_BACKUP} What it was made from is gone, so otherwise remove it.", (removal,))
    commands = (removal, *_refreshing_inputs(workspace, recipe), f"{recipe.command} --name {name}")
    return Repair(f"{_BACKUP} Without one, train it again: the weights will differ, and its scores go.", commands)


def _rescore(workspace: Workspace, evaluation: Evaluation) -> Repair:
    manifest, recipe = workspace.manifest, evaluation.recipe
    if manifest.can_rebuild(recipe):
        is_there = evaluation.model in (*manifest.models, STARTER_NAME) or Path(evaluation.model).is_file()
        advice = "Score the model again." if is_there else f"Put {evaluation.model} back, and score it again."
        return Repair(advice, (*_refreshing_inputs(workspace, recipe), recipe.command))
    advice = f"{_BACKUP} Its pages cannot be made again, so otherwise remove them, and the scores with them."
    return Repair(advice, (_removal(workspace, "dataset", sources_of(recipe)[0]),))


def _dataset_repairs(workspace: Workspace, name: str, checks: list[Check]) -> list[Repair]:
    manifest, recipe = workspace.manifest, workspace.dataset(name).recipe
    if recipe.step == "ingest" and checks[0].page:
        return _image_repairs(name, recipe, [check.page for check in checks if check.page])
    if recipe.step == "ingest":
        advice = f"{_BACKUP} Without one, ingest and split anew: this was the last ingest, so repeat any others too."
        repair = Repair(advice, (_removal(workspace, "dataset", name), recipe.command))
    elif not manifest.can_rebuild(recipe):
        removal = _removal(workspace, "dataset", name)
        repair = Repair(f"{_BACKUP} What it was made from is gone, so otherwise remove it.", (removal,))
    elif manifest.why_stale(recipe):
        repair = Repair("It is stale too: make it anew.", tuple(manifest.rebuild_commands(name)))
    elif recipe.inputs:
        repair = Repair("Make it again.", (recipe.command,))
    else:
        repair = Repair("Store it again, from the same input.", (recipe.command + " --force" * (not checks[0].page),))
    return [repair] * len(checks)


def _image_repairs(name: str, recipe: Recipe, pages: list[Page]) -> list[Repair]:
    """Ingesting a page's pixels again restores its stored image, and leaves its labels and split as they are."""
    numbers: dict[Path | None, list[int | None]] = defaultdict(list)
    originals = [original_of(page) for page in pages]
    for page, original in zip(pages, originals, strict=True):
        numbers[original].append(page.origin.page if page.origin else None)

    def repair(page: Page, original: Path | None) -> Repair:
        advice = "Ingest the original again; labels and splits stay."
        if (original is None or len(numbers) > _FEW_ORIGINALS) and _is_read_by(recipe, page):
            return Repair(advice, (recipe.command,))
        if original is None:
            where = f"its original back at {page.origin.file}" if page.origin else "its original back"
            return Repair(f"{_BACKUP} Or put {where}, and ingest that as you did before.")
        dpi = page.origin and page.origin.dpi and round(page.origin.dpi)
        ranges = ",".join(str(number) for number in numbers[original] if number) or None
        return Repair(advice, (command_line("ingest", [original], format="images", pages=ranges, dpi=dpi, name=name),))

    return [repair(page, original) for page, original in zip(pages, originals, strict=True)]


def _is_read_by(recipe: Recipe, page: Page) -> bool:
    """Whether the dataset's last ingest, run from here, finds the page's pixels."""
    if page.origin is None or page.origin.file is None:
        return False
    sources, file = recipe.parameters["sources"], Path(page.origin.file)
    if page.origin.file.startswith("demo:"):
        return any(source.startswith("demo:") for source in sources)
    is_there = any(map(Path.is_file, (file, *file.parents)))  # a parent that is a file is its zip
    named = [Path(source).resolve() for source in sources if Path(source).exists()]
    return is_there and any(Path(own).is_relative_to(to) for own in (file, page.origin.labels or file) for to in named)
