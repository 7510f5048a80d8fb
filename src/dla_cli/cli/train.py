"""`dla train`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Jobs,
    Json,
    Quiet,
    WorkspaceOption,
    complete_model,
    complete_selection,
)
from dla_cli.cli.output import here, show, show_json, show_table
from dla_cli.detect.presets import PresetName

EXAMPLE = """
dla train --minutes 15
dla train --task obb --init yolo11n-1 --pretrain none --epochs 30
dla train --task shape --data separators --minutes 8
dla train --resume
"""

_START_UP_SECONDS = 0.3  # what Python and the command line took before the clock could be read


def _datasets(purpose: str, default: str) -> object:
    return typer.Option(metavar="DATASET", autocompletion=complete_selection, show_default=default, help=purpose)


def command(
    minutes: Annotated[
        float | None,
        typer.Option(**choices.MINUTES, show_default="15 on a CPU, 6 on a GPU", help="Time for the whole command."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(**choices.POSITIVE, help="Passes over the main data.")] = None,
    pages: Annotated[int | None, typer.Option(**choices.POSITIVE, help="Pages to see, all stages together.")] = None,
    task: Annotated[
        choices.TrainTask | None,
        typer.Option(show_default="aabb", help="Upright boxes, oriented boxes, or the page's shape."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(show_default="yolo11n; for shapes convnext_tiny", help="A YOLO detector, or a timm backbone."),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="starter|published|random|NAME|FILE",
            autocompletion=complete_model,
            show_default="starter for yolo11n, else published",
            help="The starting weights. Published ones are downloaded once.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None, _datasets("The main data; repeatable.", "real, with scene and scan; for shapes separators")
    ] = None,
    pretrain: Annotated[list[str] | None, _datasets("Pre-training data, or `none`; repeatable.", "synth")] = None,
    val: Annotated[list[str] | None, _datasets("Validation data, or `none`; repeatable.", "the real val split")] = None,
    drafts: Annotated[bool, typer.Option("--drafts", help="Also learn from model-labelled pages.")] = False,
    preset: Annotated[PresetName | None, typer.Option(show_default="default", help="The recipe.")] = None,
    imgsz: Annotated[
        int | None,
        typer.Option(**choices.IMGSZ, show_default="512; for shapes 224", help="Long side that the network sees."),
    ] = None,
    batch: Annotated[int | None, typer.Option(**choices.BATCH, help="Pages a batch.")] = None,
    lr: Annotated[
        float | None, typer.Option(**choices.LEARNING_RATE, help="Highest learning rate of each stage.")
    ] = None,
    augmented_share: Annotated[
        float | None, typer.Option(**choices.SHARE, help="Share of draws that go to pages from `augment`.")
    ] = None,
    seed: Annotated[int | None, typer.Option(**choices.SEED, help="Seed of all randomness.")] = None,
    name: Annotated[str | None, typer.Option(show_default="yolo11n-1, -2, ...", help="The new model's name.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an interrupted run: --name, or the newest.")] = False,
    device: Annotated[
        str | None,
        typer.Option(
            show_default="a GPU if there is one", help="Where to train: cpu, cuda:0, mps, or several GPUs: 0,1."
        ),
    ] = None,
    jobs: Jobs = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a detector, on synthetic pages first if there are some; or a page-shape model."""
    started = time.monotonic() - _START_UP_SECONDS
    call(api.train, locals(), show_json if as_json else lambda summary: _show(summary, workspace))


def _show(summary: dict[str, Any], root: Path) -> None:
    name, is_shape = summary["name"], summary["task"] == "shape"
    columns = {"stage": "name", "pages seen": "pages_seen", "updates": "updates", "optimiser": "optimiser"}
    rows = [[*(stage[key] for key in columns.values()), f"{stage['lr']:g}"] for stage in summary["stages"]]
    show_table([*columns, "rate"], rows)
    if validation := summary.get("validation"):
        key, metric = ("macro_f1", "macro-F1") if is_shape else ("map50_95", "mAP50-95 before refinement")
        show(f"Best validation {metric}: {max(score for _, score in validation[f'{key}_by_pages_seen']):.3f}")
    if refinement := summary.get("refinement"):
        gains = (
            f"{label} {row['gain']:+.2f}{'' if row['used'] else ' (only mended)' if row['mended'] else ' (off)'}"
            for label, row in refinement.items()
        )
        show(f"Edge refinement, gain by class: {', '.join(gains)}")
    show(f"Model {name} is ready, after {summary['seconds']:.0f} s.")
    show(f"Next: {here(f'dla eval {name}' if is_shape else 'dla eval', root)}")
