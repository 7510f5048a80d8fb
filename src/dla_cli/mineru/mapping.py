"""From a model's classes to MinerU's, which it tells apart by id alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dla_cli.classes import ClassMap, Role, normal, roles_of
from dla_cli.errors import DlaError
from dla_cli.mineru.versions import Generation

# In MinerU 4, and up to mineru 2. None is left out.
_BY_ROLE: dict[Role, tuple[str | None, str | None]] = {
    Role.TEXT: ("text", "plain text"),
    Role.VERTICAL_TEXT: ("vertical_text", "plain text"),
    Role.ABSTRACT: ("abstract", "plain text"),
    Role.LIST: ("text", "plain text"),
    Role.CONTENTS: ("content", "plain text"),
    Role.REFERENCE: ("reference_content", "plain text"),
    Role.CODE: ("algorithm", "plain text"),
    Role.DROP_CAPITAL: ("text", "plain text"),
    Role.TITLE: ("doc_title", "title"),
    Role.HEADING: ("paragraph_title", "title"),
    Role.FIGURE: ("image", "figure"),
    Role.CHART: ("chart", "figure"),
    Role.TABLE: ("table", "table"),
    Role.CAPTION: ("figure_title", "figure_caption"),
    Role.FIGURE_CAPTION: ("figure_title", "figure_caption"),
    Role.TABLE_CAPTION: ("figure_title", "table_caption"),
    Role.FLOAT_NOTE: ("vision_footnote", "table_footnote"),
    Role.FORMULA: ("display_formula", "isolate_formula"),
    Role.INLINE_FORMULA: ("inline_formula", None),  # those versions find them with a model of their own
    Role.FORMULA_NUMBER: ("formula_number", "formula_caption"),
    Role.FOOTNOTE: ("footnote", "abandon"),
    Role.MARGIN_NOTE: ("aside_text", "abandon"),
    Role.HEADER: ("header", "abandon"),
    Role.HEADER_IMAGE: ("header_image", "abandon"),
    Role.FOOTER: ("footer", "abandon"),
    Role.FOOTER_IMAGE: ("footer_image", "abandon"),
    Role.PAGE_NUMBER: ("number", "abandon"),
    Role.FURNITURE: ("aside_text", "abandon"),  # it may stand anywhere, so it must not be one of `BOUNDARIES`
    Role.SEAL: ("seal", "abandon"),
    Role.NOISE: (None, None),
    Role.OTHER: ("text", "plain text"),
}

BOUNDARIES = ("header", "header_image", "footer", "footer_image", "number")
"""MinerU 4 takes all that lies between such a block and the page's edge for a header or footer."""

_OUT_OF_THE_TEXT = (*BOUNDARIES, "aside_text", "abandon", "formula_caption", "reference")


@dataclass(frozen=True)
class Target:
    """Where one class goes: `name` and `id` are MinerU's, or None if it is left out.

    `otherwise` is the class that a block gets where its surroundings call for it: see `mineru.relabelling`.
    """

    label: str
    name: str | None
    id: int | None
    otherwise: str | None = None

    @property
    def remark(self) -> str:
        """What a user might not expect of it."""
        if self.name is None:
            return "left out"
        remarks = ["not in the Markdown"] * (self.name in _OUT_OF_THE_TEXT)
        if self.otherwise:
            remarks.append(f"{self.otherwise} {'if body lies beyond it' if self.name in BOUNDARIES else 'by a table'}")
        return "; ".join(remarks)


def map_classes(classes: Sequence[str], generation: Generation, map_file: Path | None = None) -> list[Target]:
    """A target for each class: by the file's rules, else by the class's role."""
    rules, roles = ClassMap.read(map_file), roles_of(classes)
    names: dict[str, str | None] = {}
    for label in classes:
        if rules.rule(label) is not None:
            names[label] = _spelled(rules(label), generation, map_file)
        elif (role := roles[label]) is not None:
            names[label] = _by_role(label, role, classes, generation)
    if len(names) < len(roles):
        raise _unmapped(classes, names, generation, map_file)
    if not any(names.values()):
        raise DlaError("every class is left out", "Map at least one of them with --map.", map_file)

    def target(label: str, name: str | None) -> Target:
        any_caption = name == "figure_caption" and roles[label] is Role.CAPTION
        otherwise = "aside_text" if name in BOUNDARIES else "table_caption" if any_caption else None
        index = None if name is None else generation.classes.index(name)
        return Target(label, name, index, otherwise if rules.rule(label) is None else None)

    return [target(label, names[label]) for label in classes]


def warnings(targets: Sequence[Target], generation: Generation, map_file: Path | None = None) -> list[str]:
    """What the user loses, or risks, with these targets."""
    names, found = {target.name for target in targets}, []
    if generation.is_onnx and "inline_formula" not in names:
        found.append(
            "The model has no inline-formula class, and MinerU 4 has no other formula detector: "
            "formulas inside a line come out as plain text, not as LaTeX."
        )
    found += [
        f"{target.label!r} is mapped to {target.name}: MinerU drops all between such a block and the page's top or "
        "bottom from the Markdown. Use aside_text unless the class only stands at those edges."
        for target in targets
        if target.name in BOUNDARIES and not target.otherwise
    ]
    rules = ClassMap.read(map_file)
    used = {rules.rule(target.label) for target in targets}
    return found + [f"The rule for {key!r} applies to no class of the model." for key in rules.rules if key not in used]


def _by_role(label: str, role: Role, classes: Sequence[str], generation: Generation) -> str | None:
    if not generation.is_onnx:
        return _BY_ROLE[role][1]
    own = set(map(normal, classes))
    if normal(label) == "reference" and "reference-content" in own:  # the frame round the entries, which MinerU drops
        return "reference"
    if role is Role.PAGE_NUMBER and "page" not in normal(label) and not own <= set(map(normal, generation.classes)):
        return "aside_text"  # such a class also holds line and section numbers
    return _BY_ROLE[role][0]


def _spelled(target: str | None, generation: Generation, map_file: Path | None) -> str | None:
    """MinerU's name for a name in any spelling, or for an id."""
    known = {key: name for index, name in enumerate(generation.classes) for key in (normal(name), str(index))}
    if target is not None and normal(target) not in known:
        raise DlaError(f"{generation.name} has no class {target!r}", _choices(generation), map_file)
    return None if target is None else known[normal(target)]


def _choices(generation: Generation) -> str:
    return f"Its classes are: {', '.join(generation.classes)}; null leaves a class out."


def _unmapped(
    classes: Sequence[str], names: dict[str, str | None], generation: Generation, map_file: Path | None
) -> DlaError:
    missing = [label for label in classes if label not in names]
    text = _BY_ROLE[Role.TEXT][not generation.is_onnx]
    lines = "".join(f"{json.dumps(label, ensure_ascii=False)}: {text}\n" for label in missing)
    action = "Add these lines" if map_file else "Write this to map.yaml and add `--map map.yaml`"
    remedy = f"{action}, with the class that fits each:\n\n{lines}\n{_choices(generation)}"
    return DlaError(f"no class of {generation.name} is known for {', '.join(map(repr, missing))}", remedy, map_file)
