"""Giving small work few threads.

Threads wait for each other after every operation. For small ones that costs more than it saves, and on a busy
machine many times more.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache

import torch
from threadpoolctl import ThreadpoolController

# What keeps one thread busy. Two threads begin to pay at about twice these.
VALUES_OF_A_RUN = 100_000  # in its data
VALUES_OF_A_BASELINE = 500_000  # in its inputs
PRODUCTS_OF_A_STEP = 25_000_000  # of a weight and a value, in the forward pass

_users_counts: ContextVar[Mapping[str, int] | None] = ContextVar("users_counts", default=None)


@contextmanager
def threads(wanted: float) -> Iterator[None]:
    """Run the block on so many threads: at least one, and no more than the user allows.

    It sets the pools of OpenMP and BLAS, which torch, NumPy and scikit-learn use, and then puts them back. An
    inner block may have more threads than an outer one.
    """
    outer = _users_counts.get() or {}
    with ExitStack() as undo:
        if outer or torch.get_num_threads() > 1:
            pools = _pools(len(sys.modules))
            allowed = {pool["filepath"]: pool["num_threads"] for pool in pools.info()} | dict(outer)
            undo.callback(_users_counts.reset, _users_counts.set(allowed))
            for path, most in allowed.items():
                undo.enter_context(pools.select(filepath=path).limit(limits=int(max(1, min(wanted, most)))))
        yield


@lru_cache(1)
def _pools(n_modules: int) -> ThreadpoolController:
    """Search the loaded libraries for pools. That is slow, and only an import can add one."""
    return ThreadpoolController()
