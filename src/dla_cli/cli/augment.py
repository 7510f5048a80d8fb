"""`dla augment`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dla_cli.augment.settings import DEFAULT_SIZE, MAX_PAGES, MAX_SIZE, MIN_SIZE
from dla_cli.cli.options import DEFAULT_WORKSPACE, Force, Jobs, Json, Quiet, Seed, WorkspaceOption, complete_selection
from dla_cli.cli.output import reporting, show, show_json

EXAMPLE = """
dla augment -n 2000
dla augment real:test --backgrounds desks/
dla augment --preset scan --print-config > mine.yaml && dla augment --config mine.yaml
"""


def command(
    dataset: Annotated[
        str, typer.Argument(metavar="[DATASET[:SPLIT]]", autocompletion=complete_selection, help="The pages to copy.")
    ] = "real:train",
    preset: Annotated[
        Literal["scene", "scan"] | None, typer.Option(show_default="scene", help="Phone photos, or worn scans.")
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
    size: Annotated[int, typer.Option(min=MIN_SIZE, max=MAX_SIZE, help="Their long side in pixels.")] = DEFAULT_SIZE,
    seed: Seed = 0,
    name: Annotated[str | None, typer.Option(show_default="the preset's", help="Name of the new dataset.")] = None,
    force: Force = False,
    jobs: Jobs = None,
    as_json: Json = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Make copies of pages that look photographed or scanned, with labels that follow the bend."""
    if print_config:
        from dla_cli.augment.config import config_as_yaml, load_config

        named, settings = load_config(preset, config)
        if as_json:
            show_json({"preset": named, **settings})
        else:
            show(config_as_yaml(named, settings))
        return
    from dla_cli.augment.review import CAUSES
    from dla_cli.augment.step import augment
    from dla_cli.workspace import Workspace

    with reporting(quiet) as reporter:
        result = augment(
            Workspace(workspace),
            dataset,
            preset=preset,
            config=config,
            backgrounds=backgrounds or (),
            count=count,
            size=size,
            seed=seed,
            name=name,
            force=force,
            jobs=jobs,
            reporter=reporter,
        )
        record = result.dataset
        ((split, part),) = record.splits.items()
        blocks, sheet = sum(part.blocks.values()), str(workspace / str(record.sheet))
        if as_json:
            made = {"name": result.name, "new": result.is_new, "split": split, "pages": part.pages, "blocks": blocks}
            show_json(made | record.summary | {"sheet": sheet})
            return
        source = f"{record.summary['sources']} pages of {next(iter(record.recipe.inputs))}"
        state = "Made" if result.is_new else "Already made"
        show(f"{state} {result.name}: {part.pages} {split} pages with {blocks} blocks, from {source}.")
        causes = [f"{n} {CAUSES[cause][0]}" for cause, n in record.summary["rejected"].items() if n]
        show(f"Rejected and redrawn: {', '.join(causes) or 'none'}.")
        show(f"Contact sheet: {sheet}")
