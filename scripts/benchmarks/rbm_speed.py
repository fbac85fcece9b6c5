"""An epoch of persistent CD on binary MNIST (784 × 500, batches of 100) on one thread."""

import argparse

import numpy as np
from sklearn.neural_network import BernoulliRBM
from timing import one_thread, race

from recipes.config import compose
from zoo.images.reader import ImageReader
from zoo.prepare import pose
from zoo.training.context import RunContext
from zoo.training.fitting import fit_models

PLAIN = ["optimizer={name:SGD,lr:0.05}", "schedule.name=constant", "weight_decay=0", "epochs=1"]
PLAIN += ["sampler.k=1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    one_thread()
    settings = compose(
        [
            "recipe=mnist_rbm",
            "eval.folds=0",
            "data.scaling=binary",
            *(f"stages.train.{setting}" for setting in PLAIN),
        ]
    )
    problem = pose(settings)
    x = (problem.dataset.rows.numbers.flatten(1) > 127).float().numpy()  # scikit-learn is fastest in float32
    reader = ImageReader(problem.dataset.schema)
    race(
        "An epoch of persistent CD",
        repeats,
        ours=lambda: fit_models(
            problem.settings, reader, problem.dataset.rows, [np.arange(len(x))], RunContext(), [0]
        ),
        scikit_learn=lambda: BernoulliRBM(500, learning_rate=0.05, batch_size=100, n_iter=1).fit(x),
    )


if __name__ == "__main__":
    main()
