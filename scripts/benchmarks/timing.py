"""What the speed benchmarks share: timing on one thread, and a stock Lightning fit to compare with."""

import logging
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import lightning as L
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from recipes.config import compose
from zoo.prepare import pose
from zoo.training.context import RunContext

THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
MEASURED_COMMAND = """
import re, sys, time
import recipes.cli, recipes.results, recipes.sweep, zoo.pipeline, zoo.training.stages
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
start, before = time.perf_counter(), peak()
recipes.cli.run(sys.argv[1:])
print(time.perf_counter() - start, peak() - before)
"""


def one_thread() -> None:
    os.environ |= dict.fromkeys(THREAD_VARIABLES, "1")
    torch.set_num_threads(1)
    threadpool_limits(1)


def race(title: str, repeats: int, **contenders: Callable[[], object]) -> None:
    """Time each in turn, `repeats` times over, and print the medians as multiples of the first one's."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values) for name, values in seconds.items()}
    print(title)
    for name, median in medians.items():
        print(f"  {name:18} {median:7.2f} s  {median / next(iter(medians.values())):6.2f}×", flush=True)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of one call. Quick work is repeated for half a second, and its median is taken."""
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


class ProcessSeconds(NamedTuple):
    cpu: float
    wall: float
    silence: float  # the longest wait for a line of output, or for the end


def process_seconds(*arguments: str, python: str = sys.executable, threads: int = 1) -> ProcessSeconds:
    """Time a whole Python process, in a folder of its own. For Linux and macOS."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"ZOO_PROGRESS": "1"}
    before, times, lines = resource.getrusage(resource.RUSAGE_CHILDREN), [time.perf_counter()], []
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [python, *arguments],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
    ):
        for line in process.stdout or ():
            times.append(time.perf_counter())
            lines.append(line)
    times.append(time.perf_counter())
    if process.returncode:
        raise RuntimeError(b"".join(lines).decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return ProcessSeconds(cpu, times[-1] - times[0], max(end - start for start, end in pairwise(times)))


def command_cost(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a `zoo` command, beyond those of its imports. For Linux."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", MEASURED_COMMAND, *arguments]
        printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, megabytes = map(float, printed.splitlines()[-1].split())
    return seconds, megabytes


def cross_validation(*overrides: str) -> Callable[[], None]:
    """Our work to time: preprocessing, fitting and predicting for each fold. The table is read beforehand."""
    problem = pose(compose(list(overrides)))
    dataset = problem.dataset
    splits = dataset.protocol.splits

    def work() -> None:
        fits = problem.fit([split.train for split in splits], RunContext(), [problem.settings.seed])
        for fit, split in zip(fits, splits, strict=True):
            fit.model.predict(dataset.rows[split.test])

    return work


class StockModule(L.LightningModule):
    def __init__(self, network: nn.Module, loss: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self.loss(self.network(batch[0]), batch[1])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


def stock_lightning_fit(
    network: nn.Module, x: np.ndarray, y: np.ndarray, epochs: int, batch_size: int
) -> None:
    rows = TensorDataset(torch.tensor(x).float(), torch.tensor(y).float().view(len(x), -1))
    stock_fit(network, nn.functional.mse_loss, DataLoader(rows, batch_size, shuffle=True), epochs)


def stock_fit(network: nn.Module, loss: Callable[..., Tensor], loader: DataLoader, epochs: int) -> None:
    trainer_fit(StockModule(network, loss), loader, epochs)


def trainer_fit(module: L.LightningModule, loader: DataLoader, epochs: int) -> None:
    """A Trainer with no logger, checkpoint or progress bar to slow it."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        trainer = L.Trainer(
            max_epochs=epochs,
            accelerator="cpu",
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module, loader)
