"""The known class schemes, and mapping between classes by name."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.files import read_yaml

DOCLAYNET = (
    "caption", "footnote", "formula", "list-item", "page-footer", "page-header",
    "picture", "section-header", "table", "text", "title",
)  # fmt: skip


def normal(name: str) -> str:
    """The spelling in which class names are compared: `Section_Header` is `section-header`."""
    return re.sub(r"[\s_-]+", "-", name.strip()).casefold()


class ClassMap:
    """Renames labels. A rule's key is a label or a shell-style pattern; its value is a class, or None to drop."""

    def __init__(self, rules: dict[str, str | None] | None = None) -> None:
        self.rules = rules or {}

    @classmethod
    def read(cls, path: Path | None) -> "ClassMap":
        """The rules of a YAML or JSON file; with no file, a map that changes nothing."""
        if path is None:
            return cls()
        rules = read_yaml(path)
        remedy = 'Write one `"source label": class` a line, in quotes; `null` drops a label.'
        if not isinstance(rules, dict) or not rules:
            raise DlaError("it is not a map of labels to classes", remedy, path)
        for label, target in rules.items():
            # YAML reads a bare `no` as False and `1.10` as 1.1: the name that was meant is gone.
            if type(label) not in (str, int) or type(target) not in (str, int, type(None)) or target == "":
                raise DlaError(f"the rule `{label}: {target}` does not map a name to a name", remedy, path)
        return cls({str(label): None if target is None else str(target) for label, target in rules.items()})

    def rule(self, label: str) -> str | None:
        """The key that applies to `label`: the label itself, or else the first pattern that matches."""
        if label in self.rules:
            return label
        return next((pattern for pattern in self.rules if fnmatchcase(label, pattern)), None)

    def __call__(self, label: str) -> str | None:
        """The class for `label`, which keeps its name when no rule applies; None when it is dropped."""
        key = self.rule(label)
        return label if key is None else self.rules[key]
