"""Raising the likelihood of a Boltzmann machine."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any, Self

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor
from torch.autograd.function import FunctionCtx

from zoo._utils.lookup import resolve
from zoo.errors import ZooError
from zoo.models import RBM
from zoo.models.units import Binary
from zoo.sampling import CD, SAMPLERS, Phase, Sampler, likelihood_gradient
from zoo.settings import BETAS_FOR_CHAINS
from zoo.tasks.batch import Batch, split_batch
from zoo.tasks.inputs import network_rows, require_unit_interval
from zoo.tasks.layers import chosen_depths, layer_inputs, layers_of, rate_for_width, start_new_layers
from zoo.tasks.optimizers import OptimizerChoice, named_factory
from zoo.tasks.task import Checkpoint, ModelOrDescription, StageFit, Task

WATCHED_UNITS = 24  # the visible units from which the pseudo-likelihood is estimated
# The logged loss costs more than a step, so training measures it on one batch in so many.
WATCH_STACK_EVERY, WATCH_PLAIN_EVERY = 100, 10
FEWEST_WEIGHTS_IN_BFLOAT16 = 50_000


class Energy(Task):
    """Train an RBM or a DBN on batches `x`: lower the data's free energy, and raise that of sampled states.

    That gap says nothing of progress. So the logged loss is the negative pseudo-log-likelihood or, for units
    that are not binary, half the squared reconstruction error; the RMSE is that of the reconstruction.
    `forward` and `predict` give the hidden means of the last layer that learns, (rows, n_hidden).

    Args:
        model: An `RBM` or a `DBN`. It reads (rows, n_visible) or images: from 0 to 1 for binary units.
        layer: The one layer of a DBN that learns, from 0, on the hidden means of those under it. By default
            all learn at once, each from the present means of the one under it.
        sampler: "cd", "pcd", "fast_pcd" or "tempering"; `{"name": "cd", "k": 5}`; or a `Sampler`.
        binarise: Whether an input is the chance of a 1, from which a state is drawn at each step.
        optimizer: A name, or a function of the parameters such as `partial(torch.optim.SGD, momentum=0.9)`.
            "Adam" has no momentum unless the sampler is "cd", since that makes persistent chains lag.
        lr: The learning rate. Adam's is 2 / n_visible by default, at most 0.03; a quarter of that if any
            units are not binary.

    Example:
        >>> Trainer(max_epochs=5).fit(Energy(RBM(n_visible=784), sampler="pcd"), DataLoader(mnist, 64))
    """

    advice = (
        "Gaussian and ReLU units need a tenth of the rate of binary ones or less, and standardised inputs."
    )

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        layer: int | None = None,
        sampler: str | Mapping[str, Any] | Sampler = "cd",
        binarise: bool = False,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
    ) -> None:
        super().__init__(model, optimizer=optimizer, lr=lr, layer=layer, sampler=sampler, binarise=binarise)
        layers = layers_of(self.network)
        self.rbms = {
            depth: rbm
            for depth in chosen_depths(self.network, layer)
            if isinstance(rbm := layers[depth], RBM)
        }
        if not self.rbms:
            raise ZooError(f"Energy trains an RBM or a DBN; got a {type(self.network).__name__}.")
        if isinstance(sampler, str | Mapping):
            sampler = _made(named_factory("sampler", sampler, SAMPLERS))
        self.samplers = {depth: deepcopy(sampler) for depth in self.rbms}  # each has chains of its own
        self.binarise = binarise
        self.rounded: dict[int, RBM] = {}  # copies with bfloat16 weights, if the products are in that type
        if optimizer == "Adam" and not isinstance(sampler, CD):
            self.make_optimizer = partial(self.make_optimizer, betas=BETAS_FOR_CHAINS)

    def adam_lr(self) -> float:
        rbms = self.rbms.values()
        return rate_for_width(rbms, 2.0 if all(rbm.is_binary for rbm in rbms) else 0.5)

    def start_from(self, inputs: Tensor) -> None:
        start_new_layers(self.network, self.rbms, self._plain_batch(inputs).inputs)

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        stage, rbm = fit.stage, fit.stack.module
        spec = stage.top_sampler if fit.is_top_layer and stage.top_sampler else stage.sampler
        factory, arguments = resolve("sampler", {"name": "cd", **spec}, SAMPLERS)
        # A likelihood is of binary states. Pretraining only wants features, and those gain from the shades.
        binarise = isinstance(rbm.visible, Binary) and not stage.layerwise and not fit.inputs.is_binary
        sampler = _made(partial(factory, **arguments))
        return cls(fit.stack, sampler=sampler, binarise=binarise, optimizer=fit.optimizer)

    def multiply_in_bfloat16(self) -> None:
        # Binary states lose nothing in it. A small machine would spend more on converting than it saves.
        if all(
            rbm.is_binary and rbm.n_visible * rbm.n_hidden >= FEWEST_WEIGHTS_IN_BFLOAT16
            for rbm in self.rbms.values()
        ):
            self.rounded = deepcopy(self.rbms)
            for rbm in self.rounded.values():
                rbm.weight.data = rbm.weight.data.bfloat16()

    def randomness(self) -> str:
        return "sampling"

    def forward(self, x: Tensor) -> Tensor:
        """Return the hidden means of the last layer that learns."""
        depth = max(self.rbms)
        return self.rbms[depth].encode(layer_inputs(self.network, network_rows(self.model, x), depth))

    @torch.no_grad()
    def losses(self, batch: Batch) -> Tensor:
        rows = sum(
            _watched_loss(rbm, layer_inputs(self.network, batch.inputs, depth))
            for depth, rbm in self.rbms.items()
        )
        return (rows * batch.weights).sum(-1)

    def plain_loss(self, inputs: Tensor, targets: object) -> Tensor:
        batch = self._plain_batch(inputs)
        with torch.no_grad():
            depth = min(self.rbms)
            v = layer_inputs(self.network, batch.inputs, depth)
            self.score_numbers(self.rbms[depth].reconstruct(v), v)
        return self.losses(batch)

    def training_step(self, batch: object, batch_idx: int = 0) -> Tensor:
        if not isinstance(batch, Batch):
            if batch_idx % WATCH_PLAIN_EVERY == 0:
                self._plain_step(batch, "train")
            batch = self._plain_batch(split_batch(batch)[0])
        elif batch_idx % WATCH_STACK_EVERY == 0:
            self.train_loss.update(self.losses(batch), batch.n_rows)
        with torch.autocast("cpu", torch.bfloat16) if self.rounded else nullcontext():
            gradients = dict(self._gradients(batch))
        return _GivenGradients.apply(list(gradients.values()), *gradients)

    def _gradients(self, batch: Batch) -> Iterator[tuple[Tensor, Tensor]]:
        """Advance the chains, and yield each parameter that learns with its gradient."""
        for depth, learner in self.rbms.items():
            rbm = _updated(self.rounded[depth], learner) if self.rounded else learner
            v = layer_inputs(self.network, batch.inputs, depth) if depth else batch.inputs
            data = Phase.of(rbm, rbm.visible.draw(v, v) if self.binarise else v)
            samples = self.samplers[depth](rbm, data)
            for name, gradient in likelihood_gradient(rbm, data, samples, batch.weights).items():
                yield getattr(learner, name), gradient

    def on_fit_start(self) -> None:
        super().on_fit_start()
        for sampler in self.samplers.values():
            vars(sampler).update(move_data_to_device(vars(sampler), self.device))

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Add the persistent chains. A `Phase` is saved as a tuple, since a checkpoint names no class."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["samplers"] = {
            (depth, type(sampler).__name__): {
                name: tuple(value) if isinstance(value, Phase) else value
                for name, value in vars(sampler).items()
            }
            for depth, sampler in self.samplers.items()
        }

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_load_checkpoint(checkpoint)
        for depth, sampler in self.samplers.items():
            for name, value in (
                checkpoint.get("samplers", {}).get((depth, type(sampler).__name__), {}).items()
            ):
                setattr(
                    sampler, name, Phase(*value) if name == "chains" and isinstance(value, tuple) else value
                )

    def _plain_batch(self, inputs: Tensor) -> Batch:
        rows = network_rows(self.model, inputs)
        if isinstance(layers_of(self.network)[0].visible, Binary):
            require_unit_interval(
                rows, "Binary visible units need inputs", "Scale them, or build it with visible='gaussian'."
            )
        return Batch.of(rows, rows)


class _GivenGradients(torch.autograd.Function):
    """A loss of zero, whose gradients for the parameters are the given ones.

    They come from the products that sampling has made, which autograd would compute again. Handing them to
    autograd lets Lightning scale, accumulate, clip and average them as it does any others.
    """

    @staticmethod
    def forward(ctx: FunctionCtx, gradients: list[Tensor], *parameters: Tensor) -> Tensor:
        vars(ctx)["gradients"] = [g.to(p.dtype) for g, p in zip(gradients, parameters, strict=True)]
        return parameters[0].new_zeros(())

    @staticmethod
    def backward(ctx: FunctionCtx, *scales: Tensor) -> tuple[Tensor | None, ...]:
        (scale,), gradients = scales, vars(ctx).pop("gradients")  # autograd copies what others still hold
        if scale.is_cpu and scale == 1:
            return None, *gradients
        return None, *(gradient.mul_(scale) for gradient in gradients)


@torch.no_grad()
def _updated(copy: RBM, rbm: RBM) -> RBM:
    """Give the copy the present weights. Autocast alone would round them anew for each product."""
    for own, present in zip(copy.parameters(), rbm.parameters(), strict=True):
        own.copy_(present)
    return copy


def _watched_loss(rbm: RBM, v: Tensor) -> Tensor:
    """Return each row's logged loss: (..., rows, n_visible) -> (..., rows)."""
    if not rbm.is_binary:
        return (rbm.reconstruct(v) - v).square().sum(-1) / 2
    units = range(0, rbm.n_visible, -(-rbm.n_visible // WATCHED_UNITS))
    return -rbm.pseudo_log_likelihood(v.round(), slice(0, None, units.step)) * rbm.n_visible / len(units)


def _made(factory: partial[Sampler]) -> Sampler:
    try:
        return factory()
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot set up the sampler with {factory.keywords}: {error}") from error
