"""One stage of training for many members, in as few Lightning fits as keep them independent."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zoo._utils.processes import is_distributed, is_first
from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.errors import ZooError, check_arguments
from zoo.images.augmentation import Augmentation
from zoo.losses import CrossEntropy, Loss
from zoo.models import Linear, Network
from zoo.models.layered import Layered
from zoo.models.spec import spec_of
from zoo.settings import Stage
from zoo.tasks.stack import Stack
from zoo.tasks.supervised import Supervised
from zoo.tasks.task import Task
from zoo.training.batches import Batches
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.freezing import frozen
from zoo.training.members import Member
from zoo.training.objective import make_loss
from zoo.training.optimization import ELEMENTWISE, LINE_SEARCH, MomentumSchedule, Optimization, has_dropout
from zoo.training.precomputing import precomputed
from zoo.training.resuming import Checkpoint
from zoo.training.stopping import Stopping
from zoo.training.trainer import StepProgress, fit, make_trainer, quiet, with_trainer_keys

STACK_VALUES = 8_000_000  # weights and activations in one stack: bounds memory, and stays near the cache
VALIDATION_BATCH = 512
MOST_STEPS_TO_CONVERGE = 100_000  # as in neuralnet
LINE_SEARCH_STEPS = 60  # each evaluates the loss many times
MOST_CHECKS = 40  # of the validation loss in one fit, unless something waits on every epoch's


class Plan(NamedTuple):
    """Members can share a stack only if they share a plan."""

    epochs: int
    steps_per_epoch: int


def default_steps(n_rows: int) -> int:
    """The training budget. It grows with the rows' square root, and from 100,000 with their fourth root."""
    return round(768 * max(1, min(n_rows, (100_000 * n_rows) ** 0.5) / 1000) ** 0.5)


def default_batch_size(n_rows: int) -> int:
    return 80 * 2 ** bisect([750, 20_000, 200_000], n_rows)


class StageRunner:
    """Trains on targets by gradient, with the stage's optimiser."""

    is_serial = False  # whether it makes line searches of its own

    def __init__(self, stage: Stage, trainer: Mapping[str, Any]) -> None:
        self.stage, self.trainer = with_trainer_keys(stage, trainer), trainer
        self.optimization = Optimization(self.stage)
        if is_distributed(trainer) and (self.optimization.optimizer in LINE_SEARCH or self.is_serial):
            raise ZooError("A line search cannot be shared among devices. Set trainer.devices=1.")
        check_arguments("augment", Augmentation, stage.augment)
        self.augmentation = Augmentation(**stage.augment) if any(stage.augment.values()) else None

    def run(
        self,
        members: Sequence[Member],
        data: Rows,
        context: RunContext = RunContext(),
    ) -> list[Curve]:
        """Train the members' networks in place. The last member's fit is the one that is logged."""
        curves: dict[int, Curve] = {}
        members = [self._head_alone(member) for member in members]

        def report_stack(size: int, done: float) -> None:
            context.report((len(curves) + done * size) / len(members))

        for number, (plan, group) in enumerate(self.stacks(members)):
            stacked = [members[i] for i in group]
            networks = [member.network for member in stacked]
            checkpoint = Checkpoint(context.part(0, 1, name=number).checkpoint)
            if not (fitted := checkpoint.restore_finished(networks)):
                logs = context.logs if is_first() and len(members) - 1 in group else None
                is_precomputed = stacked[0].below is not None
                with frozen(networks, [] if is_precomputed else self.stage.freeze):
                    own = precomputed(stacked, data) if is_precomputed else (stacked, data)
                    fitted = self._fit(*own, plan, partial(report_stack, len(group)), logs, checkpoint)
                checkpoint.finish(networks, fitted)
            curves.update(zip(group, fitted, strict=True))
        return [curves[i] for i in range(len(members))]

    def _head_alone(self, member: Member) -> Member:
        """If nothing else trains, and the features of a row never change."""
        network: Any = member.network
        if self.stage.freeze != ["body"] or self.augmentation or not isinstance(network, Network):
            return member
        if list(network.heads()) != ["head"] or has_dropout(network):
            return member
        alone = Linear(n_inputs=1, n_outputs=1)
        alone.head = network.heads()["head"]
        return replace(member, network=alone, below=network.features)

    def plan(self, member: Member, n_rows: int) -> Plan:
        is_full = self.stage.batch_size == "full" or self.optimization.needs_full_batch
        batch_size = n_rows if is_full else self.stage.batch_size or default_batch_size(n_rows)
        steps_per_epoch = math.ceil(n_rows / batch_size)
        # From the rows that the steps could hold, so that members of nearly one size get one plan.
        budget = default_steps(1 if is_full else steps_per_epoch * batch_size)
        if not is_full:  # smaller batches than ours are noisier, and need more steps
            budget = round(budget * max(1, default_batch_size(n_rows) / batch_size) ** 0.5)
        if self.stage.gradient_threshold:
            budget = MOST_STEPS_TO_CONVERGE
        elif self.optimization.optimizer in LINE_SEARCH:
            budget = LINE_SEARCH_STEPS
        return Plan(
            self.stage.epochs or math.ceil(self.stage.budget * budget / steps_per_epoch), steps_per_epoch
        )

    def stacks(self, members: Sequence[Member]) -> Iterator[tuple[Plan, list[int]]]:
        """The members that train together, by position."""
        groups = defaultdict(list)
        most = max(len(member.train) for member in members)
        is_ours_to_choose = self.stage.batch_size is None
        for i, member in enumerate(members):
            # Folds take the final model's plan, with smaller batches, so that all train in one fit.
            shares_plan = is_ours_to_choose and len(member.train) >= most / 2
            groups[self.plan(member, most if shares_plan else len(member.train))].append(i)
        for plan, group in groups.items():
            n_stacks = math.ceil(len(group) / self._capacity(members[group[0]], plan))
            for start in range(n_stacks):
                yield plan, group[start::n_stacks]

    def _capacity(self, member: Member, plan: Plan) -> int:
        if not (self.optimization.stackable and spec_of(member.network).stackable):
            return 1
        parameters = list(member.network.parameters())
        units = member.inputs.width + sum(len(parameter) for parameter in parameters)
        batch_size = len(member.train) / plan.steps_per_epoch * member.inputs.steps
        held = len(member.train) * parameters[0].shape[-1] / 4 if member.below else 0
        return max(
            1, int(STACK_VALUES / (4 * sum(p.numel() for p in parameters) + units * batch_size + held))
        )

    def check(self, network: nn.Module, is_classes: bool) -> None:
        self.optimization.check(network, self.loss(network, is_classes))

    def loss(self, network: nn.Module, is_classes: bool) -> Loss:
        return make_loss(self.stage, type(network), is_classes)

    def decay(self, members: Sequence[Member]) -> Tensor | None:
        """The setting weighs against the loss summed over rows, so it fades as rows grow, as a prior does."""
        dtype = next(members[0].network.parameters()).dtype
        decays = [self.stage.weight_decay / len(member.train) for member in members]
        return torch.tensor(decays, dtype=dtype) if self.stage.weight_decay else None

    def task(self, stack: Stack, members: Sequence[Member], plan: Plan) -> Task:
        loss = self.loss(members[0].network, bool(members[0].targets.n_classes))
        smoothing = self.stage.label_smoothing if isinstance(loss, CrossEntropy) else 0.0
        return Supervised(stack, loss=loss, label_smoothing=smoothing, **self.shared(members, plan))

    def shared(self, members: Sequence[Member], plan: Plan) -> dict[str, Any]:
        """The arguments that every task takes."""
        return {
            "optimizer": partial(self.optimization.configure, **plan._asdict()),
            "weight_decay": self.decay(members),
            "anchored": self.stage.anchored,
            "clip_value": self.stage.clip_value,
            "clip_norm": self.stage.clip_norm,
            "searches_line": self.optimization.optimizer not in ELEMENTWISE,
        }

    def _fit(
        self,
        members: list[Member],
        data: Rows,
        plan: Plan,
        report: Callable[[float], None],
        logs: Path | None,
        checkpoint: Checkpoint,
    ) -> list[Curve]:
        stage, stack = self.stage, Stack([member.network.train() for member in members])
        task = self.task(stack, members, plan)
        watches = stage.patience or self.optimization.watches_loss
        stopping = Stopping(
            validates=bool(stage.validation),
            every=1 if watches else math.ceil(plan.epochs / MOST_CHECKS),
            patience=stage.patience,
            threshold=stage.gradient_threshold,
        )
        callbacks = [stopping, StepProgress(report, *plan), checkpoint]
        callbacks += [MomentumSchedule(stage.momentum_schedule)] if stage.momentum_schedule else []
        dtype = next(stack.parameters()).dtype
        with quiet():
            has_idle_weights = isinstance(stack.module, Layered) and bool(stack.module.head)
            trainer = make_trainer(self.trainer, plan.epochs, callbacks, logs, has_idle_weights)
            shard, device = (trainer.global_rank, trainer.world_size), trainer.strategy.root_device
            train, validation = self._batches(members, data.to(device), plan, shard)
            checkpoint.watch(stopping, train.generators)
            with seeded(members[0].seed + shard[0], device):  # for dropout, noise, sampling and growth
                fit(trainer, task, train, validation)
        stack.unstack()
        for member in members:
            member.network.to(dtype).zero_grad()  # whatever trainer.precision made of it
            for module in (member.network, member.inputs, member.targets):
                module.cpu().eval()
        return [stopping.curve(i) for i in range(len(members))]

    def _batches(
        self, members: list[Member], data: Rows, plan: Plan, shard: tuple[int, int]
    ) -> tuple[Batches, Batches | None]:
        """Those that train, and any that validate."""
        rows = [member.train for member in members]
        train = Batches(data, members, rows, plan.steps_per_epoch, True, self.augmentation, shard)
        if not self.stage.validation:
            return train, None
        rows = [member.validation for member in members]
        steps = math.ceil(max(map(len, rows)) / VALIDATION_BATCH)
        return train, Batches(data, members, rows, steps, shuffle=False, shard=shard)
