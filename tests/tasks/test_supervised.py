from copy import deepcopy
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from zoo.errors import ZooError
from zoo.models import KNN, LSTM, MLP, Elman, Ensemble, LeNet5, Linear
from zoo.tasks import Supervised


def loader(*tensors, batch_size=32):
    return DataLoader(TensorDataset(*tensors), batch_size)


MODELS = {
    "lenet": lambda: LeNet5(image_size=8),
    "mlp": lambda: MLP(n_inputs=64, n_outputs=10, input_scale=True),
    "ensemble": lambda: Ensemble([MLP(n_inputs=64, n_outputs=10) for _ in range(2)], logits=True),
    "dense": lambda: nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)),
    "convolution": lambda: nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10)),
}


@pytest.mark.parametrize("name", MODELS)
def test_any_module_learns_images_with_the_defaults(trainer, digits, name):
    x, y = digits
    task = Supervised(MODELS[name]())
    trainer(5).fit(task, loader(x[:1400], y[:1400]))
    (scores,) = trainer().test(task, loader(x[1400:], y[1400:]), verbose=False)
    logits = torch.cat(trainer().predict(task, DataLoader(x[1400:], 100)))
    assert scores["test/accuracy"] == pytest.approx((logits.argmax(1) == y[1400:]).float().mean().item())
    assert scores["test/loss"] == pytest.approx(F.cross_entropy(logits, y[1400:]).item(), rel=1e-4)
    assert scores["test/accuracy"] > 0.7


LABELS = torch.tensor([0, 0, 0, 0, 0, 0, 1, 2])  # uneven, so that a macro average would differ


@pytest.mark.parametrize(
    ("targets", "loss"),
    [
        (LABELS, None),
        (LABELS[:, None].int(), None),
        (F.one_hot(LABELS), None),
        (F.one_hot(LABELS).double(), "cross_entropy"),
        (LABELS.double(), "cross_entropy"),
        (LABELS, nn.CrossEntropyLoss()),
        (LABELS[:, None], F.cross_entropy),
    ],
)
def test_every_spelling_of_labels_gives_torchs_loss(trainer, targets, loss):
    model, x = nn.Linear(4, 3), torch.randn(8, 4)
    (scores,) = trainer().validate(Supervised(model, loss=loss), loader(x, targets, batch_size=3))
    assert scores["val/loss"] == pytest.approx(F.cross_entropy(model(x), LABELS).item())
    assert scores["val/accuracy"] == pytest.approx((model(x).argmax(1) == LABELS).float().mean().item())


@pytest.mark.parametrize(
    ("dtype", "loss"), [(torch.long, None), (torch.bool, None), (torch.float64, nn.BCEWithLogitsLoss())]
)
def test_one_logit_is_positive_above_zero(trainer, dtype, loss):
    model = nn.Linear(1, 1)
    model.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.zeros(1)})
    logits, y = torch.tensor([0.2, 0.3, 0.4, 0.1]), torch.tensor([1, 1, 1, 0])
    (scores,) = trainer().test(Supervised(model, loss=loss), loader(logits, y.to(dtype)))
    expected = F.binary_cross_entropy_with_logits(logits, y.float()).item()
    assert scores == pytest.approx({"test/accuracy": 0.75, "test/loss": expected})


@pytest.mark.parametrize("shape", [(20,), (20, 1)])
def test_numbers_are_never_broadcast(trainer, shape):
    model, x, y = nn.Linear(3, 1), torch.randn(20, 3), torch.randn(20).double()
    (scores,) = trainer().test(Supervised(model), loader(x, y.view(shape), batch_size=8))
    error = (model(x)[:, 0] - y).square().mean().item()
    assert scores == pytest.approx({"test/loss": error / 2, "test/rmse": error**0.5})


@pytest.mark.parametrize("per_step", [True, False])
@pytest.mark.parametrize("kind", [Elman, LSTM])
def test_a_recurrent_network_answers_at_each_step_or_at_the_last(trainer, kind, per_step):
    model, x = kind(n_inputs=2, n_outputs=3), torch.randn(6, 5, 2)
    y, logits = torch.randint(3, (6, 5)), model(x)[0]
    (scores,) = trainer().test(Supervised(model), loader(x, y if per_step else y[:, -1]))
    expected = F.cross_entropy(logits.mT, y) if per_step else F.cross_entropy(logits[:, -1], y[:, -1])
    assert scores["test/loss"] == pytest.approx(expected.item())


def test_clipping_and_accumulation_follow_a_plain_loop(trainer):
    model, x, y = nn.Linear(4, 3), torch.randn(16, 4), torch.randint(3, (16,))
    twin, sgd = deepcopy(model), partial(torch.optim.SGD, momentum=0.9)
    task = Supervised(model, optimizer=sgd, lr=0.5, label_smoothing=0.1)
    trainer(3, gradient_clip_val=0.1, accumulate_grad_batches=2).fit(task, loader(x, y, batch_size=8))
    optimizer = sgd(twin.parameters(), lr=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        F.cross_entropy(twin(x), y, label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 0.1)
        optimizer.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict())


X, Y = torch.zeros(6, 4), torch.arange(6) % 3


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (X, r"batches \(x, y\)"),
        ([X, Y, Y], r"x, \[x\] or \(x, y\).*\(6, 4\)"),
        ({"x": X, "y": Y}, "got a dict"),
        ([X, ("a",) * 6], "labels from 0"),
        ([X, Y + 1], "from 0 to 2; got 1 to 3"),
        ([X, Y.float()], "make them integers"),
        ([X, torch.zeros(6, 2)], r"numbers \(6, 3\) or labels \(6,\); got \(6, 2\)"),
        ([X, torch.ones(6, 3).long()], "one-hot"),
        ([torch.zeros(6, 5), Y], r"4\).*got \(6, 5\)"),
    ],
)
@pytest.mark.parametrize("model", [nn.Linear(4, 3), Linear(n_inputs=4, n_outputs=3)])
def test_a_wrong_batch_shows_what_was_expected(trainer, model, batch, message):
    with pytest.raises(ZooError, match=message):
        trainer().fit(Supervised(model), DataLoader([batch], None, collate_fn=lambda batch: batch))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LeNet5, {}, "instance"),
        (KNN(n_inputs=2, n_outputs=1), {}, r"fit\(x, y\)"),
        (nn.ReLU(), {}, "no parameters"),
        (nn.Linear(1, 1), {"loss": "crossentropy"}, "'cross_entropy'"),
        (nn.Linear(1, 1), {"optimizer": "adma"}, "'Adam'"),
        (nn.Linear(1, 1), {"optimizer": torch.optim.SGD([torch.zeros(1)])}, "partial"),
    ],
)
def test_wrong_arguments_are_refused_at_once(model, options, message):
    with pytest.raises(ZooError, match=message):
        Supervised(model, **options)
