"""Virtual adversarial training, against closed forms and under a user's own Trainer."""

import re
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.distributions import Categorical, kl_divergence
from torch.utils.data import DataLoader, TensorDataset

from zoo.errors import ZooError
from zoo.models import GRU, MLP, RBM, ImageModel, LeNet5
from zoo.models.pixels import PixelScaling
from zoo.tasks import SemiSupervised, Supervised
from zoo.tasks.adversarial import adversarial_step


def loader(*tensors, size=16):
    return DataLoader(TensorDataset(*tensors), size)


def top_eigenvector(network, row):
    """Of the Hessian of KL(p(x) ‖ p(x + r)) at r = 0, which defines the direction in Miyato et al."""
    here = Categorical(logits=network(row).detach())
    hessian = torch.autograd.functional.hessian(
        lambda r: kl_divergence(here, Categorical(logits=network(row + r))), torch.zeros_like(row)
    )
    return torch.linalg.eigh(hessian).eigenvectors[:, -1]


@pytest.mark.parametrize(("n_classes", "tolerance"), [(2, 1e-12), (5, 1e-3)])
def test_the_step_is_along_the_hessians_top_eigenvector_in_either_sense(float64, n_classes, tolerance):
    network, x = nn.Sequential(nn.Linear(6, 9), nn.Tanh(), nn.Linear(9, n_classes)), torch.randn(8, 6)
    with torch.no_grad():
        network[2].bias[2:] -= 8  # with more classes it holds as far as two of them compete
    logits, step = adversarial_step(network, x, 0.05)
    for row, direction in zip(x, step, strict=True):
        assert torch.cosine_similarity(direction, top_eigenvector(network, row), 0).abs() > 1 - tolerance
    predicted = logits.argmax(1, keepdim=True)
    gains = (network(x + step).softmax(1) - logits.softmax(1)).gather(1, predicted)
    assert gains.sign().flatten().tolist() == [-1, 1] * 4
    assert all(weight.grad is None for weight in network.parameters())


def test_the_step_follows_the_scale_of_the_data_and_not_its_place(float64):
    network, x = nn.Linear(3, 4), torch.randn(20, 3)
    step = adversarial_step(network, 1000 * x + 77, 0.2)[1]
    mean_square_distance = torch.cdist(x, x).square().mean() / 2
    torch.testing.assert_close(step.norm(dim=1), 200 * mean_square_distance.sqrt().expand(20))


def test_a_model_that_ignores_its_inputs_gets_no_step():
    network = MLP(n_inputs=3, n_outputs=4, skip=True)  # it starts at zero
    assert not adversarial_step(network, torch.randn(5, 3), 0.2)[1].any()


def test_a_step_of_logistic_regression_is_as_worked_out_by_hand(float64, trainer):
    model, x, free = nn.Linear(3, 1), torch.randn(4, 3), torch.randn(10, 3)
    y, w, b = torch.tensor([1, 1, 0, 1]), model.weight[0].detach().clone(), model.bias.detach().clone()
    options = {"radius": 0.3, "consistency_weight": 2, "sharpening": 1.5, "balance_weight": 0.7}
    task = SemiSupervised(model, **options, optimizer="SGD", lr=1)
    trainer().fit(task, {"labelled": loader(x, y), "unlabelled": loader(free)})

    length = 0.3 * free.var(0, correction=0).sum().sqrt()
    senses = torch.tensor([-1, 1] * 5) * (free @ w + b).sign()
    moved = free + length * senses[:, None] * w / w.norm()
    p, kept = (moved @ w + b).sigmoid(), (1.5 * (free @ w + b)).sigmoid()
    balance = (0.25 / (1 - p.mean()) - 0.75 / p.mean()) * p * (1 - p)
    gradient = ((x @ w + b).sigmoid() - y) @ x / 4 + (2 * (p - kept) + 0.7 * balance) @ moved / 10
    torch.testing.assert_close(model.weight[0], w - gradient)


def test_running_statistics_come_from_real_rows_alone(trainer):
    model = nn.Sequential(nn.BatchNorm1d(3, momentum=None), nn.Linear(3, 2))
    x, free = torch.randn(16, 3), torch.randn(16, 3) + 2
    trainer().fit(SemiSupervised(model, radius=5), [loader(x, torch.arange(16) % 2), loader(free)])
    assert model[0].num_batches_tracked == 2
    torch.testing.assert_close(model[0].running_mean, (x.mean(0) + free.mean(0)) / 2)


def test_the_manuals_example_learns_digits_from_fifty_labels():
    page = (Path(__file__).parents[2] / "docs/few-labels.md").read_text("utf-8")
    exec(*re.findall(r"```python\n(.*?)```", page, re.DOTALL), names := {})
    assert names["trainer"].callback_metrics["test/accuracy"] > 0.89


def test_rows_marked_as_unlabelled_are_not_scored(trainer):
    model, x, y = nn.Linear(3, 4), torch.randn(12, 3), torch.arange(12) % 4
    y[2:9] = -1  # so that the second batch has no label at all
    marked = trainer().test(SemiSupervised(model), loader(x, y, size=4), verbose=False)[0]
    plain = trainer().test(Supervised(model), loader(x[y >= 0], y[y >= 0]), verbose=False)[0]
    assert marked == pytest.approx(plain)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: LeNet5(n_outputs=2, image_size=8), (1, 8, 8)),
        (lambda: MLP(n_inputs=64, n_outputs=1), (1, 8, 8)),
        (lambda: ImageModel(MLP(n_inputs=64, n_outputs=2), PixelScaling((1, 8, 8), flat=True)), (1, 8, 8)),
        (lambda: GRU(n_inputs=3, n_outputs=2), (5, 3)),
    ],
)
def test_any_classifier_trains_on_batches_with_few_labels_or_none_and_reloads(trainer, make, shape):
    x, y = torch.rand(12, *shape), torch.tensor([0, 1, -1, -1, *[-1] * 7, 1])
    fit, task = trainer(), SemiSupervised(make(), sharpening=3, balance_weight=1)
    fit.fit(task, loader(x, y, size=4))
    fit.save_checkpoint("last.ckpt")
    again = SemiSupervised.load_from_checkpoint("last.ckpt")
    assert fit.callback_metrics["train/loss"] > 0 and again.sharpening == 3
    torch.testing.assert_close(again.eval()(x), task.eval()(x))


def test_mistakes_are_named(trainer):
    x, y = torch.rand(4, 3), torch.tensor([0, 1, 0, -1])
    for model, batches, message in [
        (nn.Linear(3, 2), loader(x), "two loaders"),
        (nn.Linear(3, 2), {"few": loader(x, y), "many": loader(x)}, "two loaders"),
        (nn.Linear(3, 2), loader(x, x[:, 0]), "whole numbers"),
        (RBM(n_visible=3), loader(x, y), "no outputs"),
        (nn.Embedding(2, 2), loader(y.abs(), y), "floats"),
        (nn.Conv1d(1, 2, 1), loader(x[:, None], y), "one row of logits"),
    ]:
        with pytest.raises(ZooError, match=message):
            trainer().fit(SemiSupervised(model), batches)
    with pytest.raises(ZooError, match="sharpening must be 1 or more"):
        SemiSupervised(nn.Linear(3, 2), sharpening=0.5)
