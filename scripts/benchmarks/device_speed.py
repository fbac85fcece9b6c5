"""All the training of a recipe on a CUDA device, against the same machine's CPU with its usual threads."""

import argparse
from functools import partial

import torch
from timing import race

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose, prepare

CASES = {
    "boston": ["recipe=boston"],
    "abalone": ["recipe=abalone"],
    "nottem": ["recipe=nottem"],
    "mnist_lenet, 2 epochs": ["recipe=mnist_lenet", "stages.train.epochs=2"],
    "mnist_convnet, 1 epoch": ["recipe=mnist_convnet", "stages.train.epochs=1", "stages.train.focus=0"],
    "mnist_rbm, 2 epochs": ["recipe=mnist_rbm", "stages.train.epochs=2"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print(f"{torch.cuda.get_device_name()}, against {torch.get_num_threads()} threads")
    for name, overrides in CASES.items():
        dataset = prepare(compose(overrides))
        devices = {"GPU": ["trainer=gpu"], "CPU": []}
        work = {
            contender: partial(pipeline.fit_all, pose(compose(overrides + keys), dataset))
            for contender, keys in devices.items()
        }
        work["GPU"]()  # its kernels are loaded once
        race(name, repeats, **work)


if __name__ == "__main__":
    main()
