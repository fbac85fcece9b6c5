"""The outputs of layers that do not train are computed once, not every epoch."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.models import MLP
from zoo.models.network import dtype_of
from zoo.training.members import Member

VALUES_AT_ONCE = 1_000_000
MOST_STORED = 50_000_000  # values of the ramps; more are computed anew for each batch


class IdentityPreprocessor(Preprocessor):
    """Passes on inputs that have been computed beforehand."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return numbers


@torch.no_grad()
def network_inputs(
    member: Member, data: Rows, rows: np.ndarray, augment: Callable[[Tensor], Tensor] | None = None
) -> Tensor:
    """Return what the member's network reads for these rows: preprocessed, and through any fixed layers."""
    dtype, result, start = dtype_of(member.network), torch.empty(0), 0
    for index in torch.from_numpy(rows).split(max(1, VALUES_AT_ONCE // member.inputs.width)):
        numbers = data.numbers.index_select(0, index)  # images may be on disk
        part = replace(data[index], numbers=augment(numbers) if augment else numbers)
        x = member.inputs.cross_fitted(part, dtype)
        x = member.fixed_layers(x) if member.fixed_layers else x
        result = result if start else x.new_empty(len(rows), *x.shape[1:])
        result[start : (start := start + len(x))] = x
    return result


def precomputed(members: Sequence[Member], data: Rows) -> tuple[list[Member], Rows]:
    """Return members that read the stored outputs of their fixed layers, and the data that holds those."""
    ready, parts, stored, start = list(members), [], [], 0
    for group in _sharing(members):
        rows = np.unique(np.concatenate([np.r_[members[i].train, members[i].validation] for i in group]))
        parts.append(network_inputs(members[group[0]], data, rows))
        for i in group:
            train, validation = (
                start + rows.searchsorted(x) for x in (members[i].train, members[i].validation)
            )
            ready[i] = replace(members[i], train=train, validation=validation, fixed_layers=None)
        stored.append(rows)
        start += len(rows)
    numbers, positions = torch.cat(parts) if len(parts) > 1 else parts[0], np.concatenate(stored)
    preprocessor = IdentityPreprocessor(numbers.shape[1])
    weights = None if data.weights is None else data.weights[positions]
    rows_read = Rows(
        numbers, torch.empty(start, 0, dtype=torch.long), data.targets[positions], weights=weights
    )
    return [replace(member, inputs=preprocessor) for member in ready], rows_read


def embedded_once(members: Sequence[Member], data: Rows) -> tuple[list[Member], Rows]:
    """Return MLPs that read their stored ramps, and the data that holds those, if memory allows."""
    networks = [member.network for member in members if isinstance(member.network, MLP)]
    if not (networks and networks[0].embedding and data.numbers.dim() == 2):
        return list(members), data
    n_rows = len(members[0].train) + len(members[0].validation)
    if len({id(member.inputs) for member in members}) * n_rows * networks[0].embedding.width > MOST_STORED:
        return list(members), data
    pairs = zip(members, networks, strict=True)
    return precomputed(
        [replace(m, network=mlp.after_embedding(), fixed_layers=mlp.embed) for m, mlp in pairs], data
    )


def _sharing(members: Sequence[Member]) -> list[list[int]]:
    """Group the members' positions by what they read. The MLPs of one ensemble have the same ramps."""
    groups = defaultdict(list)
    for i, member in enumerate(members):
        is_shared = isinstance(member.network, MLP) and member.network.reads_embedded
        groups[id(member.inputs if is_shared else member)].append(i)
    return list(groups.values())
