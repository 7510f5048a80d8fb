"""The `export-mineru` step: from a model to files that MinerU runs, checked before anything is written."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError, UsageError
from dla_cli.files import as_utf8
from dla_cli.mineru import swapping
from dla_cli.mineru.folder import MODELS, README, links_to, require_free, write_folder
from dla_cli.mineru.installation import CONFIG_NAMES, Installation, line_without_installation
from dla_cli.mineru.mapping import map_classes, warnings
from dla_cli.mineru.versions import GENERATIONS, Generation, generation_of
from dla_cli.models import find_detector, names_a_file
from dla_cli.page import DEFAULT_MIN_SCORE, Direction, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Evaluation, Export, Recipe, Workspace, command_line

DEFAULT_FOLDER = Path("mineru-layout")
_LEAST_SCORE, _MOST_SCORE = 0.001, 0.99


@dataclass(frozen=True)
class ExportOptions:
    """The options of `dla export-mineru`. With `install`, `out` is not used."""

    out: Path = DEFAULT_FOLDER
    mineru_version: str = "4"
    map: Path | None = None
    min_score: float = DEFAULT_MIN_SCORE
    direction: Direction | None = None
    on: str | None = None
    mineru_models: Path | None = None
    install: bool = False

    def __post_init__(self) -> None:
        if not _LEAST_SCORE <= self.min_score <= _MOST_SCORE:
            remedy = f"Give one from {_LEAST_SCORE} to {_MOST_SCORE}."
            raise UsageError(f"an export cannot have a --min-score of {self.min_score:g}", remedy)


def export_mineru(
    model: str | None, root: Path, options: ExportOptions | None = None, reporter: Reporter | None = None
) -> dict[str, Any]:
    """Export a detector of the workspace at `root`, by default the newest; or the starter, or a `.pt` file."""
    options, reporter = options or ExportOptions(), reporter or Reporter()
    generation = generation_of(options.mineru_version)
    theirs = Installation.find(generation, options.mineru_models)
    _require_room(options, generation, theirs)
    found = find_detector(model, root)
    from dla_cli.detect.detector import Detector
    from dla_cli.learning.machine import Machine
    from dla_cli.mineru.artefact import Artefact
    from dla_cli.mineru.card import model_card
    from dla_cli.mineru.check import check_export, pages_to_check

    name, detector = found.name, Detector.load(found.path, Machine.prepare("cpu").device)
    workspace = Workspace(root) if options.on or (root / "manifest.yaml").exists() else None
    evaluations, name = _held_out(workspace, name), Path(name).name  # of a file, only the name may be passed on
    targets = map_classes(detector.classes, generation, options.map)
    pages = pages_to_check(workspace, name, options.on)
    direction = options.direction or _usual_direction(pages)
    artefact = Artefact(detector, generation, targets, options.min_score, direction)
    comparison = check_export(artefact, workspace, pages, reporter)

    remarks = warnings(targets, generation, options.map)
    card = model_card(name, artefact, direction, comparison, evaluations, remarks)
    summary = {
        "model": name,
        "mineru_version": generation.number,
        "min_score": options.min_score,
        "direction": direction if generation.is_onnx else None,
        "classes": [asdict(target) | {"remark": target.remark} for target in targets],
        "check": {key: value for key, value in asdict(comparison).items() if type(value) in (int, float)},
        "warnings": remarks,
    }
    if theirs is not None and options.install:
        summary |= _install(artefact.files, card, theirs) | {"undo": _undo(options, generation, workspace)}
    else:
        summary |= _write(artefact.files, card, summary, options.out.resolve(), generation, theirs, reporter)
    if workspace is not None:
        _record(workspace, model or name, options, summary)
    return summary


def restore_mineru(root: Path, mineru_version: str | None = None, mineru_models: Path | None = None) -> Path:
    """Undo `install`, by default for whichever generation has one, and return the layout model's folder."""
    if mineru_version is None:
        installed = (
            one for one in Installation.find_all(mineru_models) if (one.layout_folder / swapping.BACKUP).exists()
        )
        generation = next((one.generation for one in installed), GENERATIONS[4])
    else:
        generation = generation_of(mineru_version)
    folder = _found(Installation.find(generation, mineru_models), generation).layout_folder
    swapping.restore(folder, generation.files)
    if (root / "manifest.yaml").exists():
        with Workspace(root).edit() as manifest:
            manifest.exports = [one for one in manifest.exports if one.folder != as_utf8(str(folder.resolve()))]
    return folder


def _found(theirs: Installation | None, generation: Generation) -> Installation:
    if theirs is None:
        remedy = "Name their folder with --mineru-models, or another version with --mineru-version."
        raise DlaError(f"no models of {generation.name} were found on this machine", remedy)
    return theirs


def _require_room(options: ExportOptions, generation: Generation, theirs: Installation | None) -> None:
    """Fail before the slow part."""
    if not options.install:
        require_free(options.out, theirs.models if theirs else None)
        return
    theirs = _found(theirs, generation)
    swapping.require_originals(theirs.layout_folder, generation.files)
    theirs.line_in_place()


def _usual_direction(pages: list[Page]) -> Direction:
    counts = Counter(page.direction for page in pages if page.direction)
    return counts.most_common(1)[0][0] if counts else "ltr"


def _held_out(workspace: Workspace | None, model: str) -> list[Evaluation]:
    """None of a file, which may have changed since it was scored."""
    return [] if workspace is None or names_a_file(model) else workspace.manifest.held_out_scores(model)


def _install(layout: dict[str, bytes], card: bytes, theirs: Installation) -> dict[str, Any]:
    folder = theirs.layout_folder.resolve()
    swapping.install(folder, layout, card)
    files = [str(folder / name) for name in layout]
    return {"mode": "installed", "folder": str(folder), "files": files, "run": theirs.line_in_place()}


def _undo(options: ExportOptions, generation: Generation, workspace: Workspace | None) -> str:
    """A bare `--restore` would miss a folder that MinerU's settings do not name, and prefers the newest generation."""
    version = None if generation.is_onnx else generation.number
    models = options.mineru_models and options.mineru_models.absolute()
    line = command_line("export-mineru", restore=True, mineru_version=version, mineru_models=models)
    return workspace.here(line) if workspace else line


def _write(
    layout: dict[str, bytes],
    card: bytes,
    summary: dict[str, Any],
    out: Path,
    generation: Generation,
    theirs: Installation | None,
    reporter: Reporter,
) -> dict[str, Any]:
    files = {f"{MODELS}/{generation.folder}/{name}": content for name, content in layout.items()}
    written = {"folder": str(out), "files": [str(out / name) for name in files]}

    def write(settings: dict[str, bytes], links: dict[str, Path]) -> None:
        for name in write_folder(out, files | {README: card} | settings, links, summary):
            reporter.note(f"{name} has been edited, so it stays as it is. The export's own is {name}.new.")

    if theirs is None:
        write({}, {})
        for other in (one.generation for one in Installation.find_all()):
            reporter.note(f"{other.name} has models on this machine. For it, add --mineru-version {other.number}.")
        return {"mode": "alone", **written, "goes_in": generation.folder, "run": line_without_installation(generation)}
    config = CONFIG_NAMES[generation.number]
    settings, left_out = theirs.config_for(out / MODELS)
    links = {name: to for name, to in links_to(theirs.models, generation).items() if not to.is_relative_to(out)}
    write({config: settings}, links)
    if left_out:
        reporter.note(f"{config} has your settings, but not those that may hold credentials: {', '.join(left_out)}.")
    return {"mode": "linked", **written, "run": theirs.line_for(out / config, out / MODELS)}


def _record(workspace: Workspace, model: str, options: ExportOptions, summary: dict[str, Any]) -> None:
    given = {key: value for key, value in asdict(options).items() if value != getattr(ExportOptions, key)}
    parameters = {key: summary[key] for key in ("min_score", "direction")}
    export = Export(
        recipe=Recipe(
            step="export-mineru", command=command_line("export-mineru", [model], **given), parameters=parameters
        ),
        model=summary["model"],
        mineru_version=summary["mineru_version"],
        folder=as_utf8(summary["folder"]),
        installed=options.install,
        classes={target["label"]: target["name"] for target in summary["classes"]},
        check=summary["check"],
    )
    with workspace.edit() as manifest:
        manifest.exports = [*(one for one in manifest.exports if one.folder != export.folder), export]
