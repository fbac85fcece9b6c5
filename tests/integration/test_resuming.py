import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

import zoo as library
from recipes.run_folder import held
from zoo.training import resuming
from zoo.training.trainer import StepProgress

pytestmark = pytest.mark.usefixtures("blank_plots", "quick_baselines")
DATA = ["data.path=homes.csv", "data.target=price", "members=2"]


@pytest.fixture(autouse=True)
def files(tmp_path, homes):
    homes.to_csv(tmp_path / "homes.csv", index=False)


@pytest.fixture
def steps(monkeypatch):
    """The epoch of each step that is made. Ctrl-C comes when there are `steps.limit` of them."""

    class Steps(list):
        limit = None

    def count(callback, trainer, *_):
        made.append(trainer.current_epoch + 1)
        if len(made) == made.limit:
            raise KeyboardInterrupt

    made = Steps()
    monkeypatch.setattr(StepProgress, "on_train_batch_end", count)
    monkeypatch.setattr(resuming, "SAVE_EVERY", 0)
    return made


def assert_same(first, second):
    torch.testing.assert_close(
        *(library.load(run).module.state_dict() for run in (first, second)), rtol=0, atol=0
    )


@pytest.mark.skipif(sys.platform != "linux", reason="forks after importing torch")
def test_a_real_process_is_killed_again_and_again(tmp_path):
    """Each of its four fits has 12 steps: two layers, the target, and the target from scratch."""
    stages = ["stages.pretrain.epochs=4", "stages.train.epochs=4"]
    train = ["train", "recipe=dbn", *DATA, "data.test_path=homes.csv", "model.dropout=0.1", *stages]
    train += [
        "stages.pretrain.batch_size=40",
        "stages.train.batch_size=32",
        "stages.pretrain.sampler.name=fast_pcd",
    ]
    resume = ["resume", "broken"]
    jobs = [[0, "", [*train, "out=whole"]], [8, "SIGKILL", [*train, "out=broken"]]]
    # The first step of the second layer; then within it; within fine-tuning; and from scratch.
    jobs += [
        [7, "SIGKILL", resume],
        [5, "SIGTERM", resume],
        [17, "SIGINT", resume],
        [11, "SIGKILL", resume],
        [0, "", resume],
    ]
    victim = [sys.executable, Path(__file__).with_name("victim.py"), json.dumps(jobs)]
    result = subprocess.run(victim, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert json.loads(result.stdout.splitlines()[-1]) == [0, -9, -9, 130, 130, -9, 0], result.stderr
    assert result.stderr.count("Interrupted.\nTo go on: zoo resume") == 2
    assert_same(tmp_path / "whole", tmp_path / "broken")
    assert (tmp_path / "whole/metrics.json").read_text() == (tmp_path / "broken/metrics.json").read_text()
    assert not list(tmp_path.glob("broken/checkpoints/*.ckpt"))


@pytest.mark.parametrize(
    "settings",
    [
        ["optimizer=lbfgs", "members=1"],
        ["optimizer=rprop_plus", "model=classic", "stages.train.loss=tao"],
        [
            "optimizer=sgd",
            "stages.train.momentum_schedule={2:0.3}",
            "stages.train.schedule={name:ReduceLROnPlateau,patience:0,threshold:0.5}",
            "members=1",
        ],
        ["+trainer.precision=64-true", "model.dropout=0.1"],
        [
            "+trainer.callbacks={_target_:lightning.pytorch.callbacks.EarlyStopping,monitor:val/loss,min_delta:9}",
            "members=1",
        ],
        ["model=rbm", "stages.train.sampler.name=tempering"],
        ["model=cascade", "model.max_hidden=4", "stages.train.epochs=null", "members=1"],
    ],
    ids=lambda settings: settings[0],
)
def test_every_kind_of_state_is_carried_over(zoo, steps, settings):
    train = ["train", *DATA, "eval.folds=0", "data.features=[area,age]", "stages.train.epochs=6", *settings]
    assert zoo(*train, "out=whole").code == 0
    total = len(steps)
    steps.limit = total + 4
    assert zoo(*train, "out=broken").code == 130
    assert "zoo resume broken" in zoo(*train, "out=broken").err
    assert zoo("resume", "broken").code == 0
    assert len(steps) <= 2 * total + 2
    assert_same("whole", "broken")


def test_a_resumed_run_keeps_its_best_epoch_and_obeys_a_new_patience(zoo, steps, monkeypatch):
    losses = [3, 1, 2, 2, 2, 2, 2, 2, 2, 2]
    monkeypatch.setattr(
        "zoo.tasks.task.Task.validation_step",
        lambda task, batch: task.val_loss.update(losses[task.current_epoch], 1),
    )
    train = ["train", *DATA, "eval.folds=0", "stages.train.batch_size=full", "stages.train.epochs=10"]
    steps.limit = 5
    assert zoo(*train, "stages.train.patience=3", "out=broken").code == 130
    assert "can change a stage's patience" in zoo("resume", "broken", "seed=1").err
    assert zoo("resume", "broken", "stages.train.patience=6").code == 0
    assert steps[5:] == [5, 6, 7, 8]
    assert zoo(*train, "stages.train.patience=1", "out=whole").code == 0
    assert_same("whole", "broken")


def test_changed_data_a_second_process_and_damage_are_refused(zoo, steps, homes, monkeypatch):
    steps.limit = 3
    zoo("train", *DATA, "eval.folds=0", "stages.train.epochs=4", "out=run")
    homes.assign(area=homes["area"].mask(homes.index == 5, 77)).to_csv("homes.csv", index=False)
    assert "homes.csv has changed" in zoo("resume", "run").err
    homes.to_csv("homes.csv", index=False, sep=";")  # saved anew, with the same values
    with held(Path("run")):
        assert "Another process" in zoo("resume", "run").err
    (checkpoint := Path("run/checkpoints/train-0.ckpt")).write_bytes(b"cut")
    assert "train-0.ckpt is damaged" in zoo("resume", "run").err
    checkpoint.unlink()

    monkeypatch.chdir("run")
    assert zoo("resume", ".").code == 0
    assert "has finished" in zoo("resume", ".").out
    assert "holds no run" in zoo("resume", "model").err


def test_a_sweep_goes_on_with_its_unfinished_runs_and_ranks_them_all(zoo, steps, homes):
    sweep = ["train", "-m", *DATA, "eval.folds=2", "stages.train.epochs=2", "seed=1,2,3"]
    assert zoo(*sweep, "out=whole").code == 0
    each = len(steps) // 3
    steps.limit = len(steps) + each + 3
    assert zoo(*sweep, "out=broken").err.endswith("To go on: zoo resume broken\n")
    assert "no changes" in zoo("resume", "broken", "stages.train.patience=2").err
    homes[1:].to_csv("homes.csv", index=False)
    assert "homes.csv has changed" in zoo("resume", "broken").err
    homes.to_csv("homes.csv", index=False)
    assert zoo("resume", "broken").code == 0
    assert len(steps) == 6 * each + 1  # only the step that was cut off is made again
    assert Path("broken/sweep.csv").read_text() == Path("whole/sweep.csv").read_text()


def test_fine_tuning_resumes_and_its_config_says_what_ran(zoo, steps, homes, train):
    train(homes, "price").predictor.save("source")
    tune = ["finetune", "source", "data.path=homes.csv", "eval.folds=0", "stages.train.epochs=4"]
    assert zoo(*tune, "out=whole").code == 0
    steps.limit = len(steps) + 5
    assert zoo(*tune, "out=broken").code == 130
    assert zoo("resume", "broken").code == 0
    assert_same("whole", "broken")
    config = yaml.safe_load(Path("broken/config.yaml").read_text())
    assert (config["model"]["hidden_sizes"], config["data"]["scaling"]) == ([16], "standard")


def test_a_draft_that_a_kill_left_in_mid_checkpoint_is_cleared_away(zoo, steps):
    steps.limit = 3
    zoo("train", *DATA, "eval.folds=0", "stages.train.epochs=4", "out=run")
    Path("run/checkpoints/.0123abcd-train-0.ckpt").write_bytes(b"cut")
    assert zoo("resume", "run").code == 0
    assert not list(Path("run").rglob("*.ckpt"))
