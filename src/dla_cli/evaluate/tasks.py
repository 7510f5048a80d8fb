"""What is scored: the blocks of a page or its shape."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from dla_cli.errors import UsageError
from dla_cli.metrics.matching import Geometry
from dla_cli.page import Page
from dla_cli.reporter import Reporter

Task = Literal["detect", "shape"]

HEADLINES: dict[Task, tuple[str, ...]] = {
    "detect": ("precision", "recall", "map50", "map75", "map50_95"),
    "shape": ("accuracy", "macro_f1"),
}
SUBJECTS: dict[Task, str] = {"detect": "blocks", "shape": "page shapes"}


def common_task(tasks: Mapping[str, set[Task]]) -> set[Task]:
    """The tasks that all the named models or files can be scored on. Refuses a mixture."""
    shared = set.intersection(*tasks.values())
    if not shared:
        blocks, shapes = (next(name for name, own in tasks.items() if own == {task}) for task in SUBJECTS)
        cause = f"{blocks} gives blocks and {shapes} page shapes, which have no score in common"
        raise UsageError(cause, "Run `dla eval` once for each kind.")
    return shared


def task_of_files(predictions: Mapping[str, Sequence[Page]], truth: Sequence[Page], reporter: Reporter) -> Task:
    """What the files predict. Where they have both, what the truth has, and blocks if that has both too."""
    tasks = common_task({name: _predicted(pages) for name, pages in predictions.items()})
    tasks = tasks & _held(truth) or tasks
    if len(tasks) > 1:
        reporter.note("The pages have blocks and shapes. The blocks are scored; --task shape scores the shapes.")
    return "detect" if "detect" in tasks else "shape"


def _predicted(pages: Sequence[Page]) -> set[Task]:
    """What a model made comes first: `dla predict --on` passes on the true labels of the other kind."""
    by_detector = any(page.labels == "model" or any(b.score is not None for b in page.blocks) for page in pages)
    by_classifier = any(page.shape_scores for page in pages)
    return _tasks(by_detector, by_classifier) or _held(pages) or {"detect"}


def _held(pages: Sequence[Page]) -> set[Task]:
    return _tasks(any(page.blocks for page in pages), any(page.shape for page in pages))


def _tasks(blocks: bool, shapes: bool) -> set[Task]:
    return {task for task, present in zip(SUBJECTS, (blocks, shapes), strict=True) if present}


def check_options(
    task: Task, gated: Iterable[str], geometry: Geometry | None, min_score: float | None, refine: bool = True
) -> None:
    """Refuse metrics and settings that belong to the other task."""
    for metric in gated:
        if (metric in HEADLINES["shape"]) != (task == "shape"):
            cause = f"it is {SUBJECTS[task]} that are scored, and they have no {metric} to hold to --fail-under"
            raise UsageError(cause, f"Use {', '.join(HEADLINES[task])}, or name a model of the other kind.")
    given = {"--geometry": geometry is not None, "--min-score": min_score is not None, "--no-refine": not refine}
    if task == "shape" and any(given.values()):
        options = " and ".join(option for option in given if given[option])
        raise UsageError("it is page shapes that are scored, and not blocks", f"Leave out {options}.")
