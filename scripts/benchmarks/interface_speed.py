"""Each feature through each interface, on a small and a ten times larger input, beside its floor.

Times are CPU seconds on one thread. A command is a whole process, and its floor includes a script's imports.
"""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import floors
import onnxruntime
import pandas as pd
import torch
from floors import Floor
from peers import make_peer
from timing import cpu_seconds, one_thread, process_seconds, stock_fit, trainer_fit
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from workloads import HORIZON, WORKLOADS, Workload

import zoo
from zoo.estimators import ZooClassifier, ZooRegressor
from zoo.tasks import Energy, Reconstruction, Supervised

EXPLAINED_CELLS = 2000
IMAGES_FOR_A_SAMPLE = 10  # which takes a thousand Gibbs steps


class Timing(NamedTuple):
    interface: str
    seconds: float
    floor: Floor
    silence: float | None = None  # a command's longest, in wall seconds


class Trial:
    """One workload on disk, with a method for each group of interfaces. `train` comes first."""

    def __init__(self, workload: Workload, new_data: Workload, folder: Path) -> None:
        self.workload, self.folder = workload, folder
        (folder / "new").mkdir()
        self.path, self.new_path = workload.write(folder), new_data.write(folder / "new")
        self.reading = floors.reading(self.path)
        self.keys = [f"{key}={value}" for key, value in workload.keys.items()]
        self.is_table, self.is_series = workload.recipe == "table", workload.recipe == "series"

    def command(self, floor: Floor, *words: object, name: str = "", reading: float | None = None) -> Timing:
        cost = process_seconds("-m", "recipes", *map(str, words))
        floor = floor.plus(self.reading if reading is None else reading).as_script()
        return Timing(name or f"zoo {words[0]}", cost.cpu, floor, cost.silence)

    def train(self) -> Iterator[Timing]:
        workload, runs = self.workload, []
        is_folder = workload.recipe == "images"
        data: Any = self.path if is_folder else workload.data
        seconds = cpu_seconds(
            lambda: runs.append(zoo.train(data, recipe=workload.recipe, settings=workload.keys))
        )
        self.one_fit = floors.one_peer_fit(workload) if self.is_table else None
        self.training = floors.training(workload, runs[0], self.one_fit)
        self.predictor: Any = runs[0].predictor
        self.predictor.save(self.folder / "model")
        self.network = self._network(self.predictor)
        yield Timing("zoo.train", seconds, self.training.plus(self.reading * is_folder))

    def commands(self) -> Iterator[Timing]:
        model, output = self.folder / "model", ["-o", self.folder / "output.csv"]
        recipe = f"recipe={self.workload.recipe}"
        yield self.command(self.training, "train", recipe, f"data.path={self.path}", *self.keys)
        yield self.command(self.training, "finetune", model, f"data.path={self.new_path}")
        if self.is_series:
            yield self.command(self.network, "forecast", model, self.path, *output)
            words = "forecast", "forecaster", self.path, *self.keys, *output
            yield self.command(self.network, *words, name="zoo forecast forecaster")
        else:
            yield self.command(self.network, "predict", model, self.path, *output)
            yield self.command(self.network, "evaluate", model, self.path)

    def predictor_calls(self) -> Iterator[Timing]:
        predictor, data = self.predictor, self.workload.data
        if self.is_series:
            shipped: Any = zoo.load("forecaster")
            yield Timing("forecast", cpu_seconds(lambda: predictor.forecast(data, HORIZON)), self.network)
            seconds = cpu_seconds(lambda: shipped.forecast(data, HORIZON, time="month", id="item"))
            yield Timing("forecaster.forecast", seconds, self.network)
            return
        yield Timing("predict", cpu_seconds(lambda: predictor.predict(data)), self.network)
        if self.is_table:
            yield self._one_row()
            n_inputs = len(self.workload.frame.columns) - 1
            rows = data[: min(100, 1 + EXPLAINED_CELLS // n_inputs)]
            seconds = cpu_seconds(lambda: predictor.explain(rows))
            # The least that any method needs: each row once more for each input.
            passes = n_inputs * len(rows) / len(data)
            yield Timing("explain", seconds, Floor("a pass an input", passes * self.network.seconds))

    def estimators(self) -> Iterator[Timing]:
        if self.one_fit:
            x, y = self.workload.frame.drop(columns="y"), self.workload.frame["y"]
            estimator = ZooRegressor() if pd.api.types.is_numeric_dtype(y) else ZooClassifier()
            yield Timing("estimator.fit", cpu_seconds(lambda: estimator.fit(x, y)), self.one_fit)
            yield Timing("estimator.predict", cpu_seconds(lambda: estimator.predict(x)), self.network)

    def onnx(self) -> Iterator[Timing]:
        """Time exporting, and then the graph beside the same in torch, on its example inputs, repeated."""
        predictor: Any = zoo.load("forecaster") if self.is_series else self.predictor
        model = "forecaster" if self.is_series else self.folder / "model"
        cost = process_seconds("-m", "recipes", "export", str(model), "-o", str(self.folder / "model.onnx"))
        yield Timing("zoo export", cost.cpu, floors.export(predictor.graph(), self.folder), cost.silence)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.folder / "model.onnx", options)
        graph, count = predictor.graph().eval(), len(floors.inputs(predictor, self.workload))
        feed = {
            name: x if name == "steps" else x[torch.arange(count) % len(x)]
            for name, x in graph.example().items()
        }
        arrays = {name: x.numpy() for name, x in feed.items()}
        with torch.inference_mode():
            in_torch = Floor("torch", cpu_seconds(lambda: graph(*feed.values())))
        yield Timing("ONNX", cpu_seconds(lambda: session.run(None, arrays)), in_torch)

    def lightning(self) -> Iterator[Timing]:
        """Time an epoch of each task beside a module that only computes a loss, on the same loader."""
        if self.is_series:
            return
        x = floors.inputs(self.predictor, self.workload)
        rows, labels = x.flatten(1).float().sigmoid(), torch.arange(len(x)) % 2
        width = rows.shape[1]
        mlp = zoo.create_model("mlp", n_inputs=width, n_outputs=2)
        yield _epoch(Supervised(mlp), deepcopy(mlp), F.cross_entropy, rows, labels)
        coder = nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, width))
        yield _epoch(Reconstruction(coder), deepcopy(coder), F.mse_loss, rows, rows)
        rbm = zoo.create_model("rbm", n_visible=width)
        yield _epoch(Energy(rbm), _FreeEnergyGap(deepcopy(rbm)), lambda gap, _: gap, rows, labels)

    def without_labels(self) -> Iterator[Timing]:
        """Time the shipped autoencoder and Boltzmann machine of images."""
        if self.workload.recipe != "images":
            return
        name, data = "autoencoder-mnist", self.workload.data
        coder: Any = zoo.load(name)
        network = self._network(coder)
        yield Timing("encode", cpu_seconds(lambda: coder.encode(data)), network)
        yield self.command(network, "encode", name, self.path, "-o", self.folder / "codes.csv")
        writing = cpu_seconds(lambda: self.workload.write(self.folder / "copy"))
        yield self.command(network.plus(writing), "reconstruct", name, self.path, "-o", self.folder / "back")
        codes = torch.tensor(pd.read_csv(self.folder / "codes.csv").filter(like="code_").to_numpy()).float()
        decoder = floors.network(coder.model.networks[0].decode, codes).plus(writing)
        words = "decode", name, self.folder / "codes.csv", "-o", self.folder / "decoded"
        yield self.command(decoder, *words, reading=floors.reading(self.folder / "codes.csv"))
        count = len(data) // IMAGES_FOR_A_SAMPLE
        chains = floors.gibbs_chains(zoo.load("rbm-mnist"), count)
        yield self.command(chains, "sample", "rbm-mnist", "-n", count, reading=0)

    def _network(self, predictor: Any) -> Floor:
        if not self.is_series:
            return floors.network(predictor.module, floors.inputs(predictor, self.workload))
        forecaster, steps = zoo.create_model("forecaster"), torch.arange(1, HORIZON + 1)
        seasons = torch.tensor([[12.0]], dtype=torch.float64)
        return floors.network(lambda x: forecaster(x, steps, seasons), floors.inputs(None, self.workload))

    def _one_row(self) -> Timing:
        frame = self.workload.frame
        x, row = frame.drop(columns="y"), frame.drop(columns="y")[:1]
        peer = make_peer("HistGradientBoosting", not pd.api.types.is_numeric_dtype(frame["y"]))
        peer.fit(x[:500], frame["y"][:500])
        floor = Floor("scikit-learn's boosting", cpu_seconds(lambda: peer.predict(row)))
        return Timing("predict, one row", cpu_seconds(lambda: self.predictor.predict(row)), floor)


class _FreeEnergyGap(nn.Module):
    """Contrastive divergence as tutorials write it, for autograd."""

    def __init__(self, rbm: Any) -> None:
        super().__init__()
        self.rbm = rbm

    def forward(self, v: Tensor) -> Tensor:
        return (self.rbm.free_energy(v) - self.rbm.free_energy(self.rbm.gibbs_step(v))).mean()


def _epoch(task: Any, network: nn.Module, loss: Callable[..., Tensor], x: Tensor, y: Tensor) -> Timing:
    loader = DataLoader(TensorDataset(x, y), 64, shuffle=True)
    stock = Floor("stock Lightning", cpu_seconds(lambda: stock_fit(network, loss, loader, epochs=3)))
    return Timing(type(task).__name__, cpu_seconds(lambda: trainer_fit(task, loader, epochs=3)), stock)


GROUPS = ["commands", "predictor_calls", "estimators", "onnx", "lightning", "without_labels"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=GROUPS)
    options = parser.parse_args()
    one_thread()
    warnings.simplefilter("ignore")
    os.environ["ZOO_PROGRESS"] = "0"  # of the calls in this process
    zoo.train(recipe="bodyfat", settings={"stages.train.epochs": 1})  # the imports are not the first trial's
    for kind in options.kinds:
        for scale in options.scales:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(WORKLOADS[kind](scale), WORKLOADS[kind](scale, draw=1), Path(folder))
                print(f"{kind}: {trial.workload.size}")
                for group in ["train", *options.groups]:
                    for interface, seconds, floor, silence in getattr(trial, group)():
                        quiet = "" if silence is None else f"; silent for {silence:.1f} s"
                        times = f"{seconds:9.4f} s {floor.seconds:9.4f} s {seconds / floor.seconds:6.2f}×"
                        print(f"  {interface:24}{times}  {floor.name}{quiet}", flush=True)


if __name__ == "__main__":
    main()
