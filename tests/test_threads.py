import math
from contextlib import suppress

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import zoo
from zoo._utils.threads import threads
from zoo.tables import baselines
from zoo.training import stages


def counts():
    return {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}


@pytest.fixture(autouse=True)
def three_threads():
    torch.get_num_threads()  # the first call sets torch's own count
    with threadpool_limits(3):
        if counts() != {3}:
            pytest.skip("needs pools that threadpoolctl can set")
        yield


def test_a_block_gets_from_one_to_the_users_threads_and_gives_them_back():
    with threads(0.1):
        assert counts() == {1}
        for wanted, given in [(2.9, 2), (math.inf, 3)]:
            with suppress(ZeroDivisionError), threads(wanted):
                assert counts() == {given}
                raise ZeroDivisionError
        assert counts() == {1}
    assert counts() == {3}


def test_a_pool_that_the_user_has_limited_stays_so():
    with threadpool_limits(1, "blas"), threads(1), threads(2):
        assert counts() == {1, 2}


@pytest.mark.parametrize(("hidden_sizes", "expected"), [([4], 1), ([1200, 1200], 3)])
def test_a_small_run_takes_one_thread_but_for_a_large_network(monkeypatch, hidden_sizes, expected):
    seen = {}

    def watch(module, name):
        function = getattr(module, name)

        def watched(*arguments, **options):
            seen[name] = torch.get_num_threads()
            with threads(1):  # other tests need the cores
                return function(*arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(stages, "fit"), watch(baselines, "_ridge"), watch(stages, "save_finished")
    settings = {"model": "mlp", "model.hidden_sizes": hidden_sizes, "members": 1, "eval.folds": 0}
    zoo.train(
        recipe="boston", settings=settings | {"stages.train.epochs": 1, "stages.train.optimizer.lr": 1e-4}
    )
    assert (seen, counts()) == ({"fit": expected, "_ridge": 1, "save_finished": 1}, {3})
