"""Asking before work is destroyed. Off a terminal nothing is ever asked."""

import sys
from pathlib import Path

from dla_cli.cli.output import printable
from dla_cli.errors import DlaError


def can_ask() -> bool:
    """Whether somebody would see a question, and could answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask(question: str) -> str:
    """The answer, which is empty at the end of the input."""
    print(f"{printable(question)} ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def agrees(question: str) -> bool:
    """Only a yes is a yes."""
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def confirm(warning: str, flag: str = "--yes") -> None:
    """On a terminal, raise unless the user wants to go on."""
    if can_ask() and not agrees(f"{warning} Go on?"):
        raise DlaError("nothing was changed", f"Answer y to go on, or add {flag}.")


def confirm_reassigning(root: Path, name: str) -> None:
    """Ask if some of the dataset's pages have a split to lose."""
    if not can_ask():
        return
    from dla_cli.workspace import Workspace
    from dla_cli.workspace.manifest import UNSPLIT

    workspace = Workspace(root)
    dataset = workspace.dataset(name)
    pages = sum(part.pages for split, part in dataset.splits.items() if split != UNSPLIT)
    if pages and not dataset.recipe.inputs:
        dependents = ", ".join(workspace.dependents(name))
        stale = f" That can make {dependents} stale, and put pages that a model has seen in test." if dependents else ""
        confirm(f"{pages} pages of {name} lose their split.{stale}")


def confirm_replacing_labels(root: Path, name: str) -> None:
    """Ask if the dataset has given labels to lose."""
    if not can_ask():
        return
    from dla_cli.workspace import Workspace

    dataset = Workspace(root, create=True).manifest.datasets.get(name)
    if dataset and any(part.labelled or part.shapes for part in dataset.splits.values()):
        confirm(f"These labels will replace those that the same pages have in {name}, corrections included.")
