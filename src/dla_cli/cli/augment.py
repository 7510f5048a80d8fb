"""`dla augment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dla_cli.augment.settings import DEFAULT_SIZE, MAX_PAGES, MAX_SIZE, MIN_SIZE
from dla_cli.cli.options import (
    DEFAULT_WORKSPACE,
    Cluster,
    Force,
    Jobs,
    Json,
    Quiet,
    Seed,
    WorkspaceOption,
    complete_selection,
)
from dla_cli.cli.output import reporting, show, show_json
from dla_cli.errors import UsageError

if TYPE_CHECKING:
    from dla_cli.augment.sources import Augmented

EXAMPLE = """
dla augment -n 2000
dla augment --preset separators
dla augment real:test --backgrounds desks/
dla augment --preset scan --print-config > mine.yaml && dla augment --config mine.yaml
"""


def command(
    dataset: Annotated[
        str, typer.Argument(metavar="[DATASET[:SPLIT]]", autocompletion=complete_selection, help="The pages to copy.")
    ] = "real:train",
    preset: Annotated[
        Literal["scene", "scan", "separators"] | None,
        typer.Option(show_default="scene", help="Phone photos, worn scans, or masks for a shape model."),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="YAML or JSON that changes the preset's chances and ranges.")
    ] = None,
    print_config: Annotated[bool, typer.Option("--print-config", help="Print the config as YAML, and stop.")] = False,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Your own pictures to lay pages on. Can be repeated.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option("--count", "-n", min=1, max=MAX_PAGES, show_default="8 a page, up to 2000", help="Pages to make."),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=MIN_SIZE, max=MAX_SIZE, show_default=f"{DEFAULT_SIZE}; masks 224", help="Their long side in pixels."
        ),
    ] = None,
    no_mask: Annotated[bool, typer.Option("--no-mask", help="With separators: only binarise.")] = False,
    no_reflect: Annotated[bool, typer.Option("--no-reflect", help="With separators: add no mirror images.")] = False,
    seed: Seed = 0,
    name: Annotated[str | None, typer.Option(show_default="the preset's", help="Name of the new dataset.")] = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    as_json: Json = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Make copies of pages that look photographed or scanned, with labels that follow the bend; or their masks."""
    if preset == "separators" and (config or print_config or backgrounds):
        raise UsageError(
            "--preset separators has no config or backgrounds", "Its options are --no-mask and --no-reflect."
        )
    if preset != "separators" and (no_mask or no_reflect):
        raise UsageError("--no-mask and --no-reflect are for masks", "Add --preset separators.")
    if print_config:
        from dla_cli.augment.config import config_as_yaml, load_config

        named, settings = load_config(preset, config)
        if as_json:
            show_json({"preset": named, **settings})
        else:
            show(config_as_yaml(named, settings))
        return
    from dla_cli.augment.separator_step import mask_pages
    from dla_cli.augment.step import augment
    from dla_cli.parallel import on_cluster
    from dla_cli.workspace import Workspace

    shared: dict[str, Any] = {"count": count, "seed": seed, "name": name, "force": force, "jobs": jobs}
    if size is not None:
        shared["size"] = size
    with reporting(quiet) as reporter, on_cluster(cluster):
        opened = Workspace(workspace)
        if preset == "separators":
            result = mask_pages(opened, dataset, mask=not no_mask, reflect=not no_reflect, reporter=reporter, **shared)
        else:
            result = augment(
                opened,
                dataset,
                preset=preset,
                config=config,
                backgrounds=backgrounds or (),
                reporter=reporter,
                **shared,
            )
        _show(result, workspace, as_json)


def _show(result: "Augmented", workspace: Path, as_json: bool) -> None:
    from dla_cli.augment.review import CAUSES

    record = result.dataset
    ((split, part),) = record.splits.items()
    blocks, sheet = sum(part.blocks.values()), str(workspace / str(record.sheet))
    if as_json:
        made = {"name": result.name, "new": result.is_new, "split": split, "pages": part.pages, "blocks": blocks}
        show_json(made | ({"shapes": part.shapes} if part.shapes else {}) | record.summary | {"sheet": sheet})
        return
    source = f"{record.summary['sources']} pages of {next(iter(record.recipe.inputs))}"
    head = f"{'Made' if result.is_new else 'Already made'} {result.name}: {part.pages} {split} pages"
    if "reflections" in record.summary:
        show(f"{head}, from {source} and {sum(record.summary['reflections'].values())} reflections.")
        show(f"Shapes: {', '.join(f'{n} {shape}' for shape, n in (part.shapes or {}).items()) or 'none are given'}.")
    else:
        show(f"{head} with {blocks} blocks, from {source}.")
        causes = [f"{n} {CAUSES[cause][0]}" for cause, n in record.summary["rejected"].items() if n]
        show(f"Rejected and redrawn: {', '.join(causes) or 'none'}.")
    show(f"Contact sheet: {sheet}")
