"""What a job need not take longer than: a peer of like accuracy, or bare arithmetic, with reading."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from peers import make_peer
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from timing import cpu_seconds, process_seconds
from torch import Tensor, nn
from torch.nn import functional as F
from workloads import HORIZON, SERIES_LENGTH, Workload

from zoo.run import Run

TIMED_STEPS = 30  # of a plain loop, whose steps all cost the same
TIMED_TREES, DEFAULT_TREES = (10, 110), 1000  # of CatBoost
BATCH_SIZES = (64, 256, 1024)  # the network's floor is at the best of them
GIBBS_STEPS = 1000  # of a sample
EXPORT = """
import sys, torch
graph = torch.load(sys.argv[1], weights_only=False)
torch.onnx.export(graph, tuple(graph.example().values()), "model.onnx", dynamic_shapes=(graph.free_axes(),))
"""


class Floor(NamedTuple):
    name: str
    seconds: float
    libraries: str = "torch, pandas"  # that a script would import

    def plus(self, seconds: float) -> "Floor":
        return self._replace(seconds=self.seconds + seconds)

    def as_script(self) -> "Floor":
        return self.plus(_importing(self.libraries))


@cache
def _importing(libraries: str) -> float:
    return min(process_seconds("-c", f"import {libraries}").cpu for _ in range(2))


def reading(path: Path) -> float:
    if path.is_dir():
        return cpu_seconds(lambda: [np.asarray(Image.open(file)) for file in path.rglob("*.png")])
    return cpu_seconds(lambda: pd.read_csv(path, engine="pyarrow"))


def one_peer_fit(workload: Workload) -> Floor:
    """Fit a table's peer to all its rows: CatBoost or, for text, tf-idf and a tuned logistic regression."""
    x, y = workload.frame.drop(columns="y"), workload.frame["y"]
    if "note" in x:
        words = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegressionCV(Cs=5))
        return Floor("tf-idf", cpu_seconds(lambda: words.fit(x["note"], y)), "pandas, sklearn.linear_model")
    categories = x.select_dtypes(exclude="number").columns
    peer = make_peer("CatBoost", not pd.api.types.is_numeric_dtype(y), categories)
    # Its trees all cost about the same, and a thousand of them take minutes on some of the tables.
    few, more = (cpu_seconds(partial(peer.copy().set_params(iterations=n).fit, x, y)) for n in TIMED_TREES)
    per_tree = (more - few) / (TIMED_TREES[1] - TIMED_TREES[0])
    return Floor("CatBoost", more + per_tree * (DEFAULT_TREES - TIMED_TREES[1]), "pandas, catboost")


def training(workload: Workload, run: Run, one_fit: Floor | None) -> Floor:
    """Return the floor of a run: as many fits as it made, each on as many examples."""
    if workload.recipe == "series":
        return _exponential_smoothing(workload)
    sizes = [len(split.train) for split in run.dataset.protocol.splits]
    n_fits = 1 + sum(size / run.n_trained for size in sizes if size != run.n_trained)
    if one_fit:
        return one_fit._replace(seconds=n_fits * one_fit.seconds)
    n_epochs = sum(curve.epochs[-1] for curves in run.curves.values() for curve in curves)
    examples = inputs(run.predictor, workload)
    network = deepcopy(run.predictor.model.networks[0]).train()
    return Floor("plain loop", n_fits * n_epochs * run.n_trained * _seconds_an_example(network, examples))


def _exponential_smoothing(workload: Workload) -> Floor:
    """Forecast each series twice, as the least that gives a held-out score and a forecast."""
    from statsforecast.models import AutoETS

    values = workload.frame["y"].to_numpy().reshape(-1, SERIES_LENGTH)
    seconds = cpu_seconds(lambda: [AutoETS(season_length=12).forecast(each, HORIZON) for each in values[:20]])
    return Floor("AutoETS", 2 * seconds * len(values) / 20, "pandas, statsforecast.models")


def _seconds_an_example(network: nn.Module, examples: Tensor) -> float:
    optimizer, batch = torch.optim.Adam(network.parameters(), fused=True), examples[:80]
    labels = torch.arange(len(batch)) % 2

    def steps() -> None:
        for _ in range(TIMED_STEPS):
            optimizer.zero_grad()
            outputs = network(batch)
            F.cross_entropy(outputs[0].mean(1) if isinstance(outputs, tuple) else outputs, labels).backward()
            optimizer.step()

    steps()
    return cpu_seconds(steps) / TIMED_STEPS / len(batch)


def inputs(predictor: Any, workload: Workload) -> Tensor:
    """Return the workload as the predictor's module takes it."""
    if workload.recipe == "series":
        return torch.tensor(workload.frame["y"].to_numpy()).view(-1, SERIES_LENGTH)
    if workload.recipe == "images":
        return torch.stack([predictor.transform(image) for image in workload.data])
    return predictor.transform(workload.data)


@torch.inference_mode()
def network(forward: Callable[[Tensor], object], ready: Tensor) -> Floor:
    """Run a network over inputs that are already tensors."""

    def seconds(batch_size: int) -> float:
        return cpu_seconds(lambda: [forward(batch) for batch in ready.split(batch_size)])

    return Floor("network", min(map(seconds, BATCH_SIZES)))


def export(graph: nn.Module, folder: Path) -> Floor:
    """Run torch's exporter on a ready graph, as a whole process."""
    torch.save(graph.eval(), folder / "graph.pt")
    return Floor("torch.onnx", process_seconds("-c", EXPORT, str(folder / "graph.pt")).cpu)


@torch.inference_mode()
def gibbs_chains(predictor: Any, count: int) -> Floor:
    rbm = predictor.model.networks[0]
    states = torch.rand(count, rbm.n_visible).round()
    return Floor("Gibbs steps", GIBBS_STEPS * cpu_seconds(lambda: rbm.gibbs_step(states)))
