"""Learning classes from a few labelled rows and many without a label."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.losses import CrossEntropy
from zoo.models.solving import class_logits
from zoo.settings import Stage
from zoo.tasks.adversarial import adversarial_step, divergence, imbalance, unchanged_buffers
from zoo.tasks.batch import Batch, outline, split_batch
from zoo.tasks.inputs import adapt_inputs
from zoo.tasks.optimizers import OptimizerChoice
from zoo.tasks.stack import Stack
from zoo.tasks.supervised import Supervised
from zoo.tasks.targets import class_probabilities, output_rows
from zoo.tasks.task import ModelOrDescription, StageFit

NO_LABEL = -1  # as in scikit-learn
IMAGE_RADIUS, ROW_RADIUS = 0.18, 0.1  # one column may decide a row's class, but seldom one pixel an image's


class SemiSupervised(Supervised):
    """Train a classifier on labelled and unlabelled rows together, by virtual adversarial training.

    Beside the labels' cross-entropy, the loss asks the model to keep its answer for an unlabelled row when
    that row takes a step in its most sensitive direction (Miyato et al., 2016). This moves the boundaries
    into the gaps between clusters of rows.

    Train on two loaders, `{"labelled": ..., "unlabelled": ...}`, or on batches `(x, y)` in which y is -1 for
    a row with no label. Validation, testing and prediction are as for `Supervised`, and skip such rows.

    Args:
        model: Any `nn.Module` from floats to a logit for each class, or to one logit for two classes.
        radius: The step's length, as a share of the distance of a batch's rows from their mean. By default
            it is 0.18 for images (rows, channels, height, width), and 0.1 for other inputs.
        consistency_weight: How much the KL divergence between the two answers counts in the loss.
        sharpening: What the first answer's logits are multiplied by. Above 1 it favours confident answers,
            as entropy minimisation does (Berthelot et al., 2019).
        balance_weight: The weight of a penalty that keeps the predicted classes as common as the labels'.
        label_smoothing: The share of each label that cross-entropy spreads over all classes in training.
        optimizer: A name, or a function of the parameters such as `partial(torch.optim.SGD, momentum=0.9)`.
        lr: The learning rate, by default as for `Supervised`.

    Example:
        >>> loaders = {"labelled": DataLoader(few, 32, True), "unlabelled": DataLoader(many, 128, True)}
        >>> Trainer(max_epochs=5).fit(SemiSupervised(LeNet5()), loaders)
    """

    loss: CrossEntropy

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        radius: float | None = None,
        consistency_weight: float = Stage.consistency_weight,
        sharpening: float = Stage.sharpening,
        balance_weight: float = Stage.balance_weight,
        label_smoothing: float = 0.0,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
    ) -> None:
        super().__init__(
            model, loss="cross_entropy", label_smoothing=label_smoothing, optimizer=optimizer, lr=lr
        )
        arguments = {
            "radius": radius,
            "consistency_weight": consistency_weight,
            "sharpening": sharpening,
            "balance_weight": balance_weight,
        }
        for name, value in arguments.items():
            least = 1 if name == "sharpening" else 0
            if value is not None and not least <= value < math.inf:
                raise ZooError(f"{name} must be {least} or more; got {value}.")
        del self.hparams["loss"]
        self.hparams.update({name: value and float(value) for name, value in arguments.items()})
        self.radius, self.sharpening = radius, sharpening
        self.consistency_weight, self.balance_weight = consistency_weight, balance_weight

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        stage = fit.stage
        return cls(
            fit.stack,
            radius=stage.radius or default_radius(fit.inputs.natural_shape),
            consistency_weight=stage.consistency_weight,
            sharpening=stage.sharpening,
            balance_weight=stage.balance_weight,
            label_smoothing=stage.label_smoothing,
            optimizer=fit.optimizer,
        )

    def randomness(self) -> str:
        return "the sampling of unlabelled rows"

    def losses(self, batch: Batch) -> Tensor:
        """Validation batches have no unlabelled rows, so the labels alone choose a member's epoch."""
        losses = super().losses(batch)
        if batch.unlabelled is None:
            return losses
        return losses + self.unlabelled_losses(batch.unlabelled, _class_shares(batch.targets, batch.weights))

    def unlabelled_losses(self, x: Tensor, shares: Tensor) -> Tensor:
        """Return the loss (...) of inputs (..., rows, *shape), given the classes' shares (..., n_classes)."""
        radius = default_radius(x.shape[1:]) if self.radius is None else self.radius
        logits, step = adversarial_step(self._logits, x, radius)
        with unchanged_buffers(self.model):
            moved = self._logits(x + step).log_softmax(-1)
        losses = self.consistency_weight * divergence((self.sharpening * logits).log_softmax(-1), moved).mean(
            -1
        )
        return losses + self.balance_weight * imbalance(moved, shares) if self.balance_weight else losses

    def training_step(self, batch: object, batch_idx: int = 0) -> Tensor:
        if isinstance(batch, Batch):
            return super().training_step(batch, batch_idx)
        x, y, unlabelled = _split_loaders(batch)
        unlabelled = adapt_inputs(self.model, unlabelled)
        if not unlabelled.is_floating_point():
            raise ZooError(
                f"SemiSupervised moves the inputs, so they must be floats; got {unlabelled.dtype}."
            )
        self.scoring = ("train", 0)
        loss, shares = self._labelled_loss(x, y)
        loss = loss + self.unlabelled_losses(unlabelled, shares)
        self._count_loss(loss, len(x))
        return loss

    def on_train_batch_start(self, batch: object, batch_idx: int) -> None:
        """Nothing starts from the first batch, which may be that of two loaders."""

    def _plain_step(self, batch: object, split: str, loader: int = 0) -> Tensor:
        x, y, _ = _split_loaders(batch)
        has_label, self.scoring = _has_label(y), (split, loader)
        loss, _ = self._labelled_loss(x, y)
        self._count_loss(loss, int(has_label.sum()))
        return loss

    def _labelled_loss(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean loss of a user's labelled rows, and their classes' shares. Both are 0 of none."""
        self._require_head()
        # All the rows go through the model: a few alone would give batch normalisation poor statistics.
        outputs, y = output_rows(self._outputs(x), y)
        has_label = _has_label(y)
        outputs = targets = outputs[has_label]
        if len(outputs):
            targets = class_probabilities(outputs, y[has_label]).to(outputs.dtype)
            self._score_logits(outputs, targets)
        weights = Batch.of(outputs, targets).weights
        loss = self.loss.mean(outputs, self._smoothed(targets, self.loss), weights)
        return loss, _class_shares(targets.detach(), weights)

    def _outputs(self, x: Tensor) -> Tensor:
        """Return the outputs (..., rows, n_outputs), in float32 at least."""
        if isinstance(self.model, Stack):
            outputs = self.model(x)
        else:
            outputs = self(x)
            outputs = outputs[:, -1] if outputs.dim() == 3 and self.is_recurrent else outputs
            if outputs.shape[:1] != x.shape[:1] or outputs.shape[2:].numel() > 1:
                raise ZooError(
                    f"SemiSupervised needs one row of logits for each of the {len(x)} inputs; the model gave "
                    f"{tuple(outputs.shape)}."
                )
            outputs = outputs.reshape(len(x), -1)
        return outputs.to(torch.promote_types(outputs.dtype, torch.float32))

    def _logits(self, x: Tensor) -> Tensor:
        return class_logits(self._outputs(x))


def default_radius(shape: Sequence[int]) -> float:
    """Return the radius for examples of that shape."""
    return IMAGE_RADIUS if len(shape) == 3 else ROW_RADIUS


def _class_shares(targets: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted shares (..., n_classes) of a batch's targets (..., rows, n_outputs).

    They vary from batch to batch, but the gradient of `imbalance` is linear in them, and so is unbiased.
    """
    targets = torch.cat([1 - targets, targets], -1) if targets.shape[-1] == 1 else targets
    return (targets * weights[..., None]).sum(-2)


def _has_label(y: Tensor) -> Tensor:
    return (y.reshape(len(y), -1).float() != NO_LABEL).all(1)


def _split_loaders(batch: object) -> tuple[Tensor, Tensor, Tensor]:
    """Return the inputs, their labels, and the inputs that are moved: of one loader's batch, or of two."""
    labelled = unlabelled = batch
    if isinstance(batch, Mapping) and batch.keys() == {"labelled", "unlabelled"}:
        labelled, unlabelled = batch["labelled"], batch["unlabelled"]
    elif isinstance(batch, list | tuple) and len(batch) == 2 and isinstance(batch[0], list | tuple):
        labelled, unlabelled = batch
    x, y = split_batch(labelled) if isinstance(labelled, list | tuple) else (None, None)
    if x is None or not isinstance(y, Tensor) or y.dim() == 0:
        raise ZooError(
            "SemiSupervised needs batches (x, y), where y is -1 for a row with no label, or two loaders as "
            f'{{"labelled": ..., "unlabelled": ...}}; got {outline(batch)}.'
        )
    return x, y, split_batch(unlabelled)[0]
