"""`dla ingest`."""

from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Cluster,
    Dpi,
    Jobs,
    Json,
    MapFile,
    Quiet,
    WorkspaceOption,
    Yes,
    complete_dataset,
    complete_model,
)
from dla_cli.cli.output import show, show_json
from dla_cli.cli.questions import confirm_replacing_labels
from dla_cli.cli.split import show_splits
from dla_cli.errors import listed
from dla_cli.page import DEFAULT_DPI

EXAMPLE = """
dla ingest labels/ --map classes.yaml
dla ingest reports/ --prelabel pdf --pages 1-5
dla ingest shapes.csv
dla ingest demo:pages
"""

_SHOWN = 8


def _complete_drafter(context: typer.Context, incomplete: str) -> list[str]:
    return [name for name in ("pdf", *complete_model(context, "")) if name.startswith(incomplete)]


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SRC...", help="Files, folders, zips, - for page JSON, demo:pages, demo:varied or demo:shapes."
        ),
    ],
    name: Annotated[
        str, typer.Option(autocompletion=complete_dataset, help="The dataset to add to.")
    ] = defaults.DATASET,
    format: Annotated[
        choices.LabelFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="Read only labels of this format. `shapes` takes any folders as classes; `images` reads none.",
        ),
    ] = None,
    document: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Its first group in a file's name or path is the document.")
    ] = None,
    map: MapFile = None,
    prelabel: Annotated[
        str | None,
        typer.Option(
            metavar="pdf|MODEL",
            autocompletion=_complete_drafter,
            help="Draft labels for unlabelled pages, from a PDF's text or a detector, such as `starter`.",
        ),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let these labels replace another source's.")] = False,
    yes: Yes = False,
    dpi: Dpi = DEFAULT_DPI,
    pages: Annotated[
        str | None, typer.Option(metavar="RANGES", help="Pages of each PDF or TIFF, such as 1-5,8,20-.")
    ] = None,
    frame: Annotated[
        choices.Frame | None,
        typer.Option(help="How the labelling tool showed photos that have an EXIF orientation."),
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    as_json: Json = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Add pages and their labels to a dataset.

    Recognises COCO, YOLO, LabelMe, Label Studio, CVAT, Pascal VOC, PAGE, ALTO, DocBank, MinerU's output, page JSON,
    page shapes in a CSV or a folder per class, and plain images and PDFs.
    """
    if replace and not yes:
        confirm_replacing_labels(workspace, name)
    call(api.ingest, locals(), show_json if as_json else lambda summary: _show(summary, quiet))


def _show(summary: dict[str, Any], quiet: bool) -> None:
    for source in summary["sources"]:
        formats = ", ".join(f"{count} {name}" for name, count in source["formats"].items()) or "none"
        held = ", ".join(f"{source[key]} {key}" for key in ("regions", "shapes") if source[key]) or "0 regions"
        show(f"Read {source['source']}: {source['pages']} pages ({formats}), {held}.")
    for finding in summary["findings"]:
        show(f"  {finding['cause']}: {finding['count']} (first: {finding['first']})")
    if renamed := summary["renamed"]:
        show("Classes: " + ", ".join(f"{label} -> {name or 'dropped'}" for label, name in renamed.items()) + ".")
    labels = {"given": "labelled", "model": "drafts", "none": "unlabelled"}
    counts = {word: summary["labels"].get(key) for key, word in labels.items()}
    if shaped := sum(summary["shapes"].values()):
        counts = {"with a shape": shaped, "with labelled regions": counts["labelled"], "drafts": counts["drafts"]}
    kinds = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    outcomes = ", ".join(f"{summary[key]} {key}" for key in ("added", "updated", "unchanged") if summary[key])
    show(f"Dataset {summary['dataset']} has {summary['pages']} pages ({kinds}); {outcomes}.")
    show_splits(summary["splits"])
    documents = [f"{name} ({count})" for name, count in summary["documents"].items()]
    show(f"Documents (--document regroups them): {listed(documents, _SHOWN)}.")
    for warning in summary["warnings"]:
        show(f"Warning: {warning}")
    if not quiet:
        show(f"Next: {summary['next']}")
