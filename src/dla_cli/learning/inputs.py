"""What any run takes from its workspace: selections, validation pages, a model to start from, and its recipe."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from dla_cli.defaults import STARTER_NAME
from dla_cli.errors import DlaError, UsageError
from dla_cli.learning.options import RunOptions
from dla_cli.models import ModelFile, find_model, names_a_file
from dla_cli.page import Page, Split
from dla_cli.workspace import Recipe, Selection, Workspace, command_line
from dla_cli.workspace.lineage import held_out, refuse_held_out, with_roots
from dla_cli.workspace.manifest import BUILT_IN_STARTS

MAX_VALIDATION_PAGES = 200


def selections(texts: Iterable[str] | None, split: Split) -> list[Selection]:
    """Without repeats; a bare name gets `split`."""
    return list(dict.fromkeys(Selection.parse(text, split) for text in texts or ()))


def default_validation(workspace: Workspace, data: Sequence[str]) -> list[str]:
    """The `val` splits of the ingested datasets that the data is, or is made from."""
    manifest = workspace.manifest
    names = {Selection.parse(text).dataset for text in data}
    names = names.union(*(manifest.ancestors(workspace.dataset(name).recipe) for name in names))
    real = [name for name, dataset in manifest.datasets.items() if name in names and not dataset.recipe.inputs]
    return [f"{name}:val" for name in real if "val" in manifest.datasets[name].splits]


def validation_pages(
    workspace: Workspace, chosen: Sequence[Selection], is_labelled: Callable[[Page], bool]
) -> tuple[list[tuple[Page, Path]], frozenset[str]]:
    """Labelled pages with their images, spread evenly if there are too many, and the real pages behind them."""
    for selection in chosen:
        if selection.split != "val":
            raise UsageError(f"{selection} cannot choose the checkpoint", f"Use {selection.dataset}:val.")
    found = [pair for one in chosen for pair in with_roots(workspace, one) if is_labelled(pair[0])]
    kept = [found[i] for i in np.linspace(0, len(found) - 1, min(len(found), MAX_VALIDATION_PAGES)).astype(int)]
    return [(page, workspace.image(page)) for page, _ in kept], frozenset().union(*(roots for _, roots in kept))


def start_file(workspace: Workspace, init: str, *, is_shape: bool) -> ModelFile | None:
    """The model that `--init` names; None for published or random weights."""
    if init in BUILT_IN_STARTS and init != STARTER_NAME:
        return None
    if init not in (STARTER_NAME, *workspace.manifest.models) and not names_a_file(init):
        built_in = (start for start in BUILT_IN_STARTS if not (is_shape and start == STARTER_NAME))
        starts = ", ".join([*built_in, *workspace.manifest.models])
        raise DlaError(f"there is no model {init!r} to start from", f"Give --init a model's file or one of: {starts}.")
    found = find_model(init, workspace.root)
    if found.is_shape != is_shape:
        kind, task = ("a shape model", "Add `--task shape`") if found.is_shape else ("a detector", "Leave out --task")
        raise UsageError(f"{init} is {kind}", f"{task}, or change --init.")
    return found


def check_start(workspace: Workspace, init: str, trained_on: Iterable[str]) -> None:
    """Refuse a start that has learnt from pages that are held out here."""
    remedy = "Give another --init, such as `random`."
    refuse_held_out(held_out(workspace), trained_on, f"model {init!r}", remedy)


def recipe_of(options: RunOptions, inputs: dict[str, str]) -> Recipe:
    """The record of settled options."""
    parameters = options.model_dump(exclude_none=True)
    command = command_line("train", **{key: "none" if value == [] else value for key, value in parameters.items()})
    return Recipe(step="train", command=command, seed=parameters.pop("seed"), parameters=parameters, inputs=inputs)
