"""The `report` step: a workspace as one HTML file. It runs no model and changes nothing in the workspace."""

from pathlib import Path
from typing import Any

from dla_cli.errors import DlaError, UsageError
from dla_cli.report.album import Album
from dla_cli.report.datasets import dataset_views
from dla_cli.report.drawings import Palette
from dla_cli.report.rendering import SIGNATURE, render
from dla_cli.report.results import result_groups
from dla_cli.report.training import model_views
from dla_cli.reporter import Reporter
from dla_cli.workspace import Workspace
from dla_cli.workspace.advice import next_command
from dla_cli.workspace.folders import write_output


def write_report(
    workspace: Workspace, output: Path | str, *, jobs: int | None = None, reporter: Reporter | None = None
) -> dict[str, Any]:
    """Write the report, and return what `dla report --json` prints. A lost file is skipped, and its gap is marked."""
    reporter, output, manifest = reporter or Reporter(), Path(output), workspace.manifest
    _check_output(output)
    album, palette = Album(), Palette()
    for dataset in manifest.datasets.values():
        for label in dataset.classes:
            palette(label)
    datasets = dataset_views(workspace, album, reporter)
    groups = result_groups(workspace, album, palette, reporter, jobs)
    photos = album.develop(jobs, reporter)
    content = render(datasets=datasets, groups=groups, models=model_views(manifest), photos=photos, colour=palette)

    _check_output(output)  # again: seconds have passed
    target = output.resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    write_output(target, content)
    return {
        "output": str(output),
        "bytes": len(content),
        "datasets": len(datasets),
        "pages": sum(dataset.pages for dataset in datasets),
        "models": len(manifest.models),
        "evaluations": len(manifest.evaluations),
        "images": len(photos),
        "skipped": len(reporter.skipped),
        "next": next_command(workspace),
    }


def _check_output(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError("-o needs the name of an HTML file", "Name a file that ends in .html.", path)
    if path.exists() and not _is_report(path):
        raise DlaError("it exists, and is not a report of dla's", "Name another file with -o, or delete it.", path)


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
