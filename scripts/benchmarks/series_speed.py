"""Forecasting on one thread: against AutoETS, and as the series grow in number and in length."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from forecasters import COLUMNS, classic, histories, long_frame
from series_sets import short_series
from statsforecast.models import AutoETS
from timing import command_cost, one_thread, race

import zoo


def against_ets(repeats: int) -> None:
    forecaster: Any = zoo.load("forecaster")
    groups = short_series().values()
    frames = [(long_frame(histories(cases)), cases[0].horizon) for cases in groups]
    race(
        "720 short series with no training, from frames to frames",
        repeats,
        ours=lambda: [forecaster.forecast(frame, horizon, **COLUMNS) for frame, horizon in frames],
        AutoETS=lambda: [classic(AutoETS, cases, with_intervals=False) for cases in groups],
    )


def loads(n_series: int, length: int) -> pd.DataFrame:
    hours, noise = np.arange(length), np.random.default_rng(0).normal(size=(2, n_series, length))
    load = np.sin(2 * np.pi * hours / 24) + 0.02 * noise[0].cumsum(1) + noise[1]
    index = pd.MultiIndex.from_product([range(n_series), pd.date_range("2000", periods=length, freq="h")])
    return pd.DataFrame({"load": load.ravel().round(3)}, index).rename_axis(["meter", "time"]).reset_index()


def commands() -> None:
    print("Whole commands on hourly series. Memory is beyond the imports.")
    keys = ["data.time=time", "data.target=load", "data.id=meter"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "load.csv")
        forecast, train = (
            ["forecast", "forecaster", str(file)],
            ["train", "recipe=series", f"data.path={file}"],
        )
        for command, n_series, length in ((forecast, 10_000, 120), (train, 1, 10_000), (train, 1, 100_000)):
            loads(n_series, length).to_csv(file, index=False)
            seconds, megabytes = command_cost(*command, *keys)
            print(
                f"  {command[0]:9}{n_series:7,} × {length:7,} {seconds:6.1f} s {megabytes:5.0f} MB",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    one_thread()
    against_ets(repeats)
    commands()


if __name__ == "__main__":
    main()
