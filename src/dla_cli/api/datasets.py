"""Real pages: into the workspace, split, and out again."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, overload

from dla_cli import defaults
from dla_cli.api.arguments import AS_GIVEN, Dpi, Jobs, Seed, Several, StrPath, checked, each, path, text, texts
from dla_cli.api.calls import Call, Listener
from dla_cli.api.choices import ExportFormat, Frame, LabelFormat
from dla_cli.defaults import workspace_root
from dla_cli.errors import UsageError
from dla_cli.page import DEFAULT_DPI, Page
from dla_cli.parallel import on_cluster
from dla_cli.split import By

Chosen = Annotated[StrPath | Iterable[Page], AS_GIVEN]


@checked
def ingest(
    sources: Several,
    *,
    name: str = defaults.DATASET,
    format: LabelFormat | None = None,
    document: str | None = None,
    map: StrPath | None = None,
    prelabel: StrPath | None = None,
    replace: bool = False,
    dpi: Dpi = DEFAULT_DPI,
    pages: str | None = None,
    frame: Frame | None = None,
    jobs: Jobs = None,
    cluster: str | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> dict[str, Any]:
    """`dla ingest`: add files, folders, zips or `demo:` pages to a dataset. Returns what `--json` prints."""
    from dla_cli.ingest import step
    from dla_cli.ingest.options import IngestOptions

    named, call = texts("sources", sources), Call(reporter)
    if not named:
        raise UsageError("there is nothing to ingest", "Name files, folders, zips or demo:pages.")
    options = IngestOptions(name, format, document, path(map), text(prelabel), replace, dpi, pages, frame)
    with on_cluster(cluster):
        return call.done(step.ingest(named, workspace_root(workspace), options, jobs=jobs, reporter=call))


@checked
def split(
    dataset: str = defaults.DATASET,
    *,
    reassign: bool = False,
    ratios: Annotated[Sequence[float] | str, AS_GIVEN] = defaults.RATIOS,
    by: By = defaults.SPLIT_BY,
    seed: Seed = defaults.SEED,
    workspace: StrPath | None = None,
) -> dict[str, Any]:
    """`dla split`: give train, val or test to the pages that have none. Returns what `--json` prints."""
    from dla_cli.split import step

    shares = step.parse_ratios(",".join(map(str, each(ratios))))
    return step.split(workspace_root(workspace), dataset, ratios=shares, by=by, seed=seed, reassign=reassign)


@overload
def export(
    selection: Chosen = ..., *, to: Literal["jsonl"] = ..., workspace: StrPath | None = ..., reporter: Listener = ...
) -> Iterator[Page]: ...


@overload
def export(
    selection: Chosen = ...,
    *,
    to: ExportFormat = ...,
    output: StrPath | None = ...,
    workspace: StrPath | None = ...,
    reporter: Listener = ...,
) -> dict[str, Any]: ...


@checked
def export(
    selection: Chosen = defaults.DATASET,
    *,
    to: ExportFormat = defaults.EXPORT_FORMAT,
    output: StrPath | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> Iterator[Page] | dict[str, Any]:
    """`dla export`: the pages of `DATASET[:SPLIT]`, or the workspace's that some pages or a file of them name.

    With `output` or another format than `jsonl` it writes them, and returns what `--json` prints.
    """
    from dla_cli.export import step

    if str(output) == "-" and to != "jsonl":
        raise UsageError(f"{to} is a folder of files, and cannot go to stdout", "Name a folder with -o.")
    root, call = workspace_root(workspace), Call(reporter)
    chosen = str(selection) if isinstance(selection, str | Path) else list(call.taking(selection))
    if to == "jsonl" and (output is None or str(output) == "-"):
        return call.stream(step.exported_pages(root, chosen, call))
    return call.done(step.export(root, chosen, to, output, call))
