"""Our default loss ÷ the best peer's, table by table, on the same five folds.

python scripts/benchmarks/table_quality.py              the seven shipped tables
python scripts/benchmarks/table_quality.py --unseen     four that took no part in choosing the defaults
python scripts/benchmarks/table_quality.py a.csv b.csv  your own; the last column is the target
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from peers import REAL_MLP, SCIKIT_LEARN, peer_loss, protocol_folds
from threadpoolctl import threadpool_limits

from recipes.config import compose
from zoo import pipeline
from zoo.data.named_tables import open_table
from zoo.prepare import pose
from zoo.settings import Settings

RECIPES = ("boston", "ozone", "auto", "abalone", "bodyfat", "pima", "breast_cancer")
UNSEEN = ("anes96", "star98", "grunfeld", "modechoice")


def unseen(name: str) -> pd.DataFrame:
    """With statsmodels' own inputs and target. Of a pair of counts, the first one's share is taken."""
    data = import_module(f"statsmodels.datasets.{name}").load_pandas()
    target = data.endog if data.endog.ndim == 1 else data.endog.iloc[:, 0] / data.endog.sum(axis=1)
    return data.exog.assign(target=target)


def tables(
    frames: dict[str, pd.DataFrame], overrides: list[str]
) -> Iterator[tuple[str, Settings, pd.DataFrame]]:
    overrides = [*overrides, "eval.fold_column=fold"]
    for name, frame in frames.items():
        yield name, compose([f"data.target={frame.columns[-1]}", *overrides]), frame
    for recipe in () if frames else RECIPES:
        settings = compose([f"recipe={recipe}", *overrides])
        yield recipe, settings, open_table(settings.data).frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--unseen", action="store_true")
    parser.add_argument("--seeds", type=int, default=5, help="of our training; the mean is scored")
    parser.add_argument("--fold-seed", type=int, default=0, help="choose defaults on any other than 0")
    parser.add_argument("--peers", nargs="*", default=[*SCIKIT_LEARN, *REAL_MLP])
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="settings to try")
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)

    frames = {file.stem: pd.read_csv(file) for file in options.files}
    frames |= {name: unseen(name) for name in UNSEEN if options.unseen}
    ratios: dict[str, list[float]] = {contender: [] for contender in ["ours", *options.peers]}
    print("| Table | Rows | Loss | Ours, mean ± SD | Best peer | Its loss | Ratio |\n" + "|---" * 7 + "|")
    for name, settings, frame in tables(frames, options.set):
        folds = protocol_folds(len(frame), options.fold_seed)
        dataset = pose(settings, frame.assign(fold=folds)).dataset
        runs = [pipeline.run(replace(settings, seed=seed), dataset) for seed in range(options.seeds)]
        metric, is_classes = runs[0].predictor.metric, bool(dataset.schema.labels)
        ours = [run.assessment.scores.table["model"][metric].value for run in runs if run.assessment]

        x, y = frame[[column.name for column in dataset.schema.inputs]], dataset.rows.targets[:, 0].numpy()
        y = y.astype(int) if is_classes else y
        losses = {peer: peer_loss(peer, x, y, is_classes, folds) for peer in options.peers}
        best = min(losses, key=losses.__getitem__)
        for contender, loss in {"ours": float(np.mean(ours)), **losses}.items():
            ratios[contender].append(loss / losses[best])
        cells = [name, len(frame), metric, f"{np.mean(ours):.4g} ± {np.std(ours, ddof=len(ours) > 1):.2g}"]
        print(
            "|",
            " | ".join(map(str, [*cells, best, f"{losses[best]:.4g}", f"{ratios['ours'][-1]:.3f}"])),
            "|",
            flush=True,
        )
    print("\nGeometric mean of loss ÷ best peer's loss:")
    for contender, values in ratios.items():
        print(f"  {contender}: {np.exp(np.log(values).mean()):.3f}")


if __name__ == "__main__":
    main()
