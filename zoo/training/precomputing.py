"""The outputs of layers that do not train are computed once, not every epoch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.models.network import dtype_of
from zoo.training.members import Member

VALUES_AT_ONCE = 1_000_000


class IdentityPreprocessor(Preprocessor):
    """Passes on inputs that have been computed beforehand."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return numbers


@torch.no_grad()
def network_inputs(member: Member, data: Rows, rows: np.ndarray) -> Tensor:
    """Return what the member's network reads for these rows: preprocessed, and through any fixed layers."""
    dtype, result, start = dtype_of(member.network), torch.empty(0), 0
    for index in torch.from_numpy(rows).split(max(1, VALUES_AT_ONCE // member.inputs.width)):
        part = replace(data[index], numbers=data.numbers.index_select(0, index))  # images may be on disk
        x = member.inputs.cross_fitted(part, dtype)
        x = member.fixed_layers(x) if member.fixed_layers else x
        result = result if start else x.new_empty(len(rows), *x.shape[1:])
        result[start : (start := start + len(x))] = x
    return result


def precomputed(members: Sequence[Member], data: Rows) -> tuple[list[Member], Rows]:
    """Return members that read the stored outputs of their fixed layers, and the data that holds those."""
    rows = [np.concatenate([member.train, member.validation]) for member in members]
    parts = [
        network_inputs(member, data, member_rows) for member, member_rows in zip(members, rows, strict=True)
    ]
    numbers, ready, start = torch.cat(parts) if len(parts) > 1 else parts[0], [], 0
    preprocessor = IdentityPreprocessor(numbers.shape[1])
    for member, member_rows in zip(members, rows, strict=True):
        train, validation = np.split(start + np.arange(len(member_rows)), [len(member.train)])
        ready.append(
            replace(member, inputs=preprocessor, train=train, validation=validation, fixed_layers=None)
        )
        start += len(member_rows)
    stored = np.concatenate(rows)
    weights = None if data.weights is None else data.weights[stored]
    return ready, Rows(
        numbers, torch.empty(start, 0, dtype=torch.long), data.targets[stored], weights=weights
    )
