"""What every objective shares. A task trains a user's plain model, or the pipeline's `Stack` of members."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import lightning as L
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torchmetrics import MeanSquaredError, Metric
from torchmetrics.classification import MulticlassAccuracy

from zoo.data.preprocessing import Preprocessor
from zoo.errors import ZooError, ZooWarning
from zoo.models import MODELS, ImageModel
from zoo.models.checkpoint import describe, rebuild
from zoo.models.spec import spec_of
from zoo.settings import Stage
from zoo.tasks.batch import Batch, split_batch
from zoo.tasks.decay import WeightDecay
from zoo.tasks.inputs import adapt_inputs, run_model
from zoo.tasks.lasso import Lasso
from zoo.tasks.mean_loss import MeanLoss
from zoo.tasks.member_loss import MemberLoss
from zoo.tasks.member_score import MemberScore
from zoo.tasks.optimizers import (
    LINE_SEARCH,
    NO_LINE_SEARCH_IN_FLOAT16,
    OptimizerChoice,
    OptimizerFactory,
    by_name,
    lacks_adam_rate,
    optimizer_factory,
)
from zoo.tasks.stack import Stack

Checkpoint = dict[str, Any]  # Lightning's
ModelOrDescription = nn.Module | Mapping[str, Any] | None  # the last two come from `load_from_checkpoint`


@dataclass(frozen=True)
class StageFit:
    """What the pipeline knows about one fit of a stage. A task builds itself from it."""

    stage: Stage
    stack: Stack
    optimizer: OptimizerFactory
    inputs: Preprocessor
    is_classes: bool
    is_top_layer: bool  # False for a layer that others will build on


class Task(L.LightningModule):
    """The base of every objective. A subclass gives `losses`, and `from_stage` to serve in recipes.

    For a `Stack`, the members' losses are summed, so that each gets the gradient that it would get alone.

    Args:
        model: The module to train, in place.
        optimizer: A name, `{"name": ..., **arguments}`, or a function from the parameters to an optimiser.
        lr: The learning rate, if not the optimiser's own.
        arguments: The subclass's own arguments. A checkpoint keeps those that are plain values.
    """

    is_summed = False  # whether the gradient is that of the rows' sum, not their mean
    searches_line = False  # whether the loss's value steers the steps, and not its gradient alone
    advice = "Unscaled inputs or targets can also cause this."  # for when it diverges

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
        **arguments: object,
    ) -> None:
        super().__init__()
        self.model = self._trainable(rebuild(dict(model)) if isinstance(model, Mapping) else model)
        self.make_optimizer, self.lr = optimizer_factory(optimizer), lr
        self.decay: WeightDecay | None = None
        self.lasso: Lasso | None = None
        self.recorded_step = -1
        self.member_scores: dict[str, MemberScore] = {}  # of a stack that learns targets: "train" and "val"
        self.metrics: dict[tuple[str, int, str], Metric] = {}  # by split, data loader and name
        self.scoring = ("train", 0)  # the split and the data loader of the present batch

        arguments |= {"optimizer": by_name(optimizer), "lr": lr}
        self.unsaved_arguments = [name for name, value in arguments.items() if not _is_plain(value)]
        self.save_hyperparameters(
            {name: value for name, value in arguments.items() if name not in self.unsaved_arguments},
            logger=not isinstance(model, Stack),
        )

    # What an objective defines

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        """Build the task for one fit of a recipe's stage. It raises a `ZooError` for settings that clash."""
        return cls(fit.stack, optimizer=fit.optimizer)

    def losses(self, batch: Batch) -> Tensor:
        """Return the rows' weighted mean loss: (members,) for a stack, and a scalar for a plain model."""
        raise NotImplementedError

    def plain_loss(self, inputs: Tensor, targets: object) -> Tensor:
        """Return the mean loss of a user's batch. A subclass also scores the batch here."""
        inputs = adapt_inputs(self.model, inputs)
        return self.losses(Batch.of(inputs, targets if isinstance(targets, Tensor) else inputs))

    def adam_lr(self) -> float:
        """Return the learning rate that Adam has unless one is given."""
        return 1e-3

    def start_from(self, inputs: Tensor) -> None:
        """Prepare a plain model for training. All processes get the same inputs, those of the first batch."""

    def multiply_in_bfloat16(self) -> None:
        """Do a stack's large products in bfloat16. The weights and the loss stay in float32."""
        self.stack.multiply_in_bfloat16()

    def randomness(self) -> str | None:
        """Name what makes the loss of the same rows differ from step to step, if anything does."""
        return None

    def rough_loss(self) -> str | None:
        """Name the loss if it is not one smooth function, which a line search needs."""
        return None

    @staticmethod
    def full_batch_epochs(network: nn.Module) -> int | None:
        """Return the number of epochs, of one batch each, if the method itself fixes them."""
        return None

    # What it may use

    @property
    def network(self) -> nn.Module:
        """The module that holds the layers, without a stack or an image model around it."""
        if isinstance(self.model, Stack):
            return self.model.module
        return self.model.network if isinstance(self.model, ImageModel) else self.model

    @property
    def is_recurrent(self) -> bool:
        """Whether the model reads sequences, (batch, steps, inputs)."""
        has_rnn = any(isinstance(module, nn.RNNBase) for module in self.network.modules())
        return has_rnn or spec_of(self.network).input == "sequence"

    @property
    def stack(self) -> Stack:
        """The model, in a fit of the pipeline's."""
        assert isinstance(self.model, Stack)
        return self.model

    def score_members(self, outputs: Tensor, batch: Batch) -> None:
        """Count a stack's outputs towards the learning curves, unless a line search is only trying them."""
        is_trial = self.training and self.searches_line and self.recorded_step == self.global_step
        if self.member_scores and not is_trial:
            self.member_scores["train" if self.training else "val"].update(outputs, batch)

    def score_classes(self, predicted: Tensor, labels: Tensor, n_classes: int) -> None:
        """Count a batch's labels (rows,) towards the epoch's accuracy."""
        accuracy = self._metric(
            "accuracy", lambda: MulticlassAccuracy(n_classes, average="micro", validate_args=False)
        )
        accuracy.update(predicted, labels)

    def score_numbers(self, predicted: Tensor, targets: Tensor) -> None:
        """Count a batch's numbers, both of one shape, towards the epoch's RMSE."""
        self._metric("rmse", lambda: MeanSquaredError(squared=False)).update(
            predicted.detach().flatten().float(), targets.flatten().float()
        )

    # Lightning's hooks

    def forward(self, x: Tensor) -> Tensor:
        """Return the model's outputs. A flat model also takes images, and a recurrent one gives no state."""
        return run_model(self.model, adapt_inputs(self.model, x))

    def training_step(self, batch: object, batch_idx: int = 0) -> Tensor:
        if not isinstance(batch, Batch):
            return self._plain_step(batch, "train")
        losses = self.losses(batch)
        if not self.searches_line:
            self.train_loss.update(losses.detach(), batch.n_rows)
        elif self.recorded_step != self.global_step:  # it comes back, to try points that it rejects
            self.train_loss.update(losses.detach(), batch.n_rows)
            self.recorded_step = self.global_step
        if self.searches_line and self.decay:
            losses = losses + self.decay.penalty()
        if self.is_summed:
            self.rows_in_batch = batch.n_rows
            losses = losses * batch.n_rows
        return losses.sum()

    def validation_step(self, batch: object, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        if isinstance(batch, Batch):
            self.val_loss.update(self.losses(batch), batch.n_rows)
        else:
            self._plain_step(batch, "val", dataloader_idx)

    def test_step(self, batch: object, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._plain_step(batch, "test", dataloader_idx)

    def predict_step(self, batch: object, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        return self(split_batch(batch)[0])

    def configure_optimizers(self) -> OptimizerLRScheduler:
        parameters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        lr = self.adam_lr() if self.lr is None and lacks_adam_rate(self.make_optimizer) else self.lr
        options: dict[str, object] = {} if lr is None else {"lr": lr}
        may_fuse = isinstance(self.model, Stack) or getattr(self.make_optimizer, "keywords", {}).get("fused")
        if may_fuse and self._loss_scaler:
            # Lightning leaves a fused optimiser's gradients scaled, which misleads clipping and stopping.
            options["fused"] = False
        return self.make_optimizer(parameters, **options)

    def transfer_batch_to_device(self, batch: object, device: torch.device, dataloader_idx: int) -> object:
        if isinstance(batch, Batch):  # it is made there
            return batch
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def setup(self, stage: str) -> None:
        self.metrics.clear()  # an interrupted fit leaves some behind

    def on_fit_start(self) -> None:
        if self._loss_scaler and any(
            isinstance(each, tuple(LINE_SEARCH)) for each in self.trainer.optimizers
        ):
            raise ZooError(NO_LINE_SEARCH_IN_FLOAT16)
        if not self.model.training:  # a pretrained model comes in eval mode, and Lightning would leave it so
            self.model.train()
        if isinstance(self.model, Stack):
            zeros, reduce = torch.zeros(len(self.model), device=self.device), self.trainer.strategy.reduce
            self.train_loss, self.val_loss = MemberLoss(zeros, reduce), MemberLoss(zeros, reduce)

    def on_train_batch_start(self, batch: object, batch_idx: int) -> None:
        if batch_idx == 0 and not isinstance(batch, Batch) and self.global_step == 0:
            self.start_from(self.trainer.strategy.broadcast(split_batch(batch)[0].cpu()).to(self.device))

    def on_train_epoch_start(self) -> None:
        if isinstance(self.model, Stack):
            self.train_loss.reset()
        if self.member_scores:
            self.member_scores["train"].reset()

    def on_validation_epoch_start(self) -> None:
        if isinstance(self.model, Stack):
            self.val_loss.reset()
        if self.member_scores:
            self.member_scores["val"].reset()

    def on_after_backward(self) -> None:
        if decay := self.decay:
            rates = decay.rates * self.rows_in_batch if self.is_summed else decay.rates
            # The loss's own gradient is scaled likewise, under float16 and when batches accumulate.
            scaler = self._loss_scaler
            factor = (scaler.get_scale() if scaler else 1) / self.trainer.accumulate_grad_batches
            decay.add_gradient(rates if factor == 1 else rates * factor)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.lasso:
            self.lasso.before_step(self.rows_in_batch if self.is_summed else None)

    def on_train_batch_end(self, outputs: object, batch: object, batch_idx: int) -> None:
        if self.lasso:
            self.lasso.after_step()

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Add a description of the model that names no code, from which `load_from_checkpoint` builds it."""
        checkpoint.pop(self.CHECKPOINT_HYPER_PARAMS_NAME, None)
        checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY] = {**self.hparams, "model": describe(self.model)}
        checkpoint["unsaved_arguments"] = self.unsaved_arguments

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        given = checkpoint.get(self.CHECKPOINT_HYPER_PARAMS_KEY, {}).keys() | set(self.unsaved_arguments)
        if lost := [f"{name}=" for name in checkpoint.get("unsaved_arguments", []) if name not in given]:
            warnings.warn(
                f"A checkpoint holds no code, so the default stands in for {' and '.join(lost)}. "
                "To have your own, pass it again.",
                ZooWarning,
                stacklevel=2,
            )

    def __setattr__(self, name: str, value: Any) -> None:
        """Update a plain attribute without `nn.Module`'s search for layers, which would slow a small step."""
        if (value is None or type(value) is str) and name in self.__dict__:
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def _loss_scaler(self) -> torch.amp.GradScaler | None:
        """What multiplies the loss under 16-mixed precision, so that small gradients do not round to zero."""
        return getattr(self._trainer.precision_plugin, "scaler", None) if self._trainer else None

    def _trainable(self, model: object) -> nn.Module:
        name = type(self).__name__
        if model is None:
            raise ZooError(
                f"{name} needs a model. A checkpoint can rebuild only the zoo's models, so pass your own: "
                f"{name}.load_from_checkpoint(path, model=MyModel())."
            )
        if not isinstance(model, nn.Module):
            raise ZooError(f"{name} trains an instance of nn.Module; got {model!r}.")
        if type(model) in MODELS.values() and (fit := spec_of(model).fit) != "gradient":
            way = "Call its fit(x, y)" if fit == "closed_form" else "Grow it with zoo.train"
            raise ZooError(f"{type(model).__name__} does not learn by gradient. {way}.")
        if next(model.parameters(), None) is None:
            raise ZooError(f"This {type(model).__name__} has no parameters to train.")
        return model

    def _plain_step(self, batch: object, split: str, loader: int = 0) -> Tensor:
        inputs, targets = split_batch(batch)
        self.scoring = (split, loader)
        loss = self.plain_loss(inputs, targets)
        self._count_loss(loss, len(inputs))
        return loss * len(inputs) if self.is_summed else loss

    def _count_loss(self, loss: Tensor, n_rows: int) -> None:
        self._metric("loss", MeanLoss).update(loss, n_rows)

    def _metric(self, name: str, make: Callable[[], Metric]) -> Metric:
        """Return this epoch's metric. It is made at the first batch, which shows what the targets are.

        To log costs as much as a small step, so each metric is logged once. Lightning reads and resets it at
        the epoch's end, and the next epoch then gets a new one.
        """
        if (key := (*self.scoring, name)) not in self.metrics or not self.metrics[key].update_called:
            self.metrics[key] = metric = make().to(self.device)
            if torch.get_default_dtype().itemsize < 4:  # a sum in half precision soon stops growing
                metric.set_dtype(torch.float32)
            label = f"{self.scoring[0]}/{name}"
            self.log(label, metric, on_step=False, on_epoch=True, prog_bar=True, metric_attribute="metrics")
        return self.metrics[key]


def _is_plain(value: object) -> bool:
    """Tell whether `torch.load(weights_only=True)` reads the value back."""
    if type(value) is dict:
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return type(value) in (list, tuple) and all(map(_is_plain, value))
    return type(value) in (type(None), bool, int, float, str)
