"""Seeded simulations of rows that belong together. Nearest neighbours are quick, and the first to cheat."""

import pytest
from split_quality import SCENARIOS

KNN = {"model": "knn", "model.k": 3}


@pytest.mark.parametrize("name", SCENARIOS)
def test_noise_seldom_beats_a_constant(name):
    assert SCENARIOS[name].false_wins(20, KNN) <= 2  # at a level of 2.5%, more has a chance of 1.3%


@pytest.mark.parametrize("name", SCENARIOS)
def test_random_folds_would_be_fooled(name):
    assert SCENARIOS[name].false_wins(5, KNN | {"eval.split": "random"}) >= 3


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_printed_score_is_near_that_on_new_rows(name):
    errors = SCENARIOS[name].errors(20, KNN)
    assert errors["printed"].mean() == pytest.approx(errors["new"].mean(), rel=0.15)
