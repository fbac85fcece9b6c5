import numpy as np
import pytest
import torch

from zoo.config import load_settings
from zoo.models import Polynomial
from zoo.predictor.fitted_model import SupervisedModel
from zoo.prepare import pose
from zoo.training.context import RunContext
from zoo.training.left_out import LeftOut


def fitted(frame, training_set, **changes):
    problem = pose(load_settings("table", {"data.target": "price", **changes}), frame)
    return problem.dataset.rows, problem.fit_networks([training_set], RunContext(), [0], None, True)[0]


def test_joining_averages_repeated_rows_and_drops_unknown_ones():
    parts = [(np.array([7, 2]), np.array([[1.0], [5.0]])), (np.array([7, 3]), np.array([[2.0], [np.nan]]))]
    left_out = LeftOut.joined(parts)
    assert left_out.rows.tolist() == [2, 7] and left_out.predictions.tolist() == [[5.0], [1.5]]
    assert LeftOut.joined([]) is None and LeftOut.joined([(np.array([3]), np.array([[np.nan]]))]) is None


def test_a_weighted_polynomial_returns_what_refitting_without_each_row_gives(float64):
    x, y, weights = torch.randn(12, 2), torch.randn(12, 2), torch.rand(12) + 0.1
    model = Polynomial(n_inputs=2, n_outputs=2)
    left_out = model.fit(x, y, weights)
    for row in range(12):
        others = torch.arange(12) != row
        model.fit(x[others], y[others], weights[others])
        torch.testing.assert_close(left_out[row], model(x[row]))


def test_a_closed_form_leaves_one_out_only_among_independent_rows(homes):
    frame, training_set = homes[["area", "price"]].dropna(), np.arange(20, 80)
    rows, fit = fitted(frame, training_set, model="polynomial")
    area, price = rows.numbers[:, 0].numpy(), rows.targets[:, 0].numpy()
    assert fit.left_out.rows.tolist() == training_set.tolist()
    expected = np.polyval(np.polyfit(area[21:80], price[21:80], 2), area[20])
    assert fit.left_out.predictions[0, 0] == pytest.approx(expected)
    grouped = frame.assign(street=np.arange(len(frame)) // 4)
    assert fitted(grouped, training_set, model="polynomial", **{"data.id": "street"})[1].left_out is None


def test_each_member_predicts_other_training_rows(homes):
    training_set = np.arange(10, 110)
    rows, fit = fitted(homes, training_set, model="mlp", members=3, **{"stages.train.epochs": 2})
    assert len(fit.left_out) == 60 and set(fit.left_out.rows) <= set(training_set)
    members = [SupervisedModel(fit.model.inputs, [net], fit.model.targets) for net in fit.model.networks]
    by_member = np.stack([member.predict(rows[fit.left_out.rows]) for member in members])
    assert np.isclose(by_member, fit.left_out.predictions, rtol=1e-6).sum((1, 2)).tolist() == [20, 20, 20]
