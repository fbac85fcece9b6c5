"""Imports point one way, wherever they stand: at the top, in a function, for types alone, or in a string."""

import ast
import json
import re
import shutil
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each part may import those before it. docs/architecture.md draws them.
LAYERS = [
    "errors conf _utils settings config pretrained",
    "models optim losses corruption sampling simulation",
    "io data evaluation tasks resolving predictor training report problems",
    "tables sequences images series simulated unsupervised restoration",
    "kinds prepare run pipeline api hub estimators",
]
ORDER = [f"zoo.{name}" for line in LAYERS for name in line.split()]


def import_graph(root):
    """The modules that each module of `zoo` and `recipes` imports."""
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts): file
        for package in ("zoo", "recipes")
        for file in (root / package).rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files} | {"zoo.conf"}
    return {
        name.removesuffix(".__init__"): {
            imported
            for node in ast.walk(ast.parse(file.read_text("utf-8")))
            for imported in imported_by(node, name.rpartition(".")[0], modules)
        }
        for name, file in files.items()
    }


def imported_by(node, package, modules):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        return [f"{base}.{x.name}" if f"{base}.{x.name}" in modules else base for x in node.names]
    if isinstance(node, ast.Constant) and re.fullmatch(r"(zoo|recipes)(\.\w+)+(:\w+)?", str(node.value)):
        path = node.value.partition(":")[0]  # a module, or a name inside one
        return [path if path in modules else path.rpartition(".")[0]]
    if isinstance(node, ast.JoinedStr) and (
        start := re.match(r"f.((zoo|recipes)[\w.]*\.)\{", ast.unparse(node))
    ):
        return [module for module in modules if module.startswith(start[1])]
    return []


def inside(name, *packages):
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def imports_of(packages, forbidden):
    return [
        (module, name)
        for module, names in GRAPH.items()
        for name in names
        if inside(module, *packages) and inside(name, *forbidden)
    ]


GRAPH = import_graph(ROOT)


def test_no_module_imports_itself_by_way_of_others():
    TopologicalSorter(GRAPH).prepare()


@pytest.mark.parametrize(
    "hidden",
    [
        "def later():\n    from zoo.first import name",
        "if TYPE_CHECKING:\n    from zoo import first",
        "from .first import name",
        "import_module('zoo.first')",
        "resolve_name('zoo.first:name')",
        "resolve_name('zoo.first.name')",
        "import_module(f'zoo.{which}')",
    ],
)
def test_a_hidden_cycle_is_found(tmp_path, hidden):
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo/first.py").write_text("import zoo.second")
    (tmp_path / "zoo/second.py").write_text(hidden)
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()


def test_each_part_of_the_library_imports_only_those_below_it():
    parts = {".".join(module.split(".")[:2]) for module in GRAPH if module.startswith("zoo.")}
    assert parts | {"zoo.conf"} == set(ORDER)
    assert [pair for i, part in enumerate(ORDER) for pair in imports_of([part], ORDER[i + 1 :])] == []


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["zoo"], ["recipes"]),
        (["zoo", "recipes"], ["unittest"]),
        (["zoo.io", "zoo.settings"], ["torch"]),
        (ORDER[: ORDER.index("zoo.io")], ["pandas", "sklearn", "matplotlib"]),
        (set(ORDER) - {"zoo.tasks", "zoo.training"}, ["lightning", "torchmetrics"]),
    ],
)
def test_a_part_does_without_the_libraries_that_it_should(packages, forbidden):
    assert imports_of(packages, forbidden) == []


LIGHTNING_LOADS = "torchmetrics torchvision torch._dynamo sympy scipy.signal matplotlib.pyplot"
# Each step runs after those above it, in one process. Beside it is what it is the first to need.
STEPS = {
    "answering": [
        ("import zoo", ""),
        ("zoo --help", ""),
        ("zoo list", ""),
        ("zoo show dbn", "hydra"),
        ("zoo train --help", ""),
        ("zoo train recipe=boston modle.k=3", ""),
    ],
    "working": [
        ("import zoo; zoo.create_model('mlp', n_inputs=1, n_outputs=1)", "torch"),
        ("zoo predict 1/mlp 1/rows.csv", "pandas"),
        ("zoo forecast forecaster sales.csv", ""),
        ("zoo predict lenet5-mnist 1/scans", "scipy.special"),
        ("import pathlib; [zoo.load(file.parent) for file in pathlib.Path().glob('1/*/model.json')]", ""),
        ("zoo evaluate 1/mlp 1/rows.csv", "matplotlib jinja2 scipy.sparse"),
        ("zoo train recipe=auto model=knn eval.folds=0", "hydra sklearn scipy.stats"),
        ("import zoo.series.problem, zoo.unsupervised.problem", ""),
        ("import zoo.training.stages", f"lightning {LIGHTNING_LOADS}"),
    ],
}
NEVER_NEEDED = "captum timm onnx pooch rdata openpyxl tensorboard"
HEAVY = {*NEVER_NEEDED.split(), *" ".join(new for steps in STEPS.values() for _, new in steps).split()}
TAKE_STEPS = """
import contextlib, json, sys
from recipes.process import own_process

with own_process():
    for step in sys.argv[1:]:
        if step.startswith("zoo "):
            from recipes.cli import ZooError, run

            with contextlib.suppress(SystemExit, *[ZooError] * ("modle" in step)):
                run(step.split()[1:])
        else:
            exec(step)
        print(json.dumps(list(sys.modules)), file=open("modules", "a"))
"""


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_heavy_libraries_load_only_when_they_are_needed(steps, tmp_path):
    shutil.copytree(ROOT / "tests/formats/1", tmp_path / "1")
    (tmp_path / "sales.csv").write_text("units\n" + "3\n5\n4\n" * 8)
    subprocess.run([sys.executable, "-c", TAKE_STEPS, *dict(steps)], cwd=tmp_path, check=True)
    needed, needless = set(), {}
    for (step, new), loaded in zip(steps, (tmp_path / "modules").read_text().splitlines(), strict=True):
        needed |= set(new.split())
        needless[step] = HEAVY & set(json.loads(loaded)) - needed
    assert needless == {step: set() for step, _ in steps}
