"""Imports point one way: recipes -> zoo, and inside zoo towards the models."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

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


def test_the_library_does_without_the_command_line():
    library = [module for module in FILES if inside(module, "zoo")]
    assert [(module, name) for module in library for name in imports(module) if inside(name, "recipes")] == []
