"""New pages from the real ones."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from dla_cli import defaults
from dla_cli.api import choices
from dla_cli.api.arguments import Jobs, Positive, Seed, Several, Share, StrPath, checked, given, paths, texts
from dla_cli.api.calls import Call, Listener
from dla_cli.defaults import workspace_root
from dla_cli.errors import UsageError
from dla_cli.parallel import on_cluster
from dla_cli.synth.settings import DEFAULT_SIZE, EngineName, SampleRule, SplitRule, engine_from

if TYPE_CHECKING:
    from dla_cli.workspace import Dataset


@checked
def synth(
    datasets: Several = None,
    *,
    n: Annotated[int | None, choices.SYNTH_PAGES] = None,
    size: Annotated[int, choices.SYNTH_SIZE] = DEFAULT_SIZE,
    engine: EngineName | None = None,
    split: SplitRule | None = None,
    sample: SampleRule | None = None,
    candidates: Annotated[int | None, choices.CANDIDATES] = None,
    max_small: Annotated[int | None, choices.SMALL_BLOCKS] = None,
    small_below: Share = None,
    small_share: Share = None,
    threshold: Positive = None,
    margin: Annotated[float | None, choices.SPACING] = None,
    gap: Annotated[float | None, choices.SPACING] = None,
    seed: Seed = defaults.SEED,
    name: str | None = None,
    force: bool = False,
    jobs: Jobs = None,
    cluster: str | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> dict[str, Any]:
    """`dla synth`: make `n` labelled pages from the blocks of the training pages. Returns what `--json` prints."""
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
    from dla_cli.synth.step import synthesise
    from dla_cli.workspace import Workspace

    root, sources, call = workspace_root(workspace), texts("datasets", datasets) or [defaults.DATASET], Call(reporter)
    options = given(count=n, size=size, seed=seed, name=name, force=force, jobs=jobs, reporter=call)
    with on_cluster(cluster):
        name, dataset = synthesise(Workspace(root), sources, settings, **options)
    (part,) = dataset.splits.values()
    classes = {label: part.blocks.get(label, 0) for label in dataset.classes}
    return call.done(_summary(name, dataset, root) | {"classes": classes})


@checked
def augment(
    dataset: str = defaults.TRAINING_PAGES,
    *,
    preset: choices.AugmentPreset | None = None,
    config: StrPath | dict[str, Any] | None = None,
    print_config: bool = False,
    backgrounds: Several = None,
    n: int | None = None,
    size: int | None = None,
    no_mask: bool = False,
    no_reflect: bool = False,
    seed: Seed = defaults.SEED,
    name: str | None = None,
    force: bool = False,
    jobs: Jobs = None,
    cluster: str | None = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> dict[str, Any]:
    """`dla augment`: make `n` copies that look photographed or scanned, or masks. Returns what `--json` prints.

    With `print_config` it makes nothing and returns the config, which `config` takes back as a dict.
    """
    pictures = paths("backgrounds", backgrounds)
    if preset == "separators" and (config or print_config or pictures):
        cause = "--preset separators has no config or backgrounds"
        raise UsageError(cause, "Its options are --no-mask and --no-reflect.")
    if preset != "separators" and (no_mask or no_reflect):
        raise UsageError("--no-mask and --no-reflect are for masks", "Add --preset separators.")
    changes = json.dumps(config, default=str) if isinstance(config, dict) else config
    if print_config:
        from dla_cli.augment.config import load_config

        named, settings = load_config(preset, changes)
        return {"preset": named, **settings}
    from dla_cli.augment import separator_step, step
    from dla_cli.workspace import Workspace

    root, call = workspace_root(workspace), Call(reporter)
    options = given(count=n, size=size, seed=seed, name=name, force=force, jobs=jobs, reporter=call)
    with on_cluster(cluster):
        opened = Workspace(root)
        if preset == "separators":
            made = separator_step.mask_pages(opened, dataset, mask=not no_mask, reflect=not no_reflect, **options)
        else:
            made = step.augment(opened, dataset, preset=preset, config=changes, backgrounds=pictures, **options)
    (part,) = made.dataset.splits.values()
    counts = given(new=made.is_new, blocks=sum(part.blocks.values()), shapes=part.shapes or None)
    return call.done(_summary(made.name, made.dataset, root) | counts)


def _summary(name: str, dataset: Dataset, root: Path) -> dict[str, Any]:
    ((split, part),) = dataset.splits.items()
    head = {"name": name, "split": split, "pages": part.pages, "from": list(dataset.recipe.inputs)}
    return head | dataset.summary | {"sheet": str(root / str(dataset.sheet))}
