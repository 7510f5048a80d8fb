"""The model card. It travels with the model, so it names no path of this machine."""

import re
from collections.abc import Sequence
from typing import Any

from dla_cli.detect.yolo import architecture_of
from dla_cli.mineru.artefact import Artefact
from dla_cli.mineru.check import MIN_IOU, Comparison
from dla_cli.page import Direction
from dla_cli.workspace import Evaluation

_LICENCE = """\
AGPL-3.0-only, whatever the licence of the MinerU that runs it: the network is Ultralytics' YOLO, and the steps round
it are `dla`'s. Whoever offers it to others, also as a service, owes them the source under the same terms. The
licences of the pages that it was trained on apply as well."""


def model_card(
    name: str,
    artefact: Artefact,
    direction: Direction,
    comparison: Comparison,
    evaluations: Sequence[Evaluation],
    warnings: Sequence[str],
) -> bytes:
    """Markdown. `evaluations` are the model's, on held-out pages."""
    generation, detector = artefact.generation, artefact.detector
    facts = [
        f"{_text(architecture_of(detector.network))} at {detector.imgsz} px, exported by `dla export-mineru`.",
        f"It gives the blocks that score {artefact.min_score:g} or more, with scores raised past MinerU's thresholds.",
        "Oriented boxes become their enclosing boxes." * (detector.task == "obb"),
        "Edges are refined on the ink." if detector.edges else "Edges are not refined.",
        f"It gives the reading order, for direction `{direction}`." * generation.is_onnx,
        f"In MinerU's model folder it goes in `{generation.folder}`: {', '.join(f'`{f}`' for f in generation.files)}.",
        *map(_text, warnings),
    ]
    classes = [(_text(t.label), t.name or "", "" if t.id is None else t.id, t.remark) for t in artefact.targets]
    sections = [
        f"# {_text(name)}: a layout model for {generation.name}",
        "\n".join(f"- {fact}" for fact in facts if fact),
        "## Classes",
        _table(("Model", "MinerU", "Id", "Remarks"), classes),
        "## Scores",
        _scores(evaluations),
        f"On {comparison.pages} pages fed as MinerU feeds them, {comparison.matched} of the export's "
        f"{comparison.exported} boxes match the {comparison.expected} of `dla predict` at IoU {MIN_IOU}.",
        "## Licence",
        _LICENCE,
    ]
    return ("\n\n".join(sections) + "\n").encode(errors="replace")


def _scores(evaluations: Sequence[Evaluation]) -> str:
    if not evaluations:
        return "The model had not been scored on held-out pages. Run `dla eval`, and export it again."
    keys = {"mAP50": "map50", "mAP50-95": "map50_95", "Precision": "precision", "Recall": "recall"}
    rows = [
        (
            _text(one.on),
            _how(one.recipe.parameters),
            *(f"{one.scores[key]:.3f}" if key in one.scores else "" for key in keys.values()),
        )
        for one in evaluations
    ]
    title = "From `dla eval`, on held-out pages, in the model's own classes unless they were mapped:"
    return f"{title}\n\n" + _table(("Pages", "Geometry", *keys), rows)


def _how(parameters: dict[str, Any]) -> str:
    remarks = ", unrefined" * (parameters.get("refine") is False) + ", mapped" * bool(parameters.get("map"))
    return _text(str(parameters.get("geometry", "box"))) + remarks


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))
