"""The manual's examples, run at small size."""

import re
import shlex
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recipes.config import compose
from zoo.models.registry import complete, model_spec
from zoo.resolving import with_tasks
from zoo.settings import Data, Evaluation, Stage

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]


@pytest.fixture
def files(tmp_path, draw):
    draw(count=5)
    draw("foggy", count=5, seed=1)
    (tmp_path / "fog.py").write_text(blocks("applications.md", "python")[0])
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"))
    cases.assign(label=np.where(cases["a"] > 0, "yes", "no")).to_csv(tmp_path / "cases.csv", index=False)
    calls = pd.DataFrame({"team": ["bills", "faults"] * 30})
    calls["transcript"] = [f"about {team} on day {day}" for day, team in enumerate(calls["team"])]
    calls.to_csv(tmp_path / "calls.csv", index=False)
    weather = pd.DataFrame(rng.gamma(9, size=(60, 3)), columns=["radiation", "wind", "tide"])
    for name, frequency in {"weather": "D", "weekly": "W", "monthly": "MS"}.items():
        days = pd.date_range("2020", periods=60, freq=frequency)
        weather.assign(day=days).to_csv(tmp_path / f"{name}.csv", index=False)
    signals = pd.DataFrame({"recording": np.arange(120) // 6, "x": rng.normal(size=120)})
    signals["state"] = np.where(signals["x"] > 0, "fault", "fine")
    signals["word"] = np.where(signals["recording"] % 2, "one", "two")
    signals.to_csv(tmp_path / "signals.csv", index=False)


@pytest.mark.parametrize(
    "example", [part for block in blocks("applications.md", "sh") for part in block.split("zoo train ")[1:]]
)
@pytest.mark.usefixtures("blank_plots")
def test_each_application_runs(zoo, files, example):
    arguments, *uses = map(shlex.split, example.splitlines())
    quick = [f"stages.{name}.epochs=2" for name in compose(arguments).stages]
    result = zoo("train", *arguments, *quick, "eval.folds=2", "members=2")
    assert result.code == 0, result.err
    assert "Scored on" in result.out
    for use in uses:
        result = zoo(*use[1:])
        assert result.code == 0 and "10 images" in result.out, result.err


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
def test_the_python_and_export_pages_run(zoo, homes, monkeypatch):
    monkeypatch.setattr("zoo.training.stages.default_steps", lambda n_rows: 30)
    homes.to_csv("homes.csv", index=False)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["predictions"]["prediction"].corr(homes["price"]) > 0.9
    assert np.corrcoef(names["held_out"], homes["price"])[0, 1] > 0.9
    names["predictor"].export("model.onnx")
    exec(*blocks("export.md", "python"), names)
    assert names["price"].item() == pytest.approx(240_000, rel=0.2)


def test_the_forecasters_page_runs():
    exec(*blocks("forecaster.md", "python"), names := {})
    assert names["quantiles"].shape == (1, 12, 15)
    np.testing.assert_allclose(names["future"]["prediction"], names["quantiles"][0, :, 7].detach(), rtol=1e-6)


@pytest.mark.usefixtures("blank_plots")
def test_the_page_on_adding_a_model_runs(zoo, homes):
    homes.to_csv("homes.csv", index=False)
    Path("mine/recipe").mkdir(parents=True)
    for file, language in {"mine/nets.py": "python", "mine/recipe/gated.yaml": "yaml"}.items():
        Path(file).write_text("\n".join(blocks("adding-a-model.md", language)))
    train, predict = (shlex.split(command)[1:] for command in commands("adding-a-model.md"))
    assert zoo(*train, "stages.train.epochs=2", "eval.folds=0").code == zoo(*predict).code == 0


def test_every_other_training_command_is_understood():
    run_elsewhere = ("adding-a-model", "recipes")  # their commands need the files that they make
    pages = ["../README.md", *(page.name for page in DOCS.glob("*.md") if page.stem not in run_elsewhere)]
    lines = [line for page in pages for line in commands(page) if re.match("zoo train (?!-m)", line)]
    given = [shlex.split(line, comments=True)[2:] for line in lines]
    table = (DOCS / "models.md").read_text("utf-8").partition("| There | Here |")[2]
    given += [cell.split() for cell in re.findall(r"\| `((?:model|recipe)=[^`]+)`", table)]
    assert len(given) > 40
    for arguments in given:
        settings = with_tasks(compose(arguments))
        complete(settings.model, (1, 8, 8) if model_spec(settings.model).input == "image" else (3,), 1)


@pytest.mark.parametrize(("prefix", "section"), [("data.", Data), ("eval.", Evaluation), ("", Stage)])
def test_every_setting_is_documented(prefix, section):
    page = (DOCS / "settings.md").read_text("utf-8")
    assert [own.name for own in fields(section) if f"`{prefix}{own.name}`" not in page] == []
