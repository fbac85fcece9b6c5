"""LeNet-5 in two processes against one, at one thread each."""

import argparse
import os
import subprocess
import sys
import time

import lightning as L
from timing import one_thread

from recipes.config import compose
from zoo import pipeline
from zoo._utils.processes import is_rank_zero
from zoo.prepare import pose

BATCH_SIZE = 256  # in all: two processes take half each


class Throughput(L.Callback):
    def on_train_start(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        self.start = time.perf_counter()

    def on_train_end(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        if is_rank_zero():
            print(trainer.global_step * BATCH_SIZE / (time.perf_counter() - self.start))


def train() -> None:
    epoch = ["stages.train.epochs=1", f"stages.train.batch_size={BATCH_SIZE}", "eval.folds=0"]
    settings = compose(["recipe=mnist_lenet", *epoch, f"trainer.devices={os.environ['WORLD_SIZE']}"])
    settings.trainer["callbacks"] = [Throughput()]
    pipeline.fit_all(pose(settings))


def python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    one_thread()
    for _ in range(repeats):
        torchrun = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--master-port=29517"]
        one, two = (float(python(*torchrun, f"--nproc-per-node={count}", __file__)) for count in (1, 2))
        print(f"Images a second: {one:.0f} in one process, {two:.0f} in two, {two / one:.2f}×", flush=True)


if __name__ == "__main__":
    train() if "WORLD_SIZE" in os.environ else main()
