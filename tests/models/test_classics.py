"""The perceptron, nearest neighbours, polynomials and cascade-correlation."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Perceptron as PeerPerceptron
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import zoo
from recipes.config import compose
from zoo import pipeline
from zoo.data.named_tables import spirals
from zoo.losses import PerceptronRule
from zoo.models import KNN, Perceptron, Polynomial
from zoo.prepare import prepare
from zoo.settings import Stage

pytestmark = pytest.mark.usefixtures("quick_baselines")
DIRECT = {"stages": {"train": Stage()}}


def test_sgd_on_the_perceptron_loss_is_rosenblatts_rule(float64):
    x = torch.randn(60, 3)
    y = (x @ torch.tensor([1.0, -2.0, 0.5]) + torch.randn(60) > 0.3).double()
    model = Perceptron(n_inputs=3, n_outputs=1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    for row in list(range(60)) * 3:
        optimizer.zero_grad()
        PerceptronRule()(model(x[[row]]), y[[row], None]).backward()
        optimizer.step()
    peer = PeerPerceptron(max_iter=3, tol=None, shuffle=False).fit(x, y)
    np.testing.assert_allclose(model.head.weight.detach(), peer.coef_)
    assert model.fires(x)[:, 0].tolist() == (peer.predict(x) == 1).tolist()


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize(("rows", "k"), [(5, 5), (40, 1), (3000, 7)])
def test_neighbours_are_those_of_a_full_search(float64, rows, k, offset):
    """The offset puts half of the rows where float32 cannot tell them apart."""
    points, queries = (torch.randn(n, 4) + offset * (torch.rand(n, 1) < 0.5) for n in (rows, 900))
    model = KNN(n_inputs=4, n_outputs=1, k=k)
    model.fit(points, torch.zeros(rows, 1))
    distances = torch.cdist(queries, points, compute_mode="donot_use_mm_for_euclid_dist")
    assert torch.equal(model.neighbours(queries), distances.argsort(1)[:, :k])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_knn_predicts_as_scikit_learn_does(train, n_classes):
    rng = np.random.default_rng(0)
    x, new = (pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc")) for _ in range(2))
    y = rng.integers(n_classes, size=80) if n_classes else rng.normal(size=80)
    run = train(x.assign(y=y), "y", model={"name": "knn", "k": 4}, data={"scaling": "none"}, **DIRECT)
    peer, ours = (
        (KNeighborsClassifier if n_classes else KNeighborsRegressor)(4).fit(x, y),
        run.predictor.predict(new),
    )
    np.testing.assert_allclose(ours["prediction"], peer.predict(new))
    if n_classes:
        np.testing.assert_allclose(ours.filter(like="p_"), peer.predict_proba(new), atol=1e-9)


def test_the_polynomial_basis_is_orthonormal_and_stops_where_an_input_runs_out(float64):
    x = torch.stack([100 + 50 * torch.rand(90), torch.arange(90) % 3], 1)
    model = Polynomial(n_inputs=2, n_outputs=1, degree=9)
    model.fit(x, x[:, :1] ** 3 + x[:, 1:] ** 2)
    first, second = model.basis(x)[:, 0::2], model.basis(x)[:, 1::2]
    torch.testing.assert_close(first.T @ first / 90, torch.eye(9))
    assert second.any(0).tolist() == [True, True] + [False] * 7
    assert model(torch.tensor([[120.0, 2.0]])).item() == pytest.approx(120**3 + 4)


def test_leave_one_out_in_closed_form_equals_refitting(train, homes):
    frame, model = homes[["area", "colour", "price"]][:25], {"name": "polynomial", "degree": 3}
    closed = train(frame, "price", model=model, eval={"folds": "loo"}, **DIRECT)
    refitted = train(frame.assign(k=range(25)), "price", model=model, eval={"fold_column": "k"}, **DIRECT)
    np.testing.assert_allclose(*(run.assessment.held_out.frame()["prediction"] for run in (closed, refitted)))


def test_a_cascade_grows_until_the_spirals_are_told_apart_and_reloads(tmp_path):
    settings = compose(["recipe=published/spirals_cascade", "eval.folds=0"])
    settings.eval.fold_column, settings.data.drop = None, ["split"]
    frame = spirals().query("split == 'train'")
    pipeline.run(settings, prepare(settings, frame)).predictor.save(tmp_path / "model")
    loaded = zoo.load(tmp_path / "model")
    assert len(frame) == 194
    assert 5 < loaded.module.n_hidden <= 25
    assert loaded.predict(frame)["prediction"].tolist() == frame["spiral"].tolist()


def test_a_cascades_installed_units_stay_frozen(train, homes):
    small, large = (
        train(
            homes,
            "price",
            model={"name": "cascade", "max_hidden": n},
            members=1,
            stages={"train": Stage(validation=0)},
        )
        for n in (1, 3)
    )
    first = small.predictor.module.hidden_weight[0]
    assert first.any()
    torch.testing.assert_close(
        large.predictor.module.hidden_weight[0, : len(first)], first, atol=1e-2, rtol=0
    )
    assert (np.diff(large.curves["train"][0].train) < 0).all()


@pytest.mark.parametrize("model", ["perceptron", "knn", "polynomial", "cascade", "classic"])
def test_each_trains_saves_and_predicts(homes, tmp_path, model):
    quick = {"cascade": ["model.max_hidden=2", "members=1"], "perceptron": ["stages.train.epochs=4"]}
    settings = compose([f"model={model}", "data.target=size", "eval.holdout=0.3", *quick.get(model, [])])
    frame = homes[["age"]].assign(x=homes["area"], size=np.where(homes["area"] > 120, "large", "small"))
    run = pipeline.run(settings, prepare(settings, frame))
    assert run.assessment.scores.table["model"]["accuracy"].value > 0.8
    run.predictor.save(tmp_path / "model")
    assert zoo.load(tmp_path / "model").predict(frame).equals(run.predictor.predict(frame))
