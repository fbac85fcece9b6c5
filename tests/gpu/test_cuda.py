"""Training on a GPU. Without one, all of this is skipped."""

from copy import deepcopy

import lightning as L
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import zoo as library
from recipes.config import compose
from zoo import pipeline
from zoo.errors import ZooError
from zoo.images import image_set
from zoo.models import DBN, MODELS, RBM, StackedAutoencoder
from zoo.models.registry import build_for_examples, complete
from zoo.prepare import pose
from zoo.sampling import ais, exact_log_partition
from zoo.tasks import Energy, Reconstruction, Supervised
from zoo.training import resuming
from zoo.training.trainer import StepProgress

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

SHORT = "stages.train.epochs=8"
PRETRAIN = ["stages.pretrain.epochs=4", SHORT]
# Nothing in their training is drawn on the device, so they can follow the CPU's step by step.
EXACT = {
    "table": ["recipe=pima", SHORT, "stages.train.class_weight=balanced", "stages.train.clip_norm=1"],
    "rprop": ["recipe=bodyfat", "optimizer=rprop_plus", "model=classic", "stages.train.loss=tao", SHORT],
    "sag": ["recipe=bodyfat", "optimizer=sag", "model=classic", SHORT],
    "cg": ["recipe=bodyfat", "optimizer=cg", "model=classic", "stages.train.epochs=3"],
    "lbfgs": ["recipe=bodyfat", "optimizer=lbfgs", "model=linear", "stages.train.epochs=2"],
    "elman": ["recipe=ldeaths", SHORT],
    "jordan": ["recipe=ldeaths", "model=jordan", "model.teacher_forcing=true", SHORT],
    "gru": ["recipe=ldeaths", "model=gru", SHORT],
    "lstm": ["recipe=ldeaths", "model=lstm", SHORT],
    "sparse": ["recipe=sparse_autoencoder", "data.name=bodyfat", SHORT],
    "lenet": [
        "recipe=digits",
        "model=lenet",
        "stages.train.epochs=1",
        "stages.train.augment={shift:0,rotate:0,zoom:0}",
    ],
}
RANDOM = {
    "dropout": ["recipe=boston", "model.dropout=0.2", SHORT],
    "augmented": [
        "recipe=digits",
        "data.image_size=28",
        "stages.train.epochs=3",
        "stages.train.augment.elastic=0.02",
        "stages.train.focus=0.5",
        "model.preparations=[upright]",
    ],
    "cascade": ["recipe=boston", "model=cascade", "model.max_hidden=3", "members=1"],
    "dbn": ["recipe=boston", "model=dbn", *PRETRAIN],
    "frozen": ["recipe=digits", "model=stacked_autoencoder", "stages.train.freeze=body", *PRETRAIN],
} | {
    name: ["recipe=rbm", "data.name=boston", f"stages.train.sampler.name={name}", SHORT]
    for name in ("pcd", "fast_pcd", "tempering")
}


def fitted(*overrides):
    settings = compose([*overrides, "eval.folds=0"])
    return pipeline.fit_all(pose(settings)).fits[0]


def last_loss(fit):
    return sum(curve.train[-1] for curve in fit.curves["train"]) / len(fit.curves["train"])


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"backbone", "restorer", "forecaster"}))
def test_a_module_computes_what_it_does_on_the_cpu(name):
    shape = (3, 6, 5) if name in ("convnet", "lenet") else (3,)
    model = build_for_examples(complete({"name": name}, shape, 2), False).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    x, y, moved = torch.randn(40, *shape).double(), torch.randn(40, 2).double(), deepcopy(model).cuda()
    y = y.softmax(1).round() if name == "pnn" else y  # it learns only classes
    if hasattr(model, "fit"):
        model.fit(x, y)
        moved.fit(x.cuda(), y.cuda())
    torch.testing.assert_close(moved(x.cuda()).cpu(), model(x))


def test_ais_finds_the_exact_partition_function():
    rbm = RBM(n_visible=12, n_hidden=6)
    torch.nn.init.normal_(rbm.weight)
    expected = exact_log_partition(rbm)
    assert exact_log_partition(rbm.cuda()) == pytest.approx(expected)
    assert ais(rbm, steps=500) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("case", EXACT)
def test_training_ends_where_it_does_on_the_cpu(float64, case):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    on_gpu, on_cpu = fitted(*EXACT[case], "trainer=gpu"), fitted(*EXACT[case])
    assert torch.cuda.max_memory_allocated() > before
    torch.testing.assert_close(
        on_gpu.model.state_dict(), on_cpu.model.state_dict(), rtol=1e-4, atol=1e-5, equal_nan=True
    )


@pytest.mark.parametrize("precision", ["32-true", "16-mixed", "bf16-mixed"])
@pytest.mark.parametrize("case", [*EXACT, *RANDOM])
def test_each_precision_learns_as_the_cpu_does(case, precision):
    overrides = (EXACT | RANDOM)[case]
    if case in ("cg", "lbfgs", "cascade") and precision == "16-mixed":
        with pytest.raises(ZooError, match="line search"):
            fitted(*overrides, "trainer=gpu", f"trainer.precision={precision}")
        return
    fit = fitted(*overrides, "trainer=gpu", f"trainer.precision={precision}")
    assert {(p.device.type, p.dtype) for p in fit.model.parameters()} == {("cpu", torch.float32)}
    assert last_loss(fit) == pytest.approx(last_loss(fitted(*overrides)), rel=0.25)


@pytest.mark.parametrize("case", ["dropout", "augmented", "dbn", "tempering"])
@pytest.mark.parametrize("precision", ["32-true", "16-mixed"])
def test_a_resumed_run_ends_with_the_same_weights(zoo, monkeypatch, case, precision):
    steps, limit = [], [0]

    def count(*_):
        steps.append(None)
        if len(steps) == limit[0]:
            raise KeyboardInterrupt

    monkeypatch.setattr(StepProgress, "on_train_batch_end", count)
    monkeypatch.setattr(resuming, "SAVE_EVERY", 0)
    train = ["train", *RANDOM[case], "trainer=gpu", f"trainer.precision={precision}", "eval.folds=0"]
    stream = torch.cuda.get_rng_state()
    assert zoo(*train, "out=whole").code == 0
    assert torch.equal(stream, torch.cuda.get_rng_state())
    limit[0] = len(steps) + 35
    assert zoo(*train, "out=broken").code == 130
    assert zoo("resume", "broken").code == 0
    whole, broken = (library.load(run).module.state_dict() for run in ("whole", "broken"))
    torch.testing.assert_close(whole, broken, rtol=0, atol=0)


def test_a_streamed_folder_is_fine_tuned_scored_and_predicted(zoo, draw, monkeypatch):
    monkeypatch.setattr(image_set, "MOST_IN_MEMORY", 1000)
    result = zoo(
        "finetune", "lenet5-mnist", f"data.path={draw()}", "stages.train.epochs=30", "trainer=gpu", "out=run"
    )
    assert (result.code, result.err) == (0, "")
    assert library.load("run").evaluate(draw("new", seed=1)).scores.table["model"]["accuracy"].value > 0.9


@pytest.mark.parametrize("precision", ["32-true", "16-mixed", "bf16-mixed"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Supervised(DBN(n_inputs=16, n_outputs=2)),
        lambda: Energy(DBN(n_inputs=16), sampler="pcd"),
        lambda: Reconstruction(StackedAutoencoder(n_inputs=16, output="logistic"), noise="masking"),
    ],
)
def test_a_task_learns_and_resumes_under_a_users_trainer(tmp_path, make, precision):
    y = torch.randint(2, (256,))
    loader = DataLoader(TensorDataset((y.view(-1, 1, 1) ^ (torch.rand(256, 4, 4) < 0.1)).float(), y), 32)
    task, options = make(), {"devices": 1, "precision": precision, "default_root_dir": tmp_path}
    first = L.Trainer(max_epochs=4, **options)
    before = first.test(task, loader)[0]["test/loss"]
    first.fit(task, loader)
    second = L.Trainer(max_epochs=10, **options)
    second.fit(task := make(), loader, ckpt_path=first.checkpoint_callback.best_model_path)
    assert second.test(task, loader)[0]["test/loss"] < 0.8 * before
