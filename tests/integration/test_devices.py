"""Real processes, on loopback."""

import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose

WORKER = Path(__file__).with_name("worker.py")
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
QUICK = ["recipe=bodyfat", "stages.train.epochs=3", "eval.folds=2", "members=2"]


CUT = """
import itertools, os, signal, time
from zoo.corruption import masking
from zoo.training import resuming

resuming.SAVE_EVERY, calls = 0, itertools.count(1)

def noise(x, level):
    if str(next(calls)) == os.environ.get("CUT_AT") and os.environ["RANK"] == "0":
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(60)
    return masking(x, level)
"""

NO_LIBUV = """
import os, torch.distributed
from zoo.run import Run

def start(store, *arguments, use_libuv=True, start=torch.distributed.TCPStore.__init__, **options):
    assert not use_libuv, "PyTorch was built without libuv support"
    start(store, *arguments, use_libuv=False, **options)

def write(run, *_):
    raise OSError(28, "No space left on device")

torch.distributed.TCPStore.__init__ = start
if os.environ.get("DISK") == "full":
    Run.write = write
"""


def command(folder, *arguments, **variables):
    line, environment = [sys.executable, "-P", "-m", "recipes", *arguments], ENVIRONMENT | variables
    (folder / "recipes.py").write_text("raise SystemExit('A file of the user has run in place of zoo.')")
    return subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def test_two_nodes_agree_with_each_other_and_with_one_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    nodes = [
        subprocess.Popen(
            [*torchrun, f"--node-rank={rank}", WORKER, "trainer.num_nodes=2"], cwd=tmp_path, env=ENVIRONMENT
        )
        for rank in range(2)
    ]
    try:
        alone = runpy.run_path(str(WORKER))["results"]()
        assert [node.wait(300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)
    # A blend's shares are fitted afterwards, on a cost so flat that it magnifies the rounding.
    shares = [weights["supervised"].pop("share_logits") for weights in (first, alone)]
    torch.testing.assert_close(*shares, rtol=0, atol=0.01)
    for name in ("supervised", "autoencoder"):
        torch.testing.assert_close(first[name], alone[name], rtol=1e-4, atol=1e-6)
    assert first["rbm"]["weight"].std() > 0.015  # it started at 0.01


def test_two_devices_write_one_run_and_resume_it_to_the_same_weights(tmp_path):
    """The user's own noise function sends the Ctrl-C, in the second layer's fit."""
    (tmp_path / "cut.py").write_text(CUT)
    settings = ["model=stacked_autoencoder", "stages.pretrain.noise.name=cut.noise", "trainer.devices=2"]
    settings += ["stages.pretrain.epochs=4", "stages.pretrain.batch_size=40", "model.dropout=0.2"]
    result = command(tmp_path, "train", *QUICK, *settings)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("Report:") == 1
    (whole,) = (tmp_path / "runs").iterdir()
    assert pd.read_csv(whole / "predictions.csv")["row"].tolist() == list(range(71))

    result = command(tmp_path, "train", *QUICK, *settings, "out=broken", CUT_AT="21")
    assert (result.returncode, result.stderr) == (130, "Interrupted.\nTo go on: zoo resume broken\n")
    assert torch.load(tmp_path / "broken/checkpoints/pretrain-2-1.ckpt")["epoch"] == 1  # the second has ended
    result = command(tmp_path, "resume", "broken")
    assert (result.returncode, result.stderr) == (0, "")
    weights = [(run / "model/model.safetensors").read_bytes() for run in (whole, tmp_path / "broken")]
    assert weights[0] == weights[1]
    assert not list(tmp_path.rglob("*.ckpt"))


def test_two_devices_resume_without_libuv_when_only_the_report_is_left(tmp_path):
    """No fit is left to connect the processes. As on Windows, a server that needs libuv cannot start."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(NO_LIBUV)
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    train = ["train", *QUICK, "eval.folds=0", "trainer.devices=2", "out=run"]
    result = command(tmp_path, *train, USE_LIBUV="0", PYTHONPATH=path, DISK="full")
    assert result.returncode == 1
    assert "zoo resume" in result.stderr
    assert list(tmp_path.rglob("*.ckpt"))
    result = command(tmp_path, "resume", "run", USE_LIBUV="0", PYTHONPATH=path)
    assert (result.returncode, result.stderr) == (0, "")
    assert not list(tmp_path.rglob("*.ckpt"))


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_sweep_runs_through_a_launcher(tmp_path, launcher):
    one = "hydra.launcher.n_jobs=2" if launcher == "joblib" else "hydra.launcher.timeout_min=5"
    result = command(
        tmp_path,
        "train",
        *QUICK,
        "-m",
        "model=linear,classic",
        f"hydra/launcher={launcher}",
        one,
        "out=sweep",
    )
    assert result.returncode == 0, result.stderr
    assert set(pd.read_csv(tmp_path / "sweep/sweep.csv")["model"]) == {"linear", "classic"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "seed=1,2", "trainer.devices=2"], "one device each"),
        (["trainer.num_nodes=2"], "torchrun"),
        (["trainer.strategy=fsdp"], "DDP alone"),
        (["-m", "seed=1,2", "hydra/launcher=submitit_other"], "pip install hydra-submitit-launcher"),
        (["trainer.logger.name=WandbLogger"], "pip install wandb"),
    ],
)
def test_what_cannot_work_is_refused(zoo, monkeypatch, arguments, message):
    monkeypatch.setattr("lightning.pytorch.loggers.wandb._WANDB_AVAILABLE", False)
    assert message in zoo("train", *arguments, *QUICK).err


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_losses_are_logged_as_csv_or_for_tensorboard(zoo):
    assert zoo("train", *QUICK, "eval.folds=0", "out=a").code == 0
    logged = pd.read_csv("a/logs/train/version_0/metrics.csv")
    assert logged[["train/loss", "val/loss"]].count().tolist() == [3, 3]
    assert zoo("train", *QUICK, "eval.folds=0", "logger=tensorboard", "out=b").code == 0
    assert len(list(Path("b/logs/train").rglob("events.out.tfevents*"))) == 1


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_other_precisions_learn_alike_and_leave_ordinary_weights(precision):
    def fitted(precision):
        small = ["stages.pretrain.epochs=20", "stages.train.epochs=40", "members=1", "eval.folds=0"]
        small += ["model.hidden_sizes=[64]"]
        settings = compose(["recipe=bodyfat", "model=dbn", *small, f"trainer.precision={precision}"])
        return pipeline.fit_all(pose(settings)).fits[0]

    fit, usual = fitted(precision), fitted("32-true").curves["train"][0].train
    assert {parameter.dtype for parameter in fit.model.network.parameters()} == {torch.float32}
    assert usual[-1] < 0.7 * usual[0]
    assert fit.curves["train"][0].train[-1] == pytest.approx(usual[-1], rel=0.3)
