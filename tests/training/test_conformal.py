"""Coverage by simulation. The model is the true mean, which is the first input, so nothing needs training."""

import numpy as np
import pytest
import torch
from scipy import stats

from zoo.data.column import Column
from zoo.data.grouping import Grouping
from zoo.data.preprocessing import Preprocessor, TargetTransform
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.predictor.fitted_model import SupervisedModel
from zoo.training.conformal import Scores, fit_intervals, rows_needed
from zoo.training.left_out import LeftOut


class Unchanged(Preprocessor):
    width = 1

    def forward(self, numbers, categories, dtype=None):
        return numbers


def fitted(x, y, coverage=0.95, grouping=None, weights=None, **column):
    """Return the intervals around the first input."""
    targets = TargetTransform(Schema([], [Column("y", "number", **column)]))
    rows = Rows(torch.tensor(x), torch.zeros(len(x), 0), torch.tensor(y)[:, None])
    rows.grouping, rows.weights = (
        grouping or rows.grouping,
        None if weights is None else torch.tensor(weights),
    )
    model = SupervisedModel(Unchanged(), [torch.nn.Identity()], targets)
    return fit_intervals(model, rows, LeftOut(np.arange(len(x)), x[:, :1]), coverage)


def ends(intervals, x):
    """Return how far the intervals reach from the prediction: down, as a negative number, and up."""
    return [end.numpy()[:, 0] - x[:, 0] for end in intervals(torch.tensor(x), torch.tensor(x[:, :1]))]


def held(intervals, x, noise):
    """Return each row's exact probability of falling inside, given the distribution of its noise."""
    down, up = ends(intervals, x)
    return noise.cdf(up) - noise.cdf(down)


@pytest.mark.parametrize(
    ("n_rows", "n_inputs", "coverage"), [(25, 3, 0.95), (60, 40, 0.8), (150, 20, 0.95), (150, 3, 0.5)]
)
@pytest.mark.parametrize("noise", [stats.norm(), stats.t(2), stats.lognorm(1, loc=-1.65)])
def test_the_mean_coverage_is_the_nominal_one(n_rows, n_inputs, coverage, noise):
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        x, new = rng.normal(size=(2, n_rows, n_inputs))
        intervals = fitted(x, x[:, 0] + noise.rvs(n_rows, random_state=rng), coverage)
        shares.append(held(intervals, new, noise).mean())
    standard_error = (coverage * (1 - coverage) / n_rows / len(shares)) ** 0.5
    assert np.mean(shares) == pytest.approx(coverage, abs=3.5 * standard_error)
    assert not intervals.caveat


@pytest.mark.parametrize("cause", [0, 3])
def test_intervals_widen_with_the_noise_of_the_prediction_or_of_an_input(cause):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 2000, 6))
    intervals = fitted(x, x[:, 0] + rng.normal(0, np.exp(0.7 * x[:, cause])))
    shares = held(intervals, new, stats.norm(0, np.exp(0.7 * new[:, cause])))
    quiet, *_, noisy = np.array_split(shares[new[:, cause].argsort()], 5)
    assert 0.935 < shares.mean() < 0.965 and noisy.mean() > 0.9 and quiet.mean() < 0.995


def test_even_noise_gets_nearly_even_intervals_however_many_inputs_there_are():
    rng, widths = np.random.default_rng(0), []
    for _ in range(10):
        x, new = rng.normal(size=(2, 300, 100))
        down, up = ends(fitted(x, x[:, 0] + rng.normal(size=300)), new)
        widths.append(up - down)
    assert np.mean(widths) == pytest.approx(2 * 1.96, rel=0.05) and np.std(widths, 1).mean() < 0.1


@pytest.mark.parametrize(("n_levels", "size"), [(1, 60), (2, 500)])
def test_leave_one_out_means_do_not_give_their_own_errors_away(n_levels, size):
    rng, shares, means = np.random.default_rng(0), [], 2.0 * np.arange(n_levels)[:, None]
    for _ in range(20):
        y = rng.normal(means, size=(n_levels, size))
        intervals = fitted(((y.sum(1, keepdims=True) - y) / (size - 1)).reshape(-1, 1), y.ravel())
        shares.append(held(intervals, means, stats.norm()).mean())
    assert np.mean(shares) == pytest.approx(0.95, abs=3.5 * (0.95 * 0.05 / y.size / len(shares)) ** 0.5)


def test_skewed_noise_gets_a_shorter_interval_than_a_symmetric_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 2))
    down, up = ends(fitted(x, x[:, 0] + rng.exponential(size=4000) - 1), x)
    assert (up > -1.8 * down).all() and (up - down).mean() < 0.85 * 2 * (stats.expon.ppf(0.95) - 1)


def test_logs_give_factors_and_a_floor_holds():
    rng = np.random.default_rng(0)
    x = np.exp(rng.normal(0, 2, (3000, 1)))
    down, up = ends(fitted(x, x[:, 0] * np.exp(rng.normal(0, 0.5, 3000)), log=True), x)
    np.testing.assert_allclose(
        np.log([1 + down / x[:, 0], 1 + up / x[:, 0]]).mean(1), [-0.98, 0.98], rtol=0.1
    )
    down, _ = ends(fitted(x, (x[:, 0] + rng.normal(size=3000)).clip(0), non_negative=True), x)
    assert (x[:, 0] + down).min() == 0


def test_new_subjects_are_covered_though_their_inputs_identify_the_old_ones():
    rng, shares, groups = np.random.default_rng(0), [], np.arange(40).repeat(15)
    for _ in range(30):
        x, new = rng.normal(size=(40, 20))[groups], rng.normal(size=(200, 20))
        y = x[:, 0] + rng.normal(0, 0.96, 40)[groups] + rng.normal(0, 0.28, 600)
        shares.append(held(fitted(x, y, 0.9, Grouping(groups, has_subjects=True)), new, stats.norm()).mean())
    assert 0.885 < np.mean(shares) < 0.94


def test_rows_count_as_their_groups_only_if_a_group_misses_alike():
    rng, groups, weights = np.random.default_rng(0), np.arange(50).repeat(20), np.ones(1000)
    assert Scores(rng.random(50)[groups], weights, groups).n_independent == pytest.approx(49)
    assert Scores(rng.random(1000), weights, groups).n_independent > 600


def test_noise_that_grows_with_time_is_taken_at_its_latest():
    rng = np.random.default_rng(0)
    x, times = rng.normal(size=(2000, 2)), np.linspace(1, 3, 2000)
    intervals = fitted(x, x[:, 0] + rng.normal(0, times), grouping=Grouping(np.arange(2000), times))
    assert held(intervals, x, stats.norm(0, 2.8)).mean() > 0.93


def test_the_intervals_hold_their_share_of_the_weight():
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=(4000, 2)), np.arange(4000) % 2 == 0
    intervals = fitted(x, x[:, 0] + rng.normal(0, np.where(is_heavy, 1, 5)), weights=1 + 999.0 * is_heavy)
    assert held(intervals, x, stats.norm()).mean() == pytest.approx(0.95, abs=0.015)


def test_too_few_rows_get_students_interval_and_a_caveat():
    assert [rows_needed(coverage) for coverage in (0.5, 0.8, 0.9, 0.95, 0.99)] == [1, 4, 9, 19, 99]
    x, errors = np.zeros((8, 1)), np.array([-1.0, 1] * 4)
    intervals = fitted(x, errors)
    np.testing.assert_allclose(np.array(ends(intervals, x))[:, 0], stats.t(8).interval(0.95))
    assert "need 19 left-out rows, and these rest on 8." in intervals.caveat


@pytest.mark.parametrize("outlier", [0, 1e12])
def test_a_perfect_fit_gets_no_width_even_beside_one_wild_error(outlier):
    x = np.random.default_rng(0).normal(size=(200, 2))
    intervals = fitted(x, x[:, 0] + outlier * (np.arange(200) == 7))
    assert not np.any(ends(intervals, np.vstack([x, [[1e15, -1e15]]])))
