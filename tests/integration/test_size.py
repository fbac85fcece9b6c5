"""Limits, and predicting a file piece by piece."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from zoo._utils import limits
from zoo.io import grid


@pytest.mark.parametrize(
    ("limit", "size", "settings"),
    [
        ("rows", 50, []),
        ("rows", 50, ["data.path=homes.parquet"]),
        ("columns", 5, []),
        ("cells", 700, []),
        ("inputs", 4, []),
        ("categories", 100, ["data.categorical=id"]),
        ("classes", 1, ["data.target=colour"]),
        ("weights", limits.LIMITS["weights"], ["model.hidden_sizes=[1000000,1000000]"]),
        ("weights", limits.LIMITS["weights"], ["members=100000"]),
    ],
)
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_past_a_limit_the_run_is_refused(zoo, homes, monkeypatch, limit, size, settings):
    homes.to_csv("homes.csv", index=False)
    homes.to_parquet("homes.parquet")
    monkeypatch.setitem(limits.LIMITS, limit, size)
    assert (
        f"more than {size:,} {limit}"
        in zoo("train", "data.path=homes.csv", "data.target=price", *settings).err
    )


@pytest.fixture
def model(zoo, homes, train, monkeypatch):
    predictor = train(homes, "price").predictor
    predictor.save("model")
    monkeypatch.setattr(grid, "CHUNK_ROWS", 50)
    monkeypatch.setattr(grid, "SAMPLE_ROWS", 10)
    return predictor


@pytest.mark.parametrize(("given", "written"), [("csv", "csv"), ("parquet", "parquet"), ("csv", "xlsx")])
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_pieces_give_what_the_whole_gives_beyond_the_limit_of_rows(
    zoo, homes, model, monkeypatch, given, written
):
    homes["count"] = pd.array([*range(119), None], "Int64")
    homes["flag"] = [None, *[True] * 119]
    homes.loc[110, "colour"] = "teal"
    with pytest.warns(match="teal"):
        expected = model.predict(homes)["prediction"]
    getattr(homes, f"to_{given}")(f"new.{given}", index=False)
    monkeypatch.setitem(limits.LIMITS, "rows", 60)
    result = zoo("predict", "model", f"new.{given}", "-o", f"out.{written}")
    assert "After 100 rows: Column 'colour' has categories not seen in training: 'teal'" in result.err
    found = getattr(pd, f"read_{written.replace('xlsx', 'excel')}")(f"out.{written}")
    assert found["id"].tolist() == homes["id"].tolist()
    np.testing.assert_allclose(found["prediction"], expected, rtol=1e-5)


def test_a_spelling_carries_from_piece_to_piece_and_a_late_error_writes_nothing(zoo, homes, model):
    days = pd.to_datetime(["2021-03-25"] * 50 + ["2021-03-04"] * 70)
    new = homes.assign(area=[88.5] * 50 + [101.125] * 70, age=7, sold=days)
    new.to_csv(
        "new.csv",
        index=False,
        sep=";",
        decimal=",",
        date_format="%d/%m/%Y",
        columns=["area", "age", "colour", "sold"],
    )
    assert zoo("predict", "model", "new.csv", "-o", "out.csv").code == 0
    np.testing.assert_allclose(
        pd.read_csv("out.csv")["prediction"], model.predict(new)["prediction"], rtol=1e-5
    )

    Path("new.csv").write_text(Path("new.csv").read_text() + "90;7;red;03/25/2021\n")
    assert "data.date_format" in zoo("predict", "model", "new.csv", "-o", "late.csv").err
    assert not list(Path().glob("*late.csv"))
