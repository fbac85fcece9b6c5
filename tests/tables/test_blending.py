"""The default model of a table, and the lasso and the Poisson loss, through `zoo.train`."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Lasso, PoissonRegressor

import zoo
from zoo.config import load_settings
from zoo.errors import ZooError
from zoo.models import MLP, Blend, RBFNetwork
from zoo.settings import Settings
from zoo.training import precomputing

pytestmark = pytest.mark.usefixtures("quick_baselines")
QUICK = {"eval.folds": 0, "stages.train.epochs": 40, "members": 2}


def table(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return frame.assign(y=np.sin(2 * frame["a"]) + frame["b"] + rng.normal(0, 0.1, n_rows))


def counts(n_rows=400):
    frame = table(n_rows)
    return frame.assign(y=np.random.default_rng(1).poisson(np.exp(1 + 0.6 * frame["a"] - 0.3 * frame["b"])))


def trained(frame, **settings):
    return zoo.train(frame, target="y", settings=QUICK | settings)


def error(predictor, frame):
    return float(np.sqrt(np.mean((predictor.predict(frame)["prediction"] - frame["y"]) ** 2)))


@pytest.fixture(scope="module")
def default():
    return trained(table(), **{"model.hidden_sizes": [16], "stages.train.epochs": 100}).predictor


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({}, ["rbf"]),
        ({"model.dropout": 0.1}, ["rbf"]),
        ({"model": "blend"}, ["rbf"]),
        ({"model": "mlp"}, []),
        ({"model.name": "mlp"}, []),
        ({"model": "knn"}, []),
        ({"blend": None}, []),
        ({"model": "cascade", "blend": ["rbf", {"name": "knn", "k": 3}]}, ["rbf", "knn"]),
    ],
)
def test_a_model_that_is_named_stands_alone(changes, names):
    assert [other["name"] for other in load_settings("boston", changes).blend] == names


def test_python_settings_have_the_same_default():
    assert Settings().blend == [{"name": "rbf"}]
    assert Settings(model={"name": "mlp"}).blend == []


def test_the_models_keys_apply_to_the_members(default):
    assert isinstance(default.module, Blend)
    assert [(type(mlp), len(mlp.hidden)) for mlp in default.module.members] == [(MLP, 1)] * 2
    assert [type(other) for other in default.module.others] == [RBFNetwork]
    assert error(default, table(1000, seed=1)) < 0.2


@pytest.mark.parametrize(
    ("n_rows", "changes", "steps"),
    [
        (749, {}, 20),
        (750, {}, 40),
        (749, {"blend": ["linear"]}, 40),
        (749, {"stages.train.batch_size": "full"}, 40),
    ],
)
def test_mlps_beside_an_rbf_network_take_half_the_steps_on_few_rows(monkeypatch, n_rows, changes, steps):
    monkeypatch.setattr("zoo.training.stages.default_steps", lambda n_rows: 40)
    monkeypatch.setattr("zoo.models.rbf.STEPS", 2)
    keys = {"stages.train.epochs": None, "stages.train.budget": 1, "stages.train.batch_size": 600}
    run = trained(table(n_rows), **keys | {"model.hidden_sizes": [4], "eval.coverage": 0} | changes)
    assert run.curves["train"][0].epochs[-1] == steps  # an epoch is one step


def test_the_saved_default_holds_no_training_row(default):
    rows = default.transform(table()).numpy()
    for name, tensor in default.state().tensors.items():
        if tensor.dim() == 2 and tensor.shape[1] >= 4 and len(tensor):
            shift = default.module.others[0].embedding.mean[:4] if name.endswith("centres") else 0
            stored = (tensor[:, :4] + shift).numpy()
            for form in (rows, rows / np.sqrt(1 + (rows / 4) ** 2), table().to_numpy()[:, :4]):
                assert np.abs(stored[:, None] - form).max(-1).min() > 1e-3, name


def test_it_saves_exports_and_fine_tunes(default, tmp_path):
    new = table(300, seed=1)
    default.save(tmp_path / "model")
    pd.testing.assert_frame_equal(zoo.load(tmp_path / "model").predict(new), default.predict(new))

    default.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (exported,) = session.run(None, {"numbers": new.to_numpy()[:, :4].copy()})
    np.testing.assert_allclose(exported[:, 0], default.predict(new)["prediction"], atol=1e-4)

    shifted = new.assign(y=new["y"] + new["c"])
    keys = {
        "source": str(tmp_path / "model"),
        "finetune": "table",
        "eval.folds": 0,
        "stages.train.epochs": 60,
    }
    tuned = zoo.train(shifted[:40], target="y", settings=keys).predictor
    assert torch.equal(tuned.module.others[0].centres, default.module.others[0].centres)
    assert error(tuned, shifted[40:]) < 0.3 < 0.8 < error(default, shifted[40:])


def test_a_saved_blend_cannot_name_code(default):
    state = default.state()
    state.description = json.loads(json.dumps(state.description))
    state.description["blend"][0]["architecture"]["name"] = "torch.nn.Identity"
    with pytest.raises(ZooError, match="Unknown model"):
        type(default).from_state(state, default.reader)


def test_stored_ramps_train_as_ramps_that_are_computed_each_time(float64, monkeypatch):
    keys = {"model": "mlp", "stages.train.epochs": 5}
    stored = trained(table(), **keys).predictor.predict(table())
    monkeypatch.setattr(precomputing, "MOST_STORED", 0)
    pd.testing.assert_frame_equal(trained(table(), **keys).predictor.predict(table()), stored, rtol=1e-8)


def test_other_models_can_join_a_blend_of_classes(tmp_path):
    frame = table().assign(y=lambda frame: np.where(frame["y"] > 0, "up", "down"))
    trained(frame, blend=["knn", "linear"]).predictor.save(tmp_path / "model")
    predictor = zoo.load(tmp_path / "model")
    assert len(predictor.module.shares) == 3
    assert (predictor.predict(frame)["prediction"] == frame["y"]).mean() > 0.8


def test_a_robust_loss_is_not_blended_with_least_squares():
    run = trained(table(), **{"stages.train.loss": "lmls"})
    assert not isinstance(run.predictor.module, Blend)
    assert "The mlp is not blended with others, since it has the loss lmls." in run.dataset.notes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"blend": ["rbff"]}, "Did you mean 'rbf'"),
        ({"blend": ["lenet"]}, "blend takes models such as"),
        ({"blend": [{"name": "rbf", "n_centres": 0}]}, "whole number from 1"),
        ({"stages.train.loss": "poisson"}, "needs a target of 0 or more"),
        ({"model": "mlp", "model.input_scale": False, "stages.train.lasso": 1}, "input_scale=true"),
        ({"model": "linear", "optimizer": "lbfgs", "stages.train.lasso": 1}, "no gradient at zero"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    with pytest.raises(ZooError, match=message):
        trained(table(), **changes)


def test_the_lasso_of_a_linear_model_is_scikit_learns_with_its_exact_zeros():
    keys = {"model": "linear", "members": 1, "stages.train.weight_decay": 0, "stages.train.epochs": 300}
    frame, lasso = table(), 20
    predictor = trained(frame, **keys, **{"stages.train.lasso": lasso, "eval.coverage": 0}).predictor
    y = (frame["y"] - frame["y"].mean()) / frame["y"].std()
    expected = Lasso(lasso / len(frame)).fit(predictor.transform(frame).numpy(), y).coef_
    coefficients = predictor.module.head.weight.detach()[0].numpy()
    np.testing.assert_allclose(coefficients, expected, atol=5e-3)
    assert (coefficients == 0).tolist() == (expected == 0).tolist() == [False, False, True, True]


def test_the_lasso_turns_off_an_mlps_useless_inputs():
    keys = {"model": "mlp", "stages.train.lasso": 2, "stages.train.epochs": 150, "stages.train.validation": 0}
    for member in trained(table(), **keys, **{"eval.coverage": 0}).predictor.module.members:
        factors, source = member.scale.factors().detach().abs(), member.embedding.source
        by_input = torch.zeros(4).index_add(0, torch.cat([torch.arange(4), source]), factors)
        assert by_input[2:].max() < 0.05 * by_input[0]


def test_a_linear_model_under_the_poisson_loss_is_poisson_regression():
    frame, keys = counts(), {"model": "linear", "stages.train.weight_decay": 0, "stages.train.epochs": 150}
    predictor = trained(frame, **keys, **{"stages.train.loss": "poisson", "eval.coverage": 0}).predictor
    expected = (
        PoissonRegressor(alpha=0, tol=1e-8).fit(frame[list("abcd")], frame["y"]).predict(frame[list("abcd")])
    )
    np.testing.assert_allclose(predictor.predict(frame)["prediction"], expected, rtol=0.01)


def test_a_poisson_blend_finds_the_rates_and_keeps_its_loss(tmp_path):
    frame = counts()
    trained(frame, **{"stages.train.loss": "poisson"}).predictor.save(tmp_path / "model")
    rates = frame.assign(y=np.exp(1 + 0.6 * frame["a"] - 0.3 * frame["b"]))
    assert error(zoo.load(tmp_path / "model"), rates) < 0.25 * rates["y"].std()
    keys = {"source": str(tmp_path / "model"), "eval.folds": 0, "stages.train.epochs": 5}
    assert zoo.train(frame, target="y", settings=keys).predictor.module.log_rates
    with pytest.raises(ZooError, match="to or from the poisson loss"):
        zoo.train(frame, target="y", settings=keys | {"stages.train.loss": "squared_error"})
