"""What Elman and Jordan networks share, and the checks of every recurrent network."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.activations import Activation
from zoo.models.network import Network
from zoo.models.spec import ModelSpec


class SimpleRecurrent(Network):
    """Hidden layers with context units: (batch, steps, n_inputs) -> (batch, steps, n_outputs), and a state.

    As with a batch-first `nn.RNN`, the state is (contexts, batch, width) and may be passed back in, and the
    batch axis may be left out. A context is linear: c(t+1) = self_weight * c(t) + what it copies.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.
        slope: A factor that steepens the activation.
        self_weight: The share of itself that a context keeps from step to step.
        initial_context: The value of every context unit before the first step.
        truncate: The gradient is cut every so many steps; None backpropagates through them all.
        skip: Whether to add a linear path from the inputs to the outputs. Both paths then start at zero.
        output_bias: Whether the head has a bias.
        init_range: A value a draws every weight and bias from U(-a, a), as the classic packages do.
        teacher_forcing: For a Jordan network, whether the pipeline passes the targets as `teacher` while it
            trains.
    """

    spec = ModelSpec(input="sequence", stackable=True, causal=True)
    copies_outputs = False

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int,
        hidden_sizes: Sequence[int] = (8,),
        activation: str = "tanh",
        slope: float = 1.0,
        self_weight: float = 0.0,
        initial_context: float = 0.0,
        truncate: int | None = None,
        skip: bool = False,
        output_bias: bool = True,
        init_range: float | None = None,
        teacher_forcing: bool = False,
    ) -> None:
        super().__init__()
        check_sizes(n_inputs, hidden_sizes, n_outputs)
        if not abs(self_weight) < 1:
            raise ValueError(
                f"A context would grow without limit unless -1 < self_weight < 1; got {self_weight}."
            )
        if truncate is not None and (not isinstance(truncate, int) or truncate < 1):
            raise ValueError(f"truncate is a number of steps, 1 or more; got {truncate!r}.")
        if teacher_forcing and not self.copies_outputs:
            raise ValueError("teacher_forcing is for Jordan networks, whose context copies the outputs.")
        self.teacher_forcing = teacher_forcing
        self.n_inputs, self.n_outputs, self.hidden_sizes = n_inputs, n_outputs, tuple(hidden_sizes)
        self.self_weight, self.initial_context, self.truncate = self_weight, initial_context, truncate

        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([n_inputs, *hidden_sizes]))
        self.context = nn.ModuleList(nn.Linear(*sizes, bias=False) for sizes in self.context_shapes())
        self.activation = Activation(activation, slope)
        self.head = nn.Linear(hidden_sizes[-1], n_outputs, bias=output_bias)
        self.skip = nn.Linear(n_inputs, n_outputs, bias=False) if skip else None
        if init_range:
            for parameter in self.parameters():
                nn.init.uniform_(parameter, -init_range, init_range)
        if self.skip:
            for weights in (self.skip.weight, *self.head.parameters()):
                nn.init.zeros_(weights)

    def context_shapes(self) -> list[tuple[int, int]]:
        """Return, for each context, its width and that of the layer which it feeds."""
        raise NotImplementedError

    def replace_head(self, n_outputs: int) -> None:
        super().replace_head(n_outputs)
        self.n_outputs = n_outputs

    def start(self, x: Tensor, state: Tensor | None) -> Tensor:
        """Check the input, and return the state to start from. A narrow context uses its first columns."""
        widths = [width for width, _ in self.context_shapes()]
        return starting_state(x, state, self.n_inputs, widths, self.initial_context)


def check_sizes(n_inputs: int, hidden_sizes: Sequence[int], n_outputs: int) -> None:
    """Refuse a network that has no hidden layer, or a layer without a unit."""
    if not isinstance(hidden_sizes, Sequence) or isinstance(hidden_sizes, str) or not hidden_sizes:
        raise ValueError(f"hidden_sizes is a list such as [8] or [8,4]; got {hidden_sizes!r}.")
    if not all(isinstance(size, int) and size > 0 for size in [n_inputs, *hidden_sizes, n_outputs]):
        raise ValueError(f"Every layer needs a unit; got {n_inputs=}, {hidden_sizes=}, {n_outputs=}.")


@torch.fx.wrap
def starting_state(
    x: Tensor, state: Tensor | None, n_inputs: int, widths: list[int], initial: float
) -> Tensor:
    """Check the input and the state, (len(widths), batch, widest), which is all `initial` if not given."""
    if x.dim() < 2 or not x.shape[-2] or x.shape[-1] != n_inputs:
        raise ZooError(f"The input must be (batch, steps, {n_inputs}); got {tuple(x.shape)}.")
    shape = (len(widths), *x.shape[:-2], max(widths))
    if state is not None and state.shape != shape:
        raise ZooError(f"The state must be {shape} for this input; got {tuple(state.shape)}.")
    return x.new_full(shape, initial) if state is None else state


def cut(context: Tensor, step: int, truncate: int | None) -> Tensor:
    """Return the context as it enters `step`. A state that was passed in keeps its gradient."""
    return context.detach() if truncate and step and step % truncate == 0 else context


def remember(context: Tensor, copied: Tensor, self_weight: float) -> Tensor:
    """Return the next context: what it copies, plus a share of itself."""
    return torch.add(copied, context, alpha=self_weight) if self_weight else copied
