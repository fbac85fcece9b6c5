"""An epoch of persistent CD on binary MNIST (784 × 500, batches of 100) on one thread."""

import argparse

import numpy as np
from sklearn.neural_network import BernoulliRBM
from timing import one_thread, race

from recipes.config import compose
from zoo.prepare import prepare, resolved
from zoo.training.fitting import fit_models

PLAIN = ["optimizer={name:SGD,lr:0.05}", "schedule.name=constant", "weight_decay=0", "epochs=1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    one_thread()
    settings = compose(
        ["recipe=mnist_rbm", "eval.folds=0", "data.scaling=binary", *(f"stages.train.{own}" for own in PLAIN)]
    )
    dataset = prepare(settings)
    settings = resolved(settings, dataset)
    x = (dataset.rows.numbers.flatten(1) > 127).float().numpy()  # float32, in which scikit-learn is fastest
    race(
        "An epoch of persistent CD",
        repeats,
        ours=lambda: fit_models(settings, dataset.schema, dataset.rows, [np.arange(len(x))]),
        scikit_learn=lambda: BernoulliRBM(500, learning_rate=0.05, batch_size=100, n_iter=1).fit(x),
    )


if __name__ == "__main__":
    main()
