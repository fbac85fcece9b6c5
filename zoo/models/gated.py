"""What GRUs and LSTMs share.

They are written out in `nn.Linear` layers, and not as `nn.GRU` and `nn.LSTM`, so that the members of all the
folds can train as one `Stack`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import ZooError
from zoo.models.network import Network
from zoo.models.recurrent import check_sizes, starting_state
from zoo.models.spec import ModelSpec

State = TypeVar("State", Tensor, tuple[Tensor, Tensor])


class GatedLayer(nn.Module):
    """One layer in one direction. A subclass says what a step computes.

    The gates lie in torch's order, so `input` holds its `weight_ih` and `bias_ih`, and `feedback` its
    `weight_hh` and `bias_hh`.
    """

    n_gates: int  # with the candidate, which has weights of the same shape
    n_states: int  # the tensors that go from step to step, of which the first is the layer's output

    def __init__(self, n_inputs: int, n_units: int, slope: float, reverse: bool) -> None:
        super().__init__()
        self.n_inputs, self.n_units, self.slope, self.reverse = n_inputs, n_units, slope, reverse
        self.input = nn.Linear(n_inputs, self.n_gates * n_units)
        self.feedback = nn.Linear(n_units, self.n_gates * n_units)
        with torch.no_grad():
            for parameter in self.parameters():
                parameter.div_(slope)
            # In both kinds the second gate keeps the old state. It starts open (Jozefowicz et al., 2015).
            self.input.bias[n_units : 2 * n_units] += 1 / slope

    def step(self, drive: Tensor, feedback: Tensor, state: list[Tensor]) -> list[Tensor]:
        """Return the next state, given what the inputs and the last output add to the gates."""
        raise NotImplementedError

    def forward(self, x: Tensor, state: list[Tensor], is_real: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        """Return the units at each step, and the final state. Where `is_real` is false, the state waits."""
        drives, outputs = self._steepened(self.input(x)).unbind(-2), {}  # one product for all the steps
        steps = range(len(drives))
        for t in reversed(steps) if self.reverse else steps:
            new = self.step(drives[t], self._steepened(self.feedback(state[0])), state)
            if is_real is not None:
                new = [part.where(is_real[..., t, :], old) for part, old in zip(new, state, strict=True)]
            state, outputs[t] = new, new[0]
        return torch.stack([outputs[t] for t in steps], -2), state

    def _steepened(self, total: Tensor) -> Tensor:
        return total if self.slope == 1 else self.slope * total


class GatedRecurrent(Network, Generic[State]):
    """Gated layers under a head: (batch, steps, n_inputs) -> (batch, steps, n_outputs), and a state.

    As with torch's batch-first layers, each tensor of the state is (layers × directions, batch, widest layer)
    and may be passed back in, and the batch axis may be left out. For sequences that are padded at the end,
    pass their `lengths`, (batch,): the padding then changes neither the state nor the real steps' outputs.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer, in each direction.
        bidirectional: Whether each layer also reads from the last step to the first (Schuster and Paliwal,
            1997). The two directions' units lie side by side, so a step's outputs depend on later steps.
        slope: A factor that steepens the gates and the candidate.
        skip: Whether to add a linear path from the inputs to the outputs. Both paths then start at zero.
    """

    spec = ModelSpec(input="sequence", stackable=True, causal=True)
    layer_class: type[GatedLayer]

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int,
        hidden_sizes: Sequence[int] = (32,),
        bidirectional: bool = False,
        slope: float = 1.0,
        skip: bool = False,
    ) -> None:
        super().__init__()
        check_sizes(n_inputs, hidden_sizes, n_outputs)
        if not isinstance(bidirectional, bool):
            raise ValueError(f"bidirectional is true or false; got {bidirectional!r}.")
        if not slope > 0:
            raise ValueError(f"slope must be above 0; got {slope}.")
        self.n_inputs, self.hidden_sizes, self.bidirectional = n_inputs, tuple(hidden_sizes), bidirectional
        if bidirectional:
            self.spec = replace(self.spec, causal=False, takes_lengths=True)

        self.hidden, width = nn.ModuleList(), n_inputs
        directions = [False, True] if bidirectional else [False]
        for size in hidden_sizes:
            self.hidden.append(nn.ModuleList(self.layer_class(width, size, slope, way) for way in directions))
            width = size * len(directions)
        self.head = nn.Linear(width, n_outputs)
        self.skip = nn.Linear(n_inputs, n_outputs, bias=False) if skip else None
        if self.skip:
            for weights in (self.skip.weight, *self.head.parameters()):
                nn.init.zeros_(weights)

    def features(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        return _unroll(self.hidden, x, None, lengths)[0]

    def forward(
        self, x: Tensor, state: State | None = None, lengths: Tensor | None = None
    ) -> tuple[Tensor, State]:
        hidden, final = _unroll(self.hidden, x, state, lengths)
        return self.head(hidden) + self.skip(x) if self.skip else self.head(hidden), final


@torch.fx.wrap  # so that a trace takes sequences of any length
def _unroll(hidden: Any, x: Tensor, state: Any, lengths: Tensor | None) -> tuple[Tensor, Any]:
    """Return the last hidden layer at each step, and the final state, where narrow layers are padded."""
    first, widths = hidden[0][0], [layer.n_units for directions in hidden for layer in directions]
    parts = [starting_state(x, part, first.n_inputs, widths, 0.0) for part in _parts(state, first.n_states)]
    is_real = None if lengths is None else _real_steps(x, lengths)
    finals: list[list[Tensor]] = []
    for directions in hidden:
        outputs = []
        for layer in directions:
            units, final = layer(x, [part[len(finals), ..., : layer.n_units] for part in parts], is_real)
            outputs.append(units)
            finals.append([F.pad(part, (0, max(widths) - layer.n_units)) for part in final])
        x = torch.cat(outputs, -1)
    parts = [torch.stack(part) for part in zip(*finals, strict=True)]
    return x, parts[0] if len(parts) == 1 else tuple(parts)


def _parts(state: Tensor | Sequence[Tensor] | None, count: int) -> Sequence[Tensor | None]:
    """Return the tensors of a state as a sequence."""
    if state is None:
        return [None] * count
    parts = [state] if isinstance(state, Tensor) else state
    if len(parts) != count:
        raise ZooError("The state of a GRU is one tensor, and that of an LSTM is a pair, (h, c).")
    return parts


def _real_steps(x: Tensor, lengths: Tensor) -> Tensor:
    """Return whether each step comes before the padding: (..., steps, 1)."""
    lengths = torch.as_tensor(lengths, device=x.device)
    if lengths.shape != x.shape[:-2]:
        raise ZooError(
            f"The lengths must be {tuple(x.shape[:-2])} for this input; got {tuple(lengths.shape)}."
        )
    return (torch.arange(x.shape[-2], device=x.device) < lengths[..., None])[..., None]
