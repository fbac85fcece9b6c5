"""Our default against CatBoost, LightGBM, a random forest and a linear model, on a folder of tables.

python scripts/benchmarks/suite_quality.py FOLDER --cache peers.json
python scripts/benchmarks/suite_quality.py FOLDER --estimators

The folder has NAME.csv with a column `target` for each entry of its index.json, which gives each table's
`task` and `categorical` columns. All run on one thread, on the same five folds.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from peers import SUITE_PEERS, make_peer, peer_loss, protocol_folds
from threadpoolctl import threadpool_limits

from recipes.config import compose
from zoo.estimators import ZooClassifier, ZooRegressor
from zoo.prepare import pose
from zoo.training.context import RunContext

UNTIMED = ("soybean", "splice")  # CatBoost is unusually slow on these, which would flatter us


def read(folder: Path, name: str, about: dict) -> pd.DataFrame:
    text = dict.fromkeys(about["categorical"], str)
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""], dtype=text)


def our_loss(frame: pd.DataFrame, about: dict, folds: np.ndarray, overrides: list[str]) -> float:
    """Type the columns, fit a model for each fold and predict its rows. Every row counts as it is."""
    keys = ["data.target=target", f"data.task={about['task']}", "eval.fold_column=fold", *overrides]
    settings = compose(keys)
    settings.data.categorical = about["categorical"]
    problem = pose(settings, frame.assign(fold=folds))
    dataset, splits = problem.dataset, problem.dataset.protocol.splits
    assert len(dataset.rows) == len(frame), "a row with a wild target would go unscored"
    losses = []
    for fit, split in zip(
        problem.fit([s.train for s in splits], RunContext(), [settings.seed]), splits, strict=True
    ):
        predicted, y = fit.model.predict(dataset.rows[split.test]), dataset.rows.targets[split.test].numpy()
        is_classes = dataset.schema.labels
        losses.append(
            -np.log(np.take_along_axis(predicted, y.astype(int), 1)) if is_classes else (predicted - y) ** 2
        )
    return float(np.concatenate(losses).mean() ** (1 if dataset.schema.labels else 0.5))


def race_estimators(folder: Path, index: dict) -> None:
    """Time one fit on all the rows of each table, through scikit-learn's interface."""
    seconds = {}
    for name, about in index.items():
        x, is_classes = read(folder, name, about), about["task"] == "classification"
        y, categories = x.pop("target"), about["categorical"]
        ours = (ZooClassifier if is_classes else ZooRegressor)(settings={"data.categorical": categories})
        filled = x.fillna(dict.fromkeys(categories, "missing"))
        with warnings.catch_warnings(action="ignore"):
            peer = make_peer("CatBoost", is_classes, categories)
            seconds[name] = {"ours": timed(ours.fit, x, y)[1], "CatBoost": timed(peer.fit, filled, y)[1]}
        print(name, *(f"{who} {value:.1f} s" for who, value in seconds[name].items()), flush=True)
    table = pd.DataFrame(seconds).T
    print(f"\n{table.sum().round(1)}\nOurs is faster on {(table['ours'] < table['CatBoost']).sum()}.")


def timed(function: Callable[..., float], *arguments: object) -> tuple[float, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*", help="all, by default")
    parser.add_argument("--fold-seed", type=int, default=0, help="choose defaults on any other than 0")
    parser.add_argument("--cache", type=Path, help="keeps the peers' losses and times, for one fold seed")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="settings to try")
    parser.add_argument("--estimators", action="store_true", help="time single fits instead")
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    import zoo.training.stages  # noqa: F401  (so that no table pays for importing Lightning)

    index = json.loads((options.folder / "index.json").read_text())
    if options.estimators:
        race_estimators(options.folder, {x: index[x] for x in options.tables or index if x not in UNTIMED})
        return
    cache = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    results = {}
    print(
        "| Table | Rows | Ours | CatBoost | Best peer | Its loss | Ratio | Our seconds | CatBoost's |\n"
        + "|---" * 9
        + "|"
    )
    for name in options.tables or index:
        about = index[name]
        frame = read(options.folder, name, about)
        folds, is_classes = protocol_folds(len(frame), options.fold_seed), about["task"] == "classification"
        if name not in cache:
            x, y = frame.drop(columns="target"), frame["target"]
            y = pd.factorize(y, sort=True)[0] if is_classes else y.to_numpy(float)
            cache[name] = {peer: timed(peer_loss, peer, x, y, is_classes, folds) for peer in SUITE_PEERS}
            if options.cache:
                options.cache.write_text(json.dumps(cache))
        (loss, seconds), peers = timed(our_loss, frame, about, folds, options.set), cache[name]
        results[name] = {"ours": (loss, seconds), **peers}
        best = min(peers, key=lambda peer: peers[peer][0])
        cells = [
            name,
            len(frame),
            f"{loss:.4g}",
            f"{peers['CatBoost'][0]:.4g}",
            best,
            f"{peers[best][0]:.4g}",
        ]
        cells += [f"{loss / peers[best][0]:.3f}", f"{seconds:.1f}", f"{peers['CatBoost'][1]:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    losses, seconds = (pd.DataFrame(results).T.map(lambda pair, i=i: pair[i]) for i in (0, 1))
    ratios = losses.div(losses[list(SUITE_PEERS)].min(axis=1), axis=0)
    summary = {
        "loss ÷ best peer's": np.exp(np.log(ratios).mean()),
        "tables where ours wins": losses.gt(losses["ours"], axis=0).sum(),
        "CPU seconds": seconds.drop(index=list(UNTIMED), errors="ignore").sum(),
    }
    print(f"\n{pd.DataFrame(summary).round(3)}")


if __name__ == "__main__":
    main()
