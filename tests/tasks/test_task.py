"""What all tasks do under a user's own Trainer."""

from functools import partial

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from lightning.pytorch.tuner import Tuner
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

import zoo
from zoo.errors import ZooError, ZooWarning
from zoo.models import DBN, MLP, RBM, Autoencoder, ImageModel, StackedAutoencoder
from zoo.models.pixels import PixelScaling
from zoo.tasks import Energy, Reconstruction, SemiSupervised, Supervised

SGD = partial(torch.optim.SGD, lr=0.01, momentum=0.9)


def for_images(network):
    return ImageModel(network, PixelScaling((1, 8, 8), flat=True))


TASKS = {
    "mlp": lambda: Supervised(MLP(n_inputs=64, n_outputs=10, dropout=0.1), optimizer=SGD),
    "image_mlp": lambda: Supervised(for_images(MLP(n_inputs=64, n_outputs=10)), loss="cross_entropy"),
    "semi_supervised": lambda: SemiSupervised(MLP(n_inputs=64, n_outputs=10), balance_weight=1),
    "autoencoder": lambda: Reconstruction(Autoencoder(n_inputs=64, output="logistic"), noise="masking"),
    "image_layer": lambda: Reconstruction(
        for_images(StackedAutoencoder(n_inputs=64, n_outputs=10, hidden_sizes=[16, 8])), layer=1
    ),
    "rbm": lambda: Energy(RBM(n_visible=64), sampler={"name": "pcd", "k": 2}),
    "image_dbn": lambda: Energy(for_images(DBN(n_inputs=64, n_outputs=10)), sampler="fast_pcd"),
}


@pytest.fixture
def loader(digits):
    return DataLoader(TensorDataset(digits[0][:100], digits[1][:100]), 32)


@pytest.mark.parametrize("name", TASKS)
def test_the_best_checkpoint_reloads_from_its_path_alone(loader, name):
    task, best = TASKS[name](), ModelCheckpoint(monitor="val/loss")
    trainer = L.Trainer(max_epochs=3, accelerator="cpu", callbacks=[best, EarlyStopping("train/loss")])
    trainer.validate(task, loader)
    trainer.fit(task, loader, loader)
    metric = "accuracy" if isinstance(task, Supervised) else "rmse"
    assert set(trainer.callback_metrics) == {f"{a}/{b}" for a in ("train", "val") for b in ("loss", metric)}

    loaded = type(task).load_from_checkpoint(best.best_model_path, weights_only=True)
    assert (loaded.hparams, loaded.unsaved_arguments) == (task.hparams, [])
    expected = trainer.predict(task, loader, ckpt_path="best")
    torch.testing.assert_close(trainer.predict(loaded, loader), expected)


@pytest.mark.parametrize("name", TASKS)
def test_a_resumed_fit_ends_with_the_same_weights(trainer, loader, name):
    class Reseed(L.Callback):
        def on_train_batch_start(self, trainer, *_):
            torch.manual_seed(trainer.global_step)

    def fit(epochs, **options):
        torch.manual_seed(0)
        task, run = TASKS[name](), trainer(epochs, callbacks=[Reseed()])
        run.fit(task, loader, **options)
        return task.state_dict(), run.checkpoint_callback.best_model_path

    torch.testing.assert_close(fit(3, ckpt_path=fit(1)[1])[0], fit(3)[0], rtol=0, atol=0)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_other_precisions_give_about_the_same_loss(trainer, loader, name, precision):
    def loss(precision):
        torch.manual_seed(0)
        task, run = TASKS[name](), trainer(2, precision=precision)
        run.fit(task, loader, loader)
        return run.callback_metrics["val/loss"].item()

    assert loss(precision) == pytest.approx(loss("32-true"), rel=0.2)


def test_what_a_checkpoint_cannot_hold_is_asked_for(trainer, loader):
    task, run = Supervised(nn.Linear(64, 10), loss=nn.CrossEntropyLoss()), trainer()
    run.fit(task, loader)
    run.save_checkpoint("mine.ckpt")
    with pytest.raises(ZooError, match=r"load_from_checkpoint\(path, model="):
        Supervised.load_from_checkpoint("mine.ckpt")
    with pytest.warns(ZooWarning, match="loss="):
        loaded = Supervised.load_from_checkpoint("mine.ckpt", model=nn.Linear(64, 10))
    torch.testing.assert_close(loaded.state_dict(), task.state_dict())


def test_a_model_in_eval_mode_trains_in_training_mode(trainer, loader):
    model = nn.Sequential(nn.Linear(64, 10), nn.BatchNorm1d(10)).eval()
    trainer().fit(Supervised(model), loader)
    assert model[1].num_batches_tracked == len(loader)


def test_each_data_loader_has_scores_of_its_own(trainer):
    x, task = torch.tensor([[1.0], [-1.0]]), Supervised(nn.Linear(1, 1, bias=False))
    nn.init.ones_(task.model.weight)
    loaders = [DataLoader(TensorDataset(x, torch.tensor(y))) for y in ([1, 0], [0, 1])]
    first, second = trainer().test(task, loaders)
    assert (first["test/accuracy/dataloader_idx_0"], second["test/accuracy/dataloader_idx_1"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "task_class"),
    [("lenet5-mnist", Supervised), ("rbm-mnist", Energy), ("sda-mnist", Reconstruction)],
)
def test_a_pretrained_model_trains_on_images_and_reloads(trainer, digits, name, task_class):
    images = F.interpolate(digits[0][:32], 28).float()
    loader = DataLoader(TensorDataset(images, digits[1][:32]), 16)
    task, run = task_class(zoo.load(name).module), trainer(3)
    before = run.test(task, loader)[0]["test/loss"]
    run.fit(task, loader)
    run.save_checkpoint("tuned.ckpt")
    assert run.test(task_class.load_from_checkpoint("tuned.ckpt"), loader)[0]["test/loss"] < before


def quiet(epochs=1, **options):
    return L.Trainer(
        max_epochs=epochs, logger=False, enable_checkpointing=False, enable_progress_bar=False, **options
    )


@pytest.mark.parametrize("loss", [None, nn.CrossEntropyLoss()])
@pytest.mark.parametrize(("layer", "places"), [(nn.Conv1d, (4,)), (nn.Conv1d, (3,)), (nn.Conv2d, (5, 4))])
def test_a_label_for_each_place_gets_the_loss_that_torch_gives(layer, places, loss):
    torch.manual_seed(0)
    model, x, y = layer(7, 3, 1), torch.randn(20, 7, *places), torch.randint(3, (20, *places))
    if loss:
        y[0] = loss.ignore_index
    (logged,) = quiet().validate(
        Supervised(model, loss=loss), DataLoader(TensorDataset(x, y), 20), verbose=False
    )
    assert logged["val/loss"] == pytest.approx(F.cross_entropy(model(x), y).item(), rel=1e-5)


def test_outputs_for_each_line_of_an_image_are_not_taken_for_classes():
    data = DataLoader(TensorDataset(torch.rand(4, 1, 8, 8), torch.arange(4) % 3))
    with pytest.raises(ZooError, match=r"gives \(1, 1, 8, 3\)"):
        quiet().fit(Supervised(MLP(n_inputs=8, n_outputs=3)), data)


def test_images_stay_whole_for_a_model_that_defines_its_head_first():
    model = nn.ModuleDict({"head": nn.Linear(64, 3), "body": nn.Conv2d(1, 1, 3, padding=1)})
    model.forward = lambda x: model.head(model.body(x).flatten(1))
    assert Supervised(model)(torch.rand(2, 1, 8, 8)).shape == (2, 3)
    assert Supervised(nn.LazyLinear(3))(torch.rand(2, 5)).shape == (2, 3)


def test_the_learning_rate_finder_works(loader, tmp_path):
    task = Supervised(MLP(n_inputs=64, n_outputs=10))
    found = Tuner(quiet(20, default_root_dir=tmp_path)).lr_find(
        task, loader, num_training=60, early_stop_threshold=None, max_lr=0.1
    )
    assert task.lr == found.suggestion() > 0


def test_pretraining_after_labels_says_that_it_overwrites_nothing(loader):
    dbn = DBN(n_inputs=64, n_outputs=10, hidden_sizes=[8])
    quiet().fit(Supervised(dbn), loader)
    with pytest.warns(ZooWarning, match="unroll"):
        quiet().fit(Energy(dbn), loader)


@pytest.mark.parametrize("options", [{}, {"val_check_interval": 2}, {"max_steps": 6}])
def test_each_epochs_losses_are_those_that_lightning_gathers_step_by_step(options):
    class Twice(Supervised):
        def plain_loss(self, inputs, targets):
            loss = super().plain_loss(inputs, targets)
            self.log(f"{self.scoring[0]}/again", loss, on_step=False, on_epoch=True, batch_size=len(inputs))
            return loss

    seen = []

    def read(trainer, *_):
        seen.append({name: float(value) for name, value in trainer.callback_metrics.items()})

    hooks = ("on_train_batch_end", "on_validation_end", "on_train_epoch_end")
    x, y = torch.randn(30, 3), torch.randint(2, (30,))
    loaders = [DataLoader(TensorDataset(x[start:], y[start:]), 8) for start in (0, 5, 20)]
    trainer = quiet(3, callbacks=LambdaCallback(**dict.fromkeys(hooks, read)), **options)
    trainer.fit(Twice(nn.Linear(3, 2), lr=0.1), loaders[0], loaders[1:])
    assert {"train/loss", "train/accuracy", "val/accuracy/dataloader_idx_1"} < seen[-1].keys()
    for values in seen:
        again = {name.replace("again", "loss"): value for name, value in values.items() if "again" in name}
        assert {name: value for name, value in values.items() if "loss" in name} == pytest.approx(again)


def test_a_subclass_with_its_own_hooks_for_an_epochs_end_still_logs_every_epoch():
    class Own(Supervised):
        def on_train_epoch_end(self):
            seen.append({name: float(value) for name, value in self.trainer.callback_metrics.items()})

        def on_validation_epoch_end(self):
            pass

    seen, x = [], torch.randn(16, 3)
    loader = DataLoader(TensorDataset(x, x.sum(1)), 8)
    quiet(3).fit(Own(nn.Linear(3, 1), optimizer=SGD), loader, loader)
    for name in ("train/loss", "train/rmse", "val/loss", "val/rmse"):
        assert seen[0][name] > seen[1][name] > seen[2][name]


def test_an_epochs_means_do_not_lose_later_batches_in_half_precision():
    model, y = nn.Linear(1, 1, bias=False), torch.tensor([32.0] + [1.0] * 63)
    loader = DataLoader(TensorDataset(torch.zeros(64, 1), y), 1)
    task = Supervised(model, loss=F.mse_loss)
    (scores,) = quiet(precision="bf16-true").validate(task, loader, verbose=False)
    mean_square = (32**2 + 63) / 64
    assert scores == pytest.approx({"val/loss": mean_square, "val/rmse": mean_square**0.5})
