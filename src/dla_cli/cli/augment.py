"""`dla augment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
from dla_cli.augment.settings import DEFAULT_SIZE, MAX_PAGES, MAX_SIZE, MIN_SIZE
from dla_cli.cli.calling import call
from dla_cli.cli.options import (
    Cluster,
    Force,
    Jobs,
    Json,
    Quiet,
    Seed,
    WorkspaceOption,
    complete_selection,
)
from dla_cli.cli.output import show, show_json

EXAMPLE = """
dla augment -n 2000
dla augment --preset separators
dla augment real:test --backgrounds desks/
dla augment --preset scan --print-config > mine.yaml && dla augment --config mine.yaml
"""


def command(
    dataset: Annotated[
        str, typer.Argument(metavar="[DATASET[:SPLIT]]", autocompletion=complete_selection, help="The pages to copy.")
    ] = defaults.TRAINING_PAGES,
    preset: Annotated[
        choices.AugmentPreset | None,
        typer.Option(show_default="scene", help="Phone photos, worn scans, or masks for a shape model."),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="YAML or JSON that changes the preset's chances and ranges.")
    ] = None,
    print_config: Annotated[bool, typer.Option("--print-config", help="Print the config as YAML, and stop.")] = False,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Your own pictures to lay pages on. Can be repeated.")
    ] = None,
    n: Annotated[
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
    seed: Seed = defaults.SEED,
    name: Annotated[str | None, typer.Option(show_default="the preset's", help="Name of the new dataset.")] = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    as_json: Json = False,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    quiet: Quiet = False,
) -> None:
    """Make copies of pages that look photographed or scanned, with labels that follow the bend; or their masks."""
    call(api.augment, locals(), show_json if as_json else _show_config if print_config else _show)


def _show_config(config: dict[str, Any]) -> None:
    from dla_cli.augment.config import config_as_yaml

    show(config_as_yaml(config.pop("preset"), config))


def _show(summary: dict[str, Any]) -> None:
    from dla_cli.augment.review import CAUSES

    source = f"{summary['sources']} pages of {summary['from'][0]}"
    made = "Made" if summary["new"] else "Already made"
    head = f"{made} {summary['name']}: {summary['pages']} {summary['split']} pages"
    if "reflections" in summary:
        shapes = ", ".join(f"{n} {shape}" for shape, n in summary.get("shapes", {}).items())
        show(f"{head}, from {source} and {sum(summary['reflections'].values())} reflections.")
        show(f"Shapes: {shapes or 'none are given'}.")
    else:
        show(f"{head} with {summary['blocks']} blocks, from {source}.")
        causes = [f"{n} {CAUSES[cause][0]}" for cause, n in summary["rejected"].items() if n]
        show(f"Rejected and redrawn: {', '.join(causes) or 'none'}.")
    show(f"Contact sheet: {summary['sheet']}")
