"""`zoo forecast forecaster`. The untrained network of the format tests stands in for the shipped weights."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

import zoo as library
from zoo.errors import ZooError, ZooWarning

MODEL = Path(__file__).parents[1] / "formats/2/forecaster"
MONTHS = pd.date_range("2020-01-01", periods=48, freq="MS")


@pytest.fixture(scope="module")
def model():
    return library.load(MODEL)


@pytest.fixture
def sales():
    units = np.random.default_rng(0).normal(100, 5, 96) + 20 * np.sin(np.arange(96) * np.pi / 6)
    frame = pd.DataFrame({"month": [*MONTHS] * 2, "store": ["north"] * 48 + ["south"] * 48, "units": units})
    return frame.assign(weather=["wet", "dry", "dry"] * 32)


def test_a_frame_gets_the_networks_quantiles(model, sales):
    future = model.forecast(sales.sample(frac=1, random_state=0), 3, coverage=0.8)
    assert list(future) == ["series", "time", "prediction", "low", "high"]
    assert list(future["time"]) == [*pd.date_range("2024-01-01", periods=3, freq="MS")] * 2
    quantiles = model.module(torch.tensor(sales["units"].to_numpy()).view(2, 48), 3, 12).detach()
    np.testing.assert_allclose(future.iloc[:, 2:], quantiles[..., [7, 3, 11]].flatten(0, 1), rtol=1e-6)


def test_the_command_says_what_it_read_and_gives_what_python_does(zoo, model, sales):
    sales.assign(price=np.arange(96) % 7).to_csv("sales.csv", index=False)
    words = ["data.target=units", "data.season=[6,12]", "eval.coverage=0.5"]
    result = zoo("forecast", MODEL, "--horizon", 2, *words, "sales.csv", "-o", "future.csv")
    for fact in ("units", "month: 2020-01", "2, by store", "6 and 12 steps", "weather, price"):
        assert fact in result.out
    expected = model.forecast(sales, 2, season=(6, 12), coverage=0.5)
    np.testing.assert_allclose(pd.read_csv("future.csv").iloc[:, 2:], expected.iloc[:, 2:])


def test_a_wild_value_is_named_and_counts_as_missing(model, sales):
    north = sales[:48].drop(columns="store")
    with pytest.warns(ZooWarning, match="1000000 at 2023-12"):
        future = model.forecast(north.assign(units=[*north["units"][:47], 1e6]), 3)
    history = torch.tensor([[*north["units"][:47], np.nan]], dtype=torch.float64)
    np.testing.assert_allclose(future["prediction"], model.module(history, 3, 12).detach()[0, :, 7])


def test_a_new_series_keeps_its_last_value_and_leaves_the_others_alone(model, sales):
    with pytest.warns(ZooWarning, match="'south'.*no interval"):
        future = model.forecast(sales[:50], 1, id="store")
    assert future["prediction"].tolist() == pytest.approx(
        [model.forecast(sales[:48], 1)["prediction"][0], sales["units"][49]]
    )
    assert future["low"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5] * 3, 5),
        ([0] * 30, 0),
        (1e12 + np.arange(30), 1e12 + 1029),
        ([3, 9, 4, 1] * 12, 1),
        ([0, 1, 0, -1] * 12, -1),
        ([2.0**-50] * 30, 2.0**-50),
    ],
    ids=["three equal values", "zeros", "a line near 1e12", "a season", "a wave around zero", "tiny values"],
)
def test_what_has_no_noise_continues_exactly(model, values, expected):
    last = model.forecast(pd.DataFrame({"y": values}), 1000).iloc[-1]
    assert last[["prediction", "low", "high"]].tolist() == [expected] * 3


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (2, {"drop": "month"}, "at least 3 values"),
        (96, {"horizon": 0}, "1 to 10,000"),
        (96, {"horizon": 2.5}, "1 to 10,000"),
        (96, {"coverage": 80}, "between 0 and 1"),
        (96, {"seasons": 12}, "Did you mean 'season'"),
        (96, {"target": "unit"}, "'units'"),
    ],
)
def test_a_mistake_is_named(model, sales, rows, arguments, message):
    with pytest.raises(ZooError, match=message):
        model.forecast(sales[:rows], **arguments)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["forecast", "data.season=12"], "no series of its own"),
        (["forecast", "sales.csv", "data.season=yearly"], "takes numbers"),
        (["forecast", "sales.csv", "eval.horizon=3"], "Use --horizon"),
        (["forecast", "sales.csv", "data.features=[weather]"], "recipe=series"),
        (["predict", "sales.csv"], "zoo forecast"),
        (["evaluate", "sales.csv"], "recipe=series"),
        (["encode", "sales.csv"], "cannot encode"),
        (["sample"], "cannot sample"),
        (["export", "--intervals"], "hold its intervals"),
    ],
)
def test_a_command_that_does_not_suit_it_is_refused(zoo, sales, words, message):
    sales.to_csv("sales.csv", index=False)
    assert message in zoo(words[0], MODEL, *words[1:]).err


def test_the_exported_graph_is_the_whole_network_at_any_size(model, tmp_path):
    model.export(tmp_path / "model.onnx")
    session, rng = onnxruntime.InferenceSession(tmp_path / "model.onnx"), np.random.default_rng(0)
    assert json.loads(session.get_modelmeta().custom_metadata_map["quantiles"]) == [*model.module.quantiles]
    for n_series, length, horizon, seasons in [
        (1, 3, 1, [1, 1]),
        (6, 60, 18, [12, 1]),
        (5, 1500, 90, [24, 168]),
    ]:
        noise, t = rng.random(length), np.arange(length)
        kinds = [
            noise + t / 50,
            noise - 1,
            1e12 + t,
            (2 * noise).round(),
            np.where(t % 5, noise, np.nan),
            0 * t,
        ]
        history, steps = np.array(kinds[:n_series]), np.arange(1, horizon + 1)
        inputs = {"history": history, "steps": steps, "seasons": np.array([seasons] * n_series, float)}
        expected = model.module(*map(torch.tensor, inputs.values())).detach()
        np.testing.assert_allclose(session.run(None, inputs)[0], expected, rtol=1e-13, atol=1e-3)


@pytest.mark.parametrize("spelling", ["{year}Q{quarter}", "Q{quarter} {year}", "{quarter}Q{year}"])
def test_quarters_are_read_in_each_spelling(model, spelling):
    quarters = [spelling.format(year=2020 + i // 4, quarter=1 + i % 4) for i in range(11)]
    future = model.forecast(pd.DataFrame({"period": quarters, "units": np.arange(11)}), 2)
    assert future["time"].astype(str).tolist() == ["2022-10-01", "2023-01-01"]


def test_the_closing_line_orders_months_by_date_and_not_by_their_spelling(zoo):
    months = pd.date_range("2020-01", periods=36, freq="MS").strftime("%Y %b").str.upper()
    pd.DataFrame({"month": months, "units": np.arange(36) % 12}).to_csv("sales.csv", index=False)
    assert "Forecast 2023 JAN to 2023 DEC" in zoo("forecast", "forecaster", "sales.csv").out
