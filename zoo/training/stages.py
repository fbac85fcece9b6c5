"""One stage of training for many members, in as few Lightning fits as keep them independent."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import lightning as L
import torch
from torch import nn

from zoo._utils.processes import is_rank_zero
from zoo._utils.seeding import seeded
from zoo._utils.threads import PRODUCTS_OF_A_STEP, threads
from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.errors import ZooError, check_arguments
from zoo.models import MLP, Linear, Network
from zoo.models.layered import Layered
from zoo.models.normalization import has_batch_norm
from zoo.models.spec import ModelSpec, spec_of
from zoo.settings import Stage
from zoo.tasks.decay import WeightDecay
from zoo.tasks.lasso import Lasso, has_lasso_weights
from zoo.tasks.layers import layers_of
from zoo.tasks.member_score import MemberScore
from zoo.tasks.optimizers import LINE_SEARCH, NO_LINE_SEARCH_IN_FLOAT16
from zoo.tasks.registry import task_entry
from zoo.tasks.stack import Stack
from zoo.tasks.task import StageFit, Task
from zoo.training.augmentation import Augmentation
from zoo.training.batch_statistics import UnbiasedStatistics
from zoo.training.batches import Batches, SemiSupervisedBatches
from zoo.training.clipping import MemberClipping
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.freezing import frozen
from zoo.training.hard_examples import FIRST_PASS, first_pass, focused
from zoo.training.layerwise import layer_member, start_from_data
from zoo.training.members import Member
from zoo.training.optimization import ELEMENTWISE, MomentumSchedule, Optimization, has_dropout
from zoo.training.precomputing import embedded_once, precomputed
from zoo.training.resuming import ResumePoint, load_finished, save_finished
from zoo.training.stopping import Stopping
from zoo.training.trainer import StepProgress, TrainerSettings, fit, quiet

STACK_VALUES = 8_000_000  # weights and activations in one stack: bounds memory, and stays near the cache
VALIDATION_BATCH, VALIDATION_VALUES = 512, 2_500_000  # the second bounds the memory of large images
VALUES_FOR_A_PLACE = 16  # a typical filter meets an image after it has twice been halved
DEFAULT_LASSO = 0.3
MOST_STEPS_TO_CONVERGE = 100_000  # as in neuralnet
LINE_SEARCH_STEPS = 60  # each evaluates the loss many times
MOST_CHECKS = 40  # of the validation loss in one fit, unless something waits on every epoch's


class FitLength(NamedTuple):
    """How long a fit trains. Members can share a stack only if they agree on it."""

    epochs: int
    steps_per_epoch: int


def default_steps(n_rows: int) -> int:
    """Return the budget of steps. It grows with the rows' square root, and from 100,000 with the fourth."""
    return round(768 * max(1, min(n_rows, (100_000 * n_rows) ** 0.5) / 1000) ** 0.5)


def default_batch_size(n_rows: int) -> int:
    return 80 * 2 ** bisect([750, 20_000, 200_000], n_rows)


class StageRunner:
    """Trains members by a stage's task, whichever that is.

    Args:
        stage: The stage, with its task resolved.
        trainer: The settings under `trainer`.
        spec: What the model declares.
        is_untrained: Whether the networks are new. Layers that learn without labels then start from the data.
        share_of_steps: Multiplies the stage's budget, unless each step takes all the rows.
    """

    def __init__(
        self,
        stage: Stage,
        trainer: Mapping[str, Any],
        spec: ModelSpec | None = None,
        is_untrained: bool = False,
        share_of_steps: float = 1.0,
    ) -> None:
        self.trainer, self.is_untrained = TrainerSettings(trainer), is_untrained
        self.stage, self.share_of_steps = self.trainer.applied_to(stage), share_of_steps
        self.task_class: type[Task] = resolve_name(task_entry(stage, spec or ModelSpec()).location)
        self.optimization = Optimization(self.stage)
        has_line_search = self.optimization.optimizer in LINE_SEARCH or self.task_class.searches_line
        if has_line_search and self.trainer.is_distributed:
            raise ZooError("A line search cannot be shared among devices. Set trainer.devices=1.")
        if has_line_search and self.trainer.is_mixed_float16:
            raise ZooError(NO_LINE_SEARCH_IN_FLOAT16)
        check_arguments("augment", Augmentation, stage.augment)
        self.augmentation = Augmentation(**stage.augment) if stage.augments else None

    def check(self, member: Member) -> None:
        """Build the stage's tasks for one member, so that what cannot work is refused before any training."""
        if self.stage.focus and (not member.targets.n_classes or self.optimization.needs_full_batch):
            raise ZooError("A stage's focus is for classes, and for an optimiser that takes batches.")
        depths = range(len(layers_of(member.network)))
        for part in [layer_member(member, depth) for depth in depths] if self.stage.layerwise else [member]:
            self.optimization.check(self._task([part], FitLength(1, 1)))

    def run(self, members: Sequence[Member], data: Rows, context: RunContext = RunContext()) -> list[Curve]:
        """Train the networks in place, and return their curves: of each layer in turn, if layerwise."""
        if self.stage.focus:
            # The stage has taken over max_epochs, which would make this pass as long as the whole.
            trainer = {key: value for key, value in self.trainer.settings.items() if key != "max_epochs"}
            evenly = StageRunner(first_pass(self.stage), trainer, is_untrained=self.is_untrained)
            evenly.run(members, data, context.part(0, FIRST_PASS, name="first_pass"))
            members = [focused(member, data, self.stage, self.augmentation) for member in members]
            context = context.part(FIRST_PASS, 1)
        if self.stage.is_supervised:
            return self._train([self._head_on_cached_features(member) for member in members], data, context)
        n_layers, curves = len(layers_of(members[0].network)), []
        for depth in range(n_layers):
            layers = [layer_member(member, depth) for member in members]
            for layer in layers if self.is_untrained else ():
                start_from_data(layer, data)
            if self.stage.layerwise:
                part = context.part(depth / n_layers, (depth + 1) / n_layers, name=depth + 1)
                curves += self._train(layers, data, part)
        if not self.stage.layerwise:
            curves = self._train(members, data, context)
        return curves

    def stacks(self, members: Sequence[Member]) -> Iterator[tuple[FitLength, list[int]]]:
        """Yield the positions of the members that train together, with the length of their fit."""
        groups = defaultdict(list)
        most = max(len(member.train) for member in members)
        n_unlabelled = max(len(member.unlabelled) for member in members)
        for i, member in enumerate(members):
            # Folds take the final model's length, with smaller batches, so that all train in one fit.
            shares_length = self.stage.batch_size is None and len(member.train) >= most / 2
            groups[self._length(member, most if shares_length else len(member.train), n_unlabelled)].append(i)
        for length, group in groups.items():
            n_stacks = math.ceil(len(group) / self._capacity(members[group[0]], length))
            for start in range(n_stacks):
                yield length, group[start::n_stacks]

    def _train(self, members: Sequence[Member], data: Rows, context: RunContext) -> list[Curve]:
        """Fit each stack that an earlier run has not finished. The last member's fit is the one logged."""
        curves: dict[int, Curve] = {}
        for number, (length, group) in enumerate(self.stacks(members)):
            stacked = [members[i] for i in group]
            networks = [member.network for member in stacked]
            part = context.part(
                len(curves) / len(members), (len(curves) + len(group)) / len(members), name=number
            )
            if not (fitted := load_finished(part.checkpoint, networks)):
                is_precomputed = stacked[0].fixed_layers is not None
                with frozen(networks, [] if is_precomputed else self.stage.freeze), quiet():
                    rows = data
                    if not self.stage.is_semi_supervised:  # which moves the inputs, and so can store nothing
                        stacked, rows = (precomputed if is_precomputed else embedded_once)(stacked, data)
                    fitted = self._fit(
                        stacked, rows, length, part, context if len(members) - 1 in group else None
                    )
                save_finished(part.checkpoint, networks, fitted)
            curves.update(zip(group, fitted, strict=True))
        return [curves[i] for i in range(len(members))]

    def _head_on_cached_features(self, member: Member) -> Member:
        """With a frozen, deterministic body, compute each row's features once and train only the head."""
        network = member.network
        if self.stage.freeze != ["body"] or self.augmentation or not isinstance(network, Network):
            return member
        if list(network.heads()) != ["head"] or has_dropout(network) or self.stage.is_semi_supervised:
            return member
        head = network.heads()["head"]
        head_alone = Linear(n_inputs=head.in_features, n_outputs=head.out_features)
        head_alone.head = head
        return replace(member, network=head_alone, fixed_layers=network.eval().features)

    def _length(self, member: Member, n_rows: int, n_unlabelled: int = 0) -> FitLength:
        if epochs := self.task_class.full_batch_epochs(member.network):
            return FitLength(epochs, steps_per_epoch=1)
        is_full = self.stage.batch_size == "full" or self.optimization.needs_full_batch
        batch_size = n_rows if is_full else self.stage.batch_size or default_batch_size(n_rows)
        steps_per_epoch = math.ceil(n_rows / batch_size)
        # From the rows that the steps could hold, so that members of nearly one size get one length.
        budget = default_steps((1 if is_full else steps_per_epoch * batch_size) + n_unlabelled)
        if not is_full:  # smaller batches than ours are noisier, and need more steps
            budget = round(
                self.share_of_steps * budget * max(1, default_batch_size(n_rows) / batch_size) ** 0.5
            )
        if self.stage.gradient_threshold:
            budget = MOST_STEPS_TO_CONVERGE
        elif self.optimization.optimizer in LINE_SEARCH:
            budget = LINE_SEARCH_STEPS
        return FitLength(
            self.stage.epochs or math.ceil(self.stage.budget * budget / steps_per_epoch), steps_per_epoch
        )

    def _capacity(self, member: Member, length: FitLength) -> int:
        """Return how many such members one stack holds."""
        # Lightning's EarlyStopping sees one loss, so in a stack one fold's rows would stop another's network.
        if self.trainer.stops_early or not (
            self.optimization.stackable and spec_of(member.network).stackable
        ):
            return 1
        parameters = list(member.network.parameters())
        units = member.inputs.width + sum(len(parameter) for parameter in parameters)
        batch_size = self._rows_in_step(member, length)
        cached = len(member.train) * parameters[0].shape[-1] / 4 if member.fixed_layers else 0
        return max(
            1, int(STACK_VALUES / (4 * sum(p.numel() for p in parameters) + units * batch_size + cached))
        )

    def _rows_in_step(self, member: Member, length: FitLength) -> float:
        labelled = len(member.train) / length.steps_per_epoch * member.inputs.steps
        return labelled + 2 * self.stage.unlabelled_batch_size * self.stage.is_semi_supervised

    def _products(self, member: Member, length: FitLength) -> float:
        """Estimate the multiplications in one step's forward pass. A user's model may make any number."""
        if {type(part).__module__.partition(".")[0] for part in member.network.modules()} - {"zoo", "torch"}:
            return math.inf
        places = max(1, member.inputs.width / VALUES_FOR_A_PLACE)
        per_row = sum(p.numel() * (places if p.dim() == 4 else 1) for p in member.network.parameters())
        return per_row * self._rows_in_step(member, length)

    def _task(self, members: Sequence[Member], length: FitLength) -> Task:
        stage, first, stack = self.stage, members[0], Stack([member.network for member in members])
        task = self.task_class.from_stage(
            StageFit(
                stage,
                stack,
                optimizer=lambda _, **options: self.optimization.configure(stack, *length, **options),
                inputs=first.inputs,
                is_classes=bool(first.targets.n_classes),
                is_top_layer=first.is_top_layer,
            )
        )
        task.searches_line |= self.optimization.optimizer not in ELEMENTWISE  # a user's optimiser may, too
        # Penalties weigh against the loss summed over rows, so they fade as rows grow, as a prior does.
        dtype = next(stack.parameters()).dtype
        per_row = torch.tensor([member.rows_per_group / len(member.train) for member in members], dtype=dtype)
        if stage.weight_decay:
            task.decay = WeightDecay(stack, stage.weight_decay * per_row, stage.anchored)
        if lasso := self._lasso(first.network, task):
            task.lasso = Lasso(stack.module, lasso * per_row)
        if (
            stage.bfloat16
            and self._is_noisy(task)
            and dtype == torch.float32
            and self.trainer.may_use_bfloat16
        ):
            task.multiply_in_bfloat16()
        return task

    def _is_noisy(self, task: Task) -> bool:
        """Say whether the steps are rough. Rounding, averaging or a kink would only hinder exact ones."""
        return not (task.searches_line or self.optimization.needs_full_batch)

    def _lasso(self, network: nn.Module, task: Task) -> float:
        """Return the weight of the lasso: the stage's own, or else the default where that can be used."""
        if self.stage.lasso is None:
            has_ramps = isinstance(network, MLP) and network.embedding and has_lasso_weights(network)
            return DEFAULT_LASSO if has_ramps and self._is_noisy(task) else 0
        if self.stage.lasso and not has_lasso_weights(network):
            raise ZooError("A stage's lasso is for model=linear, or an MLP with model.input_scale=true.")
        if self.stage.lasso and (task.searches_line or self.stage.gradient_threshold):
            raise ZooError("The lasso has no gradient at zero. Use Adam or SGD, with no gradient_threshold.")
        return self.stage.lasso

    def _fit(
        self,
        members: list[Member],
        data: Rows,
        length: FitLength,
        context: RunContext,
        logged_as: RunContext | None,
    ) -> list[Curve]:
        """Run one Lightning fit. The one that is logged writes under the name of its whole stage."""
        stage, task = self.stage, self._task(members, length).train()
        stack, file = task.stack, context.checkpoint
        watches = stage.patience or self.optimization.watches_loss or self.trainer.monitors_loss
        every = 1 if watches else math.ceil(length.epochs / MOST_CHECKS)
        stopping = Stopping(
            task,
            every=every,
            patience=stage.patience,
            threshold=stage.gradient_threshold,
            averaging=stage.averaging * self._is_noisy(task),
            pictured=next((i for i, member in enumerate(members) if member.keeps_snapshots), None),
        )
        resume_point = ResumePoint(file)
        callbacks: list[L.Callback] = [stopping, StepProgress(context.report, *length)]
        if stage.clip_value or stage.clip_norm:
            callbacks.append(MemberClipping(stack, stage.clip_value, stage.clip_norm))
        if self.is_untrained and has_batch_norm(stack):
            callbacks.append(UnbiasedStatistics(stack))
        if stage.momentum_schedule:
            callbacks.append(MomentumSchedule(stage.momentum_schedule))
        trainer = self.trainer.make(
            length.epochs,
            callbacks,
            resume_point,
            folder=(logged_as or context).logs,
            is_logged=bool(logged_as) and is_rank_zero(),
            # Pretraining leaves the head alone, and fine-tuning the decoder.
            has_idle_weights=isinstance(stack.module, Layered) and stack.module.head is not None,
        )

        dtype, device = next(stack.parameters()).dtype, trainer.strategy.root_device
        train, validation = self._batches(members, data.to(device), length, trainer)
        resume_point.shufflers = train.generators
        if stage.is_supervised:
            targets = Stack([member.targets for member in members]).module.to(device)
            assert isinstance(targets, TargetTransform)
            task.member_scores = {
                split: MemberScore(targets, trainer.strategy.reduce) for split in ("train", "val")
            }
        if not self.trainer.needs_validation_loop:
            stopping.validation, validation = validation, None
        with (
            seeded(members[0].seed + trainer.global_rank, device),  # for dropout, noise, sampling and growth
            threads(len(members) * self._products(members[0], length) / PRODUCTS_OF_A_STEP),
        ):
            fit(trainer, task, train, validation, resume=file if file and file.exists() else None)
        stack.unstack()
        for member in members:
            member.network.to(dtype).zero_grad()  # whatever trainer.precision made of it
            for module in (member.network, member.inputs, member.targets):
                module.cpu().eval()
        return [stopping.curve(i) for i in range(len(members))]

    def _batches(
        self, members: list[Member], data: Rows, length: FitLength, trainer: L.Trainer
    ) -> tuple[Batches | SemiSupervisedBatches, Batches | None]:
        """Return this process's training batches, and its validation batches if the stage validates."""
        rows, shard = [member.train for member in members], (trainer.global_rank, trainer.world_size)
        labelled = Batches(data, members, rows, length.steps_per_epoch, True, self.augmentation, shard)
        size = self.stage.unlabelled_batch_size
        train = SemiSupervisedBatches(labelled, members, size) if self.stage.is_semi_supervised else labelled
        if not self.stage.validation:
            return train, None
        rows, width = [member.validation for member in members], members[0].inputs.width
        steps = math.ceil(max(map(len, rows)) / min(VALIDATION_BATCH, 1 + VALIDATION_VALUES // width))
        return train, Batches(data, members, rows, steps, shuffle=False, shard=shard)
