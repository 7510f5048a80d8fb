"""The on-disk workspace through which commands compose."""

from dla_cli.workspace.commands import command_line
from dla_cli.workspace.drafts import DatasetDraft, already_built
from dla_cli.workspace.manifest import Dataset, Evaluation, Export, Model, Recipe, Selection
from dla_cli.workspace.store import Workspace

__all__ = [
    "Dataset",
    "DatasetDraft",
    "Evaluation",
    "Export",
    "Model",
    "Recipe",
    "Selection",
    "Workspace",
    "already_built",
    "command_line",
]
