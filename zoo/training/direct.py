"""Models that are solved for, not trained: they have a `fit` method, and no epochs or members."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Protocol, cast

import torch
from torch import Tensor

from zoo.data.grouping import Grouping
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.models import Polynomial, RBFNetwork
from zoo.models.network import dtype_of
from zoo.models.spec import ModelSpec, spec_of
from zoo.predictor.fitted_model import SupervisedModel
from zoo.training.context import RunContext
from zoo.training.members import Member


class ClosedForm(Protocol):
    """A model whose `ModelSpec` has the fit "closed_form". The rows' `weights` (rows,) average 1."""

    def fit(self, x: Tensor, y: Tensor, weights: Tensor | None, /, *groups: Tensor) -> Tensor | None: ...


def solve(
    members: Sequence[Member], data: Rows, context: RunContext, adapts: bool = False
) -> list[Tensor | None]:
    """Fit each member's network to its training rows, and return its outputs for those that it can leave out.

    With `adapts`, the networks are RBF networks that have been fitted before, and are fine-tuned.
    """
    left_out = []
    for done, member in enumerate(members, start=1):
        rows, spec = data[member.train], spec_of(member.network)
        is_grouped = spec.takes_groups and rows.grouping.method != "random"
        groups = [torch.tensor(rows.grouping.clusters())] if is_grouped else []
        network = member.network if spec.solves_in_float32 else member.network.double()
        fit = cast(RBFNetwork, network).adapt if adapts else cast(ClosedForm, network).fit
        x = member.inputs.cross_fitted(rows, dtype_of(network) if spec.solves_in_float32 else torch.float64)
        try:
            outputs = fit(x, member.targets(rows.targets), rows.relative_weights, *groups)
        except ValueError as error:
            raise ZooError(str(error)) from error
        left_out.append(outputs if can_leave_one_out(spec, rows.grouping) else None)
        context.report(done / len(members))
    return left_out


def can_leave_one_out(spec: ModelSpec, grouping: Grouping) -> bool:
    """Say whether a model's left-out outputs are honest: in a group, other rows give a row away."""
    return spec.leaves_one_out and (spec.takes_groups or grouping.method == "random")


def without_each_row(model: SupervisedModel, rows: Rows) -> list[SupervisedModel] | None:
    """Return the leave-one-out models of one that was fitted on `rows`, if a closed form gives them exactly.

    They may share its preprocessing, since least squares is the same under any scaling; an imputed median,
    though, would carry something of the row that is left out.
    """
    network = model.network
    if not isinstance(network, Polynomial) or rows.numbers.isnan().any() or rows.weights is not None:
        return None
    _, solutions = network.leave_one_out(
        model.inputs(rows.numbers, rows.categories, torch.float64), model.targets(rows.targets)
    )
    if solutions.isnan().any() or model.inputs.learns_from_targets:
        return None
    copies = [deepcopy(network) for _ in solutions]
    for copy, coefficients in zip(copies, solutions, strict=True):
        copy.set_coefficients(coefficients)
    return [SupervisedModel(model.inputs, [copy], model.targets) for copy in copies]
