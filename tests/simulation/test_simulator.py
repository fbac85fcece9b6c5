from itertools import islice

import numpy as np
import pytest
import torch

from zoo.simulation import simulated_batches
from zoo.simulation.draws import Draws, autoregressed


@pytest.fixture(scope="module")
def batches():
    return list(islice(simulated_batches(0, batch_size=32), 192))


@pytest.mark.parametrize("shape", [(3, 40), (40, 3)])
def test_an_autoregression_obeys_its_equation(shape):
    rng = np.random.default_rng(0)
    shocks, first, second = rng.normal(size=shape), rng.uniform(size=(shape[0], 1)), -0.3
    x = np.pad(autoregressed(shocks, first, second), ((0, 0), (2, 0)))
    np.testing.assert_allclose(x[:, 2:] - first * x[:, 1:-1] - second * x[:, :-2], shocks, atol=1e-5)


def test_lasting_shocks_keep_their_variance_and_fade_as_stated():
    draw = Draws(np.random.default_rng(0), 20_000, 11, now=5)
    x = draw.lasting(draw.white(), 10)
    np.testing.assert_allclose(x.var(0), 1, atol=0.05)
    assert np.mean(x[:, 0] * x[:, 10]) == pytest.approx(np.exp(-1), abs=0.03)


def test_a_season_of_no_whole_length_stays_in_step():
    shape = Draws(np.random.default_rng(0), 4, 300, now=200).shape(52.25, 1.0)
    np.testing.assert_array_equal(shape[:, :90], shape[:, 209:299])


def test_a_seed_fixes_the_batches(batches):
    torch.testing.assert_close(next(simulated_batches(0, 32)), batches[0], equal_nan=True)
    assert not torch.equal(next(simulated_batches(1, 32)).future.nansum(), batches[0].future.nansum())


def test_every_kind_of_series_occurs_and_none_is_infinite(batches):
    assert not any(part.isinf().any() for batch in batches for part in batch)
    assert {1, 2} == {batch.seasons.shape[1] for batch in batches}
    histories = [row[~row.isnan()] for batch in batches for row in batch.history]
    kinds = {
        "negative": lambda x: (x < 0).any(),
        "intermittent": lambda x: (x == 0).sum() > len(x) / 2 and x[-10:].any(),
        "counts": lambda x: x.any() and (x == x.round()).all(),
        "ended": lambda x: len(x) > 20 and x[:10].all() and not x[-5:].any(),
        "long": lambda x: len(x) > 1000,
    }
    for name, is_such in kinds.items():
        assert 0.003 < np.mean([bool(is_such(history)) for history in histories]) < 0.3, name
