"""Refusing a user's model whose answer for one example depends on the others in its batch."""

from contextlib import suppress

import numpy as np

from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.models.probing import mixes_rows
from zoo.training.members import Member
from zoo.training.precomputing import network_inputs

PROBED_ROWS = 16


def refuse_mixing(member: Member, data: Rows, model_name: str) -> None:
    """Try the member's network on some of its rows, as it would predict them, and raise if it mixes them."""
    rows = member.train[np.linspace(0, len(member.train) - 1, PROBED_ROWS).astype(int)]
    is_mixing = False
    with suppress(RuntimeError, ZooError):  # a model that cannot run at all fails in training, which says why
        is_mixing = mixes_rows(member.network, network_inputs(member, data, rows))
    if is_mixing:
        raise ZooError(
            f"{model_name} mixes the rows of a batch: its outputs for one row change with the other rows, so "
            "its predictions would depend on the order of the file. A recurrent or attention layer that is "
            "given (rows, inputs) reads the rows as the steps of one sequence: declare "
            'spec = ModelSpec(input="sequence") and set batch_first=True. A softmax or a mean over dim=0 '
            "mixes rows too, and so does batch normalisation without running statistics."
        )
