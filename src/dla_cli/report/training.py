"""What the report says of each model's training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dla_cli.report.charts import Axis, Chart, Series, curves
from dla_cli.workspace import Model, command_line
from dla_cli.workspace.manifest import Manifest

_VALIDATED_BY = {
    "map50_95_by_pages_seen": ("mAP50-95", "before refinement, "),
    "macro_f1_by_pages_seen": ("macro-F1", ""),
}
_LOSS_COLOUR, _SCORE_COLOUR = "#4b5f7a", "#2563eb"


@dataclass(frozen=True)
class ModelView:
    """`stale` is a reason. `to_score` is the command that scores the model, unless a current score is held out."""

    name: str
    record: Model
    data: list[str]
    stale: str | None
    to_score: str | None
    charts: list[Chart]
    has_losses: bool


def model_views(manifest: Manifest) -> list[ModelView]:
    """Every model, the newest first."""
    views = []
    for name, record in reversed(manifest.models.items()):
        losses = _losses(record.summary)
        views.append(
            ModelView(
                name=name,
                record=record,
                data=record.data,
                stale=manifest.why_stale(record.recipe),
                to_score=None if manifest.held_out_scores(name) else _eval_command(manifest, name),
                charts=losses + _validation(record.summary),
                has_losses=bool(losses),
            )
        )
    return views


def _eval_command(manifest: Manifest, name: str) -> str:
    """On the test pages of an ingested dataset that the model comes from."""
    behind = manifest.ancestors(manifest.models[name].recipe)
    ingested = [key for key, dataset in manifest.datasets.items() if key in behind and not dataset.recipe.inputs]
    return command_line("eval", [name], on=None if "real" in ingested or not ingested else f"{ingested[0]}:test")


def _losses(summary: dict[str, Any]) -> list[Chart]:
    """A chart for each stage: their pages differ, so their losses do not compare."""
    charts = []
    for stage in summary.get("stages", []):
        if points := _finite(stage.get("loss_by_pages_seen", [])):
            y = Axis.up_to("loss", max(loss for _, loss in points))
            series = [Series("loss", _LOSS_COLOUR, points)]
            charts.append(curves(f"Loss in {stage['name']}", _pages(points), y, series, f"last {points[-1][1]:.3f}"))
    return charts


def _validation(summary: dict[str, Any]) -> list[Chart]:
    validation, charts = summary.get("validation", {}), []
    for key, (metric, remark) in _VALIDATED_BY.items():
        if points := _finite(validation.get(key, [])):
            note = f"{remark}best {max(score for _, score in points):.3f}"
            series = [Series(metric, _SCORE_COLOUR, points)]
            charts.append(curves(f"Validation {metric}", _pages(points), Axis(metric), series, note))
    return charts


def _pages(points: Sequence[Sequence[float]]) -> Axis:
    return Axis.up_to("pages seen", max(pages for pages, _ in points), whole=True)


def _finite(points: Sequence[Sequence[float | None]]) -> list[tuple[float, float]]:
    """A run that diverged has losses that are not numbers."""
    return [(pages or 0, value) for pages, value in points if value is not None and math.isfinite(value)]
