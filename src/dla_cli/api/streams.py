"""The commands that give pages. Each checks its arguments when it is called, and works as its pages are read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from dla_cli import defaults
from dla_cli.api import choices
from dla_cli.api.arguments import AS_GIVEN, Dpi, Jobs, Seed, Several, Share, StrPath, checked, paths, text
from dla_cli.api.calls import Call, Listener
from dla_cli.api.opened import open_model
from dla_cli.defaults import workspace_root
from dla_cli.errors import UsageError
from dla_cli.page import DEFAULT_DPI, Direction, Page
from dla_cli.reporter import Reporter
from dla_cli.suggest import Strategy

if TYPE_CHECKING:
    from dla_cli.workspace.streams import Source

_Find = Callable[[Iterable["Source"], Reporter], Iterable[Page]]


@checked
def predict(
    files: Several = None,
    *,
    model: StrPath | None = None,
    min_score: Share = None,
    no_refine: bool = False,
    dpi: Dpi = DEFAULT_DPI,
    on: str | None = None,
    name: str | None = None,
    force: bool = False,
    device: str | None = None,
    jobs: Jobs = None,
    cluster: str | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> Iterator[Page]:
    """`dla predict`: the pages of images, PDFs and folders, or of `on`, with a model's blocks or shapes.

    Where no model or workspace is named and there is no `./dla-work`, it takes the starter and says so.
    """
    from dla_cli.workspace import Selection, Workspace
    from dla_cli.workspace.lineage import refuse_masks

    run = _Run(paths("files", files), on, dpi, name, force, cluster, workspace_root(workspace), Call(reporter))
    if not (model or on or defaults.named_workspace(workspace) or Workspace(run.root, create=True).exists):
        model = defaults.STARTER_NAME
        run.call.announce(f"There is no workspace at {run.root}, so this uses the built-in starter detector.")
    opened = open_model(model, device=device, workspace=workspace)
    if opened.is_shape and on is not None:
        refuse_masks(Workspace(run.root), Selection.parse(on))
    min_score = opened.default_min_score if min_score is None else min_score
    find = partial(opened.pages, min_score=min_score, refine=not no_refine, jobs=jobs)
    return run.pages("predict", find, {"model": opened.name, "min_score": min_score, "no_refine": no_refine})


@checked
def xycut(
    files: Several = None,
    *,
    min_gap: Annotated[int | None, choices.GAP] = None,
    direction: Direction | None = None,
    classic: bool = False,
    tree: bool = False,
    dpi: Dpi = DEFAULT_DPI,
    on: str | None = None,
    name: str | None = None,
    force: bool = False,
    jobs: Jobs = None,
    cluster: str | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> Iterator[Page]:
    """`dla xycut`: the pages of images, PDFs and folders, or of `on`, cut into ordered blocks with no model."""
    run = _Run(paths("files", files), on, dpi, name, force, cluster, workspace_root(workspace), Call(reporter))
    from dla_cli.xycut import Settings, cut_pages

    settings = Settings(min_gap, direction, classic, tree)
    return run.pages("xycut", partial(cut_pages, settings=settings, jobs=jobs), asdict(settings))


@checked
def order(
    pages: Annotated[Iterable[Page] | Page | StrPath | None, AS_GIVEN] = None,
    *,
    method: choices.OrderMethod = defaults.ORDER_METHOD,
    direction: Direction | None = None,
    headers: choices.Headers = defaults.HEADERS,
    draw: StrPath | None = None,
    on: str | None = None,
    name: str | None = None,
    force: bool = False,
    jobs: Jobs = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> Iterator[Page]:
    """`dla order`: pages, a file of them, or those of `on`, each with its blocks in reading order."""
    if pages is not None and on is not None:
        raise UsageError("both pages and --on were given", "Give one of them.")
    if pages is None and on is None:
        raise UsageError("there is nothing to order", "Give a file of pages, pipe pages in, or use --on DATASET.")
    from dla_cli.order.step import Options, order_source

    call = Call(reporter)
    source = Path(pages) if isinstance(pages, str | Path) else call.taking(pages)
    ordered = order_source(
        source, on, Options(method, direction, headers), workspace_root(workspace), name, force=force
    )
    if draw is not None:
        from dla_cli.order.drawing import drawing

        ordered = drawing(ordered, Path(draw), call, jobs)
    return call.stream(ordered, stored_as=name)


@checked
def suggest(
    *,
    on: str = defaults.DATASET,
    model: StrPath | None = None,
    strategy: Strategy | None = None,
    n: Annotated[int, choices.SUGGESTIONS] = defaults.SUGGESTIONS,
    seed: Seed = defaults.SEED,
    device: str | None = None,
    jobs: Jobs = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> Iterator[Page]:
    """`dla suggest`: `n` unlabelled pages, best to label first, each with its `rank`, `score` and drafted labels."""
    from dla_cli.suggest import step

    root, call = workspace_root(workspace), Call(reporter)
    pages = step.suggest(
        root, on, model=text(model), strategy=strategy, count=n, seed=seed, device=device, jobs=jobs, reporter=call
    )
    return call.stream(pages)


@dataclass(frozen=True)
class _Run:
    """What `predict` and `xycut` share: pages from `files` or else `on`, which are also stored if there is a `name`."""

    files: list[Path]
    on: str | None
    dpi: int
    name: str | None
    force: bool
    cluster: str | None
    root: Path
    call: Call

    def __post_init__(self) -> None:
        if bool(self.files) == (self.on is not None):
            cause = "both files and --on were given" if self.files else "there is nothing to read"
            raise UsageError(cause, "Name images or PDFs, or else a dataset with --on DATASET[:SPLIT].")

    def pages(self, step: str, find: _Find, options: dict[str, Any]) -> Iterator[Page]:
        """What `find` makes of the sources. `options` are the step's own, for the recipe."""
        from dla_cli.workspace import Recipe, Selection, Workspace, command_line
        from dla_cli.workspace.storing import storing
        from dla_cli.workspace.streams import file_sources, require_some, stored_sources

        sources: Iterable[Source]
        call, total = self.call, None
        if self.on is None:
            sources, inputs = file_sources(self.files, call, self.dpi), {}
            options = options | {"dpi": self.dpi}
            if call.shows_progress:  # the time left needs a count; a pipeline starts sooner without
                total = sum(1 for _ in file_sources(self.files, Reporter(), self.dpi))
        else:
            sources = stored = stored_sources(Workspace(self.root), Selection.parse(self.on))
            inputs, total = stored.inputs, len(stored)
        pages = require_some(find(sources, call), call)
        if self.name is not None:
            command = command_line(step, self.files, on=self.on, **options, name=self.name)
            recipe = Recipe(step=step, command=command, parameters=options, inputs=inputs)
            pages = storing(pages, Workspace(self.root, create=True), self.name, recipe, force=self.force)
        return call.stream(call.track(pages, "Pages", total), stored_as=self.name, cluster=self.cluster)
