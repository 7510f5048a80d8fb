"""Imports run one way, also those inside functions and those for type checking."""

import ast
from collections import defaultdict

import pytest
from conftest import ROOT

PACKAGE = ROOT / "src/dla_cli"

# Lowest first. A package or module imports only from the lines above its own.
LAYERS = [
    "errors defaults cache",
    "page files reporter",
    "geometry classes images versions",
    "polygons shapes skew overlay parallel",
    "formats metrics runtime",
    "workspace",
    "models augment split order xycut export remove",
    "learning typeset status verify",
    "synth",
    "detect shape",
    "train predict ingest mineru",
    "evaluate suggest",
    "report",
    "api",
    "cli",
    "__main__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


@pytest.fixture(scope="module")
def imports():
    """For each imported name, such as `dla_cli.page.Block`, the files that import it."""
    found = defaultdict(set)
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                for alias in node.names:
                    name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                    found[name].add(file.relative_to(PACKAGE))
    return found


def part_of(file):
    return file.parts[0].removesuffix(".py")


def test_every_part_has_a_layer():
    assert {part_of(file.relative_to(PACKAGE)) for file in PACKAGE.rglob("*.py")} == {*LEVELS, "__init__"}


def test_no_part_imports_from_its_own_layer_or_a_higher_one(imports):
    own = {name: name.split(".")[1] for name in imports if name.startswith("dla_cli.")}
    wrong = [
        f"{file} imports {name}"
        for name, part in own.items()
        for file in imports[name]
        if part != part_of(file) and LEVELS[part] >= LEVELS[part_of(file)]
    ]
    assert own and not wrong


@pytest.mark.parametrize(
    ("library", "home"), [("typer", "cli"), ("rich", "cli"), ("ultralytics", "detect"), ("openvino", "runtime")]
)
def test_a_library_stays_in_its_package(imports, library, home):
    assert {part_of(file) for name in imports if name.split(".")[0] == library for file in imports[name]} == {home}
