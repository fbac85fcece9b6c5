import torch
from torch import Tensor

from zoo.models.network import zero_layer
from zoo.models.recurrent import SimpleRecurrent


class Jordan(SimpleRecurrent):
    """Jordan network (Jordan, 1986): one context copies the outputs, and feeds the first hidden layer.

        h(t) = f(W x(t) + U c(t) + b)      y(t) = V h(t) + a      c(t+1) = self_weight * c(t) + y(t)

    (batch, steps, n_inputs) -> (batch, steps, n_outputs), and the state (1, batch, n_outputs).
    Given a `teacher` of the outputs' shape, the context copies that instead; `teacher_forcing` asks the
    pipeline to pass the targets so while it trains. `SimpleRecurrent` describes the other arguments.
    """

    copies_outputs = True

    def context_shapes(self) -> list[tuple[int, int]]:
        return [(self.n_outputs, self.hidden_sizes[0])]

    def replace_head(self, n_outputs: int) -> None:
        """The context copies the outputs, so its weights are new too."""
        super().replace_head(n_outputs)
        self.context[0] = zero_layer(n_outputs, self.hidden_sizes[0], self.head.weight, bias=False)

    def features(self, x: Tensor) -> Tensor:
        return torch.stack(self._unroll(x, None, None)[0], -2)

    def forward(
        self, x: Tensor, state: Tensor | None = None, teacher: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        _, outputs, context = self._unroll(x, state, teacher)
        return torch.stack(outputs, -2), context[None]

    def _unroll(
        self, x: Tensor, state: Tensor | None, teacher: Tensor | None
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Each step's last hidden layer and outputs, and the final context."""
        (context,), (first, *deeper), features, outputs = self.start(x, state), self.hidden, [], []
        if teacher is not None and teacher.shape != (shape := (*x.shape[:-1], self.n_outputs)):
            raise ValueError(f"The teacher must be {shape} for this input; got {tuple(teacher.shape)}.")
        skipped = self.skip(x).unbind(-2) if self.skip else None
        for t, drive in enumerate(first(x).unbind(-2)):  # one product for all the steps' inputs
            context = self.cut(context, t)
            hidden = self.activation(drive + self.context[0](context))
            for layer in deeper:
                hidden = self.activation(layer(hidden))
            features.append(hidden)
            outputs.append(self.head(hidden) + skipped[t] if skipped else self.head(hidden))
            context = self.remember(context, outputs[-1] if teacher is None else teacher[..., t, :])
        return features, outputs, context
