"""Seeded simulations of rows that belong together. Nearest neighbours are quick, and the first to cheat."""

import pytest
from split_quality import SCENARIOS

KNN = {"model": "knn", "model.k": 3}


def knn(name):
    """A table's prediction intervals would take further fits, and change no score."""
    return KNN | ({"eval.coverage": 0} if SCENARIOS[name].recipe == "table" else {})


@pytest.mark.parametrize("name", SCENARIOS)
def test_noise_seldom_beats_a_constant(name):
    assert SCENARIOS[name].false_wins(20, knn(name)) <= 2  # at a level of 2.5%, more has a chance of 1.3%


@pytest.mark.parametrize("name", SCENARIOS)
def test_random_folds_would_be_fooled(name):
    assert SCENARIOS[name].false_wins(5, knn(name) | {"eval.split": "random"}) >= 3


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_printed_score_is_near_that_on_new_rows(name):
    errors = SCENARIOS[name].errors(20, knn(name))
    assert errors["printed"].mean() == pytest.approx(errors["new"].mean(), rel=0.15)
