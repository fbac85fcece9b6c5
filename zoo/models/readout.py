"""Turns a model that reads sequences into one that gives a single answer for each example."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.network import features_of, replace_head_of
from zoo.models.shapes import check_width
from zoo.models.spec import spec_of


class Readout(nn.Module):
    """Gives one answer for each sequence: (..., steps, channels) -> (..., n_outputs).

    The channels are the network's inputs; then, in a forecast, each step's right outputs, for teacher
    forcing; and last, the step's weight in the answer. A sequence ends at its last step of any weight. What
    follows is padding, and never changes the answer.

    Args:
        network: A model that takes (batch, steps, n_inputs). It gives either (batch, steps, n_outputs) or
            (batch, n_outputs), alone or followed by a state.
        has_steps: If false, the input is plain rows (..., n_inputs), each a sequence of one step.
        n_inputs: The number of the network's inputs, if it has no attribute of that name.

    Example:
        >>> model = Readout(Elman(n_inputs=3, n_outputs=2), has_steps=True)
        >>> steps, weights = torch.rand(5, 10, 3), torch.full((5, 10, 1), 0.1)  # the mean over the steps
        >>> model(torch.cat([steps, weights], -1)).shape
        torch.Size([5, 2])
    """

    def __init__(self, network: nn.Module, has_steps: bool, n_inputs: int | None = None) -> None:
        super().__init__()
        self.network, self.has_steps = network, has_steps
        self.n_inputs: int = n_inputs or vars(network)["n_inputs"]
        spec = spec_of(network)
        self.is_causal, self.takes_lengths = spec.causal, spec.takes_lengths
        runs_padded = spec.causal or spec.takes_lengths
        self.spec = replace(spec, input="flat", stackable=spec.stackable and runs_padded)

    def forward(self, x: Tensor) -> Tensor:
        inputs, teacher, weights = _split(x, self.n_inputs, self.has_steps)
        if self.takes_lengths:
            return _weighted_sum(self.network(inputs, lengths=_lengths(weights)), weights)
        if not self.is_causal:
            return _without_padding(self.network, inputs, teacher, weights)
        if self.training and getattr(self.network, "teacher_forcing", False):
            forced = _if_width_is(teacher, vars(self.network)["n_outputs"])
            return _weighted_sum(self.network(inputs, teacher=forced), weights)
        return _weighted_sum(self.network(inputs), weights)

    def features(self, x: Tensor) -> Tensor:
        """Return the network's features, summed over the steps as its outputs are: (..., features)."""
        inputs, teacher, weights = _split(x, self.n_inputs, self.has_steps)
        if self.takes_lengths:
            return _weighted_sum(features_of(self.network, inputs, lengths=_lengths(weights)), weights)
        if self.is_causal:
            return _weighted_sum(features_of(self.network, inputs), weights)
        return _without_padding(partial(features_of, self.network), inputs, teacher, weights)

    def replace_head(self, n_outputs: int) -> None:
        """Keep the network's body, under new outputs that start at zero."""
        replace_head_of(self.network, n_outputs)


@torch.fx.wrap
def _split(x: Tensor, n_inputs: int, has_steps: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return the inputs, the right outputs and the weights, each as (..., steps, channels)."""
    if not has_steps:
        check_width(x, n_inputs)
        x = x[..., None, :]
        return x, x[..., :0], torch.ones_like(x[..., :1])
    if x.dim() < 2 or x.shape[-1] <= n_inputs:
        raise ZooError(
            f"The input must be (batch, steps, {n_inputs + 1}): {n_inputs} inputs, and last each step's "
            f"weight in the answer; got {tuple(x.shape)}."
        )
    inputs, teacher, weights = x.tensor_split([n_inputs, -1], -1)
    return inputs, teacher, weights


@torch.fx.wrap
def _lengths(weights: Tensor) -> Tensor:
    """Return each sequence's number of steps up to its last of any weight: (..., steps, 1) -> (...)."""
    counts = torch.arange(1, weights.shape[-2] + 1, device=weights.device)
    return ((weights[..., 0] != 0) * counts).amax(-1).clamp(min=1)


@torch.fx.wrap
def _if_width_is(teacher: Tensor, n_outputs: int) -> Tensor | None:
    """Drop right outputs that are absent, or that belong to a head which has since been replaced."""
    return teacher if teacher.shape[-1] == n_outputs else None


@torch.fx.wrap
def _weighted_sum(result: Tensor | tuple[Tensor, ...], weights: Tensor) -> Tensor:
    """Sum the outputs of each step by the steps' weights, and drop any state that came with them."""
    outputs = result[0] if isinstance(result, tuple) else result
    if outputs.shape[:-1] != weights.shape[:-1]:
        expected = ", ".join(map(str, weights.shape[:-1]))
        raise ZooError(
            f"For these sequences the model must give ({expected}, n_outputs) or, unless it is causal, "
            f"({len(weights)}, n_outputs); it gave {tuple(outputs.shape)}."
        )
    return (outputs * weights).sum(-2)


@torch.fx.wrap
def _without_padding(
    network: Callable[[Tensor], Tensor | tuple[Tensor, ...]], inputs: Tensor, teacher: Tensor, weights: Tensor
) -> Tensor:
    """Run a network on the sequences of each length in turn, so that it never sees any padding."""
    batch_shape, steps = inputs.shape[:-2], inputs.shape[-2]
    inputs, weights = inputs.reshape(-1, *inputs.shape[-2:]), weights.reshape(-1, steps, 1)
    lengths = _lengths(weights)

    def answer(rows: Tensor | slice, length: int) -> Tensor:
        result = network(inputs[rows, :length])
        outputs = result[0] if isinstance(result, tuple) else result
        return outputs if outputs.dim() == 2 else _weighted_sum(outputs, weights[rows, :length])

    if steps == 1 or teacher.shape[-1]:  # a row, or the window of a forecast, has no padding
        answers = answer(slice(None), steps)
    elif torch.compiler.is_exporting():  # a graph cannot depend on the lengths, so it holds them all
        answers = answer(slice(None), steps)
        for length in range(1, steps):
            answers = answer(slice(None), length).where(lengths[:, None] == length, answers)
    else:
        groups = {length: (lengths == length).nonzero()[:, 0] for length in lengths.unique().tolist()}
        answers = torch.cat([answer(rows, length) for length, rows in groups.items()])
        answers = answers[torch.cat([*groups.values()]).argsort()]
    return answers.reshape(*batch_shape, answers.shape[-1])
