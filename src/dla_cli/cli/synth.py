"""`dla synth`."""

from typing import Annotated, Any

import typer

from dla_cli import api, defaults
from dla_cli.api import choices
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
from dla_cli.cli.output import show, show_json, show_table
from dla_cli.synth.settings import (
    CONSTANT,
    DEFAULT_PAGES,
    DEFAULT_SIZE,
    BestFit,
    EngineName,
    SampleRule,
    SplitRule,
)

EXAMPLE = """
dla synth --split median --sample shuffle -n 10000
dla synth real:test -n 500
"""


def _setting(text: str, default: object, span: choices.Range | None = None) -> Any:
    """An option that is None unless given, so that an engine can refuse what it would ignore."""
    return typer.Option(help=text, show_default=str(default), **(span or {}))


def command(
    datasets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATASET[:SPLIT]]...",
            autocompletion=complete_selection,
            show_default=defaults.TRAINING_PAGES,
            help="Where the blocks come from.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option(
            "-n", **choices.SYNTH_PAGES, show_default=f"{DEFAULT_PAGES}; balance: as the source", help="Pages to make."
        ),
    ] = None,
    size: Annotated[int, typer.Option(**choices.SYNTH_SIZE, help="Long side of a page, in pixels.")] = DEFAULT_SIZE,
    engine: Annotated[
        EngineName | None,
        _setting(
            "Refill real layouts with real blocks (remix), typeset ones (typeset) or both (mix); pack blocks as the "
            "paper does (bestfit, which the options below belong to); or erase frequent classes (balance).",
            "mix; bestfit with any of its options",
        ),
    ] = None,
    split: Annotated[SplitRule | None, _setting("What makes a block small.", BestFit.split)] = None,
    sample: Annotated[SampleRule | None, _setting("How a page's candidates are drawn.", BestFit.sample)] = None,
    candidates: Annotated[
        int | None, _setting("Blocks that compete for a page.", BestFit.candidates, choices.CANDIDATES)
    ] = None,
    max_small: Annotated[
        int | None, _setting("Most small blocks on a page.", BestFit.max_small, choices.SMALL_BLOCKS)
    ] = None,
    small_below: Annotated[
        float | None,
        _setting("With --split constant: the share of the page's width or height.", CONSTANT, choices.SHARE),
    ] = None,
    small_share: Annotated[
        float | None, _setting("Most small blocks, as a share of the candidates.", BestFit.small_share, choices.SHARE)
    ] = None,
    threshold: Annotated[
        int | None,
        _setting(
            "Most blocks of one class: in a page's candidates, or in a pass of balance.", "even", choices.POSITIVE
        ),
    ] = None,
    margin: Annotated[
        float | None, _setting("Page border, as a share of --size.", BestFit.margin, choices.SPACING)
    ] = None,
    gap: Annotated[
        float | None, _setting("Least space between blocks, likewise.", BestFit.gap, choices.SPACING)
    ] = None,
    seed: Seed = defaults.SEED,
    name: Annotated[
        str | None, typer.Option(show_default="synth, synth-val or synth-test", help="The new dataset's name.")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    workspace: WorkspaceOption = defaults.WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make new labelled pages from the blocks of the training pages."""
    call(api.synth, locals(), show_json if as_json else _show)


def _show(summary: dict[str, Any]) -> None:
    made = f"{summary['pages']} {summary['split']} pages"
    sources = f"{summary['source_blocks']} blocks on {summary['source_pages']} pages"
    show(f"Dataset {summary['name']}: {made}, from {sources} of {', '.join(summary['from'])}.")
    show(f"Cover {summary['cover']:.0%}, {summary['blocks_per_page']:.1f} blocks a page.\n")
    show_table(("class", "blocks"), summary["classes"].items())
    show(f"\nContact sheet: {summary['sheet']}")
