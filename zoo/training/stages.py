"""One stage of training for many members, in as few Lightning fits as keep them independent."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from zoo.data.schema import Rows
from zoo.losses import CrossEntropy, SquaredError
from zoo.settings import Stage
from zoo.tasks.supervised import Supervised
from zoo.training.batches import Batches, Member
from zoo.training.optimization import Optimization
from zoo.training.stack import Stack
from zoo.training.stopping import Curve, Stopping
from zoo.training.trainer import StepProgress, make_trainer, quiet, with_trainer_keys

STACK_VALUES = 8_000_000  # weights and activations in one stack: bounds memory, and stays near the cache
VALIDATION_BATCH = 512
MOST_CHECKS = 40  # of the validation loss in one fit, unless something waits on every epoch's


class Plan(NamedTuple):
    """Members can share a stack only if they share a plan."""

    epochs: int
    steps_per_epoch: int


def default_steps(n_rows: int) -> int:
    """The training budget: it grows with the square root of the rows, so large tables stay affordable."""
    return round(768 * max(1, n_rows / 1000) ** 0.5)


def default_batch_size(n_rows: int) -> int:
    return 80 * 2 ** bisect([750, 20_000, 200_000], n_rows)


class StageRunner:
    def __init__(self, stage: Stage, trainer: Mapping[str, Any]) -> None:
        self.stage, self.trainer = with_trainer_keys(stage, trainer), trainer
        self.optimization = Optimization(self.stage)

    def run(
        self,
        members: Sequence[Member],
        data: Rows,
        report: Callable[[float], None] = lambda done: None,
        checkpoint: Path | None = None,
    ) -> list[Curve]:
        """Train the members' networks in place. `checkpoint` gets the state of the last member's fit."""
        curves: dict[int, Curve] = {}

        def report_stack(size: int, done: float) -> None:
            report((len(curves) + done * size) / len(members))

        for plan, group in self.stacks(members):
            stacked, path = [members[i] for i in group], checkpoint if len(members) - 1 in group else None
            fitted = self._fit(stacked, data, plan, partial(report_stack, len(group)), path)
            curves.update(zip(group, fitted, strict=True))
        return [curves[i] for i in range(len(members))]

    def plan(self, n_rows: int) -> Plan:
        is_full = self.stage.batch_size == "full" or self.optimization.needs_full_batch
        batch_size = n_rows if is_full else self.stage.batch_size or default_batch_size(n_rows)
        steps_per_epoch = math.ceil(n_rows / batch_size)
        # From the rows that the steps could hold, so that members of nearly one size get one plan.
        budget = default_steps(1 if is_full else steps_per_epoch * batch_size)
        return Plan(self.stage.epochs or math.ceil(budget / steps_per_epoch), steps_per_epoch)

    def stacks(self, members: Sequence[Member]) -> Iterator[tuple[Plan, list[int]]]:
        """The members that train together, by position."""
        groups = defaultdict(list)
        most = max(len(member.train) for member in members)
        is_ours_to_choose = self.stage.batch_size is None
        for i, member in enumerate(members):
            # Folds take the final model's plan, with smaller batches, so that all train in one fit.
            shares_plan = is_ours_to_choose and len(member.train) >= most / 2
            groups[self.plan(most if shares_plan else len(member.train))].append(i)
        for plan, group in groups.items():
            n_stacks = math.ceil(len(group) / self._capacity(members[group[0]], plan))
            for start in range(n_stacks):
                yield plan, group[start::n_stacks]

    def _capacity(self, member: Member, plan: Plan) -> int:
        if not (self.optimization.stackable and getattr(member.network, "stackable", False)):
            return 1
        parameters = list(member.network.parameters())
        units = member.inputs.width + sum(len(parameter) for parameter in parameters)
        batch_size = len(member.train) / plan.steps_per_epoch
        return max(1, int(STACK_VALUES / (4 * sum(p.numel() for p in parameters) + units * batch_size)))

    def _fit(
        self,
        members: list[Member],
        data: Rows,
        plan: Plan,
        report: Callable[[float], None],
        checkpoint: Path | None,
    ) -> list[Curve]:
        stage, is_classes = self.stage, bool(members[0].targets.n_classes)
        stack = Stack([member.network.train() for member in members])
        # The decay is set against the loss summed over rows, so it fades as the rows grow, as a prior does.
        decay = torch.tensor(
            [stage.weight_decay / len(member.train) for member in members], dtype=torch.float64
        )
        task = Supervised(
            stack,
            loss=CrossEntropy() if is_classes else SquaredError(),
            optimizer=partial(self.optimization.configure, **plan._asdict()),
            weight_decay=decay.to(next(stack.parameters()).dtype) if stage.weight_decay else None,
            label_smoothing=stage.label_smoothing if is_classes else 0.0,
            clip_value=stage.clip_value,
            clip_norm=stage.clip_norm,
        )
        every = (
            1 if stage.patience or self.optimization.watches_loss else math.ceil(plan.epochs / MOST_CHECKS)
        )
        stopping = Stopping(validates=bool(stage.validation), every=every, patience=stage.patience)
        with quiet():
            trainer = make_trainer(
                self.trainer, plan.epochs, [stopping, StepProgress(report, math.prod(plan))]
            )
            data = data.to(trainer.strategy.root_device)
            train = Batches(data, members, [m.train for m in members], plan.steps_per_epoch, shuffle=True)
            validation = None
            if stage.validation:
                rows = [member.validation for member in members]
                steps = math.ceil(max(map(len, rows)) / VALIDATION_BATCH)
                validation = Batches(data, members, rows, steps, shuffle=False)
            trainer.fit(task, train, validation)
            if checkpoint:
                trainer.save_checkpoint(checkpoint)
        stack.unstack()
        for member in members:
            member.network.zero_grad()
            for module in (member.network, member.inputs, member.targets):
                module.cpu().eval()
        return [stopping.curve(i) for i in range(len(members))]
