"""The coverage and width of the prediction intervals, table by table, on five folds.

python scripts/benchmarks/interval_quality.py SUITE        the numeric tables of a folder with an index.json
python scripts/benchmarks/interval_quality.py a.csv b.csv  your own; the last column is the target

Widths and interval scores (Winkler, 1972; lower is better) are divided by those of intervals of one width
that hold exactly the nominal share of the same held-out errors. "Noisiest fifth" is the coverage of the rows
whose absolute error a random forest, fitted to the other folds' errors, expects to be largest.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from peers import protocol_folds
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from threadpoolctl import threadpool_limits

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose

SIZES = {"kc_house": "sqft_living"}  # an input with which a table's noise is known to grow


def numeric_tables(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    index = json.loads((path / "index.json").read_text())
    return [path / f"{name}.csv" for name, entry in index.items() if entry["task"] == "regression"]


def interval_score(observed: pd.Series, low: pd.Series, high: pd.Series, coverage: float) -> float:
    outside = (low - observed).clip(lower=0) + (observed - high).clip(lower=0)
    return float((high - low + 2 * outside / (1 - coverage)).mean())


def expected_errors(inputs: pd.DataFrame, held_out: pd.DataFrame) -> np.ndarray:
    """Estimate each row's noise in a way that owes nothing to the intervals' own model of it."""
    x = inputs.select_dtypes("number").assign(prediction=held_out["prediction"].to_numpy())
    forest = RandomForestRegressor(30, min_samples_leaf=20, max_features=0.3, random_state=0)
    errors = (held_out["observed"] - held_out["prediction"]).abs()
    return cross_val_predict(forest, x, errors, cv=PredefinedSplit(held_out["fold"].astype(int)))


def measure(file: Path, overrides: list[str], fold_seed: int) -> dict[str, float]:
    frame = pd.read_csv(file).copy()
    keys = [f"data.target={frame.columns[-1]}", "data.task=regression", "eval.fold_column=fold"]
    settings = compose([*keys, *overrides])
    run = pipeline.solve(pose(settings, frame.assign(fold=protocol_folds(len(frame), fold_seed))), quick=True)
    assert run.assessment
    held_out, coverage = run.assessment.held_out.frame(), settings.eval.coverage
    observed, prediction, low, high = (held_out[name] for name in ("observed", "prediction", "low", "high"))
    is_inside, half_width = observed.between(low, high), (observed - prediction).abs().quantile(coverage)
    constant = interval_score(observed, prediction - half_width, prediction + half_width, coverage)
    inputs = frame.iloc[held_out["row"], :-1]
    rankings = {"Noisiest fifth": expected_errors(inputs, held_out), "Highest fifth": prediction.to_numpy()}
    if file.stem in SIZES:
        rankings["Largest fifth"] = inputs[SIZES[file.stem]].to_numpy()
    return {
        "Coverage": is_inside.mean(),
        "Width": (high - low).mean() / (2 * half_width),
        "Score": interval_score(observed, low, high, coverage) / constant,
        **{name: is_inside[x >= np.quantile(x, 0.8)].mean() for name, x in rankings.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--fold-seed", type=int, default=0, help="choose defaults on any other than 0")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="settings to try")
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)

    results = pd.DataFrame(
        columns=["Coverage", "Noisiest fifth", "Highest fifth", "Largest fifth", "Width", "Score"],
        dtype=float,
    )
    print(f"| Table | {' | '.join(results)} |\n" + "|---" * (1 + len(results.columns)) + "|")

    def show(name: str, figures: pd.Series) -> None:
        print(f"| {name} | {' | '.join('' if np.isnan(x) else f'{x:.3f}' for x in figures)} |", flush=True)

    for file in (file for path in options.paths for file in numeric_tables(path)):
        results.loc[file.stem] = pd.Series(measure(file, options.set, options.fold_seed))
        show(file.stem, results.loc[file.stem])
    show("Mean", results.mean())


if __name__ == "__main__":
    main()
