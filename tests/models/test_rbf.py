import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from zoo.models import RBFNetwork, ridge
from zoo.models.kernel import Kernel, _tangent_cost, matern


def wavy(n_rows, n_inputs=3, noise=0.1):
    x = torch.randn(n_rows, n_inputs)
    return x, (2 * x[:, :1]).sin() + noise * torch.randn(n_rows, 1)


def rmse(predicted, y):
    return float((predicted.detach() - y).square().mean().sqrt())


def test_the_basis_function_is_materns(float64):
    a, b = torch.randn(7, 3), torch.randn(5, 3)
    widths = 0.5 + torch.rand(a.shape[1])
    expected = Matern(widths.numpy(), nu=1.5)(a.numpy(), b.numpy())
    np.testing.assert_allclose(matern(a, b, widths), expected, atol=1e-9)


def test_the_likelihoods_gradient_is_autograds(float64):
    features, y, groups = torch.randn(6, 3), torch.randn(6, 2), torch.arange(6) // 2
    *_, of_groups = parts = [(torch.rand(shape) + 0.5).requires_grad_() for shape in [3, (), 2, (), ()]]
    kernel, rows = Kernel(*parts[:4]), (features, features[:, :2])

    def shared():
        return of_groups * (groups[:, None] == groups)

    covariance = kernel.between(*rows, *rows) + shared() + kernel.noise * torch.eye(6)
    cost = -torch.distributions.MultivariateNormal(torch.zeros(6), covariance).log_prob(y.T).sum()
    tangent = _tangent_cost(kernel, *rows, y, shared())
    torch.testing.assert_close(torch.autograd.grad(tangent, parts), torch.autograd.grad(cost, parts))


@pytest.mark.parametrize("width", [4, 300])
def test_ridge_in_pieces_and_its_left_out_rows_equal_refits(float64, monkeypatch, width):
    monkeypatch.setattr(ridge, "ROWS_AT_ONCE", 7)
    x, y, weights = torch.randn(20, width), torch.randn(20, 2), torch.rand(20) + 0.1
    solution = ridge.ridge(x.__getitem__, y, weights, 0.5)

    def refit(rows):
        return Ridge(0.5, fit_intercept=False).fit(x[rows].numpy(), y[rows].numpy(), weights[rows].numpy())

    np.testing.assert_allclose(solution.coefficients.T, refit(np.arange(20)).coef_, atol=1e-9)
    refits = [refit(np.arange(20) != i).predict(x[[i]].numpy())[0] for i in range(20)]
    np.testing.assert_allclose(solution.left_out, refits, atol=1e-8)


def test_ridge_leaves_groups_out_whole(float64, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTY_FACTORS", [1])
    x, y, groups = torch.randn(30, 4), torch.randn(30, 2), torch.arange(30) // 6
    left_out = ridge.ridge(x.__getitem__, y, torch.ones(30), 0.5, groups).left_out
    for held in (groups == group for group in range(5)):
        refit = Ridge(0.5, fit_intercept=False).fit(x[~held].numpy(), y[~held].numpy())
        np.testing.assert_allclose(left_out[held], refit.predict(x[held].numpy()), atol=1e-9)


def test_it_is_close_to_the_gaussian_process_of_its_kernel(float64):
    x, y = wavy(150, 2)
    model, new = RBFNetwork(n_inputs=2, n_outputs=1, bins=0), 0.7 * torch.randn(100, 2)
    model.fit(x, y)
    kernel = float(model.amplitude) * Matern(model.widths.numpy(), nu=1.5)
    process = GaussianProcessRegressor(kernel, alpha=float(model.noise), optimizer=None)
    process.fit(model._embedded(x).numpy(), y[:, 0].numpy())
    assert rmse(model(new)[:, 0], torch.from_numpy(process.predict(model._embedded(new).numpy()))) < 0.02


def test_it_learns_which_inputs_matter_and_foretells_its_own_error():
    (x, y), (new, truth) = wavy(300, 6), wavy(2000, 6)
    model = RBFNetwork(n_inputs=6, n_outputs=1)
    left_out = model.fit(x, y)
    assert (model.widths[1:6] > 4 * model.widths[0]).all()
    assert rmse(model(new), truth) < 0.16
    assert rmse(left_out, y) == pytest.approx(rmse(model(new), truth), rel=0.3)


def test_its_widths_shrink_far_enough_for_a_fine_pattern_on_few_rows():
    x = torch.tensor(np.random.default_rng(1).uniform(-1, 1, (1450, 4)), dtype=torch.get_default_dtype())
    truth = ((12 * x[:, 0]).sin() * (6 * x[:, 1]).cos())[:, None] * 2
    model = RBFNetwork(n_inputs=4, n_outputs=1)
    model.fit(x[:450] * 3**0.5, truth[:450] + 0.2 * torch.randn(450, 1))
    assert rmse(model(x[450:] * 3**0.5), truth[450:]) < 0.5  # a constant has 1


def test_no_centre_is_a_row_even_of_copies():
    x, y = (part.repeat(4, 1) for part in wavy(40))
    model = RBFNetwork(n_inputs=3, n_outputs=1)
    model.fit(x, y)
    assert (model.centres[:, None] - model._embedded(x)).abs().amax(-1).min() > 0.01


def test_subjects_with_random_targets_are_not_taken_for_signal():
    groups = torch.arange(300) // 5
    x, y = torch.randn(60, 4)[groups] + 0.02 * torch.randn(300, 4), torch.randn(60, 1)[groups]
    model = RBFNetwork(n_inputs=4, n_outputs=1)
    assert rmse(model.fit(x, y), y) < 0.3 * y.std()  # unless it is told of them
    assert rmse(model.fit(x, y, groups=groups), y) > 0.9 * y.std()
    assert model(torch.randn(500, 4)).std() < 0.4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_its_probabilities_are_nearly_the_true_ones(n_classes):
    x = torch.randn(600, 3)
    truth = (2 * x[:, :n_classes]).softmax(1)
    y = torch.eye(n_classes)[truth.multinomial(1)[:, 0]][:, n_classes == 2 :]
    model = RBFNetwork(n_inputs=3, n_outputs=y.shape[1], classes=True, n_centres=100)
    model.fit(x, y)
    probabilities = model(x).sigmoid() if n_classes == 2 else model(x).softmax(1)
    assert (probabilities - truth[:, n_classes == 2 :]).abs().mean() < 0.07  # a constant has 0.3


@pytest.mark.parametrize("trouble", ["constant column", "equal rows", "wide", "constant target", "two rows"])
def test_awkward_rows_get_a_sensible_fit(trouble):
    x, y = wavy(2 if trouble == "two rows" else 30, 200 if trouble == "wide" else 3)
    x[:, 1:] *= trouble != "constant column"
    x, y = x * (trouble != "equal rows"), y * (trouble != "constant target") + 5
    model = RBFNetwork(n_inputs=x.shape[1], n_outputs=1)
    assert model.fit(x, y).isfinite().all()
    assert rmse(model(x), y) <= y.std() + 1e-5


def test_rows_of_weight_zero_teach_nothing_and_negative_weights_are_refused():
    (x, y), weights = wavy(120), (torch.arange(120) >= 30).float()
    model = RBFNetwork(n_inputs=3, n_outputs=1)
    model.fit(x, y + 100 * (1 - weights[:, None]), weights)
    assert rmse(model(x), y) < 0.25
    with pytest.raises(ValueError, match="cannot be negative"):
        model.fit(x, y, weights - 0.5)


def test_adapting_to_a_few_shifted_rows_keeps_what_was_learnt():
    (x, y), (new, truth) = wavy(300), wavy(500)
    model = RBFNetwork(n_inputs=3, n_outputs=1)
    model.fit(x, y)
    model.adapt(new[:12], truth[:12] + 2)
    assert rmse(model(new), truth + 2) < 0.2


def test_a_new_network_takes_its_state_and_a_step_of_adam_does_not_wreck_it():
    x, y = wavy(200)
    model, twin = RBFNetwork(n_inputs=3, n_outputs=1), RBFNetwork(n_inputs=3, n_outputs=1)
    model.fit(x, y)
    twin.load_state_dict(model.state_dict())
    assert torch.equal(twin(x), model(x))
    twin(x).mean().backward()
    torch.optim.Adam(twin.parameters()).step()
    assert 0 < rmse(twin(x), model(x).detach()) < 0.02


def test_mixed_precision_leaves_its_outputs_as_they_are():
    (x, y), model = wavy(200), RBFNetwork(n_inputs=3, n_outputs=1)
    model.fit(x, y)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model(x)
    assert torch.equal(mixed, model(x))


def test_a_few_rows_that_happen_to_be_all_right_do_not_make_a_classifier_certain():
    x, model = torch.randn(400, 2), RBFNetwork(n_inputs=2, n_outputs=1, classes=True, n_centres=50)
    model.fit(x, x[:, :1].sigmoid().bernoulli())
    before, easy = model(x).detach(), torch.cat([x[:6].abs(), -x[:6].abs()]) * torch.tensor([0.5, 1.0])
    model.adapt(easy, (easy[:, :1] > 0).float())
    assert model(x).std() < 2 * before.std()
