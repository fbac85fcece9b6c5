"""Lightning's own objects under `trainer` in the settings."""

from pathlib import Path

import lightning as L
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.utilities import rank_zero_only

import zoo as library
from zoo.errors import ZooError
from zoo.settings import Stage
from zoo.training.stages import StageRunner
from zoo.training.trainer_objects import make_callbacks

pytestmark = pytest.mark.usefixtures("blank_plots", "quick_baselines")
TRAIN = ["train", "recipe=bodyfat", "members=2", "eval.folds=2", "stages.train.epochs=50"]
CALLBACKS = "lightning.pytorch.callbacks"
TIMER = {"_target_": f"{CALLBACKS}.Timer"}
MINE = """
import lightning as L

class Note(L.Callback):
    def __init__(self, file):
        self.file, self.epochs = file, 0

    def on_validation_end(self, trainer, task):
        self.epochs += 1

    def on_fit_end(self, trainer, task):
        with open(self.file, "a") as notes:
            print(self.epochs, file=notes)
"""


@pytest.mark.parametrize("setting", [TIMER, [TIMER], {"timer": TIMER, "dropped": None}])
def test_callbacks_are_one_or_a_list_or_a_mapping(setting):
    assert [type(callback).__name__ for callback in make_callbacks(setting)] == ["Timer"]


def test_an_object_is_used_as_it_is_but_early_stopping_starts_afresh():
    given = [L.Callback(), EarlyStopping("val/loss")]
    assert [a is b for a, b in zip(make_callbacks(given), given, strict=True)] == [True, False]


def test_a_callback_from_the_working_folder_is_new_for_each_fit_and_changes_no_weight(zoo):
    Path("my_callbacks.py").write_text(MINE)
    stages = [*TRAIN, "+stages.polish.epochs=2"]
    callbacks = "+trainer.callbacks=[{_target_:my_callbacks.Note,file:notes.txt}]"
    assert zoo(*stages, callbacks, "out=noted").code == zoo(*stages, "out=plain").code == 0
    assert Path("notes.txt").read_text().split() == ["50", "2"]
    torch.testing.assert_close(
        *(library.load(run).module.state_dict() for run in ("noted", "plain")), rtol=0, atol=0
    )


def test_lightnings_callbacks_work_and_write_inside_the_run(zoo):
    callbacks = [
        f"{{_target_:{CALLBACKS}.EarlyStopping,monitor:val/loss,min_delta:100,patience:2}}",
        f"{{_target_:{CALLBACKS}.ModelCheckpoint,monitor:val/loss}}",
        f"{{_target_:{CALLBACKS}.LearningRateMonitor,logging_interval:epoch}}",
    ]
    profiler = "+trainer.profiler={_target_:lightning.pytorch.profilers.SimpleProfiler,filename:times}"
    before = set(Path().iterdir())
    result = zoo(*TRAIN, f"+trainer.callbacks=[{','.join(callbacks)}]", profiler, "out=run")
    assert (result.code, result.err) == (0, "")
    assert set(Path().iterdir()) - before == {Path("run")}
    logged = pd.read_csv("run/logs/train/version_0/metrics.csv")
    assert logged[["val/loss", "lr-Adam"]].count().tolist() == [3, 3]
    n_networks = 2 * 3  # each stops on its own rows
    assert len(list(Path("run/logs").rglob("*.ckpt"))) == n_networks
    assert len(list(Path("run/logs").rglob("fit-times.txt"))) == n_networks


def test_several_loggers_write_inside_the_run(zoo):
    loggers = ",".join(f"{{_target_:lightning.pytorch.loggers.CSVLogger,version:{name}}}" for name in "ab")
    assert zoo(*TRAIN, f"+trainer.logger=[{loggers}]", "out=run").code == 0
    assert {file.parent.name for file in Path("run/logs/train").rglob("metrics.csv")} == {"a", "b"}


def test_a_metric_that_is_not_logged_is_a_plain_error(zoo):
    result = zoo(*TRAIN, f"+trainer.callbacks={{_target_:{CALLBACKS}.EarlyStopping,monitor:val_loss}}")
    assert result.code == 1
    assert "`val/loss`" in result.err


@pytest.mark.parametrize(
    ("callbacks", "message"),
    [
        ({"_target_": "nowhere.Note"}, "Cannot import"),
        ({"_target_": f"{CALLBACKS}.EarlyStopping", "patients": 2}, "'patience'"),
        ({"_target_": f"{CALLBACKS}.EarlyStopping"}, "Cannot build trainer.callbacks.*monitor"),
        (["EarlyStopping"], "_target_"),
        ({"_target_": "math.pi"}, "a class or a function"),
    ],
)
def test_what_cannot_be_built_is_refused_before_training(callbacks, message):
    with pytest.raises(ZooError, match=message):
        StageRunner(Stage(), {"callbacks": callbacks})


@pytest.mark.parametrize("task", [0, 2])
def test_a_slurm_job_and_its_stray_checkpoint_change_nothing(homes, train, tmp_path, monkeypatch, task):
    expected = train(homes, "price", stage={"epochs": 3}).predictor.module.state_dict()
    monkeypatch.chdir(tmp_path)
    Path("hpc_ckpt_1.ckpt").write_bytes(b"of another program")
    job = {"NTASKS": 4, "JOB_NAME": "fit", "JOB_ID": 7, "PROCID": task, "LOCALID": task, "NODEID": 0}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setattr(rank_zero_only, "rank", task)  # as Lightning sets it when it is imported
    logger = {"_target_": "lightning.pytorch.loggers.CSVLogger", "save_dir": "logs"}
    run = train(homes, "price", stage={"epochs": 3}, trainer={"logger": logger})
    torch.testing.assert_close(run.predictor.module.state_dict(), expected, rtol=0, atol=0)
    assert list(Path("logs").rglob("metrics.csv"))


@pytest.mark.parametrize("fastest", [False, True])
def test_the_users_cudnn_flags_hold_during_a_fit(homes, train, monkeypatch, fastest):
    cudnn, seen = torch.backends.cudnn, set()

    class Watch(L.Callback):
        def on_train_batch_end(self, *_):
            seen.add((cudnn.benchmark, cudnn.deterministic, cudnn.conv.fp32_precision))

    monkeypatch.setattr(cudnn, "benchmark", False)
    precision, cudnn.conv.fp32_precision = cudnn.conv.fp32_precision, "ieee"
    try:
        train(homes, "price", stage={"epochs": 1}, trainer={"benchmark": fastest, "callbacks": [Watch()]})
    finally:
        cudnn.conv.fp32_precision = precision
    assert seen == {(fastest, not fastest, "ieee")}
    assert not cudnn.deterministic
