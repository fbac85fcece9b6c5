"""Imports point one way: recipes -> zoo, and inside zoo towards the models."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for package in ("zoo", "recipes")
    for file in (ROOT / package).rglob("*.py")
}


def imports(module, walk=ast.walk):
    found = set()
    for node in walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            found |= {own if (own := f"{node.module}.{x.name}") in FILES else node.module for x in node.names}
    return found


def inside(name, *packages):
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def test_no_module_imports_itself_by_way_of_others():
    TopologicalSorter({module: imports(module, ast.iter_child_nodes) for module in FILES}).prepare()


TRAINING = ["zoo.training", "zoo.tasks", "zoo.jobs", "zoo.pipeline", "lightning"]


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["zoo"], ["recipes", "hydra", "rich", "matplotlib"]),
        (
            ["zoo.models", "zoo.optim", "zoo.losses", "zoo.sampling"],
            [*TRAINING, "zoo.data", "zoo.settings", "pandas"],
        ),
        (["zoo.data", "zoo.images"], [*TRAINING, "zoo.evaluation", "zoo.predictor"]),
        (["zoo.predictor", "zoo.evaluation"], TRAINING),
        (["zoo.training", "zoo.tasks"], ["zoo.jobs", "zoo.pipeline"]),
    ],
)
def test_lower_layers_know_nothing_of_higher_ones(packages, forbidden):
    modules = [module for module in FILES if inside(module, *packages)]
    assert modules
    assert [
        (module, name) for module in modules for name in imports(module) if inside(name, *forbidden)
    ] == []
