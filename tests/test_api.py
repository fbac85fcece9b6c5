import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import zoo as library
from zoo.errors import ZooError, ZooWarning

QUICK = {"stages.train.epochs": 5, "eval.folds": 2}


@pytest.fixture
def files(zoo, homes, draw):
    """One input of each kind, in the working folder."""
    draw(count=6)
    homes.to_csv("homes.csv", index=False)
    rng, steps = np.random.default_rng(0), np.arange(72)
    months = pd.period_range("2015-01", periods=72, freq="M").astype(str)
    pd.DataFrame({"month": months, "units": steps % 12 + rng.normal(size=72)}).to_csv(
        "sales.csv", index=False
    )
    signals = pd.DataFrame({"take": steps // 3, "x": rng.normal(size=72), "word": steps // 3 % 2})
    signals.to_csv("signals.csv", index=False)


@pytest.mark.parametrize(
    ("recipe", "path", "target", "settings"),
    [
        ("table", "homes.csv", "price", {}),
        ("series", "sales.csv", "units", {}),
        ("sequences", "signals.csv", "word", {"data.id": "take"}),
        ("images", "photos", None, {}),
        ("autoencoder", "homes.csv", None, {}),
        ("rbm", "photos", None, {"kind": "images", "data.image_size": 4, "model.n_hidden": 3}),
    ],
)
@pytest.mark.usefixtures("blank_plots")
def test_it_is_the_command_lines_run(zoo, files, recipe, path, target, settings):
    run = library.train(path, target, recipe=recipe, settings=QUICK | settings, out="python")
    keys = (
        QUICK | settings | {"recipe": recipe, "data.path": path} | ({"data.target": target} if target else {})
    )
    assert zoo("train", *(f"{key}={value}" for key, value in keys.items()), "out=terminal").code == 0
    for name in ("metrics.json", "predictions.csv", "model/model.safetensors", "model/model.json"):
        assert Path("python", name).read_bytes() == Path("terminal", name).read_bytes()
    assert Path("python/config.yaml").read_text() == Path("terminal/config.yaml").read_text().replace(
        "terminal", "python"
    )
    assert "zoo.train(" in Path("python/report.html").read_text()

    metrics = json.loads(Path("terminal/metrics.json").read_text())
    assert run.verdict == metrics["verdict"]
    assert list(run.scores.index) == list(metrics["scores"])
    expected = metrics["scores"]["model"][metrics["metric"]]
    assert run.scores.loc["model", metrics["metric"]] == expected["value"]
    assert run.intervals.loc["model", metrics["metric"]].to_dict() == expected
    assert type(run.predictor) is type(library.load("terminal"))


def test_a_frame_writes_nothing_until_it_is_asked_to(zoo, homes, capsys):
    before = homes.copy()
    run = library.train(homes.rename(columns={"id": "<b>_id"}), target="price", settings=QUICK)
    assert (list(Path().iterdir()), tuple(capsys.readouterr())) == ([], ("", ""))
    pd.testing.assert_frame_equal(homes, before)
    assert repr(run) == f"Run(mlp on the data, rmse={run.scores['rmse']['model']:.4g})"
    summary = run._repr_html_()
    assert all(text in summary for text in (run.verdict, "<table>", "boosting", "&lt;b&gt;_id"))
    assert run.verdict in run.report("pages/homes.html").read_text()
    with pytest.raises(ZooError, match=r"end in \.html"):
        run.report("homes.csv")


def test_an_unscored_run_and_columns_that_are_numbers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    run = library.train(frame, target=0, settings=QUICK | {"eval.folds": 0})
    assert run.scores.empty
    assert "not scored" in repr(run)
    assert "not scored" in run._repr_html_()
    assert run.predictor.predict(frame).shape == (30, 3)


def test_doubts_about_the_data_are_warnings_at_the_callers_line(homes):
    with pytest.warns(ZooWarning, match="Likely leak") as caught:
        library.train(homes.assign(copy=homes["price"]), "price", settings=QUICK | {"eval.folds": 0})
    assert caught[0].filename == __file__


def test_a_notebook_shows_progress(homes, monkeypatch):
    shown = []
    display = SimpleNamespace(HTML=str, display=lambda *_, **__: SimpleNamespace(update=shown.append))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    monkeypatch.delenv("ZOO_PROGRESS")
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr("zoo.report.progress.NOTEBOOK_INTERVAL", 0)
    library.train(homes, "price", settings=QUICK)
    shares = [float(bar.split('"')[1]) for bar in shown[:-1]]
    assert shares == sorted(shares)
    assert any("Training" in bar for bar in shown)
    assert (shares[0], shares[-1] > 0.9, shown[-1]) == (0, True, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "prise"}, "Did you mean 'price'"),
        ({"target": pd.Series([1.0])}, "name of a column"),
        ({"data": np.zeros((9, 2))}, "data frame or a path"),
        ({"recipe": "tabel"}, "Did you mean 'table'"),
        ({"recipe": "images", "target": None}, "from a folder"),
        ({"settings": {"epochs": 3}}, "stages.train.epochs"),
        ({"settings": {"stages.train.optimizer.lr": 1e6, "stages.train.epochs": 5}}, "diverged"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_folder_free(zoo, homes, arguments, message):
    with pytest.raises(ZooError, match=message):
        library.train(**{"data": homes, "target": "price", "out": "run"} | arguments)
    assert not list(Path().glob("run/*"))


def test_a_run_is_never_overwritten(zoo, homes):
    Path("run").mkdir()
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(ZooError, match="never overwritten"):
        library.train(homes, "price", out="run")
