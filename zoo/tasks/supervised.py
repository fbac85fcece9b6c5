"""Learning targets from inputs."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from zoo.errors import ZooError, choose
from zoo.losses import LOSSES, CrossEntropy, Loss, Poisson
from zoo.models import RBM
from zoo.models.layered import Layered
from zoo.tasks.batch import Batch, outline
from zoo.tasks.layers import layers_of, rate_for_width
from zoo.tasks.optimizers import OptimizerChoice
from zoo.tasks.stage_loss import default_loss, make_loss
from zoo.tasks.targets import class_probabilities, number_targets, output_rows, winners
from zoo.tasks.task import Checkpoint, ModelOrDescription, StageFit, Task

LossFunction = Callable[[Tensor, Tensor], Tensor]


class Supervised(Task):
    """Train a model to give the targets of batches `(x, y)`. It logs the loss, and accuracy or RMSE.

    The model gives (rows, n_outputs): numbers, or a logit for each class, or one logit for two classes.
    Labels are (rows,), (rows, 1) or one-hot. A recurrent model gives (batch, steps, n_outputs), and learns
    a target for each step or, by its last step, one for each sequence.

    Args:
        model: Any `nn.Module`. It is trained in place.
        loss: A name in `zoo.losses.LOSSES`, or a function of the outputs and the targets. By default,
            integer targets are classes and get "cross_entropy", and floats get "squared_error".
        label_smoothing: The share of each label that cross-entropy spreads over all classes in training.
        optimizer: A name, or a function of the parameters such as `partial(torch.optim.SGD, momentum=0.9)`.
        lr: The learning rate. Adam's is 0.001 by default; for a DBN or a stacked autoencoder it is
            1 / the widest layer's inputs, at most 0.016.

    Example:
        >>> Trainer(max_epochs=5).fit(Supervised(LeNet5()), DataLoader(mnist, batch_size=64))
    """

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        loss: str | LossFunction | None = None,
        label_smoothing: float = 0.0,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
    ) -> None:
        super().__init__(model, optimizer=optimizer, lr=lr, loss=loss, label_smoothing=label_smoothing)
        if not 0 <= label_smoothing < 1:
            raise ZooError(f"label_smoothing must be at least 0 and under 1; got {label_smoothing}.")
        if isinstance(loss, type):
            raise ZooError(f"The loss is an instance and not a class: pass loss={loss.__name__}().")
        self.loss = choose("loss", loss, LOSSES)() if isinstance(loss, str) else loss
        self.is_summed = isinstance(self.loss, Loss) and self.loss.summed
        self.label_smoothing = label_smoothing

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        loss = make_loss(fit.stage, type(fit.stack.members[0]), fit.is_classes)
        return cls(fit.stack, loss=loss, label_smoothing=fit.stage.label_smoothing, optimizer=fit.optimizer)

    def adam_lr(self) -> float:
        is_layered = isinstance(self.network, Layered)  # its logistic units learn slowly
        return rate_for_width(layers_of(self.network), 1.0) if is_layered else super().adam_lr()

    def rough_loss(self) -> str | None:
        return type(self.loss).__name__ if isinstance(self.loss, Loss) and not self.loss.is_fixed else None

    def losses(self, batch: Batch) -> Tensor:
        outputs, targets, loss = self.model(batch.inputs), batch.targets, self.loss
        assert isinstance(loss, Loss)
        if outputs.shape != targets.shape:  # broadcasting would give a wrong loss
            raise ZooError(
                f"The model must give {tuple(targets.shape[1:])}, but gave {tuple(outputs.shape[1:])}."
            )
        self.score_members(outputs, batch)
        return loss.mean(outputs, self._smoothed(targets, loss), batch.weights)

    def plain_loss(self, inputs: Tensor, targets: object) -> Tensor:
        if not isinstance(targets, Tensor):
            raise ZooError(
                "Supervised needs batches (x, y), where y is a tensor of numbers or of labels from 0; "
                f"got {outline(inputs)} as x, and {outline(targets)} as y."
            )
        has_labels = not targets.is_floating_point()
        if has_labels:
            self._require_head()
        outputs = self(inputs)
        outputs, targets = output_rows(outputs, targets, outputs.dim() > 2 and self.is_recurrent)
        loss = self.loss or LOSSES[default_loss(self.network, has_labels)]()
        if not isinstance(loss, Loss):
            return self._users_loss(loss, outputs, targets)
        targets = targets.to(torch.promote_types(outputs.dtype, torch.float32))
        if isinstance(loss, Poisson):
            self.score_numbers(outputs.exp(), number_targets(outputs, targets))
        elif loss.takes_logits or (has_labels and targets.shape != outputs.shape):
            targets = class_probabilities(outputs, targets).to(targets.dtype)
            self._score_logits(outputs, targets)
            targets = self._smoothed(targets, loss) if loss.takes_logits else 2 * targets - 1
        else:
            self.score_numbers(outputs, number_targets(outputs, targets))
        return loss.mean(outputs, targets, Batch.of(targets, targets).weights)

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_load_checkpoint(checkpoint)
        if isinstance(self.loss, Loss):  # a running scale has by now one value for each member
            for name, buffer in self.loss.named_buffers():
                setattr(self.loss, name, checkpoint["state_dict"].get(f"loss.{name}", buffer).clone())

    def _require_head(self) -> None:
        if isinstance(self.network, Layered | RBM) and self.network.head is None:
            raise ZooError(  # or its hidden units, or its reconstruction, would pass for logits
                f"This {type(self.network).__name__} has no outputs for labels. Call "
                "model.replace_head(n_classes) first."
            )

    def _users_loss(self, loss: LossFunction, outputs: Tensor, targets: Tensor) -> Tensor:
        """Call a loss as torch's are called: with labels (rows,), or with floats in the outputs' shape."""
        is_softmax = isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss)
        if targets.shape != outputs.shape and (is_softmax or not targets.is_floating_point()):
            counts = targets[:, 0] != getattr(loss, "ignore_index", torch.nan)
            if counts.any():
                self._score_logits(outputs[counts], class_probabilities(outputs[counts], targets[counts]))
            return loss(outputs, targets[:, 0].long())
        targets = number_targets(outputs, targets).to(outputs.dtype)
        if is_softmax:
            self._score_logits(outputs, targets)
        elif isinstance(loss, nn.BCEWithLogitsLoss):  # each output is a question of its own
            self._score_logits(outputs.reshape(-1, 1), targets.reshape(-1, 1))
        else:
            self.score_numbers(outputs, targets)
        return loss(outputs, targets)

    def _score_logits(self, logits: Tensor, probabilities: Tensor) -> None:
        self.score_classes(winners(logits), winners(probabilities, 0.5), max(logits.shape[-1], 2))

    def _smoothed(self, targets: Tensor, loss: Loss) -> Tensor:
        if not (self.label_smoothing and self.training and isinstance(loss, CrossEntropy)):
            return targets
        return (1 - self.label_smoothing) * targets + self.label_smoothing / max(targets.shape[-1], 2)
