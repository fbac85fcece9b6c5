"""Forecasting on one thread: against AutoARIMA, and as a series grows tenfold."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from forecasters import ours, peer, shipped
from timing import command_cost, one_thread, race


def growth() -> None:
    print("The whole default command on an hourly series, with backtest and report")
    for length in (10_000, 100_000):
        hours, rng = np.arange(length), np.random.default_rng(0)
        load = (
            np.sin(2 * np.pi * hours / 24) + 0.02 * rng.normal(size=length).cumsum() + rng.normal(size=length)
        )
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "load.csv")
            pd.DataFrame({"time": pd.date_range("2000", periods=length, freq="h"), "load": load}).to_csv(
                file, index=False
            )
            seconds, megabytes = command_cost(
                "train", "recipe=series", f"data.path={file}", "data.target=load"
            )
        print(f"  {length:9,} points {seconds:7.1f} s {megabytes:7.0f} MB beyond the imports", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, history = parser.parse_args().repeats, shipped("nottem").iloc[:-24]
    one_thread()
    race(
        "One default fit and forecast on nottem",
        repeats,
        ours=lambda: ours(history, 24),
        AutoARIMA=lambda: peer("AutoARIMA", history, 24, 12),
    )
    growth()


if __name__ == "__main__":
    main()
