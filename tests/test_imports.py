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


LAYERS = [
    "errors files limits lookup processes pretrained seeding digest settings",
    "models optim losses sampling corruption stack presets",
    "data images fitted evaluation series resolving predictor transfer prepare",
    "tasks training jobs pipeline estimators",
]
ORDER = [f"zoo.{name}" for line in LAYERS for name in line.split()]


def test_each_part_of_the_library_imports_only_those_below_it():
    assert {".".join(module.split(".")[:2]) for module in FILES if module.startswith("zoo.")} == set(ORDER)
    upwards = [
        (module, name)
        for place, part in enumerate(ORDER)
        for module in FILES
        if inside(module, part)
        for name in imports(module)
        if inside(name, *ORDER[place + 1 :])
    ]
    assert upwards == []


@pytest.mark.parametrize(
    ("up_to", "forbidden"),
    [
        ("zoo.stack", ["pandas", "omegaconf", "sklearn"]),
        ("zoo.prepare", ["lightning", "torchmetrics"]),
        ("zoo.estimators", ["recipes", "hydra", "rich", "matplotlib"]),
    ],
)
def test_the_lower_parts_do_without_the_heavier_libraries(up_to, forbidden):
    modules = [module for module in FILES if inside(module, *ORDER[: ORDER.index(up_to) + 1])]
    assert [
        (module, name) for module in modules for name in imports(module) if inside(name, *forbidden)
    ] == []
