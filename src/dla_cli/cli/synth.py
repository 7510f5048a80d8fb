"""`dla synth`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
from dla_cli.synth.settings import (
    CONSTANT,
    DEFAULT_PAGES,
    DEFAULT_SIZE,
    BestFit,
    EngineName,
    SampleRule,
    SplitRule,
    engine_from,
)

if TYPE_CHECKING:
    from dla_cli.workspace import Dataset

EXAMPLE = """
dla synth --split median --sample shuffle -n 10000
dla synth real:test -n 500
"""


def _setting(text: str, default: object, least: float | None = None, most: float | None = None) -> Any:
    """An option that is None unless given, so that an engine can refuse what it would ignore."""
    return typer.Option(help=text, show_default=str(default), min=least, max=most)


def command(
    datasets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATASET[:SPLIT]]...",
            autocompletion=complete_selection,
            show_default="real:train",
            help="Where the blocks come from.",
        ),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(
            "-n", min=1, max=10_000_000, show_default=f"{DEFAULT_PAGES}; balance: as the source", help="Pages to make."
        ),
    ] = None,
    size: Annotated[int, typer.Option(min=64, max=8192, help="Long side of a page, in pixels.")] = DEFAULT_SIZE,
    engine: Annotated[
        EngineName, typer.Option(help="Pack blocks into new pages, or erase frequent classes from real ones.")
    ] = "bestfit",
    split: Annotated[SplitRule | None, _setting("What makes a block small.", BestFit.split)] = None,
    sample: Annotated[SampleRule | None, _setting("How a page's candidates are drawn.", BestFit.sample)] = None,
    candidates: Annotated[int | None, _setting("Blocks that compete for a page.", BestFit.candidates, 1, 2000)] = None,
    max_small: Annotated[int | None, _setting("Most small blocks on a page.", BestFit.max_small, 0, 2000)] = None,
    small_below: Annotated[
        float | None, _setting("With --split constant: the share of the page's width or height.", CONSTANT, 0, 1)
    ] = None,
    small_share: Annotated[
        float | None, _setting("Most small blocks, as a share of the candidates.", BestFit.small_share, 0, 1)
    ] = None,
    threshold: Annotated[
        int | None, _setting("Most blocks of one class: in a page's candidates, or in a pass of balance.", "even", 1)
    ] = None,
    margin: Annotated[float | None, _setting("Page border, as a share of --size.", BestFit.margin, 0, 0.25)] = None,
    gap: Annotated[float | None, _setting("Least space between blocks, likewise.", BestFit.gap, 0, 0.25)] = None,
    seed: Seed = 0,
    name: Annotated[
        str | None, typer.Option(show_default="synth, synth-val or synth-test", help="The new dataset's name.")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make new labelled pages from the blocks of the training pages."""
    settings = engine_from(
        engine,
        split=split,
        sample=sample,
        candidates=candidates,
        max_small=max_small,
        small_below=small_below,
        small_share=small_share,
        threshold=threshold,
        margin=margin,
        gap=gap,
    )
    from dla_cli.cli.output import reporting
    from dla_cli.parallel import on_cluster
    from dla_cli.synth.step import synthesise
    from dla_cli.workspace import Workspace

    with reporting(quiet) as reporter, on_cluster(cluster):
        name, dataset = synthesise(
            Workspace(workspace),
            datasets or ["real"],
            settings,
            count=count,
            size=size,
            seed=seed,
            name=name,
            force=force,
            jobs=jobs,
            reporter=reporter,
        )
        _show_summary(name, dataset, workspace, as_json)


def _show_summary(name: str, dataset: "Dataset", workspace: Path, as_json: bool) -> None:
    from dla_cli.cli.output import show, show_json, show_table

    ((split, part),) = dataset.splits.items()
    counts = {label: part.blocks.get(label, 0) for label in dataset.classes}
    summary, sheet = dataset.summary, str(workspace / str(dataset.sheet))
    if as_json:
        show_json({"name": name, "split": split, **summary, "classes": counts, "sheet": sheet})
        return
    sources = f"{summary['source_blocks']} blocks on {summary['source_pages']} pages"
    show(f"Dataset {name}: {part.pages} {split} pages, from {sources} of {', '.join(dataset.recipe.inputs)}.")
    show(f"Cover {summary['cover']:.0%}, {summary['blocks_per_page']:.1f} blocks a page.\n")
    show_table(("class", "blocks"), list(counts.items()))
    show(f"\nContact sheet: {sheet}")
