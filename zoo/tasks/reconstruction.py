"""Learning to give the inputs back."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.corruption import CORRUPTIONS, Noise, checked_level, corrupted, corruption_of
from zoo.errors import ZooError, choose
from zoo.losses import SquaredError, kl_sparsity
from zoo.models import RBM, ImageModel
from zoo.models.autoencoder import MirroredLayer
from zoo.models.layered import Layered
from zoo.tasks.batch import Batch, outline
from zoo.tasks.inputs import adapt_inputs, network_rows, require_unit_interval, run_model
from zoo.tasks.layers import chosen_depths, layer_inputs, layers_of, rate_for_width, start_new_layers
from zoo.tasks.optimizers import OptimizerChoice, named_factory
from zoo.tasks.stack import Stack
from zoo.tasks.task import ModelOrDescription, StageFit, Task

IS_CROSS_ENTROPY = {"squared_error": False, "cross_entropy": True}


class Reconstruction(Task):
    """Train an autoencoder to give back batches `x`. It logs the loss and the RMSE.

    `forward` and `predict` give the reconstruction, in the shape of `x`: (rows, n_inputs), or images.
    A `y` is ignored, unless the batches are `paired`.

    Args:
        model: An autoencoder of the zoo's, or any `nn.Module` that gives as many values as it takes.
        layer: The one layer of a zoo autoencoder that learns, from 0, on the codes of those under it.
            By default all learn together.
        loss: "squared_error", or "cross_entropy" for inputs and outputs from 0 to 1. The default is the
            latter for the zoo's logistic outputs.
        noise: What corrupts the inputs, for a denoising autoencoder: a name in `zoo.corruption`,
            `{"name": "masking", "level": 0.3}`, or a function of a batch.
        paired: Whether batches are `(spoiled, clean)`, and the model learns to give the second for the first.
        sparsity: The mean activation that the code units of a zoo autoencoder should have.
        sparsity_weight: How much `zoo.losses.kl_sparsity` then counts in the loss.
        optimizer: A name, or a function of the parameters such as `partial(torch.optim.SGD, momentum=0.9)`.
        lr: The learning rate. Adam's is 0.001 by default; for the zoo's layers 1 / n_inputs, at most 0.016.

    Example:
        >>> task = Reconstruction(Autoencoder(n_inputs=784, hidden_sizes=[32]), noise="masking")
        >>> Trainer(max_epochs=5).fit(task, DataLoader(mnist, batch_size=64))
    """

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        layer: int | None = None,
        loss: str | None = None,
        noise: str | Mapping[str, Any] | Noise | None = None,
        paired: bool = False,
        sparsity: float | None = None,
        sparsity_weight: float = 1.0,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
    ) -> None:
        super().__init__(
            model,
            optimizer=optimizer,
            lr=lr,
            layer=layer,
            loss=loss,
            noise=noise,
            paired=paired,
            sparsity=sparsity,
            sparsity_weight=sparsity_weight,
        )
        self.depths = chosen_depths(self.network, layer)
        layers = [layers_of(self.network)[depth] for depth in self.depths]
        self.layers = [layer for layer in layers if isinstance(layer, MirroredLayer)]  # none of a user's
        if not self.layers and (layer is not None or sparsity):
            raise ZooError(
                f"layer and sparsity need an Autoencoder of the zoo's; got a {type(self.network).__name__}."
            )
        if isinstance(noise, str | Mapping):
            noise = checked_level(named_factory("noise", noise, CORRUPTIONS))
        self.noise, self.sparsity, self.sparsity_weight = noise, sparsity, sparsity_weight
        self.paired, self.squared_error = paired, SquaredError()

        is_logistic = bool(self.layers) and isinstance(self.layers[0].output.function, nn.Sigmoid)
        self.is_cross_entropy = (
            choose("loss of a reconstruction", loss, IS_CROSS_ENTROPY) if loss else is_logistic
        )
        if self.is_cross_entropy and self.layers and not is_logistic:
            raise ZooError(
                "Cross-entropy needs logistic outputs: model.output=logistic and, in a stack, logistic units."
            )
        if sparsity and not isinstance(self.layers[-1].activation.function, nn.Sigmoid | nn.Tanh):
            raise ZooError(
                "Sparsity is a share of time that a unit is on, so it needs logistic or tanh code units."
            )
        if sparsity and not 0 < sparsity < 1:
            raise ZooError(f"sparsity must be between 0 and 1; got {sparsity}.")

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        stage, shape = fit.stage, fit.inputs.natural_shape
        noise = partial(_corrupted, corruption_of(stage.noise), shape) if stage.noise else None
        return cls(
            fit.stack,
            loss=stage.loss,
            noise=noise,
            paired=fit.inputs.is_paired,
            sparsity=stage.sparsity,
            sparsity_weight=stage.sparsity_weight,
            optimizer=fit.optimizer,
        )

    def adam_lr(self) -> float:
        return rate_for_width(self.layers, 1.0) if self.layers else super().adam_lr()

    def start_from(self, inputs: Tensor) -> None:
        if self.layers:
            start_new_layers(self.network, self.depths, self._inputs(inputs))

    def randomness(self) -> str | None:
        return "noise" if self.noise else None

    def forward(self, x: Tensor) -> Tensor:
        """Return the reconstruction of `x`, through all the layers up to the last one that learns."""
        network = self.network
        if isinstance(network, Layered):
            rows = network.encode(self._inputs(x), self.depths.stop)
            for layer in reversed(network.layers[: self.depths.stop]):
                rows = layer.decode(rows)
        else:
            rows = self._whole_model(self._inputs(x))
        return (
            self.model.scaling.inverse(rows) if isinstance(self.model, ImageModel) else rows.reshape(x.shape)
        )

    def losses(self, batch: Batch) -> Tensor:
        x, clean = batch.inputs.unbind(2) if self.paired else (batch.inputs, batch.inputs)
        rows = clean.flatten(batch.weights.dim())
        return self._losses(rows, self.noise(x) if self.noise else x, batch.weights)[0]

    def plain_loss(self, inputs: Tensor, targets: object) -> Tensor:
        x = clean = layer_inputs(self.network, self._inputs(inputs), self.depths.start)
        if self.paired:
            if not isinstance(targets, Tensor) or targets.shape != inputs.shape:
                raise ZooError(
                    f"A paired batch is (spoiled, clean), of one shape; got {outline([inputs, targets])}."
                )
            clean = layer_inputs(self.network, self._inputs(targets), self.depths.start)
        if self.is_cross_entropy:
            require_unit_interval(clean, "Cross-entropy needs inputs", "Scale them, or use linear outputs.")
        if self.noise:
            x = _corrupted(self.noise, x.shape[1:] if self.depths.start else inputs.shape[1:], x)
        rows = clean.reshape(len(x), -1)
        loss, outputs = self._losses(rows, x, Batch.of(rows, rows).weights)
        self.score_numbers(outputs.sigmoid() if self.is_cross_entropy else outputs, rows)
        return loss

    def _inputs(self, x: Tensor) -> Tensor:
        """Return a user's batch as the network reads it."""
        if isinstance(self.model, ImageModel | Layered | RBM):
            return network_rows(self.model, x)
        return adapt_inputs(self.model, x)

    def _losses(self, x: Tensor, spoiled: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the losses, and the reconstruction of the rows `x`: as logits, for cross-entropy."""
        code = spoiled
        if self.layers:
            for layer in self.layers:
                code = layer.encode(code)
            hidden = code
            for layer in self.layers[:0:-1]:
                hidden = layer.decode(hidden)
            outputs = self.layers[0].decode(hidden, logits=self.is_cross_entropy)
        else:
            outputs = self._whole_model(spoiled).reshape(x.shape)
            if self.is_cross_entropy:
                require_unit_interval(outputs, "Cross-entropy needs outputs", "End the model with a sigmoid.")
                outputs = torch.logit(outputs.to(x.dtype), 1e-7)
        if self.is_cross_entropy:  # each input is a coin of its own
            costs = F.binary_cross_entropy_with_logits(outputs, x, reduction="none")
            losses = (costs.sum(-1) * weights).sum(-1)
        else:
            losses = self.squared_error.mean(outputs, x, weights)
        if not self.sparsity:
            return losses, outputs
        shares = weights / weights.sum(-1, keepdim=True).clamp(min=1e-9)
        means = (code * shares[..., None]).sum(-2)
        time_on = (means + 1) / 2 if isinstance(self.layers[-1].activation.function, nn.Tanh) else means
        return losses + self.sparsity_weight * kl_sparsity(time_on, self.sparsity), outputs

    def _whole_model(self, x: Tensor) -> Tensor:
        """Reconstruct with a model that is not made of the zoo's autoencoder layers."""
        network = self.model if isinstance(self.model, Stack) else self.network
        outputs = network.reconstruct(x) if isinstance(network, Layered | RBM) else run_model(network, x)
        if len(outputs) != len(x) or outputs.numel() != x.numel():
            raise ZooError(
                f"To reconstruct, the model must give {tuple(x.shape)}, as it takes; "
                f"it gave {tuple(outputs.shape)}."
            )
        return outputs


def _corrupted(noise: Noise, shape: tuple[int, ...], x: Tensor) -> Tensor:
    """Corrupt a batch whose examples the noise function expects in that `shape`."""
    return corrupted(noise, x.reshape(-1, *shape)).reshape(x.shape)
