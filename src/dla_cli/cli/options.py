"""Options that several commands share, and shell completion of names."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dla_cli.errors import DlaError
from dla_cli.page import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from dla_cli.workspace.manifest import Manifest

DEFAULT_WORKSPACE = Path("dla-work")


def _manifest(context: typer.Context) -> "Manifest":
    from dla_cli.workspace.manifest import Manifest

    root = context.params.get("workspace") or os.environ.get("DLA_WORKSPACE") or DEFAULT_WORKSPACE
    try:
        return Manifest.read(Path(root).expanduser() / "manifest.yaml")
    except DlaError:
        return Manifest()


def complete_dataset(context: typer.Context, incomplete: str) -> list[str]:
    """Dataset names."""
    return [name for name in _manifest(context).datasets if name.startswith(incomplete)]


def complete_selection(context: typer.Context, incomplete: str) -> list[str]:
    """`DATASET` and `DATASET:SPLIT`."""
    datasets = _manifest(context).datasets
    splits = [f"{name}:{split}" for name, record in datasets.items() for split in record.splits if split != "none"]
    return [text for text in (*datasets, *splits) if text.startswith(incomplete)]


def complete_model(context: typer.Context, incomplete: str) -> list[str]:
    """Model names."""
    return [name for name in _manifest(context).models if name.startswith(incomplete)]


WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", envvar="DLA_WORKSPACE", metavar="DIR", help="The workspace folder.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only results and errors.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, max=1024, show_default="all cores", help="Parallel workers.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the pages on the Dask cluster whose scheduler is HOST:PORT.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of all randomness.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a dataset even if something was made from it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask before destroying work.")]
Dpi = Annotated[int, typer.Option(min=20, max=1200, help="Resolution at which PDF pages are rendered.")]
MinScore = Annotated[  # the range also refuses nan
    float | None,
    typer.Option(min=0, max=1, show_default=f"{DEFAULT_MIN_SCORE} for blocks", help="The least score that counts."),
]
MapFile = Annotated[
    Path | None, typer.Option("--map", metavar="FILE", help="YAML or JSON that maps labels (or patterns) to classes.")
]
On = Annotated[
    str | None,
    typer.Option(
        metavar="DATASET[:SPLIT]", autocompletion=complete_selection, help="Take the pages from the workspace."
    ),
]
StoreAs = Annotated[str | None, typer.Option("--name", help="Also store the result as a dataset of this name.")]
Device = Annotated[
    str | None, typer.Option(show_default="a GPU if there is one", help="Where the network runs: cpu, cuda:0, mps.")
]
