"""What each process of test_devices.py runs: a stage of each kind. It saves the weights that it ends with."""

import gc
import os
import sys

import torch

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose

BODYFAT = ["data.name=bodyfat", "eval.folds=0", "members=2"]
STEP = ["optimizer=sgd", "stages.train.batch_size=full", "stages.train.epochs=3"]
STEP += ["stages.train.bfloat16=false"]  # it rounds half a batch otherwise than a whole one
CASES = {
    "supervised": ["data.target=DEXfat", *STEP, "stages.train.validation=0.07"],  # five rows, on two devices
    "autoencoder": ["model=autoencoder", *STEP],
    "rbm": ["model=rbm", "stages.train.epochs=4", "stages.train.batch_size=8"],
    "stack": [
        "model=stacked_autoencoder",
        "data.target=DEXfat",
        "stages.pretrain.epochs=2",
        "stages.train.epochs=9",
        "stages.train.patience=1",
    ],
}


def results(*trainer):
    weights = {}
    for name, overrides in CASES.items():
        settings = compose([*BODYFAT, *overrides, *trainer])
        (fit,) = pipeline.fit_all(pose(settings)).fits
        weights[name] = fit.model.network.state_dict() | {
            "validation": torch.tensor(fit.curves["train"][0].validation)
        }
    return weights


if __name__ == "__main__":
    torch.save(results(*sys.argv[1:]), f"rank{os.environ['RANK']}.pt")
    gc.freeze()  # as the command line does, to exit sooner
