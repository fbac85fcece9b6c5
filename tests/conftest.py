import gc
import json
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from PIL import Image, ImageDraw

from recipes.cli import run
from recipes.console import plain_errors
from zoo import pipeline
from zoo.images.problem import ImageProblem
from zoo.prepare import prepare
from zoo.settings import Data, Evaluation, Settings, Stage

os.environ["ZOO_PROGRESS"] = "0"  # or a slow machine would write lines where tests expect none
gc.set_threshold(100_000)  # as the command line does, and for the same reason


# Libraries work these out anew for each Trainer and each export, though no test changes what is installed.
LOOKUPS = {
    "lightning.fabric.utilities.registry": "entry_points",
    "torch.onnx._internal.exporter._registration": "ONNXRegistry.from_torchlib",
}


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests live to the end, so no search for cycles need visit them


def pytest_runtest_setup():
    """Cache each of the `LOOKUPS` once its module has been imported."""
    for module in LOOKUPS.keys() & sys.modules.keys():
        owner, _, name = f"{module}.{LOOKUPS.pop(module)}".rpartition(".")
        with suppress(AttributeError):  # another version of the library is only slower
            setattr(resolve_name(owner), name, staticmethod(cache(getattr(resolve_name(owner), name))))


def pytest_generate_tests(metafunc):
    """`@pytest.mark.reference("name")` gives a test that file as `oracle`, and each case as `case`."""
    if marker := metafunc.definition.get_closest_marker("reference"):
        oracle = json.loads((Path(__file__).parent / "reference" / f"{marker.args[0]}.json").read_text())
        metafunc.parametrize("oracle", [oracle], ids=marker.args)
        if "case" in metafunc.fixturenames:
            cases = list(filter(marker.kwargs.get("where"), oracle[marker.kwargs.get("key", "cases")]))
            metafunc.parametrize(
                "case", cases, ids=[case.get("name", str(i)) for i, case in enumerate(cases)]
            )


@pytest.fixture
def large_data():
    """Skip unless ZOO_DATA has these files: tests never download."""

    def require(*paths):
        for path in paths:
            if not (os.environ.get("ZOO_DATA") and Path(os.environ["ZOO_DATA"], path).is_file()):
                pytest.skip(f"needs {path} in the folder ZOO_DATA")

    return require


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def blank_plots(monkeypatch):
    """Plot a report's figures but do not render them, which takes much of a small run's time."""
    save = Figure.savefig

    def save_unless_svg(figure, file, *, format, **options):
        if format != "svg":
            save(figure, file, format=format, **options)

    monkeypatch.setattr(Figure, "savefig", save_unless_svg)
    monkeypatch.setattr(TightLayoutEngine, "execute", lambda *_: None)


@pytest.fixture
def quick_baselines(monkeypatch):
    """For tests that read no baseline: leave out boosting, and give the images' linear model one epoch."""
    fit, linear = pipeline._baselines, ImageProblem._softmax_regression

    def brief(problem):
        settings = linear(problem)
        return replace(settings, stages={"train": replace(settings.last_stage, epochs=1)})

    monkeypatch.setattr(
        pipeline, "_baselines", lambda *arguments, quick=None: fit(*arguments[:3], quick=True)
    )
    monkeypatch.setattr(ImageProblem, "_softmax_regression", brief)


@pytest.fixture
def save_once(tmp_path_factory):
    """Save the predictor that `make` returns. Later tests that pass the same function get a copy."""

    def save_once(make, folder):
        first = tmp_path_factory.getbasetemp() / f"{make.__module__}.{make.__code__.co_firstlineno}"
        if not first.exists():
            make().save(first)
        shutil.copytree(first, folder)

    return save_once


@pytest.fixture
def homes():
    """120 made-up homes, with a column of each kind."""
    rng = np.random.default_rng(0)
    n = 120
    frame = pd.DataFrame(
        {
            "id": [f"H{i:03}" for i in range(n)],
            "area": rng.uniform(40, 200, n).round(1),
            "age": rng.integers(0, 80, n).astype(float),
            "colour": rng.choice(["red", "blue"], n),
            "sold": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")).astype(str),
        }
    )
    price = 2000 * frame["area"] - 1500 * frame["age"] + 60_000 * (frame["colour"] == "red")
    frame["price"] = (price + rng.normal(0, 8000, n)).round()
    frame.loc[[3, 50], "age"] = np.nan
    return frame


@pytest.fixture
def draw(tmp_path):
    """Write a folder of made-up symbols, dark on white, in several sizes, modes and formats."""
    shapes = {"ring": "ellipse", "box": "rectangle", "slash": "line"}

    def draw(folder="photos", classes=("ring", "slash"), count=20, seed=0):
        rng = np.random.default_rng(seed)
        for name in classes:
            (tmp_path / folder / name).mkdir(parents=True)
            for i in range(count):
                size = rng.integers(50, 80, 2)
                image = Image.new("RGB", tuple(size), "white")
                corners = [*rng.uniform(0.1, 0.25, 2) * size, *rng.uniform(0.75, 0.9, 2) * size]
                pen = {"fill" if name == "slash" else "outline": "navy", "width": 5}
                getattr(ImageDraw.Draw(image), shapes[name])(corners, **pen)
                mode, ending = [("RGB", "JPG"), ("L", "png"), ("RGBA", "png"), ("P", "png")][i % 4]
                image.convert(mode).save(tmp_path / folder / name / f"{i:02}.{ending}")
        return tmp_path / folder

    return draw


@pytest.fixture
def train():
    """Run the pipeline on a frame, with a small and quick network unless the test asks for another."""

    def train(frame, target, *, data=None, eval=None, stage=None, **settings):
        settings = {
            "members": 2,
            "model": {"name": "mlp", "hidden_sizes": [16], "skip": True},
            "stages": {"train": Stage(**{"epochs": 40} | (stage or {}))},
            "data": Data(target=target, **data or {}),
            "eval": Evaluation(**{"folds": 0} if eval is None else eval),
        } | settings
        settings = Settings(**settings)
        return pipeline.run(settings, prepare(settings, frame))

    return train


@pytest.fixture
def zoo(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def zoo(*arguments):
        try:
            with plain_errors():
                run(list(map(str, arguments)))
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return zoo
