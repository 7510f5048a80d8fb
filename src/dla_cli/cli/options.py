"""Options that several commands share, and shell completion of names."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dla_cli.api import choices
from dla_cli.defaults import STARTER_NAME, WORKSPACE, workspace_root
from dla_cli.errors import DlaError
from dla_cli.page import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from dla_cli.workspace.manifest import Manifest


def _manifest(context: typer.Context) -> Manifest:
    from dla_cli.workspace.manifest import Manifest

    root = workspace_root(context.params.get("workspace"))
    try:
        return Manifest.read(root.expanduser() / "manifest.yaml")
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
    """Model names, the starter's among them."""
    return [name for name in (*_manifest(context).models, STARTER_NAME) if name.startswith(incomplete)]


def complete_stored(context: typer.Context, incomplete: str) -> list[str]:
    """The names of the workspace's own datasets and models."""
    manifest = _manifest(context)
    return sorted(name for name in {*manifest.datasets, *manifest.models} if name.startswith(incomplete))


def _workspace(show_default: bool | str) -> object:
    purpose = "The workspace folder."
    return typer.Option(
        "--workspace", "-w", envvar="DLA_WORKSPACE", metavar="DIR", show_default=show_default, help=purpose
    )


WorkspaceOption = Annotated[Path, _workspace(show_default=True)]
NamedWorkspace = Annotated[Path | None, _workspace(show_default=f"{WORKSPACE}, if it is there")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only results and errors.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", **choices.JOBS, show_default="all cores", help="Parallel workers.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the pages on the Dask cluster whose scheduler is HOST:PORT.")
]
Seed = Annotated[int, typer.Option(**choices.SEED, help="Seed of all randomness.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a dataset even if something was made from it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask before destroying work.")]
Dpi = Annotated[int, typer.Option(**choices.DPI, help="Resolution at which PDF pages are rendered.")]
MinScore = Annotated[  # the range also refuses nan
    float | None,
    typer.Option(**choices.SHARE, show_default=f"{DEFAULT_MIN_SCORE} for blocks", help="The least score that counts."),
]
MapFile = Annotated[
    Path | None, typer.Option("--map", metavar="FILE", help="YAML or JSON that maps labels (or patterns) to classes.")
]
Files = Annotated[
    list[Path] | None,
    # A file that cannot be read is skipped and named later, not refused here with all the others.
    typer.Argument(metavar="FILE...", readable=False, show_default=False, help="Images, PDFs, or folders of them."),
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
