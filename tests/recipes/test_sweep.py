import html
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("blank_plots")
SWEEP = ["train", "-m", "recipe=bodyfat", "eval.folds=2", "out=sweep"]


def test_a_sweep_ranks_runs_on_the_same_folds(zoo):
    result = zoo(*SWEEP, "model=knn", "model.k=20,3,500", "data.drop=hipcirc")
    assert result.code == 0
    assert "optimistic" in result.out
    assert result.err == "Warning: model.k=500 failed: k=500 needs at least as many training rows; got 35.\n"
    assert [path.name for path in Path().iterdir()] == ["sweep"]
    assert Path("sweep/sweep.png").read_bytes().startswith(b"\x89PNG")

    table = pd.read_csv("sweep/sweep.csv")
    assert (table["model.k"].tolist(), table["run"].tolist()) == ([3, 20], [1, 0])
    assert table["rmse"].is_monotonic_increasing
    own = json.loads(Path("sweep/1/metrics.json").read_text())["scores"]["model"]["rmse"]["value"]
    assert table["rmse"][0] == pytest.approx(own)
    first, second = (pd.read_csv(f"sweep/{run}/predictions.csv") for run in (0, 1))
    assert first["fold"].equals(second["fold"])

    command = html.unescape(re.search("<pre>(.*)</pre>", Path("sweep/1/report.html").read_text())[1])
    assert zoo(*shlex.split(command)[1:], "out=again").code == 0
    assert pd.read_csv("again/predictions.csv").equals(second)
    assert "overwritten" in zoo(*SWEEP, "model=knn", "model.k=1,2").err


@pytest.mark.usefixtures("quick_baselines")
def test_a_sweep_over_layers_and_folds_says_that_they_differ(zoo):
    quick = ["stages.train.epochs=2", "members=1"]
    result = zoo(*SWEEP, "model.hidden_sizes=[4],[4,4]", "eval.seed=0,1", *quick)
    assert "not scored alike" in result.err
    assert set(pd.read_csv("sweep/sweep.csv")["model.hidden_sizes"]) == {"[4]", "[4,4]"}


@pytest.mark.parametrize(
    ("mistake", "message"), [("data.target=fat", "no column 'fat'"), ("eval.folds=0", "cannot be 0")]
)
def test_a_sweep_that_wholly_fails_says_so_once_and_leaves_nothing(zoo, mistake, message):
    result = zoo(*SWEEP, "model=knn", "model.k=1,2", mistake)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert not list(Path().iterdir())
