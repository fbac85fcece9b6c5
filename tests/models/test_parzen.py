import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from sklearn.neighbors import KernelDensity, KNeighborsRegressor

import zoo as library
from zoo.errors import ZooError
from zoo.models import GRNN, PNN, parzen

pytestmark = pytest.mark.usefixtures("float64")


def wave(n_rows, n_inputs=2):
    x = torch.randn(n_rows, n_inputs)
    return x, (2 * x[:, :1]).sin() + 0.5 * torch.randn(n_rows, 1)


def fitted(model_class, x, y, weights=None, groups=None, n_outputs=1, **arguments):
    model = model_class(n_inputs=x.shape[1], n_outputs=n_outputs, **arguments)
    model.fit(x, y, weights, groups)
    return model


def test_grnn_is_a_kernel_weighted_mean_of_all_the_neighbours(monkeypatch):
    monkeypatch.setattr(parzen, "DISTANCES_AT_ONCE", 100)  # so that the queries come in several parts
    (x, y), new = wave(40), torch.randn(70, 2)
    oracle = KNeighborsRegressor(40, weights=lambda distances: np.exp(-(distances**2) / (2 * 0.4**2)))
    np.testing.assert_allclose(fitted(GRNN, x, y, bandwidth=0.4)(new), oracle.fit(x, y).predict(new))


@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (2, 2), (3, 3)])
def test_pnn_is_bayes_rule_on_kernel_density_estimates(n_classes, n_outputs):
    x, new, weights = torch.randn(60, 2), torch.randn(9, 2), torch.rand(60) + 0.1
    labels = torch.arange(60) % n_classes
    joint = [
        KernelDensity(bandwidth=0.7).fit(x[rows], sample_weight=weights[rows].numpy()).score_samples(new)
        + weights[rows].sum().log().item()
        for rows in (labels == label for label in range(n_classes))
    ]
    logits = fitted(PNN, x, labels, weights, n_outputs=n_outputs, bandwidth=0.7)(new)
    probabilities = logits.sigmoid() if n_outputs == 1 else logits.softmax(1)
    np.testing.assert_allclose(probabilities, softmax(np.transpose(joint), 1)[:, -n_outputs:], atol=1e-7)


@pytest.mark.parametrize("model_class", [GRNN, PNN])
def test_the_bandwidth_and_the_left_out_outputs_are_those_of_refits(model_class):
    (x, y), weights = wave(40, 1), torch.rand(40) + 0.5
    y = (y > 0).double() if model_class is PNN else y

    def refitted(bandwidth):
        others = ~torch.eye(40, dtype=torch.bool)
        models = (
            fitted(model_class, x[rest], y[rest], weights[rest], bandwidth=bandwidth) for rest in others
        )
        return torch.stack([model(row) for model, row in zip(models, x, strict=True)])

    def loss(outputs):
        if model_class is GRNN:
            return (weights @ (outputs - y).square()).item()
        return torch.nn.BCEWithLogitsLoss(weights[:, None])(outputs, y).item()

    model = model_class(n_inputs=1, n_outputs=1)
    left_out, chosen = model.fit(x, y, weights), model.bandwidth.item()
    torch.testing.assert_close(left_out, refitted(chosen))
    assert all(loss(left_out) < loss(refitted(chosen * factor)) for factor in (0.1, 0.6, 1.6, 10))


def test_a_weight_counts_as_that_many_rows():
    (x, y), counts, new = wave(30), torch.arange(30) % 3, torch.randn(5, 2)
    weighted = fitted(GRNN, x, y, counts.double(), bandwidth=0.5)
    repeated = fitted(GRNN, x.repeat_interleave(counts, 0), y.repeat_interleave(counts, 0), bandwidth=0.5)
    torch.testing.assert_close(weighted(new), repeated(new))
    assert len(weighted.points) == 20


@pytest.mark.parametrize("n_inputs", [1, 3])
@pytest.mark.parametrize("model_class", [GRNN, PNN])
def test_copies_do_not_narrow_the_kernel(model_class, n_inputs):
    x, y = wave(100, n_inputs)
    y = (y > 0).double() if model_class is PNN else y
    once, thrice = (fitted(model_class, x.repeat(n, 1), y.repeat(n, 1)).bandwidth.item() for n in (1, 3))
    assert thrice == pytest.approx(once, rel=0.01)


def test_rows_that_repeat_by_chance_are_not_taken_for_copies():
    x = torch.randint(2, (200, 2)).double()
    exclusive_or = (x[:, :1] != x[:, 1:]).double()
    assert (fitted(PNN, x, exclusive_or)(x).sigmoid() - exclusive_or).abs().max() < 0.01


def test_a_subjects_visits_are_left_out_together():
    (x, y), rng = wave(60), np.random.default_rng(0)
    frame = pd.DataFrame({"who": range(60), "a": x[:, 0], "b": x[:, 1], "y": y[:, 0]})
    visits = pd.concat([frame] * 3, ignore_index=True)
    visits[["a", "b", "y"]] += rng.normal(0, 1e-3, (180, 3))
    settings = {"model": "grnn", "eval.folds": 0, "data.features": ["a", "b"]}
    once = library.train(frame, "y", settings=settings).predictor.module.bandwidth
    thrice = library.train(visits, "y", settings=settings | {"data.id": "who"}).predictor.module.bandwidth
    assert thrice.item() == pytest.approx(once.item(), rel=0.2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_far_from_all_the_rows_the_nearest_answers(dtype):
    x, y = wave(50, 1)
    far = torch.tensor([[1e15], [-1e6]], dtype=dtype)
    torch.testing.assert_close(
        fitted(GRNN, x, y).to(dtype)(far), y[[int(x.argmax()), int(x.argmin())]].to(dtype)
    )
    assert fitted(PNN, x, (y > 0).double(), bandwidth=1e-30).to(dtype)(far).isfinite().all()


def test_constant_columns_and_more_columns_than_rows():
    x, y = wave(8, 50)
    padded = torch.cat([x, torch.full((8, 1), 1e6)], 1)
    torch.testing.assert_close(fitted(GRNN, padded, y)(padded + 0.1), fitted(GRNN, x, y)(x + 0.1))
    torch.testing.assert_close(fitted(GRNN, torch.ones(8, 2), y)(torch.zeros(2)), y.mean(0))


def test_a_large_table_is_sampled_with_its_rare_class_and_its_shares():
    x, labels = torch.randn(20_000, 1), (torch.arange(20_000) < 40).long()
    model = PNN(n_inputs=1, n_outputs=1, bandwidth=100.0, max_rows=1000)
    left_out = model.fit(x, labels)
    assert len(model.points) == 1000 and model.targets.sum() == 40
    assert model(torch.zeros(1)).sigmoid().item() == pytest.approx(0.002, rel=0.15)
    assert left_out.isfinite().sum() == parzen.MOST_TRIAL_ROWS


def test_what_cannot_be_fitted_is_refused(homes):
    x, y = wave(10)
    for message, attempt in {
        "negative": lambda: fitted(GRNN, x, y, -torch.ones(10)),
        "two rows": lambda: fitted(GRNN, x, y, torch.zeros(10)),
        "finite": lambda: fitted(GRNN, x / 0, y),
        "one weight": lambda: fitted(GRNN, x, y[:5]),
        "use GRNN": lambda: fitted(PNN, x, y),
        "from 0 to 2": lambda: fitted(PNN, x, torch.arange(10), n_outputs=3),
        "positive number": lambda: fitted(GRNN, x, y, bandwidth=0),
    }.items():
        with pytest.raises(ValueError, match=message):
            attempt()
    with pytest.raises(ZooError, match="The model PNN is for classes, but the target is a number"):
        library.train(homes, "price", settings={"model": "pnn"})


def test_on_classes_grnn_gives_the_probabilities_of_pnn(homes, tmp_path):
    answers = []
    for name in ("grnn", "pnn"):
        settings = {"model": name, "model.bandwidth": 1.0, "eval.folds": 0}
        library.train(homes, "colour", settings=settings).predictor.save(tmp_path / name)
        answers.append(library.load(tmp_path / name).predict(homes))
    pd.testing.assert_frame_equal(*answers)
