"""Nearest neighbours and leave-one-out, on one thread, as ratios to the peers in the same run."""

import argparse
import resource

import torch
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from timing import cross_validation, one_thread, race, stock_lightning_fit
from torch import nn

from recipes.config import compose
from zoo.data.preprocessing import TablePreprocessor
from zoo.prepare import pose

EPOCHS, BATCH_SIZE = 100, 60


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def nearest_neighbours(repeats: int) -> None:
    before, ours = peak_megabytes(), cross_validation("recipe=published/adult_knn")
    ours()
    print(f"adult_knn: peak memory beyond the imports, with reading: {peak_megabytes() - before:.0f} MB")

    dataset = pose(compose(["recipe=published/adult_knn"])).dataset
    rows, (split,) = dataset.rows, dataset.protocol.splits
    coder = TablePreprocessor(dataset.schema).fit(rows[split.train], "min_max")
    x, y = coder(rows.numbers, rows.categories, torch.float64).numpy(), rows.targets[:, 0].numpy()
    race(
        "adult_knn, k = 5: fitting and predicting (ours includes its preprocessing)",
        repeats,
        ours=ours,
        scikit_learn=lambda: (
            KNeighborsClassifier(5).fit(x[split.train], y[split.train]).predict(x[split.test])
        ),
    )


def leave_one_out(repeats: int) -> None:
    rows = pose(compose(["recipe=boston"])).dataset.rows
    x, y = scale(rows.numbers[1:]), scale(rows.targets[1:])

    def lightning() -> None:
        layers = [
            nn.Linear(9, 10),
            nn.Sigmoid(),
            nn.Linear(10, 12),
            nn.Sigmoid(),
            nn.Linear(12, 20),
            nn.Sigmoid(),
        ]
        stock_lightning_fit(nn.Sequential(*layers, nn.Linear(20, 1)), x, y, EPOCHS, BATCH_SIZE)

    network = ["model=classic", "model.hidden_sizes=[10,12,20]"]
    steps = [f"stages.train.epochs={EPOCHS}", f"stages.train.batch_size={BATCH_SIZE}"]
    race(
        "One Lightning fit of a 10-12-20 network on Boston, against our 506; 900 Adam steps each",
        repeats,
        Lightning=lightning,
        ours=cross_validation("recipe=boston", "eval.folds=loo", *network, *steps),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    one_thread()
    nearest_neighbours(repeats)
    leave_one_out(repeats)


if __name__ == "__main__":
    main()
