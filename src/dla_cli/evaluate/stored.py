"""What a workspace keeps of an evaluation, so that a report need not run or score the model again.

Beside the manifest's record there is one NumPy archive, named by its hash: two JSON texts and the tally's arrays.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from dla_cli.errors import DlaError
from dla_cli.evaluate.differences import Difference, Sample, difference
from dla_cli.evaluate.results import Comparison, Result
from dla_cli.evaluate.worst import PageErrors, worst_pages
from dla_cli.files import digest, write_atomically
from dla_cli.metrics.classification import ClassScores
from dla_cli.metrics.detection import DetectionScores
from dla_cli.metrics.tallies import BlockTally, ClassTally
from dla_cli.page import Page
from dla_cli.workspace import Evaluation, Recipe, Workspace


class Details(BaseModel):
    """`curves` has each true class's precision at the 101 recalls, at IoU 0.5; shapes have none.

    In `worst`, a true page's `image` is relative to the workspace.
    """

    model_config = ConfigDict(defer_build=True)

    scores: DetectionScores | ClassScores
    curves: dict[str, list[float]]
    worst: list[PageErrors]


def record(workspace: Workspace, comparison: Comparison, recipes: Sequence[Recipe]) -> None:
    """Record each result with its recipe, in place of an earlier run with the same settings."""
    with workspace.staging() as folder:
        records = []
        for result, recipe in zip(comparison.results, recipes, strict=True):
            content = _archive(_details(result, comparison, workspace), result.sample)
            file = Path(_file_for(content))
            write_atomically(folder / file.name, content)
            records.append(_evaluation(result, comparison.on, recipe, file.as_posix()))
        with workspace.edit() as manifest:
            for file in {Path(str(new.details)) for new in records}:
                (workspace.root / file.parent).mkdir(exist_ok=True)
                (folder / file.name).replace(workspace.root / file)
            for new in records:
                manifest.evaluations = [old for old in manifest.evaluations if _subject(old) != _subject(new)] + [new]


def read_details(workspace: Workspace, evaluation: Evaluation) -> Details | None:
    """None for a record that was made before details were kept."""
    if evaluation.details is None:
        return None
    return Details.model_validate_json(_open(workspace, evaluation)["details"].tobytes())


def stored_difference(workspace: Workspace, first: Evaluation, other: Evaluation) -> Difference | None:
    """`other` less `first`, also from separate runs. None unless they scored the same truth in the same way."""
    if first.details is None or other.details is None or _footing(first) != _footing(other):
        return None
    return difference(_sample(workspace, first), _sample(workspace, other))


def _evaluation(result: Result, on: str, recipe: Recipe, file: str) -> Evaluation:
    return Evaluation(
        recipe=recipe,
        model=result.name,
        on=on,
        held_out=result.held_out,
        classes=result.true_classes,
        scores={metric: round(value, 6) for metric, value in result.headline.items()},
        pages_hash=digest([[truth.id, truth.fingerprint] for truth, _ in result.pairs]),
        details=file,
    )


def _subject(evaluation: Evaluation) -> object:
    """Equal for an evaluation and its repeat, also once the pages have changed."""
    return evaluation.model, evaluation.on, evaluation.held_out, evaluation.recipe.parameters | {"pages": None}


def _footing(evaluation: Evaluation) -> object:
    """Equal for evaluations that can be compared page by page."""
    settings = [evaluation.recipe.parameters.get(key) for key in ("geometry", "map", "min_score")]
    return evaluation.recipe.inputs, evaluation.pages_hash, evaluation.scores.keys(), settings


def _details(result: Result, comparison: Comparison, workspace: Workspace) -> Details:
    def inside(page: Page) -> Page:
        return page.but(image=page.image and Path(page.image).relative_to(workspace.root).as_posix())

    worst = [replace(errors, truth=inside(errors.truth)) for errors in worst_pages(result, comparison)]
    curves = {}
    if isinstance(result.tally, BlockTally):
        names = list(result.scores.per_class)
        curves = {name: result.tally.curve(names.index(name)).tolist() for name in result.true_classes}
    return Details(scores=result.scores, curves=curves, worst=worst)


def _archive(details: Details, sample: Sample) -> bytes:
    groups = {"documents": sample.documents, "originals": sample.originals}
    texts = {"details": details.model_dump_json(exclude_defaults=True), "groups": json.dumps(groups)}
    arrays: dict[str, Any] = {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}
    arrays |= {field.name: getattr(sample.tally, field.name) for field in fields(sample.tally)}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def _file_for(content: bytes) -> str:
    return f"evaluations/details-{digest(content)}.npz"


def _open(workspace: Workspace, evaluation: Evaluation) -> Any:
    path = workspace.root / str(evaluation.details)
    content = path.read_bytes() if path.is_file() else b""
    if _file_for(content) != evaluation.details:
        cause = f"the details of the evaluation of {evaluation.model} are missing or damaged"
        raise DlaError(cause, f"Run `{workspace.here(evaluation.recipe.command)}`.", path)
    return np.load(io.BytesIO(content))


def _sample(workspace: Workspace, evaluation: Evaluation) -> Sample:
    archive = _open(workspace, evaluation)
    kind = BlockTally if "hits" in archive else ClassTally
    tally = kind(*(archive[field.name] for field in fields(kind)))
    return Sample(evaluation.model, evaluation.classes, tally=tally, **json.loads(archive["groups"].tobytes()))
