"""Models that are solved for, not trained: they have a `fit` method, and no epochs or members."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import fields
from typing import Any

import torch
from torch import nn

from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.predictor.fitted_model import FittedModel
from zoo.settings import Stage
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.members import Member

NOT_FOR_DIRECT = [setting.name for setting in fields(Stage) if setting.name not in ("task", "class_weight")]


class DirectRunner:
    def __init__(self, stage: Stage, architecture: type[nn.Module]) -> None:
        stage.refuse_changes(NOT_FOR_DIRECT, f"{architecture.__name__} is solved directly, with no training")
        self.stage = Stage(class_weight=stage.class_weight, validation=0)

    def check(self, network: nn.Module, is_classes: bool) -> None:
        """It has no optimiser to mislead."""

    def run(self, members: Sequence[Member], data: Rows, context: RunContext) -> list[Curve]:
        for done, member in enumerate(members, start=1):
            own, network = data[member.train], member.network.double()
            weights = member.class_weights
            try:
                network.fit(  # type: ignore[operator]
                    member.inputs(own.numbers, own.categories, torch.float64),
                    member.targets(own.targets),
                    None if weights is None else weights[own.targets[:, 0].long()],
                )
            except ValueError as error:
                raise ZooError(str(error)) from error
            context.report(done / len(members))
        return []


def without_each_row(model: FittedModel, rows: Rows) -> list[FittedModel] | None:
    """The leave-one-out models of one that was fitted on `rows`, if a closed form gives them exactly.

    They may share its preprocessing, since least squares is the same under any scaling; an imputed median,
    though, would carry something of the row that is left out.
    """
    network: Any = model.network
    if not hasattr(network, "leave_one_out") or rows.numbers.isnan().any():
        return None
    _, solutions = network.leave_one_out(
        model.inputs(rows.numbers, rows.categories, torch.float64), model.targets(rows.targets)
    )
    if solutions.isnan().any():
        return None
    networks = [deepcopy(network) for _ in solutions]
    for own, coefficients in zip(networks, solutions, strict=True):
        own.set_coefficients(coefficients)
    return [FittedModel(model.inputs, [own], model.targets) for own in networks]
