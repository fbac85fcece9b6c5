"""Speed on Boston, on one thread, as ratios to the peers in the same run."""

import argparse
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd
from peers import peer_loss, protocol_folds
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from timing import cross_validation, one_thread, race, stock_lightning_fit
from torch import nn

from recipes.config import compose
from zoo.data.named_tables import BUNDLED

EPOCHS, BATCH_SIZE = 64, 64  # 512 steps a network
PLAIN_64_64 = [
    "model=mlp",
    "model.bins=0",
    "model.hidden_sizes=[64,64]",
    "model.activation=relu",
    "model.input_clip=null",
    "model.input_scale=false",
    "model.skip=false",
    "eval.folds=10",
    f"stages.train.epochs={EPOCHS}",
    f"stages.train.batch_size={BATCH_SIZE}",
    "stages.train.validation=0",
    "stages.train.averaging=0",
    "stages.train.bfloat16=false",
    "eval.coverage=0",
]
PEER_PROCESS = """
import numpy as np, pandas as pd
from pytabkit import RealMLP_TD_S_Regressor
frame = pd.read_csv({path!r})
x, y = frame[{inputs}], frame["medv"].to_numpy()
for test in (np.array({folds}) == fold for fold in range(5)):
    RealMLP_TD_S_Regressor(random_state=0, n_threads=1, device="cpu").fit(x[~test], y[~test]).predict(x[test])
"""


def process(*arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    import pytabkit  # noqa: F401  # before the clock starts

    one_thread()
    warnings.simplefilter("ignore")
    frame, inputs = pd.read_csv(BUNDLED / "boston.csv"), compose(["recipe=boston"]).data.features
    x, y, folds = frame[inputs], frame["medv"].to_numpy(), protocol_folds(len(frame))
    race(
        "Default 5-fold cross-validation: fitting and predicting",
        repeats,
        ours=cross_validation("recipe=boston"),
        RealMLP_TD_S=lambda: peer_loss("RealMLP_TD_S", x, y, False, folds),
    )
    peer = PEER_PROCESS.format(path=str(BUNDLED / "boston.csv"), inputs=inputs, folds=folds.tolist())
    race(
        "The whole command, against a process that runs only the peer's five folds",
        repeats,
        ours=lambda: process("-m", "recipes", "train", "recipe=boston"),
        RealMLP_TD_S=lambda: process("-c", peer),
    )

    tenths = [np.arange(len(y)) % 10 != fold for fold in range(10) for _ in range(5)]
    training_sets = [(scale(x[rows]), scale(y[rows])) for rows in tenths]

    def lightning() -> None:
        for own_x, own_y in training_sets:
            network = nn.Sequential(
                nn.Linear(9, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
            )
            stock_lightning_fit(network, own_x, own_y, EPOCHS, BATCH_SIZE)

    def scikit_learn() -> None:
        for training_set in training_sets:
            MLPRegressor(
                hidden_layer_sizes=(64, 64), batch_size=BATCH_SIZE, max_iter=EPOCHS, n_iter_no_change=EPOCHS
            ).fit(*training_set)

    race(
        "Fifty fits of a 64-64 network, 512 Adam steps of up to 64 rows each",
        repeats,
        ours=cross_validation("recipe=boston", *PLAIN_64_64),
        Lightning=lightning,
        scikit_learn=scikit_learn,
    )


if __name__ == "__main__":
    main()
