"""The `export-mineru` step: from a model to files that MinerU runs, checked before anything is written."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError
from dla_cli.mineru import swapping
from dla_cli.mineru.folder import MODELS, README, SUMMARY, links_to, require_free, write_folder
from dla_cli.mineru.installation import CONFIG_NAMES, Installation, line_without_installation
from dla_cli.mineru.mapping import map_classes, warnings
from dla_cli.mineru.versions import GENERATIONS, Generation, generation_of
from dla_cli.page import Direction, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Evaluation, Export, Recipe, Workspace, command_line

DEFAULT_FOLDER = Path("mineru-layout")


@dataclass(frozen=True)
class ExportOptions:
    """The options of `dla export-mineru`. With `install`, `out` is not used."""

    out: Path = DEFAULT_FOLDER
    mineru_version: str = "4"
    map: Path | None = None
    min_score: float = 0.25
    direction: Direction | None = None
    on: str | None = None
    mineru_models: Path | None = None
    install: bool = False


def export_mineru(
    model: str | None, root: Path, options: ExportOptions | None = None, reporter: Reporter | None = None
) -> dict[str, Any]:
    """Export a model of the workspace at `root`, by default the newest, or a `.pt` file. Returns the summary."""
    options, reporter = options or ExportOptions(), reporter or Reporter()
    generation = generation_of(options.mineru_version)
    theirs = Installation.find(generation, options.mineru_models)
    _require_room(options, generation, theirs)
    from dla_cli.detect.predict import open_detector
    from dla_cli.mineru.artefact import Artefact
    from dla_cli.mineru.card import model_card
    from dla_cli.mineru.check import check_export, pages_to_check

    name, detector = open_detector(model, root, "cpu")
    workspace = Workspace(root) if options.on or (root / "manifest.yaml").exists() else None
    is_stored = workspace is not None and name in workspace.manifest.models
    name = name if is_stored else Path(name).name
    targets = map_classes(detector.classes, generation, options.map)
    pages = pages_to_check(workspace, name, options.on)
    direction = options.direction or _usual_direction(pages)
    artefact = Artefact(detector, generation, targets, options.min_score, direction)
    comparison = check_export(artefact, workspace, pages, reporter)

    remarks = warnings(targets, generation, options.map)
    card = model_card(name, artefact, direction, comparison, _held_out(workspace, name) if is_stored else [], remarks)
    summary = {
        "model": name,
        "mineru_version": generation.number,
        "min_score": options.min_score,
        "direction": direction if generation.is_onnx else None,
        "classes": [asdict(target) | {"remark": target.remark} for target in targets],
        "check": {key: value for key, value in asdict(comparison).items() if type(value) in (int, float)},
        "warnings": remarks,
    }
    if options.install:
        assert theirs is not None
        swapping.install(theirs.layout_folder, artefact.files, card)
        summary |= _whereabouts(
            theirs.layout_folder, generation, theirs.layout_folder, theirs.line_in_place(), "installed"
        )
    else:
        described = {README: card, SUMMARY: json.dumps(summary, indent=2).encode()}
        summary |= _write(options.out, generation, theirs, artefact.files, described, reporter)
    if workspace is not None:
        _record(workspace, model or name, options, summary)
    return summary


def restore_mineru(root: Path, mineru_version: str | None = None, mineru_models: Path | None = None) -> Path:
    """Undo `install`, by default for whichever generation has one, and return the layout model's folder."""
    if mineru_version is None and mineru_models is not None:
        backups = [n for n, each in GENERATIONS.items() if (mineru_models / each.folder / swapping.BACKUP).exists()]
    else:
        backups = [] if mineru_version else [n for n, each in GENERATIONS.items() if _has_backup(each)]
    generation = generation_of(mineru_version or str(next(iter(backups), 4)))
    folder = _found(Installation.find(generation, mineru_models), generation).layout_folder
    swapping.restore(folder, generation.files)
    if (root / "manifest.yaml").exists():
        with Workspace(root).edit() as manifest:
            manifest.exports = [one for one in manifest.exports if Path(one.folder) != folder.resolve()]
    return folder


def _has_backup(generation: Generation) -> bool:
    theirs = Installation.find(generation)
    return theirs is not None and (theirs.layout_folder / swapping.BACKUP).exists()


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
    assert workspace is not None
    manifest = workspace.manifest
    return [e for e in manifest.evaluations if e.model == model and e.held_out and not manifest.why_stale(e.recipe)]


def _write(
    out: Path,
    generation: Generation,
    theirs: Installation | None,
    layout: dict[str, bytes],
    described: dict[str, bytes],
    reporter: Reporter,
) -> dict[str, Any]:
    out = out.resolve()
    files = {f"{MODELS}/{generation.folder}/{name}": content for name, content in layout.items()} | described
    if theirs is None:
        write_folder(out, files, {})
        for other in GENERATIONS.values():
            if other is not generation and _has_models(other):
                reporter.note(f"{other.name} has models on this machine. For it, add --mineru-version {other.number}.")
        return _whereabouts(
            out, generation, out / MODELS / generation.folder, line_without_installation(generation), "alone"
        )
    config = CONFIG_NAMES[generation.number]
    files[config], left_out = theirs.config_for(out / MODELS)
    links = links_to(theirs.models, generation)
    write_folder(out, files, {name: target for name, target in links.items() if not target.is_relative_to(out)})
    if left_out:
        reporter.note(f"{config} has your settings, but not those that may hold credentials: {', '.join(left_out)}.")
    line = theirs.line_for(out / config, out / MODELS)
    return _whereabouts(out, generation, out / MODELS / generation.folder, line, "linked")


def _has_models(generation: Generation) -> bool:
    try:
        return Installation.find(generation) is not None
    except DlaError:  # the broken settings of a version that was not asked for
        return False


def _whereabouts(folder: Path, generation: Generation, layout: Path, line: str, mode: str) -> dict[str, Any]:
    files = [str(layout / name) for name in generation.files]
    return {"mode": mode, "folder": str(folder.resolve()), "files": files, "goes_in": generation.folder, "run": line}


def _record(workspace: Workspace, model: str, options: ExportOptions, summary: dict[str, Any]) -> None:
    given = {key: value for key, value in asdict(options).items() if value != getattr(ExportOptions, key)}
    parameters = {key: summary[key] for key in ("min_score", "direction")}
    export = Export(
        recipe=Recipe(
            step="export-mineru", command=command_line("export-mineru", [model], **given), parameters=parameters
        ),
        model=summary["model"],
        mineru_version=summary["mineru_version"],
        folder=summary["folder"],
        installed=options.install,
        classes={target["label"]: target["name"] for target in summary["classes"]},
        check=summary["check"],
    )
    with workspace.edit() as manifest:
        manifest.exports = [*(one for one in manifest.exports if one.folder != export.folder), export]
