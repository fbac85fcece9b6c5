"""Raising the likelihood of a Boltzmann machine."""

from typing import Any, cast

import torch
from torch import Tensor

from zoo.models import RBM
from zoo.sampling import Phase, Sampler, likelihood_gradient
from zoo.tasks.stack import Stack
from zoo.tasks.task import Batch, Task

WATCHED_UNITS, WATCH_EVERY = 24, 100  # visible units of the pseudo-likelihood; batches


class Energy(Task):
    """Lower the data's free energy, and raise that of the `sampler`'s states.

    That gap says nothing of progress, so the loss that is logged is the negative pseudo-log-likelihood or,
    for units that are not binary, half the squared reconstruction error. With `binarise`, an input is the
    chance of a 1, drawn anew each time.
    """

    advice = (
        "Gaussian and ReLU units need a tenth of the rate of binary ones or less, and standardised inputs."
    )

    def __init__(self, stack: Stack, *, sampler: Sampler, binarise: bool = False, **shared: Any) -> None:
        super().__init__(stack, **shared)
        self.sampler, self.binarise = sampler, binarise

    @property
    def rbm(self) -> RBM:
        return cast(RBM, self.stack.module)

    @torch.no_grad()
    def losses(self, batch: Batch) -> Tensor:
        rbm, v = self.rbm, batch.inputs
        if rbm.is_binary:
            units = range(0, rbm.n_visible, -(-rbm.n_visible // WATCHED_UNITS))
            watched = rbm.pseudo_log_likelihood(v.round(), slice(0, None, units.step))
            rows = -watched * rbm.n_visible / len(units)
        else:
            rows = (rbm.reconstruct(v) - v).square().sum(-1) / 2
        return (rows * batch.weights).sum(-1)

    def training_step(self, batch: Batch, index: int) -> Tensor:  # type: ignore[override]
        if index % WATCH_EVERY == 0:
            self.train_loss.update(self.losses(batch), batch.n_rows)
        rbm, v = self.rbm, batch.inputs
        data = Phase.of(rbm, rbm.visible.draw(v, v) if self.binarise else v)
        self.gradient = likelihood_gradient(rbm, data, self.sampler(rbm, data), batch.weights)
        self.batch_decay = self.weight_decay  # type: ignore[assignment]
        return v.new_zeros(())

    def backward(self, loss: Tensor, *_: Any, **__: Any) -> None:
        for name, gradient in self.gradient.items():
            parameter = getattr(self.rbm, name)  # DDP only averages what autograd makes
            parameter.grad = self.trainer.strategy.reduce(self.scaled(gradient.to(parameter.dtype)))

    def memory(self) -> dict[str, Any]:
        return vars(self.sampler)

    def restore(self, memory: dict[str, Any]) -> None:
        vars(self.sampler).update(memory)
