"""An epoch of MNIST on one thread, against stock Lightning and a bare loop; and a large folder's memory."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import command_cost, one_thread, race, stock_fit
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from recipes.config import compose
from zoo.io.downloads import data_folder
from zoo.models import MLP, ConvNet, LeNet5
from zoo.prepare import pose
from zoo.training.context import RunContext

BATCH_SIZE, FEWER = 128, 12_800
PLAIN = ["stages.train.epochs=1", f"stages.train.batch_size={BATCH_SIZE}", "stages.train.weight_decay=0"]
PLAIN += ["stages.train.augment={shift:0,rotate:0,zoom:0}"]


def our_epoch(*overrides: str) -> Callable[[], object]:
    problem = pose(compose([*overrides, *PLAIN]))
    return lambda: problem.fit([problem.final_training_set], RunContext(), [0])


def plain_layers(network: ConvNet) -> nn.Sequential:
    """Return the same layers as one would write them in PyTorch, with its usual layout of memory."""
    return nn.Sequential(*network.convolutions, nn.Flatten(), network.head)


def epochs(repeats: int) -> None:
    mlp = our_epoch("recipe=mnist_mlp", "model.hidden_sizes=[256,128]")
    lenet = our_epoch("recipe=mnist_lenet")
    scaled = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.13, 0.31)])
    mnist = datasets.MNIST(data_folder(), transform=scaled)

    def lightning() -> None:
        network = nn.Sequential(nn.Flatten(), MLP(n_inputs=784, n_outputs=10, hidden_sizes=[256, 128]))
        stock_fit(network, F.cross_entropy, DataLoader(mnist, BATCH_SIZE, shuffle=True), epochs=1)

    x = (mnist.data[:, None] / 255 - 0.13) / 0.31

    def bare_loop(network: nn.Module, n_images: int = len(x)) -> None:
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        for batch in torch.randperm(n_images).split(BATCH_SIZE):
            optimizer.zero_grad()
            F.cross_entropy(network(x[batch]), mnist.targets[batch]).backward()
            optimizer.step()

    race("An epoch of a 256-128 MLP", repeats, ours=mlp, Lightning=lightning)
    race("An epoch of LeNet-5", repeats, bare_loop=lambda: bare_loop(LeNet5()), ours=lenet)
    race(
        f"An epoch of ConvNet on {FEWER:,} images",
        repeats,
        ours=our_epoch("recipe=images", "data=mnist", f"data.train_size={FEWER}"),
        plain_layers=lambda: bare_loop(plain_layers(ConvNet()), FEWER),
        our_module=lambda: bare_loop(ConvNet(), FEWER),
    )


def large_folder() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for i in range(50_000):
            (class_folder := Path(folder, str(i % 10))).mkdir(exist_ok=True)
            Image.fromarray(rng.integers(20 * (i % 10), 256, (48, 48, 3), np.uint8)).save(
                class_folder / f"{i}.jpg"
            )
        arguments = "recipe=images", "model=lenet", f"data.path={folder}", "stages.train.epochs=1"
        seconds, megabytes = command_cost("train", *arguments)
    print(
        f"One epoch on 50,000 colour JPEGs of 48 × 48: {seconds:.0f} s, {megabytes:.0f} MB beyond the imports"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    one_thread()
    epochs(repeats)
    large_folder()


if __name__ == "__main__":
    main()
