"""The stage that grows a cascade-correlation network."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from torch import nn

from zoo.errors import ZooError
from zoo.settings import Stage
from zoo.tasks.cascade import Cascade
from zoo.tasks.stack import Stack
from zoo.training.members import Member
from zoo.training.stages import Plan, StageRunner

FOR_GROWTH = {"task", "loss", "temperature", "weight_decay", "class_weight", "validation", "patience"}
NOT_FOR_GROWTH = [setting.name for setting in fields(Stage) if setting.name not in FOR_GROWTH]


class GrowthRunner(StageRunner):
    """An epoch is one round of growth, so `patience` counts units that did not help."""

    is_serial = True

    def __init__(self, stage: Stage, trainer: Mapping[str, Any]) -> None:
        super().__init__(stage, trainer)
        reason = "CascadeCorrelation grows up to model.max_hidden units by a full-batch method of its own"
        self.stage.refuse_changes(NOT_FOR_GROWTH, reason)
        self.stage = replace(self.stage, batch_size="full")

    def check(self, network: nn.Module, is_classes: bool) -> None:
        if not self.loss(network, is_classes).is_fixed:
            raise ZooError(
                f"CascadeCorrelation fits its outputs by a line search, which {self.stage.loss} misleads."
            )

    def plan(self, member: Member, n_rows: int) -> Plan:
        network: Any = member.network
        return Plan(network.max_hidden - int(network.n_hidden) + 1, steps_per_epoch=1)

    def task(self, stack: Stack, members: Sequence[Member], plan: Plan) -> Cascade:
        is_classes = bool(members[0].targets.n_classes)
        loss = self.loss(members[0].network, is_classes)
        return Cascade(stack, loss=loss, weight_decay=self.decay(members), is_classes=is_classes)
