"""`dla train`."""

import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dla_cli.cli.options import (
    DEFAULT_WORKSPACE,
    Device,
    Jobs,
    Json,
    Quiet,
    WorkspaceOption,
    complete_model,
    complete_selection,
)
from dla_cli.cli.output import reporting, show, show_json, show_table
from dla_cli.detect.presets import PresetName

if TYPE_CHECKING:
    from dla_cli.workspace import Model, Workspace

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
        typer.Option(min=0.01, max=1e6, show_default="15 on a CPU, 6 on a GPU", help="Time for the whole command."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the main data.")] = None,
    pages: Annotated[int | None, typer.Option(min=1, help="Pages to see, all stages together.")] = None,
    task: Annotated[
        Literal["aabb", "obb", "shape"] | None,
        typer.Option(show_default="aabb", help="Upright boxes, oriented boxes, or the page's shape."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(show_default="yolo11n; for shapes convnext_tiny", help="A YOLO detector, or a timm backbone."),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="published|random|NAME|FILE",
            autocompletion=complete_model,
            show_default="published",
            help="The starting weights. Published ones are downloaded once.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None, _datasets("The main data; repeatable.", "real, with scene and scan; for shapes separators")
    ] = None,
    pretrain: Annotated[list[str] | None, _datasets("Pre-training data, or `none`; repeatable.", "synth")] = None,
    val: Annotated[list[str] | None, _datasets("Validation data, or `none`; repeatable.", "the real val split")] = None,
    drafts: Annotated[bool | None, typer.Option("--drafts", help="Also learn from model-labelled pages.")] = None,
    preset: Annotated[PresetName | None, typer.Option(show_default="default", help="The recipe.")] = None,
    imgsz: Annotated[
        int | None,
        typer.Option(min=64, max=4096, show_default="512; for shapes 224", help="Long side that the network sees."),
    ] = None,
    batch: Annotated[int | None, typer.Option(min=1, max=1024, help="Pages a batch.")] = None,
    lr: Annotated[float | None, typer.Option(min=1e-8, max=1, help="Highest learning rate of each stage.")] = None,
    augmented_share: Annotated[
        float | None, typer.Option(min=0, max=1, help="Share of draws that go to pages from `augment`.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**32 - 1, help="Seed of all randomness.")] = None,
    name: Annotated[str | None, typer.Option(show_default="yolo11n-1, -2, ...", help="The new model's name.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an interrupted run: --name, or the newest.")] = False,
    device: Device = None,
    jobs: Jobs = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a detector, on synthetic pages first if there are some; or a page-shape model."""
    started = time.monotonic() - _START_UP_SECONDS
    from dla_cli.detect.options import TrainOptions
    from dla_cli.train import train
    from dla_cli.workspace import Workspace

    pretrain, val = ([] if names == ["none"] else names for names in (pretrain, val))
    given = {key: value for key, value in locals().items() if key in TrainOptions.model_fields and value is not None}
    opened = Workspace(workspace)
    with reporting(quiet) as reporter:
        name, record = train(
            opened, given, reporter, resume=resume, name=name, device=device, jobs=jobs, started=started
        )
        _show_result(opened, name, record, as_json)


def _show_result(opened: "Workspace", name: str, record: "Model", as_json: bool) -> None:
    if as_json:
        file = str(opened.root / record.file)
        show_json({"name": name, "file": file, "task": record.task, "classes": record.classes, **record.summary})
    else:
        _show(name, record)
        show(f"Next: {opened.here(f'dla eval {name}' if record.task == 'shape' else 'dla eval')}")


def _show(name: str, record: "Model") -> None:
    summary = record.summary
    columns = {"stage": "name", "pages seen": "pages_seen", "updates": "updates", "optimiser": "optimiser"}
    rows = [[*(stage[key] for key in columns.values()), f"{stage['lr']:g}"] for stage in summary["stages"]]
    show_table([*columns, "rate"], rows)
    if validation := summary.get("validation"):
        key, metric = ("macro_f1", "macro-F1") if record.task == "shape" else ("map50_95", "mAP50-95 before refinement")
        show(f"Best validation {metric}: {max(score for _, score in validation[f'{key}_by_pages_seen']):.3f}")
    if refinement := summary.get("refinement"):
        gains = (f"{label} {row['gain']:+.2f}{'' if row['used'] else ' (off)'}" for label, row in refinement.items())
        show(f"Edge refinement, gain by class: {', '.join(gains)}")
    show(f"Model {name} is ready, after {summary['seconds']:.0f} s.")
